//! Has RustDDS's datagrams go through `pacing`.

fn main() {
    println!("cargo::rustc-link-arg=-Wl,--wrap=sendto");
}
