//! Checks types, and points tsc's messages at the `.lf` files.

use std::sync::LazyLock;

use lfc_backend::{Job, output, write_if_changed};
use lfc_model::Diagnostic;
use regex::Regex;
use serde_json::json;

use crate::code::Code;
use crate::links::{CROSSING, not_data};
use crate::npm::Tools;
use crate::{MODULE, module};

/// Below the source folder: the fingerprint of all that last passed.
pub(crate) const STAMP: &str = "lf/checked";

/// esbuild follows its `paths` too, and editors can use it.
pub(crate) fn configure(job: &Job, tools: &Tools) -> Result<(), Diagnostic> {
    let configuration = json!({
        "compilerOptions": {
            "allowImportingTsExtensions": true,
            "allowJs": true,
            "isolatedModules": true,
            "lib": ["esnext"],
            "module": "preserve",
            "noEmit": true,
            "paths": {
                "@lf-lang/reactor-ts": ["./lf/api.ts"],
                "lf:protobufjs": [tools.module("protobufjs").to_string_lossy()],
            },
            "resolveJsonModule": true,
            "skipLibCheck": true,
            "strict": true,
            "target": "es2022",
            "typeRoots": [tools.module("@types").to_string_lossy()],
            "types": ["node"],
        },
        "files": [MODULE],
    });
    let text = format!("{configuration:#}\n");
    write_if_changed(&job.source_dir.join("tsconfig.json"), text.as_bytes()).map(drop)
}

/// Returns the errors.
pub(crate) fn check(job: &Job, tools: &Tools) -> Result<Vec<Diagnostic>, Diagnostic> {
    let ran = run(tools, job.source_dir, ".")?;
    if ran.status.success() {
        return Ok(vec![]);
    }
    match diagnostics(&ran.printed, &module::generate(job.view, job.sources)) {
        errors if errors.is_empty() => Err(ran.failure()),
        errors => Ok(errors),
    }
}

pub(crate) struct Ran {
    pub status: std::process::ExitStatus,
    pub printed: String,
}

impl Ran {
    /// For when what it has printed cannot be understood.
    pub(crate) fn failure(&self) -> Diagnostic {
        Diagnostic::error(format!("`tsc` failed ({})", self.status)).note(self.printed.trim())
    }
}

pub(crate) fn run(
    tools: &Tools,
    folder: &std::path::Path,
    project: &str,
) -> Result<Ran, Diagnostic> {
    // Executables are already built in parallel.
    let flags = ["--project", project, "--pretty", "false", "--singleThreaded"];
    let result = output(tools.tsc().current_dir(folder).args(flags))?;
    let printed = String::from_utf8_lossy(&[result.stdout, result.stderr].concat()).into_owned();
    Ok(Ran { status: result.status, printed })
}

fn diagnostics(printed: &str, code: &Code) -> Vec<Diagnostic> {
    static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(.+)\((\d+),(\d+)\): error (TS\d+): (.*)((?:\n .*)*)").expect("a pattern")
    });
    let mut errors: Vec<Diagnostic> = vec![];
    for (_, [file, line, column, number, message, details]) in
        MESSAGE.captures_iter(printed).map(|found| found.extract())
    {
        let offset = (file == MODULE).then(|| offset_of(&code.text, line, column)).flatten();
        // A syntax error, such as a missing brace, may show only in the generated code after it.
        let is_syntax = number.len() == 6 && number.starts_with("TS1");
        let span = offset.and_then(|offset| {
            code.origin(offset).or_else(|| code.last_origin_before(offset).filter(|_| is_syntax))
        });
        let before = offset.and_then(|offset| code.text[..offset].rsplit('\n').next());
        if let Some(span) = span.filter(|_| before.is_some_and(|it| it.contains(CROSSING))) {
            // Any other mistake in the type shows where the port is declared.
            errors.extend((number == "TS2344").then(|| not_data(message).at(span)));
            continue;
        }
        let error = Diagnostic::error(format!("{} [{number}]", message.trim_end_matches('.')));
        let error = match span {
            Some(span) => error.at(span),
            None => error.note(format!("in {file}:{line}:{column}")),
        };
        let details = details.lines().map(str::trim).filter(|line| !line.is_empty());
        let error = details.fold(error, Diagnostic::note);
        // A type is written out in several places.
        if !errors.contains(&error) {
            errors.push(error);
        }
    }
    errors
}

/// tsc counts both from 1, and columns in UTF-16.
fn offset_of(text: &str, line: &str, column: &str) -> Option<usize> {
    let (line, mut column): (usize, usize) = (line.parse().ok()?, column.parse().ok()?);
    let line_ends = ['\n', '\u{2028}', '\u{2029}'];
    let start: usize = text.split_inclusive(line_ends).take(line - 1).map(str::len).sum();
    let skipped = text[start..].chars().map_while(|character| {
        column = column.checked_sub(character.len_utf16()).filter(|&left| left > 0)?;
        Some(character.len_utf8())
    });
    Some(start + skipped.sum::<usize>())
}
