//! Every language finds the files that a property names by one rule.

use std::os::unix::fs::symlink;

use crate::harness::Project;

#[test]
fn a_link_at_the_packages_root_is_found_and_keeps_its_name() {
    for (target, file, content, code) in [
        (
            "C { files: 'lib/helper.h' } preamble {= #include \"helper.h\" =}",
            "helper.h",
            "#define WORD \"PASS\"",
            "puts(WORD);",
        ),
        (
            "Python { files: 'lib/helper.py' } preamble {= import helper =}",
            "helper.py",
            "WORD = 'PASS'",
            "print(helper.WORD)",
        ),
        (
            "Rust { rust-include: 'lib/helper.rs' }",
            "helper.rs",
            "pub const WORD: &str = \"PASS\";",
            "println!(\"{}\", crate::helper::WORD);",
        ),
    ] {
        let (project, target) = (Project::new(), target.replace('\'', "\""));
        project.write(
            "src/Main.lf",
            format!("target {target} main reactor {{ reaction(startup) {{= {code} =}} }}"),
        );
        project.write("lib/version_2", content);
        symlink("version_2", project.path("lib").join(file)).unwrap();
        project.build("src/Main.lf").assert_success();
        project.execute("Main", &[]).assert_passes(1);
    }
}
