use std::sync::Arc;

use half::f16;

use super::*;

fn named(name: &str) -> Portable {
    Portable::named(name).unwrap()
}

fn structure(fields: impl IntoIterator<Item = (String, Portable)>) -> Portable {
    let fields = fields.into_iter().map(|(name, ty)| Field::new(name, ty)).collect();
    Portable::Struct(Arc::new(Struct { ros: None, name: "Gains".into(), fields }))
}

fn phase() -> Portable {
    let variants = ["Idle", "Seeking", "nonessential"].map(String::from).into();
    Portable::Enum(Arc::new(Enum { name: "Phase".into(), variants }))
}

fn random_type(random: &mut fastrand::Rng, depth: u32) -> Portable {
    let inner = |random: &mut fastrand::Rng| random_type(random, depth - 1);
    match random.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => Portable::Bool,
        1 => Portable::Time,
        2 => Portable::String,
        3 => Portable::Number(random.choice(Number::ALL).unwrap()),
        4 => phase(),
        5 => {
            let size = |_| Some(random.u32(..3)).filter(|&size| size > 0);
            let dimensions: Vec<_> = (0..depth + 1).map(size).collect();
            Portable::Tensor(Tensor { item: random.choice(Number::ALL).unwrap(), dimensions })
        }
        6 => Portable::Optional(inner(random).without_optional().clone().into()),
        7 => Portable::Array(Box::new(inner(random)), random.u32(1..4)),
        8 => Portable::List(Box::new(inner(random))),
        _ => structure((0..random.u8(1..4)).map(|it| (format!("f{it}"), inner(random)))),
    }
}

