//! Inspects the values that go to another process, or into a recording, as bytes, and compares
//! the ends of connections. Only the C compiler knows what a type is made of, so this reads its debug
//! information.

mod compare;
mod layout;
mod mask;

use std::fs;

use lfc_backend::{Job, remove, write_if_changed};
use lfc_model::{Diagnostic, Span};
use lfc_program::unstorable_file;

pub use self::compare::check_links;
use self::layout::Layouts;
use self::mask::{Found, Obstacle};
use crate::emit::{NATIVE_MARK, mask_file};

/// Leaves the masks by which the executable clears padding. A type that has none is an error on a
/// connection. In an action, it only stays out of recordings.
pub(crate) fn check(job: &Job, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
    let marked = marked_members(job);
    let layouts = match marked.is_empty() {
        true => Layouts::new(),
        false => layout::marked(job.product, NATIVE_MARK)?,
    };
    let mut unstorable = String::new();
    for (class, position) in marked {
        let file = job.output_dir.join(mask_file(job.view, class, position));
        let layout = layouts.get(&(class, position));
        let found = match layout.map_or(Err((Obstacle::Unknown, vec![])), mask::of) {
            Ok(mask) => {
                let has_padding = mask.iter().any(|&bits| bits != 0xff);
                write_if_changed(&file, if has_padding { &mask } else { &[] })?;
                continue;
            }
            Err(found) => found,
        };
        remove(&file, fs::remove_file)?;
        if found.0 == Obstacle::Pointer {
            unstorable += &format!("{class} {position}\n");
        }
        let member = &job.view.classes[class].members[position];
        if let Some(ty) = member.ty.as_ref().filter(|_| !member.encodes.is_empty()) {
            let crossing = member.links.iter().filter(|it| it.sends && it.encoding.is_some());
            let error = refusal(found, ty.span);
            report.push(
                crossing.take(1).fold(error, |all, it| all.label(it.span, "it is sent here")),
            );
        }
    }
    let list = job.output_dir.join(unstorable_file(&job.view.file_name));
    if unstorable.is_empty() && !list.exists() {
        return Ok(());
    }
    write_if_changed(&list, unstorable.as_bytes()).map(drop)
}

/// The positions of their classes, and their own.
fn marked_members(job: &Job) -> Vec<(usize, usize)> {
    let marks = job.files.iter().flat_map(|file| file.text.split(NATIVE_MARK).skip(1));
    let positions = |rest: &str| {
        let (class, member) = rest.split_once(';')?.0.split_once('_')?;
        class.parse().ok().zip(member.parse().ok())
    };
    marks.filter_map(positions).collect()
}

fn refusal((obstacle, fields): Found, ty: Span) -> Diagnostic {
    const PORTABLE: &str =
        "use `string`, `T[]`, a `struct` declared in LF, or `serializer \"proto\"`";
    let (what, note, help) = match obstacle {
        Obstacle::Pointer => ("a pointer", "there it would point at nothing", PORTABLE),
        Obstacle::FlexibleArray => {
            ("an array of unknown length", "its items would be left behind", PORTABLE)
        }
        Obstacle::UnevenUnion => (
            "a union whose members fill different bytes",
            "a smaller member would take along whatever the memory held before",
            "make it a struct, or fill each member up to the union's size with fields that you set",
        ),
        Obstacle::Unknown => (
            "a type that the compiler does not describe",
            "it is `void`, or the debug information lacks it",
            PORTABLE,
        ),
    };
    let label = match fields.is_empty() {
        true => format!("this holds {what}"),
        false => format!("its field `{}` is {what}", fields.join(".")),
    };
    let error = Diagnostic::error(format!("this port sends {what} to another process"));
    error.label(ty, label).note(note).help(help)
}
