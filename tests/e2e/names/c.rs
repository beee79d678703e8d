//! Names in C, CCpp and CUDA.

use super::{Language, names_build_or_are_refused};

const C: Language = Language {
    target: "C",
    words: "alignas and asm auto bool catch char class concept const constexpr default delete double
        export extern float friend inline int long namespace not nullptr operator private register
        requires restrict self signed sizeof static struct template this typedef typeof union
        virtual void volatile _Atomic _Bool _Generic defined
        EOF INFINITY INT_MAX NAN NULL M_PI assert complex errno linux offsetof stderr stdin stdout unix
        FILE abs clock div exit exp free index int32_t log malloc printf read signal size_t sleep std
        y0 y1 FOREVER MSEC NEVER SEC instant_t interval_t is_present lf_print lf_set tag_t token
        data has_value lf_array shape",
    support: &["targets/c/support/include"],
    extensions: &["c", "cpp", "cu", "cuh", "h"],
    sample: 20,
    preamble: "",
    phrases: &[
        ("report", r#"__builtin_printf("probe #0 %d\n", #1);"#),
        ("if", "if (#0)"),
        ("variable", "#0"),
        ("my", "self->#0"),
        ("method", "#0"),
        ("child", "#0.#1"),
        ("variant", "#0_#1"),
        ("get", "#0->value"),
        ("set", "lf_set(#0, #1);"),
        ("schedule", "lf_schedule_int(#0, 0, #1);"),
        ("fired", "1"),
        ("enter", "lf_set_mode(#0);"),
        ("start_and_stop", "lf_watchdog_start(#0, 0); lf_watchdog_stop(#0);"),
        ("has_type", "{ #1 probe_copy = #0; (void)probe_copy; }"),
    ],
};

#[test]
fn in_c() {
    names_build_or_are_refused(&C);
}

/// C++ is slow to compile, so these two get only the words that they add.
#[test]
fn in_ccpp() {
    let words = "and class delete final override template this errno linux NULL FILE clone std \
        size_t lf_make lf_object lf_shape";
    names_build_or_are_refused(&Language { target: "CCpp", words, sample: 5, ..C });
}

#[test]
fn in_cuda() {
    let words = "blockDim threadIdx warpSize dim3 float3 max cudaSuccess CUDART_PI lf_stream \
        lf_cuda_end lfgpu_reactor exp10f";
    let support = &["targets/c/support/include", "targets/cuda/support"];
    names_build_or_are_refused(&Language { target: "CUDA", words, support, sample: 5, ..C });
}
