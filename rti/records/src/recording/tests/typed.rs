//! What a value's type does for showing it, comparing it and fitting it to an edited program.

use super::*;
use crate::recording::fit::still_means;

fn phase(variants: &[&str]) -> Portable {
    let variants = variants.iter().map(ToString::to_string).collect();
    Portable::Enum(Arc::new(Enum { name: "Phase".into(), variants }))
}

fn optional(item: Portable) -> Portable {
    Portable::Optional(Box::new(item))
}

fn tensor(item: Number, dimensions: &[Option<u32>]) -> Portable {
    Portable::Tensor(Tensor { item, dimensions: dimensions.into() })
}

fn holder(name: &str, ty: Portable) -> Portable {
    let fields = vec![Field::new(name, ty)];
    Portable::Struct(Arc::new(Struct { ros: None, name: "S".into(), fields }))
}

fn shaped(shape: &[u64], elements: &[u8]) -> Vec<u8> {
    shape.iter().flat_map(|it| it.to_le_bytes()).chain(elements.iter().copied()).collect()
}

fn show(ty: &Portable, bytes: &[u8]) -> String {
    values::show(Value::Bytes(Encoding::Portable, bytes), Some(ty))
}

fn detail(ty: &Portable, both: [&[u8]; 2]) -> String {
    let both = both.map(|bytes| Value::Bytes(Encoding::Portable, bytes));
    let (path, [one, other]) = values::first_difference(both, Some(ty)).unwrap();
    format!("{path}: {one}, {other}")
}

#[test]
fn values_are_shown_by_their_type_down_to_the_part_that_differs() {
    let field = |name: &str, ty| Field::new(name, ty);
    let list = Portable::List(Box::new(Portable::Number(Number::I16)));
    let fields = vec![field("name", Portable::String), field("items", list)];
    let ty = Portable::Struct(Arc::new(Struct { ros: None, name: "S".into(), fields }));
    let encode = |items: &[i16]| {
        let head = [&2u64.to_le_bytes()[..], b"a\n", &(items.len() as u64).to_le_bytes()].concat();
        head.into_iter().chain(items.iter().flat_map(|it| it.to_le_bytes())).collect::<Vec<_>>()
    };
    let value = |bytes| Value::Bytes(Encoding::Portable, bytes);
    let [one, other, longer] = [&[1, -2][..], &[1, 3], &[1, -2, 0]].map(encode);
    assert_eq!(values::show(value(&one), Some(&ty)), r#"{ name: "a\n", items: [1, -2] }"#);
    let detail = |other| values::first_difference([value(&one), value(other)], Some(&ty)).unwrap();
    assert_eq!(detail(&other), (".items[1]".into(), ["-2".into(), "3".into()]));
    assert_eq!(detail(&longer), (".items.length".into(), ["2".into(), "3".into()]));
    for size in 1..one.len() {
        let shown = values::show(Value::Bytes(Encoding::Portable, &one[..size]), Some(&ty));
        assert!(shown.starts_with(&format!("{size} bytes:")), "{shown}");
    }
}

#[test]
fn enums_optionals_halves_and_tensors_are_shown_in_the_words_of_the_source() {
    let ty = holder("phase", optional(phase(&["Idle", "Seeking"])));
    let [none, idle, seeking] = [&[0][..], &[1, 0, 0, 0, 0], &[1, 1, 0, 0, 0]];
    assert_eq!(show(&ty, none), "{ phase: none }");
    assert_eq!(detail(&ty, [none, idle]), ".phase: none, Idle");
    assert_eq!(detail(&ty, [idle, seeking]), ".phase: Idle, Seeking");
    assert_eq!(show(&ty, &[1, 2, 0, 0, 0]), "5 bytes: 01 02 00 00 00");

    let half = Portable::Number(Number::F16);
    let halves = [0x2e66u16, 0x7bff, 0x8000, 0x7c00].map(|bits| show(&half, &bits.to_le_bytes()));
    assert_eq!(halves, ["0.1", "65500.0", "-0.0", "inf"]);

    let image = optional(tensor(Number::I16, &[None, None, Some(3)]));
    let some = |shape, elements: &[u8]| [vec![1], shaped(shape, elements)].concat();
    let (mut elements, black) = (vec![0; 12000], some(&[40, 50, 3], &[0; 12000]));
    elements[2 * ((31 * 50 + 7) * 3 + 2) + 1] = 1;
    assert_eq!(detail(&image, [&black, &some(&[40, 50, 3], &elements)]), "[31, 7, 2]: 0, 256");
    let turned = some(&[50, 40, 3], &elements);
    assert_eq!(detail(&image, [&black, &turned]), ".shape: [40, 50, 3], [50, 40, 3]");
    assert_eq!(show(&image, &some(&[0, 9, 3], &[])), "[] of shape [0, 9, 3]");
    assert!(show(&image, &black).ends_with("0, ... 6000 in all] of shape [40, 50, 3]"));
}

#[test]
fn a_type_may_change_only_so_that_old_values_keep_their_meaning() {
    let [two, three] = [&["A", "B"][..], &["A", "B", "C"]].map(phase);
    let [fixed, free] = [Some(2), None].map(|rows| tensor(Number::U8, &[rows, Some(3)]));
    for (old, new) in [(two.clone(), three), (fixed, free)] {
        let [old, new] = [old, new].map(|it| holder("x", optional(it)));
        assert!(still_means(&old, &new) && !still_means(&new, &old), "{old:?}");
    }
    assert!(!still_means(&two, &phase(&["B", "A"])));
    assert!(!still_means(&two, &optional(two.clone())));
    assert!(!still_means(&holder("x", two.clone()), &holder("y", two)));
}

#[test]
fn an_option_of_format_1_is_read_as_an_optional_if_every_value_fits() {
    let recording = |values: &[&[u8]]| {
        let none = None::<u8>;
        let mut writer = PartWriter::new(chunk::MANIFEST);
        writer.encode(&(0, 0, none, [0; 0].as_slice(), vec!["main"], vec![("in", none, none)]));
        let mut bytes = writer.cut(<[u8]>::to_vec).unwrap();
        bytes[8] = 1;
        let sum = crc32fast::hash(&[&bytes[8..24], &bytes[28..]].concat());
        bytes[24..28].copy_from_slice(&sum.to_le_bytes());
        let mut writer = PartWriter::new(0);
        for value in values {
            let event = Event::Output(Value::Bytes(Encoding::Native, value));
            writer.add(&Entry { tag: Tag::START, subject: 0, event });
        }
        writer.cut(|chunk| bytes.extend(chunk));
        Recording::new(bytes).unwrap()
    };
    let shown = |ty, values| {
        let mut recording = recording(values);
        recording.adopt_types(&[Subject { name: "in".into(), ty: Some(ty), ..Subject::default() }]);
        let ty = recording.manifest.subjects[0].ty.as_ref();
        recording
            .entries(0)
            .map(|it| recording.show(it.event.value().unwrap(), ty))
            .collect::<Vec<_>>()
    };
    let values = [&[0][..], &[1, 7, 0, 0, 0]];
    assert_eq!(shown(optional(Portable::Number(Number::I32)), &values), ["none", "7"]);
    assert_eq!(shown(optional(Portable::Number(Number::I64)), &values)[0], "1 bytes: 00");
    let duration = [&[1][..], &2u64.to_le_bytes(), &500_000_000u32.to_le_bytes()].concat();
    assert_eq!(shown(optional(Portable::Time), &[&duration]), ["2500 ms"]);
}
