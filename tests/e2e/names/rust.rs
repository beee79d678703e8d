//! Names in Rust.

use super::{Language, names_build_or_are_refused};

const RUST: Language = Language {
    target: "Rust",
    words:
        "Self async box crate dyn fn gen impl in loop match mod move ref self super try type union
        Box Clone Debug Default Err Fn From None Option Result Send Some String Vec
        bool char f16 half clone core default drop into std str u32 usize
        derive include info panic println vec
        After Asap Duration Instant Lib Port Tensor Timer ctx delay lf_types lib log r reactor_rt reactors unit",
    support: &["targets/rust/reactor_rt/src"],
    extensions: &["rs"],
    sample: 10,
    preamble: "",
    // Any name can be written in the raw form, which keywords need.
    phrases: &[
        ("report", r#"::std::println!("probe #0 {}", #1);"#),
        ("if", "if #0"),
        ("variable", "r##0"),
        ("my", "self.r##0"),
        ("method", "self.r##0"),
        ("child", "#0__#1"),
        ("variant", "#0::r##1"),
        ("get", "*ctx.get_ref(#0).unwrap()"),
        ("set", "ctx.set(#0, #1);"),
        ("schedule", "ctx.schedule_with_v(r##0, #1.into(), ::reactor_rt::Offset::Asap);"),
        ("fired", "ctx.is_present(r##0)"),
        ("enter", "ctx.set_mode(r##0);"),
        (
            "start_and_stop",
            "ctx.start_watchdog(r##0, ::reactor_rt::Offset::Asap); ctx.stop_watchdog(r##0);",
        ),
        ("has_type", "let _: &r##1 = &#0;"),
    ],
};

#[test]
fn in_rust() {
    names_build_or_are_refused(&RUST);
}
