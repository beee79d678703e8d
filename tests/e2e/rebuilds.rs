//! What an edit rebuilds, and what it leaves alone.

use std::os::unix::fs::MetadataExt;

use crate::harness::Project;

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
