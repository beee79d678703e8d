//! A Python program's dependencies, from `.lf` file to another folder, host or image. pip has no index
//! here: the packages are folders that build themselves.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::harness::{Outcome, Project, finish};

const PROJECT: &str =
    "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']";

/// Makes a wheel of what `source` holds, with the name of the package's folder, and counts its runs.
const BACKEND: &str = r#"
import pathlib, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    name = pathlib.Path.cwd().name
    with open("../builds", "a") as builds:
        print(name, file=builds)
    file, info = f"{name}-1-py3-none-any.whl", f"{name}-1.dist-info"
    with zipfile.ZipFile(f"{folder}/{file}", "w") as wheel:
        for path in pathlib.Path("source").iterdir():
            wheel.write(path, path.name)
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return file
"#;

fn write_package(project: &Project, folder: &str, module: &str, text: &str) {
    project.write(&format!("{folder}/pyproject.toml"), PROJECT);
    project.write(&format!("{folder}/backend.py"), BACKEND);
    project.write(&format!("{folder}/source/{module}.py"), text);
}

fn lfc(project: &Project, arguments: &[&str]) -> Outcome {
    let mut command = project.lfc_command();
    command.env("LFC_MULTI_CACHE", project.path("cache")).env("PIP_NO_INDEX", "1");
    finish(command.env("PIP_USER", "1").args(arguments))
}

