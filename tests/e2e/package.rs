//! `lfc-multi package`. Here its commands run as plain processes. `tests/deploy` runs them on an
//! engine, and `tests/package/check` gives its files to the tools' own checkers.

use std::fs;
use std::net::UdpSocket;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::{Outcome, Project, Running, finish, repository};

const MOTTO: &str = "$HOME $(HOME): \"no\" #1 \u{85}é";
const PASSWORD: &str = r#"a$b "c" \n #d"#;

fn package(project: &Project, name: &str, more: &[&str]) -> Outcome {
    let file = repository("tests/package").join(name);
    finish(project.lfc_command().args(["package", "-o", "out"]).arg(file).args(more))
}

fn read(project: &Project, file: &str) -> String {
    fs::read_to_string(project.path("out").join(file)).unwrap()
}

fn documents(project: &Project, file: &str) -> Vec<Value> {
    let text = read(project, file);
    serde_norway::Deserializer::from_str(&text).map(|it| Value::deserialize(it).unwrap()).collect()
}

fn named<'a>(objects: &'a [Value], kind: &str, name: &Value) -> &'a Value {
    let found = objects.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == *name);
    found.unwrap_or_else(|| panic!("no {kind} is called {name}"))
}

/// As the tools read text in which they expand variables.
fn expanded(text: &Value) -> String {
    let text = text.as_str().unwrap();
    assert!(!text.replace("$$", "").contains('$'), "`{text}` would be expanded");
    text.replace("$$", "$")
}

fn assert_private(path: &Path) {
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600, "{path:?}");
}

/// What an engine would give one process.
struct Container {
    command: Value,
    /// Where each is mounted, and what it holds.
    secrets: Vec<(String, Vec<u8>)>,
    variables: Vec<(String, String)>,
}

/// Runs them on loopback, each with a folder that holds its own secrets and no other.
fn assert_awkward_runs(project: &Project, containers: &[Container], rti_host: &str) {
    let address = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let out = project.path("out").display().to_string();
    let start = |container: &Container| {
        let run_dir = tempfile::tempdir().unwrap();
        for (mount, content) in &container.secrets {
            fs::write(run_dir.path().join(mount.strip_prefix("/run/lf/").unwrap()), content)
                .unwrap();
        }
        let localize = |word: String| match word.strip_suffix(":15045") {
            Some(host) if host == rti_host || host == "0.0.0.0" => address.clone(),
            _ if word.starts_with("--run-metrics=") => "--run-metrics=off".into(),
            _ if word == "/run/lf" => run_dir.path().display().to_string(),
            _ => word.replace("/opt/lf/pre-run", "/opt/lf/image/pre-run").replace("/opt/lf", &out),
        };
        let mut words = container.command.as_array().unwrap().iter().map(expanded).map(localize);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(["--transport", "quic"]).envs(container.variables.clone());
        (
            Running::start(command.current_dir(project.path("out/image/work"))),
            run_dir,
            container.secrets.len(),
        )
    };
    let started: Vec<_> = containers.iter().map(start).collect();
    let mut output = String::new();
    for (process, run_dir, secrets) in started {
        output += &process.wait().assert_success().output();
        assert_eq!(fs::read_dir(run_dir.path()).unwrap().count(), secrets);
    }
    assert_eq!(output.matches(&format!("PASS {MOTTO}\n")).count(), 5, "{output}");
}

#[test]
fn the_compose_services_run_with_their_own_secrets() {
    let project = Project::new();
    assert_compose_runs(&project, &[], 7);
    project.write("d.toml", "[process.Two_]\nfederates = ['bank', 'rti']\nenv = { A = '$b c' }");
    assert_compose_runs(&project, &["--deploy", "d.toml"], 5);
}

