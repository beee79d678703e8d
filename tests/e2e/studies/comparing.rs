//! `lfc-multi diff` within a tolerance.

use super::built;

const NOISY: &str = "target C { timeout: 3 ms, fast: true }
struct Pose { id: u32, at: f64[2] }
reactor Source(noise: f64 = 0, skips: bool = false) {
  output pose: Pose
  output count: u32
  output wide: f64[100]
  timer t(0, 1 ms)
  state n: u32 = 0
  reaction(t) -> pose, count, wide {=
    lf_set(pose, ((Pose){7, {100, 100 + self->noise * self->n}}));
    if (!self->skips || self->n != 2) lf_set(count, self->n);
    for (int at = 0; at < 100; at++) wide->value[at] = 1 + self->noise / 1000;
    lf_set_present(wide);
    self->n++;
  =}
}
main reactor { source = new Source() }";

#[test]
fn each_port_gets_a_summary() {
    let project = built(NOISY);
    for (name, flags) in
        [("a", ""), ("b", "--set source.noise=1"), ("c", "--set source.skips=true")]
    {
        project.main(&format!("--record {name}.rec {flags}")).assert_success();
    }
    let diff = |flags: &str| project.tool(&format!("diff a.rec {flags}"));
    diff("b.rec --port source.pose --tolerance 0.03").assert_success().assert_prints("agree, in 4");
    diff("b.rec --port source.pose --absolute-tolerance 3").assert_success();
    diff("b.rec --port source.count").assert_success();
    let tight = diff("b.rec --port *.pose --tolerance 0.015");
    tight.assert_failure().assert_prints("differ, in 2 of 4 values").assert_prints("3.00e0");
    tight.assert_prints("`source.pose.at[1]` first differs at (2 ms, 0): 100.0, and 102.0.");
    tight.assert_prints("differs most at (3 ms, 0): 100.0, and 103.0.");
    diff("c.rec --tolerance 1")
        .assert_failure()
        .assert_prints(": 2, and absent.")
        .assert_prints("1 of 12");
    diff("b.rec --port source.pos").assert_failure().assert_prints("source.pose");
    diff("b.rec --tolerance -1").assert_failure().assert_prints("not negative");

    // Of a wide inner value there is only a digest, until it is recorded as the message says.
    diff("b.rec --tolerance 0.1").assert_failure().assert_prints("4 values were not compared");
    for name in ["a", "b"] {
        project
            .main(&format!("--replay {name}.rec --record {name}2.rec --record-port *"))
            .assert_success();
    }
    project.tool("diff a2.rec b2.rec --tolerance 0.1").assert_success();
    diff("a2.rec --tolerance 0").assert_success().assert_prints("agree, in 12");
}
