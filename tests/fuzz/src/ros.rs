//! ROS's definitions, and its messages in CDR.

use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use lfc_program::{Field, Portable, Struct};
use lfc_ros_messages::{Definition, Kind, Layout, Shape, bundled};

const BOUNDED: &str =
    "bool[] flags\nstring<=3[<=2] names [a, 'b']\nint8 a 1\nfloat64[<=2] b\nint16 C=-0";

fn portable(name: &str, text: &str) -> Portable {
    let definition = &Definition::parse(name, text).expect("it is sound")[0];
    let field = |field: &lfc_ros_messages::Field| {
        let item = match &field.kind {
            Kind::Message(name) => portable(name, &bundled::text(name).expect("it is bundled")),
            kind => kind.portable().expect("it is no message"),
        };
        let ty = match field.shape {
            Shape::One => item,
            Shape::Fixed(length) => Portable::Array(item.into(), length),
            Shape::List(_) => Portable::List(item.into()),
        };
        Field::new(&field.name, ty)
    };
    let fields = definition.fields.iter().map(field).collect();
    Portable::Struct(Arc::new(Struct {
        name: name.into(),
        fields,
        ros: Some(definition.summary()),
    }))
}

static TYPES: LazyLock<Vec<(Portable, Layout)>> = LazyLock::new(|| {
    let all =
        bundled::names().map(|name| portable(name, &bundled::text(name).expect("it is bundled")));
    let with_layout = |ty| (Layout::of(&ty).expect("it is a message"), ty);
    all.chain(vec![portable("own/msg/Bounded", BOUNDED); 30])
        .map(with_layout)
        .map(|(layout, ty)| (ty, layout))
        .collect()
});

/// The first byte chooses the type.
pub(crate) fn check_cdr(input: &[u8]) -> bool {
    let Some((&choice, message)) = input.split_first() else { return false };
    let (ty, layout) = &TYPES[usize::from(choice) % TYPES.len()];
    let Ok(value) = layout.read_cdr(message) else { return false };
    assert!(ty.is_value(&value) && value.len() <= 2 * message.len());
    assert_eq!(layout.read_cdr(&layout.to_cdr(&value).expect("it was read")), Ok(value));
    true
}

/// Mostly zeros, so that counts are small.
pub(crate) fn sample_cdr(rng: &mut Rng) -> Vec<u8> {
    let words = Vec::from_iter(
        (0..rng.usize(..200))
            .flat_map(|_| [if rng.u8(..4) == 0 { rng.u8(..3) } else { 0 }, 0, 0, 0]),
    );
    [&[rng.u8(..), 0, u8::from(rng.u8(..4) > 0), 0, 0], &words[..]].concat()
}

pub(crate) fn check_definition(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    match Definition::parse("own/msg/Any", &text) {
        Ok(parsed) => {
            let summary = parsed[0].summary();
            let again = Definition::parse(
                "own/msg/Any",
                summary.split_once('\n').expect("it has a field").1,
            );
            assert_eq!(again.map(|it| it[0].summary()), Ok(summary));
            true
        }
        Err((place, _)) => text.get(place).map(|_| false).expect("the place is in the text"),
    }
}

pub(crate) fn sample_definition(rng: &mut Rng) -> Vec<u8> {
    let name = bundled::names().nth(rng.usize(..200));
    name.and_then(bundled::text).unwrap_or(BOUNDED.into()).into()
}