fn assert_compose_runs(project: &Project, placement: &[&str], count: usize) {
    package(project, "Awkward.lf", &[placement, &["--", "--motto", MOTTO]].concat())
        .assert_success();
    let compose = &documents(project, "compose.yaml")[0];
    let container = |service: &Value| {
        let secret = |mount: &Value| {
            let file = &compose["secrets"][mount["source"].as_str().unwrap()]["file"];
            let file = project.path("out").join(expanded(file));
            assert_private(&file);
            (expanded(&mount["target"]), fs::read(file).unwrap())
        };
        let variables = service["env_file"].as_str().map_or(String::new(), |file| {
            assert_private(&project.path("out").join(file));
            read(project, file)
        });
        let variable = |line: &str| {
            let (name, quoted) = line.split_once('=').unwrap();
            (name.into(), expanded(&serde_json::from_str(quoted).unwrap()))
        };
        Container {
            command: service["entrypoint"].clone(),
            secrets: service["secrets"].as_array().unwrap().iter().map(secret).collect(),
            variables: variables.lines().map(variable).collect(),
        }
    };
    let services = compose["services"].as_object().unwrap();
    let containers: Vec<_> = services.values().map(container).collect();
    // The RTI and each federate have one secret, which goes to one container.
    assert_eq!((containers.len(), containers.iter().map(|it| it.secrets.len()).sum()), (count, 7));
    assert_awkward_runs(project, &containers, "rti");

    let dockerfile = read(project, "Dockerfile");
    assert!(dockerfile.contains("\nFROM node:"), "{dockerfile}");
    assert!(dockerfile.ends_with(",\"--all-local\"]\n"), "{dockerfile}");
}

#[test]
fn the_kubernetes_jobs_run_with_their_own_secrets() {
    let project = Project::new();
    package(&project, "Awkward.lf", &["--", "--motto", MOTTO]).assert_success();
    assert_private(&project.path("out/kubernetes/secrets.yaml"));
    let secrets = documents(&project, "kubernetes/secrets.yaml");
    let data = |name| named(&secrets, "Secret", name)["data"].as_object().unwrap();
    let decode = |value: &Value| BASE64.decode(value.as_str().unwrap()).unwrap();
    let objects = documents(&project, "kubernetes/workloads.yaml");
    let pods = || objects.iter().filter(|it| it["kind"] == "Job").map(|it| &it["spec"]["template"]);

    let mut containers = vec![];
    for pod in pods() {
        let (container, volume) =
            (&pod["spec"]["containers"][0], &pod["spec"]["volumes"][0]["secret"]);
        let [key, path] = ["key", "path"].map(|it| volume["items"][0][it].as_str().unwrap());
        let folder = container["volumeMounts"][0]["mountPath"].as_str().unwrap();
        let from = &container["envFrom"][0]["secretRef"]["name"];
        let variables = from.is_string().then(|| data(from)).into_iter().flatten();
        containers.push(Container {
            command: container["command"].clone(),
            secrets: vec![(format!("{folder}/{path}"), decode(&data(&volume["secretName"])[key]))],
            variables: variables
                .map(|(name, it)| (name.clone(), String::from_utf8(decode(it)).unwrap()))
                .collect(),
        });
    }
    assert!(containers[1].variables.contains(&("PASSWORD".into(), PASSWORD.into())));
    assert_awkward_runs(&project, &containers, "awkward-rti");

    let selector = &named(&objects, "Service", &json!("awkward-rti"))["spec"]["selector"];
    let selected = pods().filter(|pod| pod["metadata"]["labels"] == *selector);
    let commands: Vec<_> =
        selected.map(|pod| &pod["spec"]["containers"][0]["command"][0]).collect();
    assert_eq!(commands, ["/opt/lf/bin/RTI"]);
}

