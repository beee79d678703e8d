//! The Kubernetes manifests: Jobs for the processes, a name for the RTI, and the Secrets.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Map, Value, json};

use super::deployment::{Deployment, JOURNAL_DIR, RTI_SERVICE, RUN_DIR, Role, Service, USER};
use super::files::File;
use super::yaml::{self, literal};
use super::{HEADER, names};

/// No service has these names.
const VARIABLES: &str = "environment";
const JOURNALS: &str = "journals";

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

    let tickets = |services: Vec<&Service>| {
        let all = services.iter().flat_map(|service| &service.secrets);
        let entries = Vec::from_iter(all.map(|(key, it)| (&key[..], &it.content[..])));
        (!entries.is_empty()).then(|| secret(deployment, &services[0].name, entries))
    };
    let mut secrets =
        Vec::from_iter(pods(deployment).iter().flat_map(|it| containers(it)).filter_map(tickets));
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

/// The processes of each pod, which has the name of the first. Those of one host share one, and so can
/// share memory. A pod has one rule for restarts, so those that restart get another.
fn pods(deployment: &Deployment) -> Vec<Vec<&Service>> {
    let mut pods: Vec<Vec<&Service>> = vec![];
    let mut shared = HashMap::new();
    for service in &deployment.services {
        let restarts = service.restart.is_some() && !shares_gpus(deployment, service);
        let index = match service.host.is_some() || service.gpus > 0 {
            true => *shared.entry((&service.host, restarts)).or_insert(pods.len()),
            false => pods.len(),
        };
        match pods.get_mut(index) {
            Some(pod) => pod.push(service),
            None => pods.push(vec![service]),
        }
    }
    pods
}

/// Kubernetes gives a GPU to only one container, so those that would share a host's GPUs share a
/// container, where none can be started again alone.
pub(crate) fn shares_gpus(deployment: &Deployment, service: &Service) -> bool {
    let users = deployment.services.iter().filter(|it| it.gpus > 0 && it.host == service.host);
    service.gpus > 0 && users.count() > 1
}

/// The processes of each of a pod's containers, which has the name of the first.
fn containers<'a>(pod: &[&'a Service]) -> Vec<Vec<&'a Service>> {
    let (with_gpus, alone): (Vec<_>, Vec<_>) = pod.iter().partition(|it| it.gpus > 0);
    let shared = Some(with_gpus).filter(|it| !it.is_empty());
    shared.into_iter().chain(alone.into_iter().map(|it| vec![it])).collect()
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
            "ports": [{ "name": "quic", "protocol": "UDP", "port": deployment.rti_port }],
        },
    })
}

fn job(deployment: &Deployment, services: &[&Service]) -> Value {
    let service = services[0];
    let containers = containers(services);
    let credentials = |services: &Vec<&Service>| {
        let all = services.iter().flat_map(|service| &service.secrets);
        let items =
            Vec::from_iter(all.map(|(key, it)| json!({ "key": key, "path": it.file_name })));
        let own = &services[0].name;
        // The files are root's, and not every engine heeds `fsGroup`. Only this container sees them.
        let secret =
            json!({ "secretName": name(deployment, own), "items": items, "defaultMode": 0o444 });
        (!items.is_empty()).then(|| json!({ "name": own, "secret": secret }))
    };
    let mut volumes = Vec::from_iter(containers.iter().filter_map(credentials));
    let has_journals = services.iter().any(|it| it.has_journal());
    volumes.extend(has_journals.then(|| json!({ "name": JOURNALS, "emptyDir": {} })));
    let restarted = services.iter().filter(|it| !shares_gpus(deployment, it));
    let attempts = restarted
        .filter_map(|it| it.restart)
        .fold(0i32, |sum, it| sum.saturating_add_unsigned(it.attempts));
    let pod = json!({
        "restartPolicy": if attempts > 0 { "OnFailure" } else { "Never" },
        "nodeSelector": { "kubernetes.io/arch": deployment.platform.container_name() },
        "automountServiceAccountToken": false,
        // A container's first process gets only the signals that it handles.
        "shareProcessNamespace": true,
        "securityContext": {
            "runAsNonRoot": true,
            "runAsUser": USER,
            "runAsGroup": USER,
            "seccompProfile": { "type": "RuntimeDefault" },
        },
        "containers": Vec::from_iter(containers.iter().map(|it| container(deployment, it))),
        "volumes": (!volumes.is_empty()).then_some(volumes),
    });
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata(deployment, &service.name),
        "spec": {
            // With `OnFailure`, the Job fails as soon as it has had this many restarts.
            "backoffLimit": if attempts > 0 { attempts.saturating_add(1) } else { 0 },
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
    let credentials = json!({ "name": service.name, "mountPath": RUN_DIR, "readOnly": true });
    let mut mounts = Vec::from_iter((!service.secrets.is_empty()).then_some(credentials));
    let has_journals = services.iter().any(|it| it.has_journal());
    mounts.extend(has_journals.then(|| json!({ "name": JOURNALS, "mountPath": JOURNAL_DIR })));
    let probe = |path| {
        service.probe(path).map(|it| json!({ "exec": { "command": it }, "periodSeconds": 5, "timeoutSeconds": 5, "failureThreshold": 12 }))
    };
    let exposed = services.iter().filter_map(|it| it.metrics).filter(|it| !it.ip().is_loopback());
    let ports =
        Vec::from_iter(exposed.map(
            |it| json!({ "name": format!("metrics-{}", it.port()), "containerPort": it.port() }),
        ));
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
        "volumeMounts": (!mounts.is_empty()).then_some(mounts),
        "ports": (!ports.is_empty()).then_some(ports),
        "readinessProbe": probe("/readyz"),
        // To kill one that does not come back would end a run that may only be slow.
        "livenessProbe": service.restart.and(probe("/healthz")),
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
