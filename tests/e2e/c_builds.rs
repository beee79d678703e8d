//! What a C program can rely on when it is built: CMake, headers and build commands.

use crate::harness::{Project, finish};

/// One build has it all, since CMake is slow to start.
#[test]
fn cmake_code_finds_folders_targets_and_headers_under_any_path() {
    let project = Project::new();
    let package = "a$b;c\"d";
    let write = |path: &str, text: &str| _ = project.write(&format!("{package}/src/{path}"), text);
    write(
        "arm/left/Main.lf",
        r#"target C { files: "greet.c", cmake-include: "with;$.cmake" }
        main reactor { reaction greet(startup) }"#,
    );
    write(
        "arm/left/with;$.cmake",
        r#"add_library(own ${LF_SOURCE_DIRECTORY}/../own.c)
        target_include_directories(own PUBLIC ${LF_PACKAGE_DIRECTORY}/src/arm)
        target_link_libraries(own PRIVATE lf::logging-api Threads::Threads)
        target_compile_definitions(reactor-c PUBLIC LEVEL=${LOG_LEVEL})
        target_sources(${LF_MAIN_TARGET} PRIVATE ${LF_SOURCE_GEN_DIRECTORY}/greet.c)
        target_link_libraries(${LF_MAIN_TARGET} PRIVATE own)"#,
    );
    write(
        "arm/left/greet.c",
        r#"#include "../../../../include/Main/Main.h"
        #include "vector.h"
        void greet(main_self_t* self) { own_vector(LEVEL); }"#,
    );
    write("arm/vector.h", "void own_vector(int level);");
    write(
        "arm/own.c",
        r#"#include "logging.h"
        void own_vector(int level) { lf_print("PASS at level %d", level); }"#,
    );
    let (main, out) = (format!("{package}/src/arm/left/Main.lf"), format!("{package}/out"));
    project.lfc(&["run", &main, "-o", &out]).assert_passes(1).assert_prints("at level 2");
}

#[test]
fn build_commands_can_run_what_they_build() {
    let project = Project::with_main(
        r#"target C { build: "sh make.sh" }
        main reactor { reaction(startup) {= lf_print("ran"); =} }"#,
    );
    project.write(
        "make.sh",
        r#"set -e
        cmake -S "$LF_SOURCE_GEN_DIRECTORY" -B made -DCMAKE_INSTALL_BINDIR="$LF_BIN_DIRECTORY"
        cmake --build made --target install
        "$LF_BIN_DIRECTORY/Main" >printed"#,
    );
    project.build("Main.lf").assert_success();
    assert_eq!(project.read("printed"), b"ran\n");
}

/// A stand-in for ALSA prints the samples that are not silent, once the program lets it.
#[test]
fn the_audio_loop_mixes_sounds_at_their_logical_times() {
    let project = Project::with_main(
        r#"target C {
          files: ["/lib/c/reactor-c/util/audio_loop.h", "/lib/c/reactor-c/util/audio_loop_linux.c",
                  "/lib/c/reactor-c/util/wave_file_reader.h"]
        }
        main reactor {
          preamble {= #include "audio_loop_linux.c" =}
          reaction(startup) {=
            int16_t samples[] = {100, 300, -30000, -30000};
            lf_waveform_t stereo = {4, 2, samples};
            lf_start_audio_loop(SEC(5));
            int late = lf_play_audio_waveform(&stereo, 2, SEC(5) + MSEC(10));
            late += lf_play_audio_waveform(&stereo, 0.5, SEC(5) + MSEC(10));
            __atomic_store_n(&may_play, true, __ATOMIC_RELEASE);
            lf_stop_audio_loop();
            lf_print("%d late, then %d", late, lf_play_audio_waveform(NULL, 1, SEC(6)));
          =}
        }"#,
    );
    project.write(
        "stand-in/alsa/asoundlib.h",
        r#"typedef int snd_pcm_t;
        static bool may_play;
        #define snd_pcm_open(device, ...) (*(device) = NULL, 0)
        #define snd_pcm_set_params(...) 0
        #define snd_pcm_recover(...) 0
        #define snd_pcm_drain(device) (void)0
        #define snd_pcm_close(device) (void)0
        #define snd_strerror(status) ""
        static long snd_pcm_writei(snd_pcm_t* device, const int16_t* samples, long count) {
          while (!__atomic_load_n(&may_play, __ATOMIC_ACQUIRE)) lf_sleep(MSEC(1));
          for (long i = 0; i < count; i++) if (samples[i]) printf("%ld: %d, ", i, samples[i]);
          return count;
        }"#,
    );
    let flags = format!("-I{}", project.path("stand-in").display());
    finish(project.build_command("Main.lf").env("CFLAGS", flags)).assert_success();
    let outcome = project.execute("Main", &[]);
    outcome.assert_success().assert_prints("441: 500, 442: -32765, 0 late, then -1");
}

#[test]
fn a_name_for_which_c_has_no_room_is_refused_with_the_reason() {
    let project = Project::with_main(
        "target C
struct clock { NULL: i32 }
reactor Wide { input[2] in: int  input in_width: int }
main reactor { wide = new Wide() }",
    );
    let outcome = project.lfc(&["check", "Main.lf"]);
    outcome.assert_error_at("Main.lf:2:8", "`clock` cannot be this name in C");
    outcome.assert_error_at("Main.lf:2:16", "`NULL` cannot be this name in C");
    outcome.assert_error_at("Main.lf:3:40", "`in_width`").assert_prints("it is the width of `in`");
}

#[test]
fn only_the_main_file_overrules_a_definition() {
    let project = Project::new();
    for (name, value) in [("A", 1), ("B", 2)] {
        let library = format!(
            r#"target C {{ compile-definitions: {{ GAIN: {value} }} }}
            reactor {name} {{ reaction(startup) {{= lf_print("{name} has %d", GAIN); =}} }}"#
        );
        project.write(&format!("{name}.lf"), library);
    }
    let rest =
        r#"import A from "A.lf" import B from "B.lf" main reactor { a = new A() b = new B() }"#;
    project.write("Main.lf", format!("target C {rest}"));
    project.build("Main.lf").assert_failure().assert_prints("`GAIN` is given two values");
    project.write("Main.lf", format!("target C {{ compile-definitions: {{ GAIN: 3 }} }} {rest}"));
    project.build("Main.lf").assert_success();
    project.execute("Main", &[]).assert_prints("A has 3").assert_prints("B has 3");
}
