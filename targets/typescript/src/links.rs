//! Has tsc compare the types at the ends of connections, and refuse those that cannot cross.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use lfc_backend::{Built, Link, Writer, cannot, fingerprint, write_if_changed};
use lfc_model::Diagnostic;
use lfc_program::Encoding;
use regex::Regex;
use serde_json::json;

use crate::code::string_literal;
use crate::npm::Tools;
use crate::types::Scope;
use crate::{MODULE, preambles, tsc};

/// Starts the name of a type that compiles only if a member's values can go to another process.
pub(crate) const CROSSING: &str = "__crossing";
/// These two are below the receiver's source folder.
const CHECKS: &str = "lf/links.ts";
const PROJECT: &str = "lf/links.json";

fn alias((class, member): (usize, usize)) -> String {
    format!("__port_{class}_{member}")
}

/// Exports the type of each end, and compares those that are both in this module.
pub(crate) fn write(out: &mut Writer, module: Scope) {
    let (view, quotes) = (module.view, module.quotes);
    for (id, class) in view.classes.iter().enumerate() {
        for (index, member) in class.members.iter().enumerate().filter(|it| !it.1.links.is_empty())
        {
            let ty = Scope { class, ..module }.member_type(member);
            out.line(format!("export type {} = {ty};", alias((id, index))));
        }
    }
    let senders = view.link_ends().filter(|(_, end)| end.sends);
    let senders: HashMap<_, _> = senders.map(|(positions, end)| (end.link, positions)).collect();
    for (number, (positions, end)) in view.link_ends().enumerate() {
        let class = &view.classes[positions.0];
        let member = &class.members[positions.1];
        let own = quotes.standing_for(alias(positions), end.span);
        if !end.sends {
            let Some(&from) = senders.get(&end.link) else { continue };
            let from = quotes.standing_for(alias(from), end.span);
            out.line(format!("type __connection{number} = __lf.Connection<{from}, {own}>;"));
        } else if let Some(ty) =
            member.ty.as_ref().filter(|_| end.encoding == Some(Encoding::Native))
        {
            let text = Scope { class, ..module }.type_text(ty);
            // To tsc, a class with no methods is like an interface.
            let names = match text.trim().trim_end_matches("[]") {
                name if preambles::declares_class(view, name) => string_literal(name),
                _ => format!("__lf.NotData<{}>", alias(positions)),
            };
            let names = quotes.standing_for(names, end.span);
            out.line(format!("type {CROSSING}{number} = __lf.CannotCross<{names}>;"));
        }
    }
}

/// `message` starts with a union of names, as in `Type '"norm" | "scale"' does not satisfy`.
pub(crate) fn not_data(message: &str) -> Diagnostic {
    let names: Vec<_> = message.split('"').skip(1).step_by(2).collect();
    let error = Diagnostic::error("a class or a function cannot cross to another federate")
        .help("send plain data, and make the object from it in the receiver");
    if names.is_empty() { error } else { error.note(format!("this sends: {}", names.join(", "))) }
}

/// Compares the ends that are in different modules.
pub(crate) fn check(links: &[Link], cache_dir: &Path) -> Result<Vec<Diagnostic>, Diagnostic> {
    let is_open = |link: &&Link| {
        let are_typed = [link.from, link.to].iter().all(|end| end.member().ty.is_some());
        are_typed && link.from.built.view.index != link.to.built.view.index
    };
    let links: Vec<_> = links.iter().filter(is_open).collect();
    let Some(receiver) = links.first().map(|link| link.to.built) else { return Ok(vec![]) };
    let senders = links.iter().map(|link| (link.from.built.view.index, link.from.built));
    let senders: BTreeMap<_, _> = senders.collect();

    // Each link has a line, in order.
    let mut text = String::new();
    for (number, Link { from, to, .. }) in links.iter().enumerate() {
        let from = format!("sender{}.{}", from.built.view.index, alias(from.positions));
        text += &format!("type Link{number} = Connection<{from}, own.{}>;\n", alias(to.positions));
    }
    text += "import type { Connection } from \"./index.ts\";\n";
    text += &format!("import type * as own from \"../{MODULE}\";\n");
    for (index, sender) in &senders {
        let path = string_literal(&copy_module(sender, receiver)?);
        text += &format!("import type * as sender{index} from {path};\n");
    }

    let folder = &receiver.source_dir;
    let checked = |built: &Built| fs::read_to_string(built.source_dir.join(tsc::STAMP)).ok();
    let inputs = senders.values().copied().chain([receiver]).map(checked);
    let key = inputs.chain([Some(text.clone())]).collect::<Option<Vec<_>>>().map(fingerprint);
    let stamp = folder.join("lf/links.checked");
    if key.is_some() && fs::read_to_string(&stamp).ok() == key {
        return Ok(vec![]);
    }
    write_if_changed(&folder.join(CHECKS), text.as_bytes())?;
    let project = json!({ "extends": "../tsconfig.json", "files": ["links.ts"] });
    write_if_changed(&folder.join(PROJECT), project.to_string().as_bytes())?;
    let errors = run_tsc(&links, folder, cache_dir)?;
    if let Some(key) = key.filter(|_| errors.is_empty()) {
        write_if_changed(&stamp, key.as_bytes())?;
    }
    Ok(errors)
}

/// Returns the path of a copy that uses the receiver's support code, so that both ends mean one
/// class by `TimeValue`.
fn copy_module(sender: &Built, receiver: &Built) -> Result<String, Diagnostic> {
    let original = sender.source_dir.join(MODULE);
    let text = fs::read_to_string(&original).map_err(cannot("read", &original))?;
    let support = string_literal(&receiver.source_dir.join("lf/index.ts").to_string_lossy());
    let text = format!("// @ts-nocheck\n{}", text.replacen("\"./lf/index.ts\"", &support, 1));
    let copy = sender.source_dir.join(format!("for_{}.{MODULE}", receiver.view.index));
    write_if_changed(&copy, text.as_bytes())?;
    Ok(copy.to_string_lossy().into())
}

fn run_tsc(
    links: &[&Link],
    folder: &Path,
    cache_dir: &Path,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^lf/links\.ts\((\d+),\d+\): error TS\d+: (.*(?:\n .*)*)")
            .expect("a pattern")
    });
    let ran = crate::tsc::run(&Tools::install(cache_dir)?, folder, PROJECT)?;
    let (printed, failed) = (&ran.printed, || ran.failure());
    // Each module has passed alone, so other messages only say that the two declare one global.
    if !ran.status.success() && !printed.contains("): error TS") {
        return Err(failed());
    }
    let errors = MESSAGE.captures_iter(printed).map(|found| {
        let link = found[1].parse().ok().and_then(|line: usize| links.get(line - 1));
        let notes = found[2].lines().map(str::trim);
        Ok(notes.fold(link.ok_or_else(failed)?.mismatch(), Diagnostic::note))
    });
    errors.collect()
}
