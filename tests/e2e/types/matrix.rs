//! Every portable type and every widening, between every pair of languages, in one federation.
//!
//! An origin hands each value to two federates of each language. All of them pass it on to all of
//! them, which print what their language sees. The expected text comes from the values themselves,
//! so an encoder and a decoder cannot hide each other's faults. `LF_SEED` picks other values.

use std::collections::HashMap;
use std::fmt::Write;
use std::process::Command;
use std::sync::Arc;

use fastrand::Rng;
use lfc_program::{Enum, Field, Number, Portable, Struct, Tensor};

use super::languages::{LANGUAGES, Language};
use super::values::{LARGE_ROUND, Value, generate, word_matches};
use crate::harness::{Outcome, Project, TRANSPORTS, command_with_python, finish};

const ROUNDS: usize = 12;
const FEDERATES: usize = 2 * LANGUAGES.len();

/// The table in `docs/types.md`.
const WIDENINGS: [(&str, &str); 8] = [
    ("i8", "i16 i32 i64 f16 f32 f64"),
    ("i16", "i32 i64 f32 f64"),
    ("i32", "i64 f64"),
    ("u8", "u16 u32 u64 i16 i32 i64 f16 f32 f64"),
    ("u16", "u32 u64 i32 i64 f32 f64"),
    ("u32", "u64 i64 f64"),
    ("f16", "f32 f64"),
    ("f32", "f64"),
];

/// An output, its value in each round, and the types of the inputs that it feeds.
struct Lane {
    ty: Portable,
    values: Vec<Value>,
    inputs: Vec<Portable>,
}

fn named(name: &str) -> Portable {
    Portable::named(name).unwrap()
}

fn list(item: &Portable) -> Portable {
    Portable::List(item.clone().into())
}

fn array(item: &Portable, length: u32) -> Portable {
    Portable::Array(item.clone().into(), length)
}

fn optional(item: &Portable) -> Portable {
    Portable::Optional(item.clone().into())
}

/// 0 is a free dimension.
fn tensor(item: &str, dimensions: &[u32]) -> Portable {
    let Portable::Number(item) = named(item) else { unreachable!() };
    let dimensions = dimensions.iter().map(|&size| (size > 0).then_some(size)).collect();
    Portable::Tensor(Tensor { item, dimensions })
}

fn phase() -> Portable {
    let variants = ["Idle", "Seeking", "Holding"].map(String::from).into();
    Portable::Enum(Arc::new(Enum { name: "Phase".into(), variants }))
}

fn wider_than(name: &str) -> impl Iterator<Item = Portable> {
    WIDENINGS.iter().filter(move |it| it.0 == name).flat_map(|it| it.1.split(' ').map(named))
}

fn scalars() -> Vec<Portable> {
    let numbers = Number::ALL.map(Portable::Number);
    [Portable::Bool, Portable::Time, Portable::String, phase()].into_iter().chain(numbers).collect()
}

fn structs() -> [Portable; 5] {
    let define = |name: &str, types: Vec<Portable>| {
        let field = |(index, ty)| Field::new(format!("field{index}"), ty);
        let fields = types.into_iter().enumerate().map(field).collect();
        Portable::Struct(Arc::new(Struct { ros: None, name: name.into(), fields }))
    };
    // In memory it has padding, which the wire has not.
    let padded = ["u8", "f64", "bool", "i16"].map(named);
    let padded = define("Padded", [&padded[..], &[array(&named("f32"), 2)]].concat());
    let every = define("Every", scalars());
    let inner = [list(&padded), list(&named("f32")), list(&named("string")), array(&padded, 2)];
    let nested = define("Nested", [&[padded.clone(), every.clone()], &inner[..]].concat());
    let patch = tensor("u8", &[0, 0, 3]);
    let seen = define("Seen", vec![phase(), optional(&named("f64")), patch, optional(&padded)]);
    let frame =
        [named("u8"), tensor("f64", &[0, 0]), named("string"), list(&named("f64")), phase()];
    [padded, every, nested, seen, define("Frame", frame.into())]
}