#[test]
fn federates_get_the_gpus_that_they_would_have_on_their_hosts() {
    let project = Project::new();
    let asking = |device| {
        let mut command = project.lfc_command();
        command.args(["package", "-o", "out", "--device", device]).env("CUDAARCHS", "75");
        finish(command.arg(repository("tests/package/Gpu.lf")).args(["--", "--motto", MOTTO]))
            .assert_success();
        let compose = documents(&project, "compose.yaml").remove(0);
        let services = compose["services"].as_object().unwrap().iter().filter(|(_, service)| {
            service["deploy"]["resources"]["reservations"]["devices"][0]["count"] == "all"
        });
        let jobs = documents(&project, "kubernetes/workloads.yaml");
        let mut pods: Vec<_> =
            jobs.iter().map(|job| job["spec"]["template"]["spec"].clone()).collect();
        pods.retain(|pod| !pod["containers"][0]["resources"].is_null());
        let finds_driver = read(&project, "Dockerfile").contains("/usr/local/nvidia/lib64");
        (services.map(|(name, _)| name.clone()).collect::<Vec<_>>(), pods, finds_driver)
    };
    assert_eq!(asking("cpu"), (vec![], vec![], false));
    let (services, pods, finds_driver) = asking("gpu");
    assert_eq!(services, ["federate-near-0", "federate-near-1", "federate-far"]);
    assert!(finds_driver);
    let describe = |pod: &Value| {
        let tickets = pod["volumes"][0]["secret"]["items"].as_array().unwrap().len();
        json!([pod["containers"][0]["resources"]["limits"]["nvidia.com/gpu"], tickets])
    };
    assert_eq!(pods.iter().map(describe).collect::<Vec<_>>(), [json!([2, 2]), json!([1, 1])]);

    // In place of the federates: the first fails when it is told to stop, and the second does not.
    let federate = r#"case "$*" in *"--bank-index 0"*) status=3 ;; *) status=0 ;; esac
        trap 'echo stopped; exit $status' TERM
        echo "started $status with $2"
        while :; do sleep 0.05; done"#;
    project.write("federate", federate);
    let command: Vec<_> =
        pods[0]["containers"][0]["command"].as_array().unwrap().iter().map(expanded).collect();
    let script = command[2].replace("/opt/lf/bin/federate__near", "sh federate");
    let mut shell = Command::new(&command[0]);
    let mut running =
        Running::start(shell.args([&command[1], &script]).current_dir(project.path("")));
    for status in [0, 3] {
        running.wait_for(&format!("started {status} with {MOTTO}\n"));
    }
    running.signal(libc::SIGTERM);
    let ended = running.wait();
    assert_eq!(ended.status.and_then(|status| status.code()), Some(3), "{ended}");
    assert_eq!(ended.stdout.matches("stopped").count(), 2, "{ended}");
}

#[test]
fn only_containers_with_a_priority_get_the_rights_for_it() {
    let project = Project::with_main(
        "target C reactor A {} federated reactor { @realtime(priority = 80) a = new A() b = new A() }",
    );
    project.lfc(&["package", "Main.lf", "-o", "out"]).assert_success();
    let services = &documents(&project, "compose.yaml")[0]["services"];
    assert_eq!(
        services["federate-a"]["ulimits"],
        serde_json::json!({ "rtprio": 81, "memlock": -1 })
    );
    assert!(services["federate-b"].is_object() && services["federate-b"]["ulimits"].is_null());
    for job in documents(&project, "kubernetes/workloads.yaml") {
        let container = &job["spec"]["template"]["spec"]["containers"][0];
        let (rights, needs) = (&container["securityContext"], container["name"] == "federate-a");
        let added = serde_json::json!(["SYS_NICE", "IPC_LOCK"]);
        assert_eq!(
            (rights["capabilities"]["add"] == added, rights["runAsUser"] == 0),
            (needs, needs)
        );
    }
}

