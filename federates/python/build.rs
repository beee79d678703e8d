//! Makes the binding need `liblfrt.so`, from its own folder. Cargo cannot link one shared library
//! of a build to another, so an empty one stands in for it.

use std::path::PathBuf;

fn main() -> std::io::Result<()> {
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    let mut cc = cc::Build::new().get_compiler().to_command();
    cc.args(["-shared", "-xc", "/dev/null", "-o"]).arg(out.join("liblfrt.so"));
    assert!(cc.status()?.success(), "no library was made");
    let search = format!("-L{}", out.display());
    for flag in [&search, "-Wl,--no-as-needed", "-llfrt", "-Wl,--disable-new-dtags,-rpath,$ORIGIN"]
    {
        println!("cargo::rustc-link-arg-cdylib={flag}");
    }
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