fn lanes(seed: u64, rounds: usize) -> Vec<Lane> {
    let mut types = vec![];
    for ty in scalars().into_iter().chain(structs()) {
        types.extend([list(&ty), array(&ty, 3), ty]);
    }
    let (small, seen) = (optional(&named("i16")), structs()[3].clone());
    types.extend(["bool", "f16", "f64", "time", "string", "bytes"].map(|it| optional(&named(it))));
    types.extend([optional(&phase()), optional(&seen), list(&small), array(&small, 2), small]);
    types.extend(Number::ALL.map(|number| tensor(number.name(), &[2, 0])));
    let (line, image) = (tensor("f64", &[0]), tensor("u8", &[2, 2, 3]));
    types.extend([optional(&image), list(&image), array(&line, 2), image, line]);
    let (floats, pair) = (list(&named("f32")), array(&named("i16"), 2));
    types.extend([list(&floats), list(&pair), array(&floats, 2), array(&pair, 2)]);

    let rng = &mut Rng::with_seed(seed);
    let mut values = |ty: &Portable| {
        let has_large = ["Frame", "f64[]", "f64[_]"].contains(&&*ty.to_string());
        let rounds =
            (0..rounds).map(|it| if has_large && it == ROUNDS - 2 { LARGE_ROUND } else { it });
        rounds.map(|round| generate(ty, round, rng)).collect()
    };
    let mut lanes = vec![];
    for ty in types {
        let name = ty.to_string();
        let mut inputs: Vec<_> = [ty.clone()].into_iter().chain(wider_than(&name)).collect();
        inputs.extend(match &*name {
            "string" => vec![Portable::bytes()],
            "f32[]" | "u8[]" => vec![list(&named("f64"))],
            "i16[3]" => vec![list(&named("i16")), list(&named("f32")), array(&named("i64"), 3)],
            "Nested[3]" => vec![list(&structs()[2])],
            "Phase" | "Frame" => vec![optional(&ty)],
            "i16?" => vec![optional(&named("f32"))],
            "u8[2, 2, 3]" => vec![tensor("u8", &[0, 0, 3]), optional(&tensor("f16", &[0, 0, 0]))],
            "u16[3]" => vec![tensor("u16", &[0])],
            "f64[]" => vec![tensor("f64", &[0])],
            "f64[_]" => vec![list(&named("f64"))],
            _ => vec![],
        });
        lanes.push(Lane { values: values(&ty), ty, inputs });
    }
    let texts: Vec<Value> = values(&Portable::String);
    let values = texts.iter().map(|text| text.widened(&Portable::bytes())).collect();
    lanes.push(Lane { ty: Portable::bytes(), values, inputs: vec![Portable::String] });
    lanes
}

fn origin(lanes: &[Lane], out: &mut String) -> std::fmt::Result {
    writeln!(out, "@language(Rust) reactor Origin {{ timer t(0, 1 ms)")?;
    for (n, Lane { ty, values, .. }) in lanes.iter().enumerate() {
        writeln!(out, "output out{n}: {ty} reaction(t) -> out{n} {{=")?;
        writeln!(out, "let value = match ctx.get_elapsed_logical_time().as_millis() {{")?;
        for (round, value) in values.iter().enumerate() {
            writeln!(out, "{round} => {},", value.rust_literal(ty))?;
        }
        writeln!(out, "_ => unreachable!() }}; ctx.set(out{n}, value); =}}")?;
    }
    writeln!(out, "}}")
}

