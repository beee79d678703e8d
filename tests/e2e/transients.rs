//! Transient federates that leave and join again, through each language's calls.

use crate::harness::{Project, Running, repository};

const RELAYS: [&str; 4] = ["c", "python", "rust", "typescript"];

/// Other tests run programs of the same name meanwhile.
fn unique_id(project: &Project) -> String {
    project.path("").file_name().unwrap().to_string_lossy().into()
}

#[test]
fn one_in_each_language_leaves_and_joins_again() {
    let text = std::fs::read_to_string(repository("tests/programs/transients/Relays.lf")).unwrap();
    let project = Project::new();
    let id = unique_id(&project);
    for (coordination, transport) in [("centralized", "auto"), ("decentralized", "quic")] {
        project.write("Main.lf", text.replace("centralized", coordination));
        project.build("Main.lf").assert_success();
        let flags = ["--id", &id, "--transport", transport];
        let mut run = Running::start(project.bin_command("Main").args(flags));
        let joiners = RELAYS.map(|name| {
            run.wait_for(&format!("`{name}` has left"));
            Running::start(project.bin_command(format!("federate__{name}")).args(["-i", &id]))
        });
        for joiner in joiners {
            joiner.wait().assert_success().assert_prints("leaves after 3");
        }
        let ran = run.wait();
        ran.assert_passes(1).assert_omits("warning");
        RELAYS.iter().for_each(|name| _ = ran.assert_prints(&format!("[{name}] leaves after 3")));
    }
}

#[test]
fn a_program_finds_its_federates_where_upstream_puts_them() {
    let text = r#"target Python { keepalive: true }
        reactor Starter {
          preamble {= import subprocess =}
          input done
          state lives = 0
          reaction(done) {=
            self.lives += 1
            if self.lives == 1:
                path = os.path.join(lf.package_directory(), "fed-gen/Main/bin/federate__brief")
                self.subprocess.Popen([path, "-i", lf.get_federation_id()])
            else:
                print("PASS")
                lf.request_stop()
          =}
        }
        reactor Brief {
          output done
          reaction(startup) {= lf.stop() =}
          reaction(shutdown) -> done {= done.set(True) =}
        }
        federated reactor {
          starter = new Starter()
          @transient brief = new Brief()
          brief.done -> starter.done
        }"#;
    let project = Project::with_main(&text.replace("fed-gen", "elsewhere"));
    project.build("Main.lf").assert_success();
    assert!(!project.path("fed-gen").exists());

    project.write("Main.lf", text).write("fed-gen/Main/mine", "kept");
    project.build("Main.lf").assert_success().assert_prints("cannot make");
    assert_eq!(project.read("fed-gen/Main/mine"), b"kept");

    std::fs::remove_dir_all(project.path("fed-gen")).unwrap();
    project.build("Main.lf").assert_success().assert_omits("warning");
    project.execute("Main", &["--id", &unique_id(&project)]).assert_passes(1);
}

#[test]
fn federates_that_come_back_differently_share_no_process() {
    let project = Project::with_main(
        "target Python
        reactor Plain {}
        federated reactor {
          @restart(fresh) a = new Plain()
          @restart(fresh, attempts = 2) b = new Plain()
          @restart(exact) c = new Plain()
        }",
    );
    let build = |federates: &str| {
        project.write("deploy.toml", format!("[process.both]\nfederates = {federates}\n"));
        project.build_with(&["--deploy", "deploy.toml"])
    };
    let message = "`a` and `c` differ in their `@transient` or `@restart`";
    build(r#"["a", "c"]"#).assert_error_at("deploy.toml:1:10", message);
    build(r#"["a", "b"]"#).assert_success();
}
