//! Manifests, and packages from repositories, tarballs and folders, all on this disk.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::harness::{Outcome, Project, finish};

/// It has a cache of its own, so that nothing is found there by chance.
struct Place(Project);

impl Place {
    fn new() -> Self {
        let place = Self(Project::new());
        place.0.write(
            "app/src/Main.lf",
            "target Python
            import Answer from <answers/Answer.lf>
            main reactor { a = new Answer() reaction(a.out) {= print('answer', a.out.value) =} }",
        );
        place
    }

    fn depend(&self, folder: &str, version: &str, lines: &str) -> &Self {
        let lines = lines.replace("URL", &format!("file://{}", self.0.path("").display()));
        let head = format!("[package]\nname = '{folder}'\nversion = '{version}'\n[[app]]\n");
        self.0.write(&format!("{folder}/Lingo.toml"), format!("{head}[dependencies]\n{lines}\n"));
        self
    }

    fn shell(&self, folder: &str, script: &str) {
        let mut shell = Command::new("sh");
        finish(shell.args(["-ec", script]).current_dir(self.0.path(folder))).assert_success();
    }

    fn commit(&self, folder: &str, tag: &str) {
        let commit = "git -c user.name=test -c user.email=test@localhost commit -qm change";
        self.shell(folder, &format!("git init -qb main; git add -A; {commit}; git tag -f {tag}"));
    }

    /// A release of the package `answers`.
    fn answer(&self, version: &str, number: u32) {
        let reactor = format!(
            "reactor Answer {{ output out: i32 reaction(startup) -> out {{= out.set({number}) =}} }}"
        );
        self.0.write("answers/src/lib/Answer.lf", format!("target Python\n{reactor}"));
        self.depend("answers", version, "").commit("answers", &format!("v{version}"));
    }

    fn lfc(&self, arguments: &[&str]) -> Outcome {
        let mut command = self.0.lfc_command();
        command.current_dir(self.0.path("app")).env("LFC_MULTI_CACHE", self.0.path("cache"));
        finish(command.args(arguments))
    }

    fn remove(&self, folder: &str) {
        fs::remove_dir_all(self.0.path(folder)).unwrap();
    }
}

#[test]
fn a_branch_stays_pinned_until_it_is_updated_and_then_needs_no_source() {
    let place = Place::new();
    place.answer("1.0.0", 1);
    place.depend(
        "app",
        "0.1.0",
        "answers = { git = 'URL/answers', branch = 'main', version = '>=1' }",
    );
    place.lfc(&["fetch", "--locked"]).assert_failure().assert_prints("does not match");
    place
        .lfc(&["run"])
        .assert_success()
        .assert_prints("fetched `answers`")
        .assert_prints("answer 1");

    place.answer("1.1.0", 2);
    place.remove("app/build");
    place.remove("cache");
    place.lfc(&["fetch", "--locked"]).assert_success();
    place.lfc(&["run"]).assert_prints("answer 1");
    place.lfc(&["fetch", "--update"]).assert_success();
    place.lfc(&["run", "Main"]).assert_prints("answer 2");

    place.remove("answers");
    place.remove("app/build");
    place.lfc(&["test"]).assert_success().assert_prints("1 passed").assert_omits("fetched");
    place.lfc(&["test", "."]).assert_success().assert_prints("1 passed");
}

