//! Parameters that are set from outside.

use super::built;

const ARMS: &str = r#"target Polyglot { timeout: 10 ms, fast: true }
struct Gains { kp: f64, ki: f64 }
@language(C) reactor Arm(bank_index: int = 0, scale: f64 = 1, gains: Gains = {1, 2}, lag: time = 0, lanes: u32 = 1) {
  output[lanes] out: f64
  timer t(lag)
  reaction(t) -> out {=
    lf_print("arm %d: %g %g at %d", self->bank_index, self->scale, self->gains.ki, (int)(lf_time_logical_elapsed() / MSEC(1)));
    lf_set(out[0], self->scale);
  =}
}
@language(Python) reactor Log(title = "log", size: u8 = 1) {
  reaction(startup) {= print(f"{self.title}: {self.size}") =}
}
federated reactor(step: time = 1 ms, size: u8 = 2) {
  arms = new[2] Arm(lag = 2 * step)
  log = new Log(size = size * 10)
}"#;

#[test]
fn flags_beat_the_file_and_a_recording_keeps_both() {
    let project = built(ARMS);
    project.write(
        "p.toml",
        "step = \"2 ms\"\n[arms.1]\nscale = 7\n[arms]\nscale = 5\ngains = { kp = 0, ki = 0.5 }\n\
         [log]\ntitle = \"%s ü\"\nsize = 3\n",
    );
    let expected = ["arm 0: 5 0.5 at 4", "arm 1: 7 0.5 at 4", "%s ü: 4"];
    let live = project.main("--params p.toml --set log.size=4 --record a.rec");
    std::fs::remove_file(project.path("p.toml")).unwrap();
    for ran in [live, project.main("--replay a.rec")] {
        expected.iter().for_each(|line| _ = ran.assert_success().assert_prints(line));
    }
    project.tool("info a.rec").assert_prints("arms[0].scale=5");
    let spread = project.tool("run Main.lf -o out --set arms.scale=[3,4] -- --size 3");
    spread.assert_prints("arm 0: 3 2 at 2").assert_prints("arm 1: 4 2").assert_prints("log: 30");

    project.write("bad.toml", "\n[log]\nsize = \"big\"");
    for (flags, message) in [
        ("--set arms.scal=1", "the nearest is `arms.scale`"),
        ("--set arms[2].scale=1", "beyond its bank"),
        ("--set arms.scale=x", "--set arms.scale"),
        ("--set arms.lanes=2", "it sets the width of `out`"),
        ("--size 26", "--size: cannot compute `log.size`"),
        ("--set arms.lag=-1ms", "cannot be negative"),
        ("--params bad.toml", "bad.toml, line 3: `log.size`: expected `u8`"),
        ("--params absent.toml", "cannot read absent.toml"),
    ] {
        project.main(flags).assert_failure().assert_prints(message).assert_omits("arm 0");
    }
}