#[test]
fn packages_are_installed_once_and_go_where_the_program_goes() {
    let project = Project::new();
    write_package(&project, "src/greeting", "greeting", "WORD = 'hello'");
    write_package(
        &project,
        "src/listed",
        "listed",
        &format!("WHO = 'world' # {}", "x".repeat(1 << 20)),
    );
    let url = format!("file://{}", project.path("src/listed").display());
    // As Notepad saves it. Only uv knows where `Private_One` is.
    let listed = format!(
        "\u{feff}[project]\r\ndependencies = ['listed @ {url}', 'Private_One>1']\r\n\
         [tool.uv.sources]\r\nprivate-one = {{ path = '..' }}\r\n"
    );
    project.write("src/pyproject.toml", listed).write(
        "src/Main.lf",
        r#"target Python { python-dependencies: "../src/greeting[loud]", timeout: 0 }
        preamble {= import greeting, listed =}
        reactor Say { reaction(startup) {= print(greeting.WORD, listed.WHO) =} }
        federated reactor { a = new Say() at other.invalid b = new Say() at other.invalid }"#,
    );
    let build = |out| {
        lfc(&project, &["build", "src/Main.lf", "-o", out]).assert_success();
        project.read("src/builds").split_inclusive(|&byte| byte == b'\n').count()
    };
    assert_eq!(build("first"), 2);
    project.write("src/greeting/env/pyvenv.cfg", "").write("src/greeting/.cache/a", "");
    assert_eq!(build("second"), 2);

    project.write("src/greeting/source/greeting.py", "WORD = 'goodbye'");
    assert_eq!(build("second"), 4);
    assert_eq!(fs::read_dir(project.path("cache/python")).unwrap().count(), 1);

    fs::rename(project.path("second"), project.path("out")).unwrap();
    for folder in ["cache", "src"] {
        fs::remove_dir_all(project.path(folder)).unwrap();
    }
    let run = |name: &str| {
        let mut command = Command::new(project.path(name));
        command.current_dir(project.path(""));
        command
    };
    finish(run("first/bin/Main").arg("--all-local")).assert_success().assert_prints("hello world");

    // In place of the other host: this one, which also keeps what it is sent.
    let ssh = r#"#!/bin/bash
        export SSH_CONNECTION=127.0.0.1 XDG_CACHE_HOME=$PWD/cache
        exec sh -c "${!#}" < <(exec tee sent)"#;
    project.write("path/ssh", ssh);
    fs::set_permissions(project.path("path/ssh"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", project.path("path").display(), std::env::var("PATH").unwrap());
    let ran = finish(run("out/bin/Main").env("PATH", path).args(["--rti", "127.0.0.1:0"]));
    assert_eq!(ran.assert_success().stdout.matches("goodbye world").count(), 2, "{ran}");
    assert_eq!(memchr::memmem::find_iter(&project.read("sent"), "WHO = 'world'").count(), 1);
}

#[test]
fn mistakes_are_explained() {
    let project = Project::new();
    write_package(&project, "mine", "mine", "");
    let build = || lfc(&project, &["build", "Main.lf", "-o", "out"]);
    for (requirement, message) in [
        ("./gone", "cannot find"),
        ("gone-1-py3-none-any.whl", "cannot find"),
        ("mine", "`mine` is also the name of a local package"),
        ("-r more.txt", "`-r more.txt` is not a requirement"),
        ("numpy=>1", "cannot install the Python dependencies"),
    ] {
        let properties = format!("python-dependencies: [\"./mine\",\n\"{requirement}\"]");
        project.write("Main.lf", format!("target Python {{ {properties} }}\nmain reactor {{}}"));
        build().assert_error_at("Main.lf:2:1", message);
    }

    project.write("Main.lf", "target Python\npreamble {= import nowhere.part =}\nmain reactor {}");
    build().assert_success();
    let ran = project.execute("Main", &[]);
    ran.assert_failure().assert_prints("the package that has `nowhere` to `python-dependencies`");
    for (text, message) in [
        ("[project]\ndependencies = [numpy]", "line 2"),
        ("[project]\ndependencies = 'numpy'", "`project.dependencies` must be a list of strings"),
        ("[project]\ndependencies = ['./gone']", "pyproject.toml asks for it"),
    ] {
        project.write("pyproject.toml", text);
        build().assert_failure().assert_prints("pyproject.toml").assert_prints(message);
    }
}

#[test]
fn the_image_has_both_interpreters_and_what_the_packages_link() {
    let project = Project::with_main(
        r#"target Polyglot { python-dependencies: "./native", files: "helper.py" }
        @language(TypeScript) reactor Script {}
        @language(Python) reactor Snake {
          preamble {=
            import json, native, helper
            try:
                import optional
            except ImportError:
                pass
          =}
          output numbers: f32[3]
          reaction(startup) {= from only_here.part import name =}
        }
        federated reactor { script = new Script() a = new Snake() b = new Snake() }"#,
    );
    write_package(&project, "native", "native", "");
    project.write("helper.py", "import for_helper");
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-xc", "/dev/null", "-Wl,--no-as-needed", "-lprotobuf-c", "-o"]);
    finish(cc.arg(project.path("native/source/_native.so"))).assert_success();

    let packaged = lfc(&project, &["package", "Main.lf", "-o", "out"]);
    let said = packaged.assert_success().output();
    let lacking = said.lines().filter_map(|it| it.split_once("will lack the Python module "));
    assert!(lacking.map(|it| it.1).eq(["`for_helper`", "`numpy`", "`only_here`"]), "{packaged}");
    assert!(project.path("out/image/lib/libprotobuf-c.so.1").exists());

    let read = |file| String::from_utf8(project.read(file)).unwrap();
    let ignored = read("out/.dockerignore");
    for named in ["\n!lib/liblfpython.so\n", "\n!lib/federate__a\n"] {
        assert!(ignored.contains(named), "{ignored}");
    }
    let dockerfile = read("out/Dockerfile");
    let lines = Vec::from_iter(dockerfile.lines().skip(1).take(3));
    assert!(lines[0].starts_with("FROM node:") && lines[0].ends_with("-slim AS node"), "{lines:?}");
    assert!(lines[1].starts_with("FROM python:3.") && lines[1].contains("-slim-"), "{lines:?}");
    assert_eq!(lines[2], "COPY --from=node /usr/local/bin/node /usr/local/bin/node");
}
