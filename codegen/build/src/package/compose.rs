//! The Compose file, and the secret files that it mounts.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use lfc_backend::cannot;
use lfc_model::Diagnostic;
use serde_json::{Map, Value, json};

use super::HEADER;
use super::credentials::Secret;
use super::deployment::{Deployment, RTI_SERVICE, RUN_DIR, Role, Service, USER};
use super::environment::Variables;
use super::files::File;
use super::yaml::{self, literal};

const ENV_FILE: &str = "credentials/environment";

pub(crate) fn files(deployment: &Deployment, root: &Path) -> Result<Vec<File>, Diagnostic> {
    // Compose mounts a secret as it is on the host, where only its owner can read it.
    let owner = tempfile::tempfile_in(root).and_then(|new| new.metadata());
    let owner = owner.map_err(cannot("write to", root))?;
    let owner = format!("${{LF_USER:-{}:{}}}", owner.uid(), owner.gid());

    let (mut files, mut services, mut secrets) = (vec![], Map::new(), Map::new());
    for service in &deployment.services {
        services.insert(service.name.clone(), describe(deployment, service, &owner));
        for (name, secret) in &service.secrets {
            let path = format!("credentials/{name}.ticket");
            files.push(File::secret(&path, secret.content.clone()));
            secrets.insert(name.clone(), json!({ "file": path }));
        }
    }
    if !deployment.variables.is_empty() {
        files.push(File::secret(ENV_FILE, env_file(&deployment.variables)));
    }
    if !files.is_empty() {
        let ignored = format!("{HEADER}/*.ticket\n/environment\n");
        files.insert(0, File::public("credentials/.gitignore", ignored));
    }
    let secrets = (!secrets.is_empty()).then_some(secrets);
    let sections = [
        json!({ "name": deployment.name }),
        json!({ "services": services }),
        json!({ "secrets": secrets }),
    ];
    let text = sections.map(|it| yaml::document(&it)).concat();
    files.push(File::public("compose.yaml", format!("{HEADER}{text}")));
    Ok(files)
}

fn describe(deployment: &Deployment, service: &Service, owner: &str) -> Value {
    // One service builds the image for all.
    let builds = service.role != Role::Federate;
    let command: Vec<_> = service.command(RTI_SERVICE).iter().map(|it| literal(it)).collect();
    let mount = |(name, secret): &(String, Secret)| json!({ "source": name, "target": literal(&format!("{RUN_DIR}/{}", secret.file_name)) });
    let mounts: Vec<_> = service.secrets.iter().map(mount).collect();
    // With fewer, `cuda_device` would not mean what it does on the host.
    let gpu = json!({ "driver": "nvidia", "count": "all", "capabilities": ["gpu"] });
    let check = |[shell, flag, script]: [String; 3]| json!({ "test": ["CMD", shell, flag, script], "interval": "5s", "timeout": "5s", "start_period": "60s" });
    json!({
        "image": deployment.image,
        "platform": format!("linux/{}", deployment.platform.container_name()),
        "build": builds.then_some("."),
        "pull_policy": if builds { "build" } else { "never" },
        "entrypoint": command,
        "depends_on": (!builds).then_some([RTI_SERVICE]),
        "secrets": (!mounts.is_empty()).then_some(mounts),
        "env_file": deployment.gives_variables_to(service).then_some(ENV_FILE),
        "deploy": (service.gpus > 0).then(|| json!({ "resources": { "reservations": { "devices": [gpu] } } })),
        "user": if !service.secrets.is_empty() { owner.into() } else { format!("{USER}:{USER}") },
        "cap_drop": ["ALL"],
        // Added capabilities would not reach a user other than root.
        "ulimits": service.priority.map(|it| json!({ "rtprio": it, "memlock": -1 })),
        "restart": service.restart.filter(|it| it.attempts > 0).map_or("no".into(), |it| format!("on-failure:{}", it.attempts)),
        "healthcheck": service.probe("/readyz").map(check),
        // A container's first process gets only the signals that it handles.
        "init": true,
    })
}

fn env_file(variables: &Variables) -> String {
    let escape = |value: &str| literal(&value.replace('\\', r"\\").replace('"', "\\\""));
    variables.iter().map(|(name, value)| format!("{name}=\"{}\"\n", escape(value))).collect()
}
