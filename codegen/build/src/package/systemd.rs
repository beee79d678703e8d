//! The units that run a bundle as a service.

use lfc_program::Program;

/// Each by its path in the bundle. `name` is that of the bundle's folder, and needs no quotes.
pub(super) fn units(program: &Program, name: &str) -> [(String, String); 2] {
    let priority = program
        .processes
        .iter()
        .filter_map(|it| program.highest_priority(&it.group.federates))
        .max();
    let limits =
        priority.map(|it| format!("LimitRTPRIO={it}\nLimitMEMLOCK=infinity\n")).unwrap_or_default();
    let unit = |order: &str, top: &str, more: &str, target: &str| {
        format!(
            "[Unit]\nDescription={name}, a Lingua Franca program\n{order}\n\
             [Service]\nType=exec\nExecStart=/bin/sh {top}/{name}/start\n\
             EnvironmentFile=-%E/{name}.env\n\
             # Recordings and traces go here.\nStateDirectory={name}\nWorkingDirectory=%S/{name}\n\
             # The first process stops the others in order, and ends with the signal's status.\n\
             KillMode=mixed\nSuccessExitStatus=130 143\nRestart=on-failure\nRestartSec=1\n\
             {limits}{more}\n[Install]\nWantedBy={target}.target\n"
        )
    };
    let online = "Wants=network-online.target\nAfter=network-online.target\n";
    [
        (
            format!("systemd/system/{name}.service"),
            unit(online, "/opt", "DynamicUser=yes\n", "multi-user"),
        ),
        (format!("systemd/user/{name}.service"), unit("", "%h/.local/opt", "", "default")),
    ]
}
