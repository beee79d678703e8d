//! Hosts that are given as strings.

use lfc_program::Host;

pub(crate) const EXPECTED: &str = "expected a host such as `arm.local` or `pi@10.0.0.2`";

/// The host that a parameter or a constant gives, with the user and the port written around its name.
pub(crate) fn fill(written: &Host, given: Host) -> Host {
    let (user, port) = (written.user.clone().or(given.user), written.port.or(given.port));
    Host { user, name: given.name, port }
}

/// The parts go to `ssh`, so they hold only what the grammar allows, and cannot pass for options.
pub(crate) fn parse(text: &str) -> Option<Host> {
    let is_plain = |part: &str| {
        part.starts_with(|first| first != '-')
            && part.chars().all(|it| it.is_ascii_alphanumeric() || "_-.:%".contains(it))
    };
    let is_whole =
        text.split_once(']').is_none_or(|(_, rest)| rest.is_empty() || rest.starts_with(':'));
    Host::parse(text)
        .filter(|it| is_whole && is_plain(&it.name) && it.user.as_deref().is_none_or(is_plain))
}
