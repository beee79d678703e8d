//! `@unit` in what a run leaves. The compiler's tests have its errors.

use super::built;
use crate::harness::run_text;

#[test]
fn exports_have_units_and_read_back() {
    let project = built(
        r#"target C { timeout: 0, fast: true }
        struct Pose { @unit("m") at: f64[2], id: u8 }
        reactor Source {
          output power: f64
          output pose: Pose
          reaction(startup) -> power, pose {= lf_set(power, 2.5); lf_set(pose, ((Pose){{1, 2}, 3})); =}
        }
        reactor Meter { @unit("kW") input power: f64  reaction(power) {= =} }
        main reactor { source = new Source()  meter = new Meter()  source.power -> meter.power }"#,
    );
    project.main("--record a.rec").assert_success();
    project.tool("info a.rec").assert_prints("f64 (kW)").assert_prints(r#"@unit("m") at"#);
    for (file, expected) in [
        ("a.csv", "source.pose.at[0] (m),source.pose.at[1] (m),source.pose.id,source.power (kW)\n"),
        ("a.jsonl", r#""value":2.5,"units":{"value":"kW"}}"#),
        ("a.parquet", r#"{"source.pose.at":"m","source.power":"kW"}"#),
        ("a.mcap", r#"{"value.at":"m"}"#),
    ] {
        project.tool(&format!("export a.rec {file}")).assert_success();
        assert!(String::from_utf8_lossy(&project.read(file)).contains(expected), "{file}");
    }
    let reader = format!(
        r#"target C {{ fast: true }}
        import CsvSource from <std/Sources.lf>
        main reactor {{
          source = new CsvSource<f64>(file = {:?}, column = "source.power")
          reaction(source.out) {{= lf_print("%g", source.out->value); =}}
        }}"#,
        project.path("a.csv")
    );
    assert_eq!(run_text(&reader).assert_success().stdout, "2.5\n");
}