#[test]
fn a_tag_a_revision_a_tarball_and_a_folder_each_give_their_own_code() {
    let place = Place::new();
    place.answer("1.0.0", 1);
    place.shell("answers", "git rev-parse --short HEAD >../first");
    place.answer("2.0.0", 2);
    place.answer("3.0.0", 3);
    place.shell("", "tar czf three.tar.gz --exclude .git answers");
    place.answer("4.0.0", 4);
    let first = String::from_utf8(place.0.read("first")).unwrap();
    for (origin, number) in [
        (&*format!("git = '../answers', rev = '{}'", first.trim()), 1),
        ("git = 'URL/answers', tag = 'v2.0.0'", 2),
        ("tarball = 'URL/three.tar.gz'", 3),
        ("path = '../answers'", 4),
        ("git = 'URL/answers'", 4),
    ] {
        place.depend("app", "0.1.0", &format!("answers = {{ {origin} }}"));
        place.lfc(&["run"]).assert_success().assert_prints(&format!("answer {number}"));
    }
    place.depend("app", "0.1.0", "");
    place.lfc(&["run"]).assert_failure().assert_prints("cannot find the package `answers`");
    place.depend("app", "0.1.0", "answers = { path = '../answers' }");
    place.lfc(&["run"]).assert_success();
    place.depend("app", "0.1.0", "");
    place.lfc(&["run"]).assert_failure().assert_prints("cannot find the package `answers`");
}

#[test]
fn a_package_brings_its_own_packages_types_and_build_properties() {
    let place = Place::new();
    place.0.write("units/types/Pair.lf", "target Polyglot struct Pair { a: i32, b: i32 }");
    place.0.write("units/Lingo.toml", "[package]\nname = 'units'\n[lib]\nlocation = 'types'");
    place.commit("units", "v1");
    place.0.write(
        "answers/src/lib/Answer.lf",
        "target C
        import Pair from <units/Pair.lf>
        reactor Answer { output out: Pair reaction(startup) -> out {= lf_set(out, (Pair){FIRST, OTHER}); =} }",
    );
    place.0.write(
        "answers/flags.cmake",
        "target_compile_definitions(${LF_MAIN_TARGET} PRIVATE FIRST=4)",
    );
    let properties =
        "[lib.properties]\ncmake-include = 'flags.cmake'\ncompile-definitions = { OTHER = 2 }";
    place.depend("answers", "1.0", &format!("units = {{ git = 'URL/units' }}\n{properties}"));
    place.depend("app", "0.1.0", "answers = { path = '../answers' }");
    // The C library is compiled once for all tests.
    let ran = finish(place.0.lfc_command().current_dir(place.0.path("app/src")).arg("run"));
    ran.assert_success().assert_prints("answer Pair(a=4, b=2)");
}

#[test]
fn apps_are_chosen_by_name_and_take_their_properties() {
    let project = Project::new();
    let program = |properties| {
        format!(
            "target Python {properties} main reactor {{ timer t(0, 1 h) reaction(shutdown) {{= print(lf.time.logical_elapsed() // HOURS(1), 'hours') =}} }}"
        )
    };
    project.write("src/A.lf", program("")).write("src/B.lf", program("{ timeout: 3 h }"));
    let app = |name| {
        format!(
            "[[app]]\nname = '{name}x'\nmain = './src/{name}.lf'\nproperties = {{ fast = true, timeout = '2 h' }}\n"
        )
    };
    project.write("Lingo.toml", format!("[package]\nname = 'two'\n{}{}", app("A"), app("B")));
    project.lfc(&["build"]).assert_success().assert_prints("bin/A").assert_prints("bin/B");
    project.lfc(&["run"]).assert_failure().assert_prints("several apps");
    project.lfc(&["run", "Ax"]).assert_prints("2 hours");
    project.lfc(&["run", "Bx"]).assert_prints("3 hours");
    project.lfc(&["run", "bx"]).assert_failure().assert_prints("did you mean `Bx`");
}