fn node(language: &Language, lanes: &[Lane], out: &mut String) -> std::fmt::Result {
    let Language { name, members, spell, forward, print, .. } = language;
    writeln!(out, "@language({name}) reactor Node{name}(bank_index: i32 = 0) {{")?;
    let (opening, closing) = members.split_at(members.find("reaction(shutdown)").unwrap());
    writeln!(out, "{}", opening.replace("LANGUAGE", name))?;
    for (n, Lane { ty, .. }) in lanes.iter().enumerate() {
        let body = forward(ty, &format!("given{n}"), &format!("out{n}"));
        writeln!(out, "input given{n}: {ty} output out{n}: {ty}")?;
        writeln!(out, "reaction(given{n}) -> out{n} {{= {body} =}}")?;
    }
    for (port, _, ty) in inputs(lanes) {
        let spelling = spell(ty).unwrap_or(ty.to_string());
        writeln!(out, "input[{FEDERATES}] {port}: {spelling}")?;
        writeln!(out, "reaction({port}) {{= {} =}}", print(ty, &port))?;
    }
    writeln!(out, "{closing} }}")
}

/// The name, lane and type of each input that a node prints.
fn inputs(lanes: &[Lane]) -> impl Iterator<Item = (String, usize, &Portable)> {
    lanes.iter().enumerate().flat_map(|(n, lane)| {
        lane.inputs.iter().enumerate().map(move |(k, ty)| (format!("in{n}x{k}"), n, ty))
    })
}

fn program(lanes: &[Lane]) -> Result<String, std::fmt::Error> {
    let mut out = format!(
        "target Polyglot {{ build-type: Debug, fast: true, timeout: {} ms }}\n",
        lanes[0].values.len() - 1
    );
    writeln!(out, "enum Phase {{ Idle, Seeking, Holding }}")?;
    for ty in structs() {
        let Portable::Struct(definition) = ty else { unreachable!() };
        let fields = definition.fields.iter().map(|it| format!("{}: {}", it.name, it.ty));
        writeln!(
            out,
            "struct {} {{ {} }}",
            definition.name,
            fields.collect::<Vec<_>>().join(", ")
        )?;
    }
    origin(lanes, &mut out)?;
    LANGUAGES.iter().try_for_each(|language| node(language, lanes, &mut out))?;

    writeln!(out, "federated reactor {{ origin = new Origin()")?;
    for Language { name, .. } in &LANGUAGES {
        writeln!(out, "in{name} = new[2] Node{name}()")?;
    }
    let of_all = |port: String| LANGUAGES.map(|it| format!("in{}.{port}", it.name)).join(", ");
    for n in 0..lanes.len() {
        writeln!(out, "(origin.out{n})+ -> {}", of_all(format!("given{n}")))?;
    }
    for (port, n, _) in inputs(lanes) {
        writeln!(out, "({})+ -> {}", of_all(format!("out{n}")), of_all(port))?;
    }
    Ok(out + "}\n")
}

#[test]
fn every_type_crosses_between_every_pair_of_languages() {
    let seed = std::env::var("LF_SEED").map_or(1, |seed| seed.parse().unwrap());
    let lanes = lanes(seed, ROUNDS);
    let project = Project::with_main(&program(&lanes).unwrap());
    let build = |flags: &[&str]| {
        let sanitizers = "-fsanitize=address,undefined -fno-sanitize-recover";
        let variables = ["CFLAGS", "CXXFLAGS"].map(|name| (name, sanitizers));
        finish(project.build_command_with("Main.lf", flags).envs(variables)).assert_success();
    };
    build(&[]);
    for transport in TRANSPORTS {
        assert_values_arrive(
            &lanes,
            &project,
            &project.execute("Main", &["--transport", transport]),
            seed,
        );
    }
    build(&["--one-process"]);
    // The sanitizer must be loaded before an interpreter, which frees nothing at its end.
    let sanitizer = finish(Command::new("cc").arg("-print-file-name=libasan.so")).stdout;
    let mut together = command_with_python(project.path("out/bin/Main"));
    together.env("LD_PRELOAD", sanitizer.trim()).env("ASAN_OPTIONS", "detect_leaks=0");
    assert_values_arrive(&lanes, &project, &finish(together.current_dir(project.path(""))), seed);
}