#[test]
fn a_package_replaces_the_last_one_and_nothing_else() {
    let project = Project::new();
    let federation = "target C\nreactor A {}\nfederated reactor { a = new A() }";
    project.write("Main.lf", federation).write("out/compose.yaml", "mine");
    let package = || project.lfc(&["package", "Main.lf", "-o", "out"]);
    package().assert_failure().assert_prints("compose.yaml is in the way");
    assert_eq!(read(&project, "compose.yaml"), "mine");

    fs::rename(project.path("out/compose.yaml"), project.path("out/compose.override.yaml"))
        .unwrap();
    let [first, second] = [(); 2].map(|()| {
        package().assert_success();
        fs::read(project.path("out/credentials/federate-a.ticket")).unwrap()
    });
    assert_ne!(first, second);

    project.write("Main.lf", "target C { docker: true }\nmain reactor {}");
    project.build("Main.lf").assert_success().assert_prints("Packaged out");
    let services = &documents(&project, "compose.yaml")[0]["services"];
    assert_eq!(services.as_object().unwrap().len(), 1);
    assert_eq!(services["main"]["entrypoint"][0], "/opt/lf/bin/Main");
    assert!(read(&project, "Dockerfile").contains("\nFROM debian:"));
    assert!(!project.path("out/credentials").exists());
    assert!(!project.path("out/kubernetes/secrets.yaml").exists());
    assert_eq!(read(&project, "compose.override.yaml"), "mine");

    project.write("out/Dockerfile", "mine");
    package().assert_failure().assert_prints("Dockerfile is in the way");
}

#[test]
fn the_image_gets_libraries_and_files_but_no_secrets() {
    let project = Project::new();
    let docker = r#"docker: { runner-base: "ubuntu:24.04", env-file: "data/.env" }"#;
    project.write("data/.env", "A=1").write("data/map.txt", "");
    project.write("link.cmake", "target_link_libraries(${LF_MAIN_TARGET} PRIVATE protobuf-c)");
    let text = format!(
        r#"target C {{ {docker}, files: "data", cmake-include: "link.cmake" }}
        preamble {{= const char* protobuf_c_version(void); =}}
        main reactor {{ reaction(startup) {{= lf_print("%s", protobuf_c_version()); =}} }}"#
    );
    project.write("Main.lf", text).build("Main.lf").assert_success();
    let listed =
        finish(Command::new("find").args(["-type", "f"]).current_dir(project.path("out/image")));
    let mut files: Vec<_> = listed.stdout.lines().collect();
    files.sort();
    assert_eq!(files, ["./lib/libprotobuf-c.so.1", "./work/data/map.txt"]);
    assert!(read(&project, "Dockerfile").contains("\nFROM ubuntu:24.04\n"));
}

/// The files below `out` that are in the image, by the `.dockerignore`.
fn image_files(project: &Project) -> Vec<String> {
    let ignored = read(project, ".dockerignore");
    let named = ignored.lines().filter_map(|line| line.strip_prefix('!'));
    let mut find = Command::new("find");
    let listed = finish(find.args(named).args(["-type", "f"]).current_dir(project.path("out")));
    listed.assert_success().stdout.lines().map(String::from).collect()
}

