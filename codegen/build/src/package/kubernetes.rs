//! The Kubernetes manifests: Jobs for the processes, a name for the RTI, and the Secrets.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Map, Value, json};

use super::credentials::Secret;
use super::deployment::{Deployment, RTI_PORT, RTI_SERVICE, RUN_DIR, Role, Service, USER};
use super::files::File;
use super::yaml::{self, literal};
use super::{HEADER, names};

const TICKET_KEY: &str = "ticket";
/// No service has this name.
const VARIABLES: &str = "environment";

/// These two surround the lines that start several processes.
const PASS_ON_STOP: &str = "all=\ntrap 'interrupted=yes; kill $all' TERM INT\n";
const WAIT_FOR_ALL: &str = r#"status=0
for one in $all; do
  until interrupted=; wait "$one"; ended=$?; [ -z "$interrupted" ]; do :; done
  [ "$ended" = 0 ] || status=$ended
done
exit "$status""#;

pub(crate) fn files(deployment: &Deployment) -> Vec<File> {
    let services = || deployment.services.iter();
    let rti = services().filter(|it| it.role == Role::Rti).map(|_| rti_service(deployment));
    let jobs = pods(deployment).into_iter().map(|services| job(deployment, &services));
    let workloads: Vec<_> = rti.chain(jobs).collect();
    let mut files = vec![File::public("kubernetes/workloads.yaml", manifest(&workloads))];

    let ticket =
        |(name, it): &(String, Secret)| secret(deployment, name, [(TICKET_KEY, &it.content[..])]);
    let mut secrets: Vec<_> = services().flat_map(|service| &service.secrets).map(ticket).collect();
    if !deployment.variables.is_empty() {
        let variables = deployment.variables.iter().map(|(name, it)| (&name[..], it.as_bytes()));
        secrets.push(secret(deployment, VARIABLES, variables));
    }
    if !secrets.is_empty() {
        files.push(File::public("kubernetes/.gitignore", format!("{HEADER}/secrets.yaml\n")));
        files.push(File::secret("kubernetes/secrets.yaml", manifest(&secrets)));
    }
    files
}

/// The processes of each pod, which has the name of the first. Kubernetes gives a GPU to only one
/// container, so those that would share a host's GPUs share a container.
fn pods(deployment: &Deployment) -> Vec<Vec<&Service>> {
    let mut pods: Vec<Vec<&Service>> = vec![];
    let mut with_gpus = HashMap::new();
    for service in &deployment.services {
        let index = match service.gpus {
            0 => pods.len(),
            _ => *with_gpus.entry(&service.host).or_insert(pods.len()),
        };
        match pods.get_mut(index) {
            Some(pod) => pod.push(service),
            None => pods.push(vec![service]),
        }
    }
    pods
}

fn manifest(objects: &[Value]) -> String {
    HEADER.to_owned() + &objects.iter().map(yaml::document).collect::<Vec<_>>().join("---\n")
}

/// Several programs can share a namespace.
fn name(deployment: &Deployment, part: &str) -> String {
    format!("{}-{part}", deployment.name)
}

fn labels(deployment: &Deployment, part: &str) -> Value {
    json!({ "app.kubernetes.io/name": deployment.name, "app.kubernetes.io/component": part })
}

fn metadata(deployment: &Deployment, part: &str) -> Value {
    json!({ "name": name(deployment, part), "labels": labels(deployment, part) })
}

fn secret<'a>(
    deployment: &Deployment,
    part: &str,
    entries: impl IntoIterator<Item = (&'a str, &'a [u8])>,
) -> Value {
    let encode = |(key, bytes): (&str, _)| (key.into(), BASE64.encode(bytes).into());
    let data: Map<_, _> = entries.into_iter().map(encode).collect();
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata(deployment, part), "data": data })
}

