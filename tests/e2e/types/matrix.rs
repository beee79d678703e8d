//! Every portable type and every widening, between every pair of languages, in one federation.
//!
//! An origin hands each value to two federates of each language. All eight pass it on to all
//! eight, which print what their language sees. The expected text comes from the values themselves,
//! so an encoder and a decoder cannot hide each other's faults. `LF_SEED` picks other values.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use fastrand::Rng;
use lfc_program::{Field, Number, Portable, Struct};

use super::languages::{LANGUAGES, Language};
use super::values::{Value, generate, word_matches};
use crate::harness::{Outcome, run_on_each_transport};

const ROUNDS: usize = 12;
const FEDERATES: usize = 2 * LANGUAGES.len();

/// The table in `docs/types.md`.
const WIDENINGS: [(&str, &str); 7] = [
    ("i8", "i16 i32 i64 f32 f64"),
    ("i16", "i32 i64 f32 f64"),
    ("i32", "i64 f64"),
    ("u8", "u16 u32 u64 i16 i32 i64 f32 f64"),
    ("u16", "u32 u64 i32 i64 f32 f64"),
    ("u32", "u64 i64 f64"),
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

fn wider_than(name: &str) -> impl Iterator<Item = Portable> {
    WIDENINGS.iter().filter(move |it| it.0 == name).flat_map(|it| it.1.split(' ').map(named))
}

fn scalars() -> Vec<Portable> {
    let numbers = Number::ALL.map(Portable::Number);
    [Portable::Bool, Portable::Time, Portable::String].into_iter().chain(numbers).collect()
}

fn structs() -> [Portable; 3] {
    let define = |name: &str, types: Vec<Portable>| {
        let field = |(index, ty)| Field { name: format!("field{index}"), ty };
        let fields = types.into_iter().enumerate().map(field).collect();
        Portable::Struct(Arc::new(Struct { name: name.into(), fields }))
    };
    // In memory it has padding, which the wire has not.
    let padded = ["u8", "f64", "bool", "i16"].map(named);
    let padded = define("Padded", [&padded[..], &[array(&named("f32"), 2)]].concat());
    let every = define("Every", scalars());
    let inner = [list(&padded), list(&named("f32")), list(&named("string")), array(&padded, 2)];
    let nested = define("Nested", [&[padded.clone(), every.clone()], &inner[..]].concat());
    [padded, every, nested]
}

fn lanes(seed: u64) -> Vec<Lane> {
    let mut types = vec![];
    for ty in scalars().into_iter().chain(structs()) {
        types.extend([list(&ty), array(&ty, 3), ty]);
    }
    let (floats, pair) = (list(&named("f32")), array(&named("i16"), 2));
    types.extend([list(&floats), list(&pair), array(&floats, 2), array(&pair, 2)]);

    let rng = &mut Rng::with_seed(seed);
    let mut values = |ty: &Portable| (0..ROUNDS).map(|round| generate(ty, round, rng)).collect();
    let mut lanes = vec![];
    for ty in types {
        let name = ty.to_string();
        let mut inputs: Vec<_> = [ty.clone()].into_iter().chain(wider_than(&name)).collect();
        inputs.extend(match &*name {
            "string" => vec![Portable::bytes()],
            "f32[]" | "u8[]" => vec![list(&named("f64"))],
            "i16[3]" => vec![list(&named("i16")), list(&named("f32")), array(&named("i64"), 3)],
            "Nested[3]" => vec![list(&structs()[2])],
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
    let Language { name, preamble, spell, forward, print, .. } = language;
    writeln!(out, "@language({name}) reactor Node{name} {{ preamble {{= {preamble} =}}")?;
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
    writeln!(out, "}}")
}

/// The name, lane and type of each input that a node prints.
fn inputs(lanes: &[Lane]) -> impl Iterator<Item = (String, usize, &Portable)> {
    lanes.iter().enumerate().flat_map(|(n, lane)| {
        lane.inputs.iter().enumerate().map(move |(k, ty)| (format!("in{n}x{k}"), n, ty))
    })
}

fn program(lanes: &[Lane]) -> Result<String, std::fmt::Error> {
    let mut out = format!("target Polyglot {{ fast: true, timeout: {} ms }}\n", ROUNDS - 1);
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
    let lanes = lanes(seed);
    for ran in run_on_each_transport(&program(&lanes).unwrap()) {
        assert_values_arrive(&lanes, &ran, seed);
    }
}

fn assert_values_arrive(lanes: &[Lane], ran: &Outcome, seed: u64) {
    assert!(ran.succeeded(), "seed {seed}: {:?}\n{}", ran.status, ran.stderr);

    let mut printed: HashMap<_, Vec<Vec<&str>>> = HashMap::new();
    for line in ran.stdout.lines() {
        if let [federate, "=", port, channel, words @ ..] = &line.split(' ').collect::<Vec<_>>()[..]
        {
            printed.entry(format!("{federate} {port} {channel}")).or_default().push(words.to_vec());
        }
    }
    for (port, n, ty) in inputs(lanes) {
        let Lane { ty: sent, values, .. } = &lanes[n];
        for (from, to) in (0..FEDERATES).flat_map(|from| (0..FEDERATES).map(move |to| (from, to))) {
            let (sender, receiver) = (&LANGUAGES[from / 2], &LANGUAGES[to / 2]);
            let case = format!("{} `{sent}` to {} `{ty}`, seed {seed}", sender.name, receiver.name);
            let key = format!("[in{}[{}]] {port} {from}", receiver.name, to % 2);
            let lines = printed.remove(&key).unwrap_or_default();
            assert_eq!(lines.len(), ROUNDS, "{case}");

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
