//! Names in TypeScript.

use super::{Language, names_build_or_are_refused};

const TYPESCRIPT: Language = Language {
    target: "TypeScript",
    words: "abstract any arguments asserts async await bigint boolean break case catch class const
        constructor continue debugger declare default delete do else enum eval export extends false
        finally for function get global if implements import in infer instanceof interface intrinsic
        is keyof let module namespace never null number object of package private protected
        prototype public readonly require return satisfies set static super switch symbol this
        throw try type typeof undefined unique unknown using var void while with yield
        Array BigInt Buffer Error Float32Array Infinity Map NaN Number Object Promise Record String
        Uint8Array console exports globalThis hasOwnProperty process then toString valueOf
        Log Reactor ReadonlyTensor Tag Tensor TimeUnit TimeValue actions f16 util",
    support: &["targets/typescript/support"],
    extensions: &["ts"],
    sample: 30,
    preamble: r#"preamble {= import { log as probe_print } from "node:console"; =}"#,
    phrases: &[
        ("report", "probe_print(\"probe #0 \" + (#1));"),
        ("if", "if (#0)"),
        ("variable", "#0"),
        ("my", "#0"),
        ("method", "#0"),
        ("child", "#0.#1"),
        ("variant", "#0.#1"),
        ("get", "#0!"),
        ("set", "#0 = #1;"),
        ("schedule", "actions.#0.schedule(0, #1);"),
        ("fired", "#0"),
        ("enter", "#0.set();"),
        ("start_and_stop", "#0.start(); #0.stop();"),
        // In code, these keep their meaning as types.
        (
            "has_type any as bigint boolean infer intrinsic keyof never number object readonly
                satisfies string symbol unique unknown",
            "",
        ),
        ("has_type", "{ const probe_copy: #1 = #0; }"),
    ],
};

#[test]
fn in_typescript() {
    names_build_or_are_refused(&TYPESCRIPT);
}