#[test]
#[ignore = "it needs a command that was built with LFC_CROSS=1; `tests/run arm` runs it"]
fn every_type_crosses_between_x86_and_arm() {
    // Node takes seconds for each round in an emulator.
    let (lanes, install) = (lanes(1, 3), crate::harness::repository("tests/install-arm-root"));
    let root = finish(&mut Command::new(install)).assert_success().stdout.trim().to_owned();
    let project = Project::with_main(&program(&lanes).unwrap());
    let on_arm = |Language { name, .. }: &Language| {
        format!(
            "[process.{name}]\nfederates = ['in{name}[1]']\nplatform = 'aarch64-linux'\n\
             env = {{ PYTHON = '{root}/python', NODE = '{root}/node' }}\n"
        )
    };
    project.write("arm.toml", String::from_iter(LANGUAGES.iter().map(on_arm)));
    let run = |flags: &[&str]| {
        let ran = project.execute(
            "Main",
            &[flags, &["--silence-limit", "forever", "--join-limit", "forever"]].concat(),
        );
        assert_values_arrive(&lanes, &project, &ran, 1);
    };
    project.build_with(&[]).assert_success();
    run(&["--record", "x86"]);
    project.build_with(&["--deploy", "arm.toml"]).assert_success();
    for transport in TRANSPORTS {
        run(&["--transport", transport, "--record", "both"]);
        project.lfc(&["diff", "x86", "both"]).assert_success();
    }
}

fn assert_values_arrive(lanes: &[Lane], project: &Project, ran: &Outcome, seed: u64) {
    assert!(ran.succeeded(), "seed {seed}: {:?}\n{}", ran.status, ran.stderr);

    let files = Vec::from_iter((0..FEDERATES).map(|index| {
        let name = format!("{}{}", LANGUAGES[index / 2].name, index % 2);
        let text = String::from_utf8(project.read(&name)).unwrap();
        std::fs::remove_file(project.path(&name)).unwrap();
        text
    }));
    let mut printed: HashMap<_, Vec<Vec<&str>>> = HashMap::new();
    for (federate, text) in files.iter().enumerate() {
        for line in text.lines() {
            let [port, channel, words @ ..] = &Vec::from_iter(line.split(' '))[..] else {
                panic!("{line}")
            };
            printed.entry(format!("{federate} {port} {channel}")).or_default().push(words.to_vec());
        }
    }
    for (port, n, ty) in inputs(lanes) {
        let Lane { ty: sent, values, .. } = &lanes[n];
        for (from, to) in (0..FEDERATES).flat_map(|from| (0..FEDERATES).map(move |to| (from, to))) {
            let (sender, receiver) = (&LANGUAGES[from / 2], &LANGUAGES[to / 2]);
            let case = format!("{} `{sent}` to {} `{ty}`, seed {seed}", sender.name, receiver.name);
            let key = format!("{to} {port} {from}");
            let lines = printed.remove(&key).unwrap_or_default();
            assert_eq!(lines.len(), values.len(), "{case}");

            let exact = sent == ty && sender.keeps_scalar_nans && receiver.keeps_scalar_nans;
            for (value, line) in values.iter().zip(lines) {
                let words = value.widened(ty).words(ty, exact, sent == ty);
                let same = words.iter().zip(&line).all(|(word, got)| word_matches(word, got));
                assert!(same && words.len() == line.len(), "{case}:\n{words:?}\n{line:?}");
            }
        }
    }
    assert!(printed.is_empty(), "{:?}", printed.keys());
}

#[test]
fn numbers_connect_only_where_no_value_is_lost() {
    for from in scalars() {
        for to in scalars() {
            let allowed = from == to || wider_than(&from.to_string()).any(|wider| wider == to);
            assert_eq!(from.connects_to(&to), allowed, "{from} to {to}");
        }
    }
}
