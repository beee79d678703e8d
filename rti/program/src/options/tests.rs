use super::*;
use crate::{Argument, Parameter, ParameterId, Parameters, Portable};

fn parameter(name: &str, ty: &str) -> Parameter {
    Parameter::new(name, Portable::named(ty))
}

fn id(index: u32) -> ParameterId {
    ParameterId { reactor: ReactorId(0), index }
}

fn given(arguments: &Arguments, index: u32) -> &Argument {
    arguments.given(id(index)).unwrap()
}

fn parse(line: &str) -> Result<Options, String> {
    let parameters = Parameters::of_main(vec![
        parameter("min_gap", "time"),
        parameter("count", "i8"),
        parameter("timeout", "string"),
        Parameter { fixed_because: Some("it sets a width".into()), ..parameter("width", "i32") },
        parameter("maxGain", "f64"),
        parameter("N", "i8"),
        parameter("n", "i8"),
    ]);
    let program = Program { parameters, ..Program::default() };
    let words = std::iter::once("main").chain(line.split(' ')).map(OsString::from);
    Options::parse(&program, words).map_err(|error| error.to_string())
}

#[test]
fn flags_override_settings_and_parameters() {
    let line = "-f true --timeout 5 sec --min_gap 3ms --count -128 --main-timeout x -k -w 3";
    let Options { settings, arguments, .. } = parse(line).unwrap();
    assert!(settings.fast && settings.keepalive);
    assert_eq!((settings.timeout, settings.workers), (Some(5_000_000_000), Some(3)));
    assert_eq!(given(&arguments, 0).bytes, 3_000_000i64.to_le_bytes());
    assert_eq!(given(&arguments, 1).bytes, [0x80]);
    assert_eq!(given(&arguments, 2).text, "x");
    assert_eq!(arguments.given(id(3)), None);
}

#[test]
fn the_last_of_a_repeated_flag_counts() {
    let line = "-o 1s --join-limit 1 s --min-gap 1ms -o 2 s --join-limit 3s --min-gap 4 ns";
    let Options { settings, arguments, .. } = parse(line).unwrap();
    assert_eq!(settings.timeout, Some(2_000_000_000));
    assert_eq!(settings.join_limit, Some(3_000_000_000));
    assert_eq!(given(&arguments, 0).bytes, 4i64.to_le_bytes());
}

#[test]
fn upstreams_spellings_and_negative_values_are_read() {
    for (line, index, text) in [
        ("--main-max-gain -1.5e-3 --keep-alive true", 4, "-1.5e-3"),
        ("--maxGain -.5 -l warn", 4, "-.5"),
        ("--max-gain -inf --single-threaded", 4, "-inf"),
        ("--min-gap -5 ms --log-level trace", 0, "-5 ms"),
        ("--min-gap -5ms --log-level off", 0, "-5ms"),
        ("--N 1 --n 2", 5, "1"),
        ("--N 1 --n 2", 6, "2"),
    ] {
        assert_eq!(given(&parse(line).unwrap().arguments, index).text, text);
    }
}

#[test]
fn a_parameter_called_speed_keeps_its_flag() {
    assert_eq!(parse("--speed 0.5").unwrap().speed(), 0.5);
    let parameters = Parameters::of_main(vec![parameter("speed", "f64")]);
    let program = Program { parameters, ..Program::default() };
    let words = "main --speed 3 --run-speed 10 --deadlines off".split(' ').map(OsString::from);
    let options = Options::parse(&program, words).unwrap();
    assert_eq!((&*given(&options.arguments, 0).text, options.speed()), ("3", 10.0));
    assert!(options.settings.ignores_deadlines);
}

#[test]
fn a_flag_cannot_take_a_hang_limit_away() {
    let reactor = crate::Reactor {
        hang_limit: Some(Time::Parameter { id: id(0), default: 1 }),
        ..Default::default()
    };
    let parameters = Parameters::of_main(vec![parameter("limit", "time")]);
    let program = Program { parameters, reactors: vec![reactor], ..Program::default() };
    let parse = |time: &str| {
        let options = Options::parse(&program, ["main", "--limit", time].map(OsString::from));
        options.unwrap().arguments.complete(&program)
    };
    assert!(parse("1ns").is_ok());
    for time in ["0", "-1ms", "never"] {
        assert!(parse(time).unwrap_err().contains("must be more than 0"));
    }
}

#[test]
fn bad_values_are_named() {
    for (line, message) in [
        ("--timeout 5", "--timeout: `5` is not a time"),
        ("--timeout -5s", "--timeout: it cannot be negative"),
        ("--timeout 1.5 ns", "`1.5 ns` has a fraction of a nanosecond"),
        ("--min-gap 99999 weeks", "more than the 292 years"),
        ("--count 128", "--count: `128` is not a value of type `i8`"),
        ("--silence-limit 0", "--silence-limit: the least is 100 ms"),
        ("--speed -1", "write a number from 0.001 to 1000"),
        ("--speed nan", "write a number from 0.001 to 1000"),
        ("--resume a", "add `checkpoints: true` to its target declaration"),
        ("--checkpoint a --checkpoint-every 0", "--checkpoint-every: the least is 1 ms"),
        ("--checkpoint-every 1 s", "--checkpoint <FILE>"),
        ("--resume a --record b", "cannot be used with"),
        ("--life 2", "--replay <FILE>"),
        ("--record-port a.out", "--record <FILE>"),
        ("--record-compress", "--record <FILE>"),
        ("--record-last 10 min", "--record <FILE>"),
        ("--record a --record-last 10", "--record-last: `10` is not a time"),
        ("--record a --record-last 0", "--record-last: it must be more than 0"),
        ("--width 2", "because it sets a width"),
        ("--cuont 1", "a similar argument exists: '--count'"),
    ] {
        let error = parse(line).unwrap_err();
        assert!(error.contains(message), "{line}: {error}");
    }
}
