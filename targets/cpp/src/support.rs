//! The headers that come with the target.

use std::path::Path;

use lfc_backend::GeneratedFile;
use lfc_target_c::HEADER_DIR;

macro_rules! embed {
    ($($name:literal),+ $(,)?) => { [$(($name, include_str!(concat!("../support/", $name)))),+] };
}

/// The names below `reactor-cpp/` by which existing programs include parts of the API.
const ALIASES: &str = "reactor-cpp action assert environment logging logical_time multiport port \
    reactor time value_ptr";

pub(crate) fn files() -> Vec<GeneratedFile> {
    #[rustfmt::skip]
    let headers = embed!(
        "lf_api.hh", "lf_base.hh", "lf_logging.hh", "lf_module.hh", "lf_portable.hh", "lf_ports.hh",
        "lf_reactor.hh", "lf_tensor.hh", "lf_time.hh", "lf_values.hh", "lf_wire.hh",
    );
    let headers = headers.map(|it| GeneratedFile::plain(Path::new(HEADER_DIR).join(it.0), it.1));
    let aliases = ALIASES.split(' ').map(|name| {
        GeneratedFile::plain(format!("include/reactor-cpp/{name}.hh"), "#include \"lf_api.hh\"\n")
    });
    lfc_target_c::common_files().into_iter().chain(headers).chain(aliases).collect()
}
