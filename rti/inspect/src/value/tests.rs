use std::sync::Arc;

use fastrand::Rng;
use lfc_program::{Enum, Field, Number, Portable, Tensor};

use super::*;

pub(crate) fn number(number: Number) -> Portable {
    Portable::Number(number)
}

pub(crate) fn tensor(item: Number, dimensions: &[Option<u32>]) -> Portable {
    Portable::Tensor(Tensor { item, dimensions: dimensions.into() })
}

pub(crate) fn record(fields: &[(&str, Portable)]) -> Portable {
    let fields = fields.iter().map(|(name, ty)| Field::new(*name, ty.clone()));
    Portable::Struct(Arc::new(lfc_program::Struct {
        ros: None,
        name: "S".into(),
        fields: fields.collect(),
    }))
}

pub(crate) fn counted(counts: &[u64], rest: &[u8]) -> Vec<u8> {
    counts.iter().flat_map(|it| it.to_le_bytes()).chain(rest.iter().copied()).collect()
}

fn json(ty: &Portable, bytes: &[u8]) -> String {
    serde_json::to_string(&Value::new(ty, bytes).unwrap()).unwrap()
}

fn random_type(rng: &mut Rng, depth: u32) -> Portable {
    let inner = |rng: &mut Rng| random_type(rng, depth + 1);
    match rng.u32(if depth < 3 { 0 } else { 5 }..11) {
        0 => Portable::List(Box::new(inner(rng))),
        1 => Portable::Array(Box::new(inner(rng)), rng.u32(1..4)),
        2 | 3 => record(&[("a", inner(rng)), ("b", inner(rng))]),
        4 => Portable::Optional(Box::new(inner(rng).without_optional().clone())),
        5 => {
            let variants = vec!["On".into(), "Off".into()];
            Portable::Enum(Arc::new(Enum { name: "E".into(), variants }))
        }
        6 => {
            let sizes = (0..rng.u8(1..4)).map(|_| (rng.u8(..4) > 0).then(|| rng.u32(1..4)));
            let sizes: Vec<_> = sizes.collect();
            tensor(rng.choice(Number::ALL).unwrap(), &sizes)
        }
        7 => number(rng.choice(Number::ALL).unwrap()),
        other => [Portable::Bool, Portable::Time, Portable::String][other as usize - 8].clone(),
    }
}

fn add_random(ty: &Portable, rng: &mut Rng, out: &mut Vec<u8>) {
    let count = rng.u64(..3);
    match ty {
        Portable::Bool => out.push(rng.u8(..2)),
        Portable::Number(_) | Portable::Time => {
            out.extend((0..ty.wire_size().unwrap()).map(|_| rng.u8(..)))
        }
        Portable::String => add_random(&Portable::bytes(), rng, out),
        Portable::Enum(_) => out.extend(rng.u32(..2).to_le_bytes()),
        Portable::Array(item, length) => (0..*length).for_each(|_| add_random(item, rng, out)),
        Portable::List(item) => {
            out.extend(count.to_le_bytes());
            (0..count).for_each(|_| add_random(item, rng, out));
        }
        Portable::Optional(item) => {
            out.push(count.min(1) as u8);
            (0..count.min(1)).for_each(|_| add_random(item, rng, out));
        }
        Portable::Struct(it) => it.fields.iter().for_each(|it| add_random(&it.ty, rng, out)),
        Portable::Tensor(it) => {
            let shape: Vec<_> =
                it.dimensions.iter().map(|it| it.map_or(count, u64::from)).collect();
            out.extend(counted(&shape, &[]));
            (0..shape.iter().product()).for_each(|_: u64| add_random(&number(it.item), rng, out));
        }
    }
}

