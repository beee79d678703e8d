//! What an edit rebuilds, and what it leaves alone.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;
use std::time::{Duration, SystemTime};

use crate::harness::{Project, Running, finish};

const FEDERATES: [&str; 3] = ["first", "second", "third"];

/// A language, and a statement in it that prints `at` and the line that it is on.
const C: [&str; 2] = ["C", r#"lf_print("at %d.", __LINE__);"#];
const RUST: [&str; 2] = ["Rust", r#"println!("at {}.", line!());"#];
const TYPESCRIPT: [&str; 2] =
    ["TypeScript", r#"console.log(`at ${/Main\.lf:(\d+)/.exec(new Error().stack!)![1]}.`);"#];

/// Three federates of one line each, on lines 2 to 4. `edit` starts the body of the second.
fn federation(target: &str, body: &str, edit: &str) -> String {
    format!(
        "target {target}
        reactor First {{ reaction(startup) {{= {body} =}} }}
        reactor Second {{ reaction(startup) {{= {edit} {body} =}} }}
        reactor Third {{ reaction(startup) {{= {body} =}} }}
        federated reactor {{ first = new First() second = new Second() third = new Third() }}"
    )
}

/// Builds the text, and returns the federates whose files that changed.
#[track_caller]
fn rebuilt_by(project: &Project, text: &str) -> Vec<&'static str> {
    let stamps = |name: &str| {
        [format!("out/bin/federate__{name}"), format!("out/lib/federate__{name}/main.cjs")]
            .map(|file| project.path(file).metadata().ok())
            .map(|found| found.map(|it| (it.ino(), it.ctime(), it.ctime_nsec())))
    };
    let before = FEDERATES.map(|name| (name, stamps(name)));
    project.write("Main.lf", text).build("Main.lf").assert_success();
    before.into_iter().filter(|(name, old)| stamps(name) != *old).map(|(name, _)| name).collect()
}

#[test]
fn an_edit_rebuilds_only_the_federates_whose_code_it_changes_or_moves() {
    for [language, body] in [C, RUST, TYPESCRIPT] {
        let project = Project::new();
        let target = format!("{language} {{ timeout: 0 s }}");
        let rebuilt = |edit: &str| rebuilt_by(&project, &federation(&target, body, edit));
        assert_eq!(rebuilt(""), FEDERATES, "{language}");
        assert_eq!(rebuilt(""), [""; 0], "{language}");
        // In C, these words change how a whole executable is generated.
        let edit = format!("/* token, lf_writable_copy */ {body}");
        assert_eq!(rebuilt(&edit), ["second"], "{language}");

        // An executable holds the numbers of its lines, so one that moves cannot stay as it is.
        assert_eq!(rebuilt("\n\n"), ["second", "third"], "{language}");
        let ran = project.execute("Main", &[]);
        ran.assert_success().assert_prints("[second] at 5.").assert_prints("[third] at 6.");
    }
}

#[test]
fn c_that_is_not_mapped_to_its_source_moves_for_free() {
    let project = Project::new();
    let text = |edit| federation("C { no-source-mapping: true }", "", edit);
    rebuilt_by(&project, &text(""));
    assert_eq!(rebuilt_by(&project, &text("\n\n(void)self;")), ["second"]);
}

#[test]
fn a_bundle_follows_what_it_imports_and_is_restored() {
    let project = Project::new();
    let module = project.path("elsewhere/word.ts");
    let text = format!(
        "target TypeScript
        preamble {{= import {{ word }} from {module:?}; =}}
        main reactor {{ reaction(startup) {{= console.log(word); =}} }}"
    );
    project.write("Main.lf", text);
    for word in ["one", "two"] {
        project.write("elsewhere/word.ts", format!("export const word = {word:?};"));
        project.build("Main.lf").assert_success();
        project.execute("Main", &[]).assert_success().assert_prints(word);
    }
    project.write("out/lib/Main/main.cjs", "damaged").build("Main.lf").assert_success();
    project.execute("Main", &[]).assert_success().assert_prints("two");
}

#[test]
fn a_file_that_is_no_longer_named_cannot_be_included_in_rust() {
    let program = |files| {
        format!(
            "target Rust {{ files: {files} }}
            main reactor {{ reaction(startup) {{= print!(\"{{}}\", include_str!(\"note.txt\")); =}} }}"
        )
    };
    let project = Project::with_main(&program(r#"["note.txt"]"#));
    project.write("note.txt", "one").write("other/note.txt", "two").write("rest.txt", "");
    project.build("Main.lf").assert_success();
    project.write("Main.lf", program(r#"["note.txt", "other/note.txt"]"#));
    project.build("Main.lf").assert_failure().assert_prints("two different files");
    project.write("Main.lf", program(r#"["rest.txt"]"#));
    project.build("Main.lf").assert_failure().assert_prints("note.txt`: No such file");
}

/// Writes a file as an archive or a backup restores it, with a time that is long past.
fn restore(project: &Project, file: &str, text: &str) {
    project.write(file, text);
    backdate(project, file);
}

fn backdate(project: &Project, file: &str) {
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    File::open(project.path(file)).unwrap().set_modified(time).unwrap();
}

/// `FOLDER/libgain.a`, whose `gain` returns `value`.
fn restore_library(project: &Project, folder: &str, value: u32) {
    project.write(&format!("{folder}/gain.c"), format!("int gain(void) {{ return {value}; }}"));
    let mut shell = Command::new("sh");
    shell.args(["-c", "cc -fPIC -c gain.c && ar rcs libgain.a gain.o"]);
    finish(shell.current_dir(project.path(folder))).assert_success();
    backdate(project, &format!("{folder}/libgain.a"));
}

fn write_script(project: &Project, file: &str, code: &str) {
    project.write(file, format!("#!/bin/sh\n{code}\n"));
    fs::set_permissions(project.path(file), Permissions::from_mode(0o755)).unwrap();
}

/// Runs a file, which must print `expected`. In the variables, `~` is the project's folder.
#[track_caller]
fn assert_runs(project: &Project, file: &str, variables: &[(&str, &str)], expected: &str) {
    let folder = project.path("").canonicalize().unwrap().display().to_string();
    let mut command = project.lfc_command();
    command.args(["run", file, "-o", "out", "--device", "cpu"]);
    command.envs(variables.iter().map(|(name, value)| (name, value.replace('~', &folder))));
    assert_eq!(finish(&mut command).assert_success().stdout.trim(), expected);
}

/// `properties` decide whether it goes through CMake.
fn c_follows_headers_libraries_and_the_compiler(properties: &str) {
    let project = Project::with_main(&format!(
        r#"target C {{ {properties} }}
        preamble {{=
          #include <kit/version.h>
          #if __has_include(<extra.h>)
          #include <extra.h>
          #else
          #define EXTRA 0
          #endif
          int gain(void);
        =}}
        main reactor {{ reaction(startup) {{= printf("%d %d %d", VERSION, EXTRA, gain()); =}} }}"#
    ));
    project.write("link.cmake", "target_link_libraries(${LF_MAIN_TARGET} PRIVATE gain)");
    let version = |folder: &str, number: u32| {
        restore(&project, &format!("{folder}/kit/version.h"), &format!("#define VERSION {number}"));
    };
    // It logs its calls, and saves a header when it has compiled a file that includes it.
    let compiler = format!(
        r#"here='{}'; echo "$*" >>"$here/calls"; cc "$@" || exit
        for word; do case $word in *.d)
          if grep -qs version.h "$word" && [ -e "$here/next" ]; then
            cat "$here/next" >"$here/first/kit/version.h"; rm "$here/next"
          fi
        esac; done"#,
        project.path("").display()
    );
    write_script(&project, "compiler", &compiler);
    let check = |headers: &str, expected: &str| {
        let flags = if properties.is_empty() { "-lgain" } else { "" };
        let variables = [
            ("C_INCLUDE_PATH", headers),
            ("LIBRARY_PATH", "~/first:~/second"),
            ("LDFLAGS", flags),
            ("CC", "~/compiler"),
            ("LFC_MULTI_CACHE", "~/cache"),
        ];
        assert_runs(&project, "Main.lf", &variables, expected);
    };
    let both = "~/first:~/second";
    version("second", 1);
    restore_library(&project, "second", 1);
    check(both, "1 0 1");
    project.write("calls", "");
    check(both, "1 0 1");
    assert!(!String::from_utf8(project.read("calls")).unwrap().contains(" -o "));

    restore_library(&project, "second", 2);
    check(both, "1 0 2");
    restore_library(&project, "first", 3);
    check(both, "1 0 3");
    version("second", 2);
    check(both, "2 0 3");
    version("first", 3);
    check(both, "3 0 3");
    restore(&project, "second/extra.h", "#define EXTRA 1");
    project.write("next", "#define VERSION 4");
    check(both, "3 1 3");
    check(both, "4 1 3");
    check("~/second", "2 1 3");
    write_script(&project, "compiler", r#"exec cc -D'gain()=5' "$@""#);
    project.write(
        "Main.lf",
        String::from_utf8(project.read("Main.lf")).unwrap().replace("int gain(void);", ""),
    );
    check("~/second", "2 1 5");
    write_script(&project, "compiler", r#"exec cc -D'gain()=6' "$@""#);
    check("~/second", "2 1 6");
}

#[test]
fn c_follows_all_that_it_is_made_from() {
    c_follows_headers_libraries_and_the_compiler("");
}

#[test]
fn c_follows_all_that_it_is_made_from_through_cmake() {
    c_follows_headers_libraries_and_the_compiler(r#"cmake-include: "link.cmake""#);
}

#[test]
fn c_follows_a_file_that_the_assembler_embeds() {
    let project = Project::with_main(
        r#"target C { files: "word.txt" }
        main reactor {
          preamble {=
            __asm__(".pushsection .rodata; word: .incbin \"word.txt\"; .byte 0; .popsection");
            extern const char word[];
          =}
          reaction(startup) {= puts(word); =}
        }"#,
    );
    for word in ["one", "two"] {
        assert_runs(project.write("word.txt", word), "Main.lf", &[], word);
    }
}

#[test]
fn cmake_code_is_read_again_when_its_result_may_differ() {
    let project = Project::with_main(
        r#"target C { cmake-include: "own.cmake" }
        main reactor { reaction(startup) {= printf("%d", GAIN); =} }"#,
    );
    let define = "target_compile_definitions(${LF_MAIN_TARGET} PRIVATE GAIN=${GAIN})";
    project.write("own.cmake", format!("include(${{LF_SOURCE_DIRECTORY}}/gain.cmake)\n{define}"));
    for value in ["1", "2"] {
        restore(&project, "gain.cmake", &format!("set(GAIN {value} CACHE STRING \"\")"));
        assert_runs(&project, "Main.lf", &[], value);
    }
    restore(&project, "gain.cmake", "set(GAIN $ENV{GAIN})");
    for value in ["3", "4"] {
        assert_runs(&project, "Main.lf", &[("GAIN", value)], value);
    }
}

#[test]
fn rust_follows_files_with_older_times_and_libraries() {
    let project = Project::with_main(
        r#"target Rust { rust-include: "own.rs", cargo-dependencies: { kit: { path: "kit" } } }
        main reactor {
          reaction(startup) {=
            print!("{} {} {} {}", crate::own::OWN, kit::KIT, kit::MADE, unsafe { crate::own::gain() });
          =}
        }"#,
    );
    project.write("kit/Cargo.toml", "[package]\nname = \"kit\"\nedition = \"2021\"");
    project.write(
        "kit/build.rs",
        r#"fn main() {
            println!("cargo::rerun-if-changed=made.txt");
            println!("cargo::rustc-env=MADE={}", std::fs::read_to_string("made.txt").unwrap());
        }"#,
    );
    let own = |it: u32| {
        let code = format!(
            r#"pub const OWN: u32 = {it}; #[link(name = "gain")] extern "C" {{ pub fn gain() -> i32; }}"#
        );
        restore(&project, "own.rs", &code);
    };
    let kit = |it: u32| {
        let code = format!(r#"pub const KIT: u32 = {it}; pub const MADE: &str = env!("MADE");"#);
        restore(&project, "kit/src/lib.rs", &code);
    };
    let check =
        |expected| assert_runs(&project, "Main.lf", &[("LIBRARY_PATH", "~/native")], expected);
    own(1);
    kit(1);
    restore(&project, "kit/made.txt", "1");
    restore_library(&project, "native", 1);
    check("1 1 1 1");
    let linked = || {
        project
            .path("out/src-gen/Main/link-command.txt")
            .metadata()
            .ok()
            .map(|it| it.modified().unwrap())
    };
    let before = linked();
    check("1 1 1 1");
    assert_eq!(linked(), before);
    own(2);
    check("2 1 1 1");
    kit(2);
    check("2 2 1 1");
    restore(&project, "kit/made.txt", "2");
    check("2 2 2 1");
    restore_library(&project, "native", 2);
    check("2 2 2 2");
}

#[test]
fn rust_follows_what_a_proto_imports() {
    let project = Project::with_main(
        r#"target Rust { protobufs: ["first/a.proto", "second/b.proto"] }
        main reactor { reaction(startup) {= print!("{:?}", Part::default()); =} }"#,
    );
    project.write(
        "first/a.proto",
        r#"syntax = "proto3"; import "part.proto"; message A { Part part = 1; }"#,
    );
    project.write("second/b.proto", r#"syntax = "proto3";"#);
    for (folder, field) in [("second", "one"), ("second", "two"), ("first", "three")] {
        let text = format!(r#"syntax = "proto3"; message Part {{ int32 {field} = 1; }}"#);
        restore(&project, &format!("{folder}/part.proto"), &text);
        assert_runs(&project, "Main.lf", &[], &format!("Part {{ {field}: 0 }}"));
    }
}

#[test]
fn a_rust_reactor_gets_the_crate_that_its_file_asks_for() {
    let project = Project::with_main(
        r#"target Rust { cargo-dependencies: { kit: { path: "kit", version: "1" } } }
        import Part from "Part.lf"
        main reactor { part = new Part() }"#,
    );
    project
        .write("kit/Cargo.toml", "[package]\nname = \"kit\"\nversion = \"1.1.0\"")
        .write("kit/src/lib.rs", "");
    let build = |keys: &str| {
        let part = format!(
            "target Rust {{ cargo-dependencies: {{ kit: {{ {keys} }} }} }} reactor Part {{}}"
        );
        project.write("Part.lf", part).build("Main.lf")
    };
    build(r#"path: "other""#).assert_failure().assert_prints("needs `kit` from two places");
    build(r#"path: "kit", version: "1.2""#).assert_failure().assert_prints("^1.2");
    build(r#"path: "kit", version: "*""#).assert_success();
}

#[test]
fn typescript_follows_a_module_that_hides_another_and_packages_of_packages() {
    let project = Project::new();
    let text = format!(
        r#"target TypeScript {{ npm-dependencies: {{ outer: "file:./outer" }} }}
        preamble {{= import {{ word }} from {:?}; =}}
        main reactor {{ reaction(startup) {{= console.log(word, require("outer")); =}} }}"#,
        project.path("word")
    );
    project.write("Main.lf", text).write("word.js", "export const word = 'js';");
    project.write(
        "outer/package.json",
        r#"{"name": "outer", "version": "1.0.0", "dependencies": {"inner": "file:../inner"}}"#,
    );
    project.write("outer/index.js", "module.exports = require('inner');");
    project.write("inner/package.json", r#"{"name": "inner", "version": "1.0.0"}"#);
    project.write("inner/index.js", "module.exports = 'one';");
    assert_runs(&project, "Main.lf", &[], "js one");
    project.write("word.ts", "export const word = 'ts';");
    assert_runs(&project, "Main.lf", &[], "ts one");
    project.write("inner/index.js", "module.exports = 'two';");
    assert_runs(&project, "Main.lf", &[], "ts two");
}

#[test]
fn a_guest_follows_its_compiler_and_leaves_nothing_after_an_error() {
    let project = Project::new();
    project.write(
        "A.java",
        "class A { public static void main(String[] a) { System.out.println(1); } }",
    );
    for word in ["one", "two"] {
        let code = format!(
            r#"for last; do :; done; printf '#!/bin/sh\necho {word}' >"$last"; chmod +x "$last""#
        );
        write_script(&project, "compiler", &code);
        assert_runs(&project, "A.java", &[("CLANG", "~/compiler")], word);
    }
    project.lfc(&["build", "A.java"]).assert_success();
    project.write("A.java", "class {");
    project.lfc(&["build", "A.java"]).assert_failure();
    project.lfc(&["run", "A.java", "-o", "out"]).assert_failure();
    assert!(!project.path("A.ll").exists() && !project.path("out/bin/A").exists());
}

#[test]
fn a_build_that_is_killed_leaves_no_old_code_that_runs() {
    let project = Project::with_main(
        r#"target C { files: "word.h" }
        preamble {= #include "word.h" =}
        main reactor { reaction(startup) {= puts(WORD); =} }"#,
    );
    project.write("word.h", r#"#define WORD "old""#);
    let code = r#"case "$*" in *" -c "*) [ -z "$KILL" ] || kill -KILL $PPID; esac; exec cc "$@""#;
    write_script(&project, "compiler", code);
    let variables = [("CC", "~/compiler"), ("LFC_MULTI_CACHE", "~/cache")];
    assert_runs(&project, "Main.lf", &variables, "old");

    project.write("word.h", r#"#define WORD "new""#);
    let mut build = project.build_command("Main.lf");
    build.env("CC", project.path("compiler")).env("LFC_MULTI_CACHE", "cache").env("KILL", "1");
    Running::start(&mut build).wait().assert_failure();
    project.execute("Main", &[]).assert_failure().assert_omits("old");
    assert_runs(&project, "Main.lf", &variables, "new");
}
