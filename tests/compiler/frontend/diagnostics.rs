//! Each file in `cases/` holds faulty programs, each after a line `=== TITLE`. Its snapshot shows
//! every program above its messages.

use std::path::Path;

use crate::Loaded;

fn check(topic: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("frontend/cases/{topic}.txt"));
    let mut snapshot = String::new();
    for case in std::fs::read_to_string(path).unwrap().split("=== ").skip(1) {
        let (title, text) = case.split_once('\n').unwrap();
        let messages = Loaded::from_text(text.trim_end()).messages();
        assert!(!messages.is_empty(), "`{title}` gives no message");
        snapshot += &format!("=== {title}\n{}\n\n{messages}\n", text.trim_end());
    }
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(topic, snapshot);
    });
}

macro_rules! topics {
    ($($topic:ident),*) => {$(
        #[test]
        fn $topic() {
            check(stringify!($topic));
        }
    )*};
}

topics!(
    syntax, imports, languages, properties, attributes, structs, enums, constants, optionals,
    tensors, classes, values, wiring, modes, simulation
);