/// It is headless, so that no proxy hides a federate's address, which the RTI gives to its peers.
fn rti_service(deployment: &Deployment) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": metadata(deployment, RTI_SERVICE),
        "spec": {
            "clusterIP": "None",
            "publishNotReadyAddresses": true,
            // The RTI listens on IPv4, which a dual-stack cluster may not prefer.
            "ipFamilies": ["IPv4"],
            "selector": labels(deployment, RTI_SERVICE),
            "ports": [{ "name": "quic", "protocol": "UDP", "port": RTI_PORT }],
        },
    })
}

/// Only the launcher can bring a lost process back into a run, so nothing restarts.
fn job(deployment: &Deployment, services: &[&Service]) -> Value {
    let service = services[0];
    let ticket = |(part, secret): &(String, Secret)| {
        let item = json!({ "key": TICKET_KEY, "path": secret.file_name });
        json!({ "secret": { "name": name(deployment, part), "items": [item] } })
    };
    let tickets: Vec<_> =
        services.iter().flat_map(|service| &service.secrets).map(ticket).collect();
    // The files are root's, and the processes read them as members of `fsGroup`.
    let projected = json!({ "sources": tickets, "defaultMode": 0o440 });
    let volumes = (!service.secrets.is_empty())
        .then(|| json!([{ "name": "credentials", "projected": projected }]));
    let pod = json!({
        "restartPolicy": "Never",
        "automountServiceAccountToken": false,
        // A container's first process gets only the signals that it handles.
        "shareProcessNamespace": true,
        "securityContext": {
            "runAsNonRoot": true,
            "runAsUser": USER,
            "runAsGroup": USER,
            "fsGroup": USER,
            "seccompProfile": { "type": "RuntimeDefault" },
        },
        "containers": [container(deployment, services)],
        "volumes": volumes,
    });
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata(deployment, &service.name),
        "spec": {
            "backoffLimit": 0,
            "template": { "metadata": { "labels": labels(deployment, &service.name) }, "spec": pod },
        },
    })
}

fn command(deployment: &Deployment, services: &[&Service]) -> Vec<String> {
    let command = |service: &Service| service.command(&name(deployment, RTI_SERVICE));
    if let [service] = services {
        return command(service);
    }
    let start = |service: &&Service| {
        let line = shlex::try_join(command(service).iter().map(String::as_str));
        format!("{} &\nall=\"$all $!\"\n", line.expect("no argument has a zero byte"))
    };
    let starts: String = services.iter().map(start).collect();
    vec!["/bin/sh".into(), "-c".into(), format!("{PASS_ON_STOP}{starts}{WAIT_FOR_ALL}")]
}

fn container(deployment: &Deployment, services: &[&Service]) -> Value {
    let (service, command) = (services[0], command(deployment, services));
    let gpus = services.iter().map(|service| service.gpus).max().filter(|&count| count > 0);
    let mount = json!({ "name": "credentials", "mountPath": RUN_DIR, "readOnly": true });
    let variables = json!({ "secretRef": { "name": name(deployment, VARIABLES) } });
    // A pod has no `ulimit`, and added capabilities reach only root.
    let is_real_time = services.iter().any(|service| service.priority.is_some());
    let added = is_real_time.then_some(["SYS_NICE", "IPC_LOCK"]);
    json!({
        "name": service.name,
        "image": deployment.image,
        // Otherwise a node keeps what the tag meant when it first saw it.
        "imagePullPolicy": names::is_pulled(&deployment.image).then_some("Always"),
        "command": command.iter().map(|it| literal(it)).collect::<Vec<_>>(),
        "volumeMounts": (!service.secrets.is_empty()).then_some([mount]),
        "envFrom": deployment.gives_variables_to(service).then_some([variables]),
        "resources": gpus.map(|count| json!({ "limits": { "nvidia.com/gpu": count } })),
        "securityContext": {
            "runAsNonRoot": is_real_time.then_some(false),
            "runAsUser": is_real_time.then_some(0),
            "allowPrivilegeEscalation": false,
            "capabilities": { "drop": ["ALL"], "add": added },
        },
    })
}
