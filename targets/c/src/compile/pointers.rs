//! Finds pointers in the values that go to another process, or into a recording, as bytes. Only the
//! C compiler knows what a type is made of, so this reads its debug information.

use std::fs;

use gimli::{AttributeValue, EndianSlice, LittleEndian, UnitOffset, UnitRef, constants as dw};
use lfc_backend::{Job, cannot, write_if_changed};
use lfc_model::Diagnostic;
use lfc_program::unstorable_file;
use object::{Object, ObjectSection};

use crate::emit::NATIVE_MARK;

type Unit<'a> = UnitRef<'a, EndianSlice<'a, LittleEndian>>;

/// A pointer on a connection is an error. One in an action only keeps it out of recordings.
pub fn check(job: &Job, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
    let mut unstorable = String::new();
    for (mark, field) in find(job)? {
        let position = |text: &str| text.parse::<usize>().expect("marks are generated");
        let (class, member) = mark.split_once('_').expect("marks are generated");
        unstorable += &format!("{class} {member}\n");
        let member = &job.view.classes[position(class)].members[position(member)];
        // The sender's error covers the connection.
        let Some(ty) = member.ty.as_ref().filter(|_| !member.encodes.is_empty()) else { continue };
        let label = match field.is_empty() {
            true => "this is a pointer, to an unknown number of items".into(),
            false => format!("its field `{}` is a pointer", field.join(".")),
        };
        report.push(
            Diagnostic::error("this port sends a pointer to another process")
                .label(ty.span, label)
                .note("there it would point at nothing")
                .help("use `string`, `T[]`, a `struct` declared in LF, or `serializer \"proto\"`"),
        );
    }
    let list = job.output_dir.join(unstorable_file(&job.view.file_name));
    if unstorable.is_empty() && !list.exists() {
        return Ok(());
    }
    write_if_changed(&list, unstorable.as_bytes()).map(drop)
}

fn find(job: &Job) -> Result<Vec<Finding>, Diagnostic> {
    if !job.files.iter().any(|file| file.text.contains(NATIVE_MARK)) {
        return Ok(vec![]);
    }
    let executable = fs::read(job.executable).map_err(cannot("read", job.executable))?;
    marks_with_pointers(&executable).map_err(|cause| {
        Diagnostic::error(format!("cannot read the types in {}: {cause}", job.executable.display()))
    })
}

/// What follows the mark in a variable's name, and the fields that lead to a pointer.
type Finding = (String, Vec<String>);

fn marks_with_pointers(executable: &[u8]) -> Result<Vec<Finding>, Box<dyn std::error::Error>> {
    let file = object::File::parse(executable)?;
    let dwarf = gimli::Dwarf::load(|id| {
        let bytes = file.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data());
        bytes.map(|bytes| EndianSlice::new(bytes, LittleEndian))
    })?;
    let (mut headers, mut found) = (dwarf.units(), vec![]);
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let unit = unit.unit_ref(&dwarf);
        for variable in children(unit, None)? {
            if let Some(mark) = name(unit, variable)?.strip_prefix(NATIVE_MARK)
                && let Some(pointer) = type_of(unit, variable)?
                && let Some(sent) = type_of(unit, pointer)?
                && let Some(fields) = way_to_pointer(unit, sent)?
            {
                found.push((mark.into(), fields));
            }
        }
    }
    Ok(found)
}

fn way_to_pointer(unit: Unit, at: UnitOffset) -> gimli::Result<Option<Vec<String>>> {
    let entry = unit.entry(at)?;
    let parts = match entry.tag() {
        dw::DW_TAG_pointer_type | dw::DW_TAG_reference_type => return Ok(Some(vec![])),
        dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type => {
            children(unit, Some(at))?
        }
        // Aliases, qualifiers and arrays are as what they are made of.
        _ => return type_of(unit, at)?.map_or(Ok(None), |inner| way_to_pointer(unit, inner)),
    };
    for part in parts {
        let entry = unit.entry(part)?;
        let is_static = entry.attr_value(dw::DW_AT_declaration)?.is_some();
        if matches!(entry.tag(), dw::DW_TAG_member | dw::DW_TAG_inheritance)
            && !is_static
            && let Some(inner) = way_to_pointer(unit, part)?
        {
            let own = Some(name(unit, part)?).filter(|name| !name.is_empty());
            return Ok(Some(own.into_iter().chain(inner).collect()));
        }
    }
    Ok(None)
}

fn children(unit: Unit, parent: Option<UnitOffset>) -> gimli::Result<Vec<UnitOffset>> {
    let mut tree = unit.entries_tree(parent)?;
    let (mut children, mut offsets) = (tree.root()?.children(), vec![]);
    while let Some(child) = children.next()? {
        offsets.push(child.entry().offset());
    }
    Ok(offsets)
}

fn type_of(unit: Unit, at: UnitOffset) -> gimli::Result<Option<UnitOffset>> {
    Ok(match unit.entry(at)?.attr_value(dw::DW_AT_type)? {
        Some(AttributeValue::UnitRef(offset)) => Some(offset),
        _ => None,
    })
}

fn name(unit: Unit, at: UnitOffset) -> gimli::Result<String> {
    let Some(value) = unit.entry(at)?.attr_value(dw::DW_AT_name)? else { return Ok(String::new()) };
    Ok(unit.attr_string(value)?.to_string_lossy().into())
}