#[test]
fn json_keeps_every_number_and_has_words_for_those_that_it_lacks() {
    assert_eq!(json(&number(Number::U64), &[0xff; 8]), "18446744073709551615");
    assert_eq!(json(&Portable::Time, &i64::MIN.to_le_bytes()), "-9223372036854775808");
    let reals = [0.1, -0.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY].map(f32::to_le_bytes);
    let ty = Portable::Array(Box::new(number(Number::F32)), 5);
    assert_eq!(json(&ty, reals.as_flattened()), r#"[0.1,-0.0,"NaN","Infinity","-Infinity"]"#);
    assert_eq!(
        Value::new(&ty, reals.as_flattened()).unwrap().to_string(),
        "[0.1, -0.0, NaN, inf, -inf]"
    );
    assert_eq!(json(&number(Number::F16), &0x2e66u16.to_le_bytes()), "0.1");
    assert_eq!(json(&Portable::String, &counted(&[3], b"\x1b\xffa")), "\"\\u001b\u{fffd}a\"");
    let matrix = tensor(Number::I8, &[None, None]);
    assert_eq!(json(&matrix, &counted(&[2, 2], &[1, 2, 3, 0xff])), "[[1,2],[3,-1]]");
    assert_eq!(json(&matrix, &counted(&[4_000_000_000, 0], &[])), "[]");
}

#[test]
fn columns_paths_and_json_agree_on_every_part() {
    for mut rng in (0..2000).map(Rng::with_seed) {
        let (ty, mut bytes) = (random_type(&mut rng, 0), vec![]);
        add_random(&ty, &mut rng, &mut bytes);
        let (value, columns, mut cells) =
            (Value::new(&ty, &bytes).unwrap(), Columns::of(&ty), vec![]);
        assert!(!value.text(TextStyle::WHOLE).contains(char::is_control));
        let whole = serde_json::to_value(value).unwrap();
        columns.cells(value, &mut |cell| cells.push(cell));
        assert_eq!(cells.len(), columns.list.len(), "{ty:?}");
        for (column, cell) in columns.list.iter().zip(cells) {
            let path = FieldPath::new(&ty, &column.path).unwrap();
            let picked = path.pick(value);
            assert_eq!(picked.as_ref().and_then(|it| it.value().without_optional()), cell);
            assert_eq!(path.ty().without_optional(), &column.ty);
            let steps = column.path.split(['.', '[', ']']).filter(|it| !it.is_empty());
            let found = whole.pointer(&steps.map(|it| format!("/{it}")).collect::<String>());
            assert_eq!(found.cloned().unwrap_or_default(), serde_json::to_value(cell).unwrap());
        }
        // Bytes that pass the check never make it panic.
        let at = rng.usize(..bytes.len());
        bytes[at] = rng.u8(..);
        Value::new(&ty, &bytes).inspect(|it| _ = (json(&ty, it.bytes()), it.to_string()));
        assert!(Value::new(&ty, &[]).is_none());
    }
}

#[test]
fn a_path_picks_rows_and_says_what_is_wrong_with_it() {
    let ty = record(&[("m", tensor(Number::U8, &[None, Some(2)])), ("n", Portable::bytes())]);
    let bytes = [counted(&[2, 2], &[1, 2, 3, 4]), counted(&[1], &[9])].concat();
    let pick = |path| {
        let path = FieldPath::new(&ty, path)?;
        let picked = path.pick(Value::new(&ty, &bytes).unwrap());
        Ok::<_, String>(picked.map_or("absent".into(), |it| it.value().to_string()))
    };
    let picked =
        ["m[1]", ".m[1, 0]", "m[0][1]", "m[2]", "n[0]", "n[1]"].map(|it| pick(it).unwrap());
    assert_eq!(picked, ["[3, 4]", "3", "2", "absent", "9", "absent"]);
    for (path, error) in [
        ("x", "`S` has no field `x`; it has `m`, `n`"),
        ("m[0][2]", "`u8[2,]` has no item 2: its 2 items count from 0"),
        ("n.x", "`u8[]` is not a struct, so it has no field `x`"),
        ("[0]", "`S` has no items, so it takes no `[0]`"),
        ("n[-1]", "`n[-1]` is not a path such as `pose.x[2]`"),
        ("n[0]x", "`n[0]x` is not a path such as `pose.x[2]`"),
        ("n.", "`n.` is not a path such as `pose.x[2]`"),
    ] {
        assert_eq!(pick(path).unwrap_err(), error);
    }
}

#[test]
fn images_are_told_from_matrices() {
    let pixel = |item: Number, shape: &[u64]| {
        let ty = tensor(item, &Vec::from_iter(shape.iter().map(|&it| Some(it as u32))));
        let bytes = counted(shape, &vec![0; shape.iter().product::<u64>() as usize * item.size()]);
        let image = Image::of(Value::new(&ty, &bytes).unwrap());
        assert_eq!(Image::fits(&ty), image.is_some());
        image.inspect(|it| assert_eq!([it.height, it.width].map(|it| it as u64), shape[..2]));
        image.inspect(|it| assert_eq!(it.data.len(), it.height * it.width * it.pixel.size()));
        image.map(|it| it.pixel)
    };
    assert_eq!(pixel(Number::U8, &[2, 5]), Some(Pixel::Gray8));
    assert_eq!(pixel(Number::U8, &[2, 5, 3]), Some(Pixel::Rgb8));
    assert_eq!(pixel(Number::U8, &[2, 5, 4]), Some(Pixel::Rgba8));
    assert_eq!(pixel(Number::U16, &[16, 20, 1]), Some(Pixel::Gray16));
    assert_eq!(pixel(Number::F32, &[16, 20]), Some(Pixel::Float32));
    for (item, shape) in [(Number::F32, &[3, 3][..]), (Number::U8, &[2, 5, 2]), (Number::U8, &[9])]
    {
        assert_eq!(pixel(item, shape), None);
    }
    assert!(Image::fits(&tensor(Number::U8, &[None; 3])));
}