#[test]
fn no_secret_reaches_the_image_or_git() {
    const SECRET: &str = "API_TOKEN=not-a-real-token\n";
    let project = Project::with_main(
        r#"target Polyglot { files: "config", docker: { env-file: "config/prod.env" } }
        @language(TypeScript) reactor Script {}
        @language(C) reactor Native {}
        federated reactor { script = new Script() native = new Native() }"#,
    );
    // As Windows PowerShell saves it.
    let utf_16 =
        format!("\u{feff}{SECRET}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    project.write("config/prod.env", utf_16).write("config/map.json", "{}");
    project
        .write("config/.git/config", SECRET)
        .write("out/lib/mine.key", "")
        .write("out/bin/mine", "");
    std::os::unix::fs::symlink("prod.env", project.path("config/link.env")).unwrap();
    project.write("Other.lf", "target C\nreactor A {}\nfederated reactor { a = new A() }");
    project.lfc(&["package", "Other.lf", "-o", "config/other"]).assert_success();
    let package = || project.lfc(&["package", "Main.lf", "-o", "out"]);
    package().assert_success();

    let in_out = |program: &str, arguments: &[&str]| {
        finish(Command::new(program).args(arguments).current_dir(project.path("out")))
    };
    assert_eq!(in_out("grep", &["-rlF", "not-a-real-token"]).stdout, "credentials/environment\n");
    let mut files = image_files(&project);
    assert!(files.contains(&"bin/RTI".into()), "{files:?}");
    files.retain(|file| file.contains("config") || file.contains("mine"));
    files.sort();
    assert_eq!(files, ["image/work/config/map.json", "lib/federate__script/config/map.json"]);

    in_out("git", &["init", "--quiet"]).assert_success();
    let added = in_out("git", &["add", "--all", "--dry-run"]);
    added.assert_success().assert_prints("workloads.yaml").assert_omits("secrets.yaml");
    added.assert_omits(".ticket").assert_omits("credentials/environment");

    project.write("config/prod.env.bak", format!("# Old.\n{SECRET}"));
    package().assert_failure().assert_prints("prod.env.bak has the text of the `env-file`");
}

#[test]
fn a_node_cannot_run_an_older_image() {
    let project = Project::new();
    let container = |word: &str, image: &str| {
        project
            .write("word.txt", word)
            .write("Main.lf", "target C { files: \"word.txt\" } main reactor {}");
        project.lfc(&["package", "Main.lf", "-o", "out", "--image", image]).assert_success();
        let job = &documents(&project, "kubernetes/workloads.yaml")[0];
        let container = &job["spec"]["template"]["spec"]["containers"][0];
        assert_eq!(
            documents(&project, "compose.yaml")[0]["services"]["main"]["image"],
            container["image"]
        );
        (container["image"].as_str().unwrap().to_owned(), container["imagePullPolicy"].clone())
    };
    let [one, two, again] =
        ["one", "two", "one"].map(|it| container(it, "example.com:5000/robot").0);
    assert!(
        one.starts_with("example.com:5000/robot:") && one != two && one == again,
        "{one} {two}"
    );
    assert_eq!(
        container("", "example.com/robot:1"),
        ("example.com/robot:1".into(), json!("Always"))
    );
    assert_eq!(container("", "robot:1"), ("robot:1".into(), Value::Null));
}

#[test]
fn mistakes_are_explained() {
    let project = Project::new();
    for (arguments, message) in [
        (&["--image", "Robot"][..], "with the name in small letters"),
        (&["--", "--timout", "1 s"], "unexpected argument '--timout'"),
        (&["--", "--rti=host:1"], "the package sets `--rti` itself"),
    ] {
        package(&project, "Single.lf", arguments).assert_failure().assert_prints(message);
    }
    project.write("bad.env", "A=1\rB='hunter2");
    for (option, message) in [
        (r#"runner-base: "a\nRUN b""#, "this is not the name of an image"),
        (r#"pre-run-script: "gone.sh""#, "cannot find `gone.sh`"),
        (r#"env-file: "gone.env""#, "cannot read"),
        (r#"env-file: "bad.env""#, "line 2 of `bad.env` is not `NAME=value`"),
    ] {
        project
            .write("Main.lf", format!("target C {{ docker: {{\n{option} }} }}\nmain reactor {{}}"));
        let place = format!("Main.lf:2:{}", option.find('"').unwrap() + 1);
        project.build("Main.lf").assert_error_at(&place, message).assert_omits("hunter2");
    }
}

#[test]
fn only_the_files_that_mlang_reads_are_packaged() {
    let project = Project::with_main(
        "target Polyglot import f as F from \"f.mlang\" main reactor { it = new F() }",
    );
    project.write(
        "f.mlang",
        "fn f() -> Float { print(\"secret\"); return load_labels(\"y.csv\")[0]; }",
    );
    project.write("secret", "a key").write("y.csv", "1\n");
    project.lfc(&["package", "Main.lf", "--device", "cpu", "-o", "out"]).assert_success();
    let all = walkdir::WalkDir::new(project.path("out/image")).into_iter().flatten();
    let texts = Vec::from_iter(all.filter_map(|it| std::fs::read_to_string(it.path()).ok()));
    assert_eq!(texts, ["1\n"]);
}
