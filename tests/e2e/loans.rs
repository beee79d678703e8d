//! Lent memory between real processes: at its limits, and when one of them dies.

use crate::harness::Project;

#[test]
fn a_kept_frame_outlives_the_relay_that_passed_it_on_and_the_memory_comes_back() {
    let project = Project::with_main(
        r#"target C { timeout: 199500 us, fast: true, on-federate-loss: continue }
        preamble {=
          #include <signal.h>
          #include <unistd.h>
          #define SIZE (1 << 20)
        =}
        reactor Camera {
          input done: int
          output frame: uint8_t[]
          timer t(0, 1 ms)
          state sent: int = 0
          reaction(t) -> frame {= memset(lf_array(frame, SIZE), ++self->sent, SIZE); =}
          reaction(done) {= =}
          reaction(shutdown) {=
            long kib = -1;
            char line[256];
            FILE* status = fopen("/proc/self/status", "r");
            while (fgets(line, sizeof line, status)) sscanf(line, "RssShmem: %ld", &kib);
            LF_TEST(kib > 0 && kib < 20 * 1024, "the camera has %ld KiB", kib);
            lf_print("PASS");
          =}
        }
        reactor Relay {
          input in: uint8_t[]
          input kept: int
          output out: uint8_t[]
          reaction(in) -> out {= lf_set_token(out, in->token); =}
          reaction(kept) {= kill(getpid(), SIGKILL); =}
        }
        reactor Keeper {
          input relayed: uint8_t[]
          input direct: uint8_t[]
          output kept: int
          output done: int
          state token: lf_token_t*
          state seen: int = 0
          reaction(relayed) -> kept {=
            if (relayed->value[0] == 5) {
              self->token = lf_retain(relayed);
              lf_set(kept, 1);
            }
          =}
          reaction(direct) -> done {=
            LF_TEST(direct->value[SIZE - 1] == ++self->seen, "frame %d is wrong", self->seen);
            lf_set(done, 1);
          =}
          reaction(shutdown) {=
            const uint8_t* kept = self->token->value;
            for (int i = 0; i < SIZE; i++) LF_TEST(kept[i] == 5, "the kept frame has changed");
            LF_TEST(self->seen == 200, "only %d frames came", self->seen);
            lf_print("PASS");
          =}
        }
        federated reactor {
          camera = new Camera()  relay = new Relay()  keeper = new Keeper()
          camera.frame -> relay.in
          camera.frame -> keeper.direct after 0
          relay.out -> keeper.relayed
          keeper.kept -> relay.kept
          keeper.done -> camera.done
        }"#,
    );
    project.build("Main.lf").assert_success();
    let ran = project.execute("Main", &[]);
    ran.assert_failure().assert_prints("`relay` is lost");
    assert_eq!(ran.pass_lines(), 2, "{ran}");
}

#[test]
fn the_largest_value_is_lent_and_more_than_a_link_can_lend_are_copied() {
    let project = Project::with_main(
        r#"target C { timeout: 8299 us, fast: true }
        preamble {=
          #define LARGEST ((1 << 30) - 8)
          #define COUNT 8300
        =}
        reactor Source {
          output huge: uint8_t[]
          output many: int32_t[]
          timer t(0, 1 us)
          state sent: int = 0
          reaction(startup) -> huge {= lf_array(huge, LARGEST)[LARGEST - 1] = 7; =}
          reaction(t) -> many {= lf_array(many, 4096)[0] = self->sent++; =}
        }
        reactor Hoarder {
          input huge: uint8_t[]
          input many: int32_t[]
          preamble {= static lf_token_t* kept[COUNT]; =}
          state count: int = 0
          reaction(huge) {=
            long pages = 0;
            LF_TEST(fscanf(fopen("/proc/self/statm", "r"), "%*d %ld", &pages) == 1, "no size");
            LF_TEST(pages < (1 << 16), "it has been copied");
            LF_TEST(huge->length == LARGEST && huge->value[LARGEST - 1] == 7, "it is wrong");
            lf_print("PASS");
          =}
          reaction(many) {= kept[self->count++] = lf_retain(many); =}
          reaction(shutdown) {=
            for (int i = 0; i < COUNT; i++) LF_TEST(*(int32_t*)kept[i]->value == i, "%d is lost", i);
            lf_print("PASS");
          =}
        }
        federated reactor {
          source = new Source()  hoarder = new Hoarder()
          source.huge, source.many -> hoarder.huge, hoarder.many
        }"#,
    );
    project.build("Main.lf").assert_success();
    project.execute("Main", &[]).assert_passes(2);
}