#[test]
fn conflicts_and_cycles_name_what_causes_them() {
    let place = Place::new();
    place.answer("1.0.0", 1);
    place.answer("2.0.0", 2);
    let answers = |tag: u32| {
        format!("answers = {{ git = 'URL/answers', tag = 'v{tag}.0.0', version = '^{tag}' }}")
    };
    place.depend("other", "1.0.0", &answers(2));
    place.depend("app", "0.1.0", &format!("other = {{ path = '../other' }}\n{}", answers(1)));
    let fetched = place.lfc(&["fetch"]);
    fetched.assert_failure().assert_prints("`answers` is at 1.0.0, but ^2 is needed");
    fetched.assert_prints("other/Lingo.toml:6").assert_prints("it is taken from here");
    assert!(!place.0.path("app/lfc-multi.lock").exists());

    place.depend("app", "0.1.0", "other = { path = '../other' }");
    place.depend("other", "1.0.0", "third = { path = '../third' }");
    place.depend("third", "1.0.0", "other = { path = '../other' }");
    place.lfc(&["fetch"]).assert_failure().assert_prints("other -> third -> other");

    for (line, message) in [
        ("a = { git = 'URL/answers', tga = 'v1' }", "did you mean `tag`"),
        ("a = { git = 'URL/answers', tag = 'v9' }", "cannot fetch `a`"),
        ("a = { git = 'URL/answers', rev = 'abcdef' }", "it has no revision `abcdef`"),
        ("a = { git = 'x', path = 'y' }", "has both `git` and `path`"),
        ("a = { path = '../other', tag = 'v1' }", "`tag` goes with `git`"),
        ("a = { version = '1' }", "does not say where it comes from"),
        ("a = '1.0'", "expected a table"),
        ("'../a' = { path = '../other' }", "only letters"),
        ("a = { tarball = 'Lingo.toml' }", "its archive is damaged"),
    ] {
        place.depend("app", "0.1.0", line).lfc(&["fetch"]).assert_failure().assert_prints(message);
    }
}

#[test]
fn changed_content_is_refused_and_the_user_s_edits_are_kept() {
    let place = Place::new();
    place.answer("1.0.0", 1);
    let pack = || place.shell("", "tar czf a.tar.gz --exclude .git answers");
    pack();
    place
        .depend("app", "0.1.0", "answers = { tarball = '../a.tar.gz' }")
        .lfc(&["fetch"])
        .assert_success();
    let copy = "app/build/lfc_include/answers/src/lib/Answer.lf";
    place.0.write(copy, "mine");
    place.lfc(&["fetch", "--update"]).assert_failure().assert_prints("has been edited");
    assert_eq!(place.0.read(copy), b"mine");

    place.answer("1.0.0", 666);
    pack();
    place.remove("app/build");
    place.remove("cache");
    place
        .lfc(&["run"])
        .assert_failure()
        .assert_prints("its checksum differs")
        .assert_omits("answer 666");
}

#[test]
fn nothing_leads_out_of_a_package_and_none_of_its_code_runs() {
    let place = Place::new();
    place.answer("1.0.0", 1);
    let refused = |origin: &str| {
        place.depend("app", "0.1.0", &format!("answers = {{ {origin} }}"));
        place.lfc(&["fetch", "--update"]).assert_failure().assert_prints("leaves the package");
    };
    place.shell("", "touch x; tar czPf up.tar.gz --transform 's,^,../../,' x");
    refused("tarball = '../up.tar.gz'");
    symlink("../../x", place.0.path("answers/src/out")).unwrap();
    place.commit("answers", "link");
    fs::remove_file(place.0.path("answers/src/out")).unwrap();
    place.depend("answers", "1.0.0", "b = { path = '..' }").commit("answers", "path");
    place
        .depend("answers", "1.0.0", "[lib.properties]\nfiles = ['../../x']")
        .commit("answers", "files");
    for tag in ["link", "path", "files"] {
        refused(&format!("git = 'URL/answers', tag = '{tag}'"));
    }

    // The user has such a filter set up, as for large files, and the package asks for it.
    place.0.write("answers/.gitattributes", "*.lf filter=mark");
    place.answer("2.0.0", 2);
    let mark = place.0.path("ran");
    place.0.write("gitconfig", format!("[filter \"mark\"]\nsmudge = tee {}", mark.display()));
    place.depend("app", "0.1.0", "answers = { git = 'URL/answers' }");
    let mut fetch = place.0.lfc_command();
    fetch.current_dir(place.0.path("app")).env("LFC_MULTI_CACHE", place.0.path("cache"));
    finish(fetch.env("GIT_CONFIG_GLOBAL", place.0.path("gitconfig")).arg("fetch")).assert_success();
    assert!(!mark.exists());
}
