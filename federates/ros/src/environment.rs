//! The variables by which ROS says whom to look for.

pub(crate) struct Environment {
    pub domain: u16,
    /// `None` if it looks for nobody, and otherwise whether only on this host.
    pub is_local: Option<bool>,
    pub warnings: Vec<&'static str>,
}

fn variable(name: &str) -> String {
    std::env::var_os(name).unwrap_or_default().to_string_lossy().trim().into()
}

/// How many bytes name a reader or a writer in ROS's graph.
pub(crate) fn guid_size() -> usize {
    if variable("ROS_DISTRO") == "humble" { 24 } else { 16 }
}

impl Environment {
    pub(crate) fn read() -> Result<Self, String> {
        let domain = match &*variable("ROS_DOMAIN_ID") {
            "" => 0,
            text => text
                .parse()
                .ok()
                .filter(|&it| it <= 232)
                .ok_or_else(|| format!("ROS_DOMAIN_ID is `{text}`, and not from 0 to 232"))?,
        };
        let is_local = match &*variable("ROS_AUTOMATIC_DISCOVERY_RANGE") {
            _ if variable("ROS_LOCALHOST_ONLY") == "1" => Some(true),
            "" | "SUBNET" | "SYSTEM_DEFAULT" => Some(false),
            "LOCALHOST" => Some(true),
            "OFF" => None,
            text => {
                return Err(format!(
                    "ROS_AUTOMATIC_DISCOVERY_RANGE is `{text}`, and not SUBNET, LOCALHOST, OFF or SYSTEM_DEFAULT"
                ));
            }
        };
        if variable("ROS_SECURITY_ENABLE") == "true" {
            return Err("ROS_SECURITY_ENABLE is set, and lfc-multi would send in the clear".into());
        }
        let unheeded = [
            (
                "ROS_STATIC_PEERS",
                "ROS_STATIC_PEERS has no effect here; name this host in that of its peers",
            ),
            ("ROS_DISCOVERY_SERVER", "ROS_DISCOVERY_SERVER has no effect here"),
        ];
        let mut warnings = Vec::from_iter(
            unheeded.into_iter().filter(|it| !variable(it.0).is_empty()).map(|it| it.1),
        );
        let is_zenoh = variable("RMW_IMPLEMENTATION").contains("zenoh");
        warnings.extend(
            is_zenoh.then_some("RMW_IMPLEMENTATION names Zenoh, and lfc-multi speaks only DDS"),
        );
        Ok(Self { domain, is_local, warnings })
    }
}