/// Spells a value in one of its ways, and adds its bytes to `wire`.
fn random_value(random: &mut fastrand::Rng, ty: &Portable, wire: &mut Vec<u8>) -> String {
    let mut put = |bytes: &[u8], text: String| (wire.extend(bytes), text).1;
    let parts: Vec<String> = match ty {
        Portable::Bool => {
            let value = random.bool();
            return put(&[value.into()], value.to_string());
        }
        Portable::Time => {
            let value = random.i64(..);
            return put(&value.to_le_bytes(), units::format(value));
        }
        Portable::Enum(definition) => {
            let index = random.u32(..3);
            let name = &definition.variants[index as usize];
            let spellings = [name.clone(), format!("Phase.{name}"), format!("{name:?}")];
            return put(&index.to_le_bytes(), random.choice(spellings).unwrap());
        }
        Portable::Optional(_) if random.bool() => {
            return put(&[0], random.choice(NONE).unwrap().into());
        }
        Portable::Optional(item) => {
            wire.push(1);
            return random_value(random, item, wire);
        }
        Portable::Tensor(Tensor { item, dimensions }) => {
            let mut is_empty = false;
            let size = |fixed: &Option<u32>| {
                let size = fixed.unwrap_or(if is_empty { 0 } else { random.u32(..4) });
                is_empty |= size == 0;
                size
            };
            let shape: Vec<_> = dimensions.iter().map(size).collect();
            wire.extend(shape.iter().flat_map(|&size| u64::from(size).to_le_bytes()));
            let nest = |item: Portable, &size| Portable::Array(item.into(), size);
            return random_value(
                random,
                &shape.iter().rev().fold(Portable::Number(*item), nest),
                wire,
            );
        }
        Portable::Number(Number::F16) => {
            let value = f16::from_bits(random.u16(..) & !(1 << 10));
            return put(&value.to_le_bytes(), format!("{:e}", value.to_f32()));
        }
        Portable::Number(Number::F32) => {
            let value = f32::from_bits(random.u32(..) & !(1 << 23));
            return put(&value.to_le_bytes(), format!("{value:e}"));
        }
        Portable::Number(Number::F64) => {
            let value = f64::from_bits(random.u64(..) & !(1 << 52));
            return put(&value.to_le_bytes(), format!("{value:e}"));
        }
        Portable::Number(number) => {
            let value = random.i128(number.range().unwrap());
            return put(&value.to_le_bytes()[..number.size()], value.to_string());
        }
        Portable::String => {
            let signs: Vec<_> = "a:=,}]\"\\\n é😀".chars().collect();
            let text: String = random.choose_multiple(signs, 3).into_iter().collect();
            let bytes = [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
            return put(&bytes, serde_json::to_string(&text).unwrap());
        }
        Portable::Array(item, length) => {
            (0..*length).map(|_| random_value(random, item, wire)).collect()
        }
        Portable::List(item) => {
            let length = random.u64(..3);
            wire.extend(length.to_le_bytes());
            (0..length).map(|_| random_value(random, item, wire)).collect()
        }
        Portable::Struct(definition) => {
            let style = random.usize(..4);
            let spell = |Field { name, ty, .. }: &Field| {
                let labels =
                    ["".into(), format!("{name}: "), format!("{name}="), format!("{name:?}:")];
                labels[style].clone() + &random_value(random, ty, wire)
            };
            let mut parts: Vec<_> = definition.fields.iter().map(spell).collect();
            if style > 0 {
                random.shuffle(&mut parts);
            }
            parts
        }
    };
    match random.bool() {
        true => format!("{{{}}}", parts.join(",")),
        false => format!(" [ {} ] ", parts.join(" , ")),
    }
}

#[test]
fn each_spelling_of_a_value_gives_its_bytes_and_no_part_of_one_does() {
    for seed in 0..2000 {
        let (random, mut wire) = (&mut fastrand::Rng::with_seed(seed), vec![]);
        let ty = Portable::Array(Box::new(random_type(random, 3)), 1);
        let text = random_value(random, &ty, &mut wire);
        assert_eq!(parse_value(&ty, &text), Ok(wire), "{ty}: {text}");
        let part = &text[..text.floor_char_boundary(random.usize(..text.trim_end().len()))];
        assert!(parse_value(&ty, part).is_err(), "{ty}: {part}");
    }
}

#[test]
fn what_a_type_cannot_hold_is_refused_with_the_cause() {
    let gains = structure(["kp", "ki"].map(|name| (name.into(), named("f32"))));
    let pair = Portable::Array(Box::new(named("u8")), 2);
    let points = Portable::Tensor(Tensor { item: Number::U8, dimensions: vec![None, Some(2)] });
    let grid = Portable::Tensor(Tensor { item: Number::U8, dimensions: vec![None; 2] });
    for (ty, text, message) in [
        (&named("f16"), "65520", "`65520` is not a value of type `f16`: it is too large"),
        (&named("f16"), "1e-9", "too close to zero"),
        (&phase(), "idle", "`idle` is not a variant of `Phase`, which has `Idle`, `Seeking`"),
        (&phase(), "0", "`0` is not a variant"),
        (&phase(), "none", "`none` is not a variant"),
        (&phase(), "Idle,Seeking", "expected nothing more"),
        (&points, "[[1, 2], [3]]", "item 2: dimension 2 of `u8[_, 2]` is 2, and this has 1"),
        (&points, "[1, 2]", "item 1: expected `{` or `[` to start a `u8[_, 2]`"),
        (&grid, "[[1, 2], [3]]", "item 2: the first such list has 2 items, and this has 1"),
        (&named("f32"), "1e50", "`1e50` is not a value of type `f32`: it is too large"),
        (&named("f64"), "-1e999", "too large"),
        (&named("f32"), "0.1e-60", "too close to zero"),
        (&named("f64"), "1,5", "`1,5` is not a value"),
        (&named("u64"), "-1", "from 0 to 18446744073709551615"),
        (&named("i32"), "1.5", "a whole number"),
        (&named("bool"), "2", "`true` or `false`"),
        (&named("time"), "-99999 weeks", "292 years"),
        (&pair, "{1, 256}", "item 2: `256` is not"),
        (&pair, "{1}", "`u8[2]` has 2 items, and this has 1"),
        (&pair, "1", "single quotes"),
        (&pair, "{1, 2]", "expected `,` or `}`, but found `]`"),
        (&pair, "{1, 2} 3", "expected nothing more"),
        (&gains, "{kp: 1}", "`ki` has no value"),
        (&gains, "{1, kp: 2}", "`kp` is given twice"),
        (&gains, "{kd: 1}", "no field `kd` in {kp: f32, ki: f32}"),
        (&gains, "{1, 2, 3}", "more values than fields"),
    ] {
        let error = parse_value(ty, text).unwrap_err();
        assert!(error.contains(message), "{text}: {error}");
    }
    let holds =
        |text, value: f32| parse_value(&named("f32"), text) == Ok(value.to_le_bytes().into());
    assert!(holds("-inf", f32::NEG_INFINITY) && holds("0e5", 0.0) && holds("0.1", 0.1));
}

#[test]
fn an_optional_string_needs_quotes_only_to_be_the_word_none() {
    let ty = Portable::Optional(named("string").into());
    for text in ["none", "null", " none "] {
        assert_eq!(parse_value(&ty, text), Ok(vec![0]));
    }
    for (text, meant) in
        [("none, really", "none, really"), ("\"none\"", "none"), ("", ""), ("\"a", "\"a")]
    {
        let present = [vec![1], parse_value(&named("string"), meant).unwrap()].concat();
        assert_eq!(parse_value(&ty, text), Ok(present));
    }
}
