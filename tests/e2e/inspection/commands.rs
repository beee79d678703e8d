//! `lfc-multi ps` and `echo`, on a program that runs.

use serde_json::{Value, json};

use super::viewer::start;
use crate::harness::Project;

const PROGRAM: &str = r#"
target Python
struct Pose { x: f64, ranges: i32[] }
reactor Inner {
  preamble {=
    import os, time
    class Lazy:
      @property
      def __dict__(self):
        print("it is called")
        return {}
  =}
  timer t(0, 5 ms)
  output pose: Pose
  output loose
  state n = 0
  timer later(100 ms)
  // The child outlives the run, until the test's folder is gone.
  reaction(later) {=
    if self.os.fork() == 0:
      self.os.close(1)
      self.os.close(2)
      while self.os.path.exists("Echoed.lf"):
        self.time.sleep(0.05)
      self.os._exit(0)
    print("is ready", flush=True)
  =}
  reaction(t) -> pose, loose {=
    pose.set(Pose(x=self.n / 2, ranges=list(range(100))))
    loose.set({"n": self.n, "lazy": self.Lazy(), "words": ["\x1b[2J"]})
    self.n += 1
  =}
}
reactor Outer { inner = new Inner() }
main reactor { outer = new Outer() }
"#;

#[test]
fn a_run_is_listed_and_its_inner_ports_print_as_text_or_json() {
    let project = Project::new();
    project.write("Echoed.lf", PROGRAM);
    project.build(project.path("Echoed.lf")).assert_success();
    let (running, run) = start(&project, "Echoed", &[]);
    let digits = run.listed.run.as_str();
    let echo = |words: &[&str]| project.lfc(&[&["echo", "--run", digits], words].concat());
    let objects = |text: &str| -> Vec<Value> {
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };

    let listed = project.lfc(&["ps"]).assert_success().stdout.clone();
    assert!(listed.lines().any(|it| it.starts_with(digits) && it.contains("Echoed")), "{listed}");
    echo(&[]).assert_success().assert_prints("outer.inner.pose   Pose");

    for (port, scale) in [("outer.inner.pose.x", 2.0), ("outer.inner.loose.n", 1.0)] {
        let lines = objects(&echo(&[port, "--json", "-n", "3"]).assert_success().stdout);
        assert_eq!(lines.len(), 3);
        for line in lines {
            let step = line["value"].as_f64().unwrap() * scale;
            assert_eq!(
                (&line["time_ns"], &line["port"]),
                (&json!(step as i64 * 5_000_000), &json!(port))
            );
        }
    }
    echo(&["outer.inner.pose.ranges[42]", "-n1"]).assert_success().assert_prints(", 0) 42\n");
    echo(&["outer.inner.pose.ranges[100]", "-n1"]).assert_success().assert_prints(", 0) none\n");
    echo(&["outer.inner.pose", "-n1", "--whole"]).assert_success().assert_prints("98, 99]");
    echo(&["outer.inner.loose", "-n1"]).assert_success().assert_prints(r#""words":["\u001b[2J"]}"#);

    echo(&["outer.inner.psoe"]).assert_failure().assert_prints("did you mean `outer.inner.pose`?");
    echo(&["outer.inner.pose.y"]).assert_failure().assert_prints("it has `x`, `ranges`");
    running.signal(libc::SIGINT);
    running.wait().assert_omits("it is called");
    echo(&[]).assert_failure().assert_prints("you have no");
    project.lfc(&["ps"]).assert_omits(digits);
}
