//! `lfc-multi test` with a reactor's table.

use crate::harness::Project;

const REACTORS: &str = r#"target Polyglot
struct Pair { a: f64, b: i32? }
@language(C) reactor InC(gain: f64 = 2) {
  input u: f64  output y: f64
  reaction(u) -> y {= lf_set(y, self->gain * u->value); =}
}
@language(Python) reactor InPython(gain: f64 = 2) {
  input u: f64  output y: f64
  reaction(u) -> y {= y.set(self.gain * u.value) =}
}
@language(Rust) reactor InRust(gain: f64 = 2) {
  input u: f64  output y: f64
  reaction(u) -> y {= ctx.set(y, self.gain * ctx.get(u).unwrap()); =}
}
@language(TypeScript) reactor InTypeScript(gain: f64 = 2) {
  input u: f64  output y: f64
  reaction(u) -> y {= y = gain * u!; =}
}
reactor InTwo(gain: f64 = 2) {
  input u: f64  output y: f64
  first = new InTypeScript(gain = gain)  second = new InC(gain = 1)
  u -> first.u  first.y -> second.u  second.y -> y
}
@language(C) reactor Late {
  input pair: Pair  input name: string
  output later: Pair  output said: string
  pair -> later after 5 ms
  name -> said after 0
}"#;

fn project() -> Project {
    let project = Project::new();
    project.write("Reactors.lf", REACTORS);
    project
}

#[test]
fn a_table_tests_a_reactor_in_any_language() {
    let project = project();
    for name in ["C", "Python", "Rust", "TypeScript", "Two"] {
        let right = "time_ms,gain,u,y ± 1%\n0,3,1,3.02\n5,,,absent\n5,,2,6\n3600000,,-1,\n";
        project.write(&format!("In{name}.test.csv"), right);
        project.write(&format!("In{name}.wrong.test.csv"), right.replace(",6", ",6.1"));
    }
    let ran = project.tool("test .");
    ran.assert_failure().assert_prints("5 passed, 5 failed");
    assert_eq!(
        ran.stdout.matches("line 4: at (5 ms, 1), `y` is 6.0, and not 6.1").count(),
        5,
        "{ran}"
    );
}

#[test]
fn update_writes_expectations_and_later_mends_only_the_wrong_ones() {
    let project = project();
    project.write(
        "Late.test.csv",
        "time_s;pair.a;pair.b;name\r\n0;1,5;;'absent\r\n0,01;2;7;=x\r\n0,02;;;\r\n",
    );
    project.tool("test Late.test.csv").assert_failure().assert_prints("it expects nothing");
    project.tool("test Reactors.lf --update -o out").assert_success().assert_prints("wrote");
    let written = "time_s;pair.a;pair.b;name;later.a;later.b;said\r\n0;1,5;;'absent;absent;absent;'absent\r\n\
        0,005;;;;1,5;none;absent\r\n0,01;2;7;=x;absent;absent;'=x\r\n0,015;;;;2,0;7;absent\r\n0,02;;;;absent;absent;absent\r\n";
    assert_eq!(project.text("Late.test.csv"), written);
    project.tool("test . -o out").assert_success();

    let edited = written.replace(";2,0;", ";2;").replace("'=x", "");
    project.write("Late.test.csv", edited.replace("none", "3"));
    project.tool("test . -o out").assert_failure().assert_prints("`later.b` is none, and not 3");
    project.tool("test . -o out --update").assert_success();
    assert_eq!(project.text("Late.test.csv"), edited);
}

#[test]
fn a_mistake_in_a_table_is_named() {
    let project = project();
    let tables = [
        ("time_s,u,z\n0,1,2", "line 1: `InC` has no port or parameter `z`"),
        ("u,y\n1,2", "`time_s`"),
        ("time_s,u,y\n0,x,2", "line 2: `u`"),
        ("time_s,u,y\n1,1,2\n0,1,2", "line 3: rows must go forward"),
        ("time_s,gain,y\n0,1,2\n1,2,2", "only the first row can set it"),
        ("time_s,u ± 1,y\n0,1,2", "only an output can have a tolerance"),
        ("time_s,u,y ± much\n0,1,2", "is not a tolerance"),
        ("time_s,u,y.x\n0,1,2", "is not a struct"),
        ("time_s,u,y", "has no rows"),
    ];
    for (at, (table, _)) in tables.iter().enumerate() {
        project.write(&format!("InC.{at}.test.csv"), table);
    }
    project.write("Gone.test.csv", "");
    let ran = project.tool("test .");
    ran.assert_failure().assert_prints("0 passed, 10 failed").assert_prints("a reactor `Gone`");
    tables.iter().for_each(|(_, message)| _ = ran.assert_prints(message));
}
