//! An FMU's `modelDescription.xml`.

use std::collections::{BTreeMap, BTreeSet};

use lfc_backend::fmi::Version;
use lfc_program::{Portable, Scalar};

use super::variables::{Leaf, Model};

pub(super) fn write(model: &Model, token: &str) -> String {
    let (name, is_two) = (model.name, model.version == Version::Two);
    let shown =
        Vec::from_iter((1..).zip(&model.leaves).filter(|(_, leaf): &(usize, _)| leaf.ty.is_some()));
    let section = |tag: &str, lines: Vec<String>| match lines.is_empty() {
        true => String::new(),
        false => {
            format!("  <{tag}>\n    {}\n  </{tag}>\n", lines.join("\n").replace('\n', "\n    "))
        }
    };
    let units = BTreeSet::from_iter(shown.iter().filter_map(|(_, leaf)| unit_of(leaf)));
    let units = units.into_iter().map(|unit| format!("<Unit name=\"{}\"/>", escape(unit)));
    let enums = shown.iter().filter(|(_, leaf)| !leaf.variants().is_empty());
    let enums = BTreeMap::from_iter(
        enums.filter_map(|(_, leaf)| Some((type_name(leaf)?, leaf.variants()))),
    );
    let enums = enums.into_iter().map(|(name, variants)| {
        let items = String::from_iter(
            (1..)
                .zip(variants)
                .map(|(value, name)| format!("\n  <Item name=\"{name}\" value=\"{value}\"/>")),
        );
        match is_two {
            true => format!(
                "<SimpleType name=\"{name}\"><Enumeration>{items}\n</Enumeration></SimpleType>"
            ),
            false => format!("<EnumerationType name=\"{name}\">{items}\n</EnumerationType>"),
        }
    });

    let mut time = String::from("time");
    while model.leaves.iter().any(|leaf| leaf.name.split(['.', '[']).next() == Some(&time)) {
        time.push('_');
    }
    let time = format!(
        "<Float64 name=\"{time}\" valueReference=\"0\" causality=\"independent\" variability=\"continuous\"/>"
    );
    let variables = (!is_two)
        .then_some(time)
        .into_iter()
        .chain(shown.iter().map(|&(at, leaf)| variable(model, at, leaf)));
    // A step ends before the inputs of its end arrive, so no output follows one at once.
    let outputs =
        (1..).zip(&shown).filter(|(_, (_, leaf))| model.owners[leaf.owner].causality == "output");
    let outputs = Vec::from_iter(outputs.map(|(index, (reference, _)): (usize, _)| match is_two {
        true => format!("<Unknown index=\"{index}\" dependencies=\"\"/>"),
        false => format!("<Output valueReference=\"{reference}\" dependencies=\"\"/>"),
    }));
    let structure = if is_two {
        section("Outputs", outputs)
    } else {
        String::from_iter(outputs.iter().map(|it| format!("    {it}\n")))
    };
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <fmiModelDescription fmiVersion=\"{}.0\" modelName=\"{name}\" {}=\"{token}\"\n  \
         generationTool=\"lfc-multi {}\" variableNamingConvention=\"structured\">\n  \
         <CoSimulation modelIdentifier=\"{name}\" canHandleVariableCommunicationStepSize=\"true\"{}/>\n\
         {}{}  <LogCategories><Category name=\"logStatusError\"/></LogCategories>\n\
         {}  <ModelStructure>\n{structure}  </ModelStructure>\n</fmiModelDescription>\n",
        model.version as u8,
        if is_two { "guid" } else { "instantiationToken" },
        env!("CARGO_PKG_VERSION"),
        if is_two { " canNotUseMemoryManagementFunctions=\"true\"" } else { "" },
        section("UnitDefinitions", units.collect()),
        section("TypeDefinitions", enums.collect()),
        section("ModelVariables", variables.collect()),
    )
}

/// Only a real number can have one.
fn unit_of(leaf: &Leaf) -> Option<&str> {
    leaf.unit.as_deref().filter(|_| is_real(leaf))
}

fn is_real(leaf: &Leaf) -> bool {
    matches!(&*leaf.kind(), "Float32" | "Float64" | "Time")
}

fn type_name(leaf: &Leaf) -> Option<&str> {
    if let Some(Portable::Enum(it)) = &leaf.ty { Some(&it.name) } else { None }
}

fn variable(model: &Model, reference: usize, leaf: &Leaf) -> String {
    let causality = model.owners[leaf.owner].causality;
    let (variability, initial) = match causality {
        "parameter" => ("fixed", " initial=\"exact\""),
        "output" => ("discrete", " initial=\"exact\""),
        _ => (if is_real(leaf) { "continuous" } else { "discrete" }, ""),
    };
    let head = format!(
        "name=\"{}\" valueReference=\"{reference}\" causality=\"{causality}\" variability=\"{variability}\"{initial}",
        leaf.name
    );
    let unit = unit_of(leaf).map(|it| format!(" unit=\"{}\"", escape(it)));
    let typed =
        unit.or(type_name(leaf).map(|it| format!(" declaredType=\"{it}\""))).unwrap_or_default();
    let (kind, start) = (leaf.kind(), escape(&start(leaf)));
    match (model.version, &*kind) {
        (Version::Two, _) => {
            let tag = if is_real(leaf) {
                "Real"
            } else if kind.contains("Int") {
                "Integer"
            } else {
                &kind
            };
            format!("<ScalarVariable {head}><{tag}{typed} start=\"{start}\"/></ScalarVariable>")
        }
        (_, "String" | "Binary") => format!("<{kind} {head}><Start value=\"{start}\"/></{kind}>"),
        _ => {
            let tag = if kind == "Time" { "Float64" } else { &kind };
            let sizes = String::from_iter(
                leaf.shape.iter().map(|size| format!("<Dimension start=\"{size}\"/>")),
            );
            format!("<{tag} {head}{typed} start=\"{start}\">{sizes}</{tag}>")
        }
    }
}

fn start(leaf: &Leaf) -> String {
    let ty = leaf.ty.as_ref().expect("a variable has one");
    let item = |bytes: &[u8]| match ty {
        Portable::Bool => (bytes != [0]).to_string(),
        Portable::Time => {
            (i64::from_le_bytes(bytes.try_into().expect("it is one")) as f64 / 1e9).to_string()
        }
        Portable::Enum(_) => {
            (u32::from_le_bytes(bytes.try_into().expect("it is one")) + 1).to_string()
        }
        Portable::Number(number) => match number.read_shortest(bytes) {
            Scalar::Integer(integer) => integer.to_string(),
            Scalar::Float(real) => format!("{real:?}").replace("inf", "INF"),
        },
        Portable::String => String::from_utf8_lossy(&bytes[8..]).into(),
        _ => bytes[8..].iter().map(|byte| format!("{byte:02x}")).collect(),
    };
    Vec::from_iter(leaf.start.chunks(leaf.start.len() / leaf.count()).map(item)).join(" ")
}

/// For an attribute. XML cannot hold the other control characters at all.
fn escape(text: &str) -> String {
    let letter = |it: char| match it {
        '&' | '<' | '>' | '"' | '\t' | '\n' | '\r' => format!("&#{};", it as u32),
        _ if it < ' ' => char::REPLACEMENT_CHARACTER.into(),
        _ => it.into(),
    };
    text.chars().map(letter).collect()
}
