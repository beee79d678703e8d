//! Damaged, oddly saved and oversized programs.

use std::path::{Path, PathBuf};
use std::{fs, io};

use lfc_backend::Disk;
use lfc_backend::parallel;
use lfc_compiler::frontend::Memory;
use lfc_model::Files;

use crate::{Loaded, MAIN, TARGETS};

/// The disk, with other content in one file.
pub(crate) struct Edited<'a>(pub &'a Path, pub &'a [u8]);

impl Files for Edited<'_> {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        if self.canonical(path)? == self.0 { Ok(self.1.into()) } else { Disk.read(path, limit) }
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        Disk.canonical(path)
    }

    fn variable(&self, _: &str) -> Option<std::ffi::OsString> {
        None
    }
}

pub(crate) fn our_programs() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../programs");
    let entries = walkdir::WalkDir::new(root.canonicalize().unwrap()).sort_by_file_name();
    // The front end alone has no compilers for the guest languages.
    let entries = entries.into_iter().filter_entry(|entry| entry.file_name() != "guests");
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let programs = paths.filter(|path| path.extension().is_some_and(|it| it == "lf"));
    programs.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// Every step short of the target's compiler. Returns the generated code, if there is no error.
fn compile(path: &Path, content: &[u8]) -> Option<String> {
    let mut loaded = Loaded::new(path, &Edited(path, content));
    let split = loaded.model.as_ref();
    let split = split
        .and_then(|model| lfc_compiler::split::split(model, &loaded.sources, &mut loaded.report));
    let code = split.map(|(_, views)| {
        let files = views.iter().flat_map(|view| {
            let target = TARGETS.iter().find(|it| it.traits().name == view.language.name());
            target.unwrap().emit(view, &loaded.sources, &mut loaded.report)
        });
        files.map(|file| file.text).collect()
    });
    loaded.messages();
    code
}

pub(crate) fn mutate(text: &str, other: &str, rng: &mut fastrand::Rng) -> Vec<u8> {
    const ODD: &[&str] = &[
        "0",
        "-1",
        "99999999999999999999",
        "forever",
        "{= =}",
        "{=",
        "=}",
        "[",
        "]",
        "(",
        "\"",
        "é",
        "\0",
        "widthof(",
        "after",
        "~>",
        "@device",
        "@enclave",
        "mutable",
        "bank_index",
        "self",
        "?",
        "none",
        "[_, 2]",
    ];
    let pieces = |text| str::split_inclusive(text, |c: char| !c.is_alphanumeric());
    let (mut own, other): (Vec<_>, Vec<_>) = (pieces(text).collect(), pieces(other).collect());
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..own.len());
        match rng.u8(..5) {
            0 => own[at] = "",
            1 => own[at] = own[rng.usize(..own.len())],
            2 => own.insert(at, other[rng.usize(..other.len())]),
            3 => own.insert(at, ODD[rng.usize(..ODD.len())]),
            // A whole line is more likely to leave a program that reaches the later steps.
            _ => own.insert(at, text.split_inclusive('\n').cycle().nth(at).unwrap()),
        }
    }
    own.concat().into()
}

/// `LF_MUTATIONS` asks for more.
#[test]
fn no_mutation_of_our_programs_makes_the_compiler_panic() {
    let programs = our_programs();
    let count = std::env::var("LF_MUTATIONS").map_or(3000, |count| count.parse().unwrap());
    let outcomes = parallel::map(&Vec::from_iter(0..count), parallel::cores(), |&seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let [(path, text), (_, other)] = [(); 2].map(|()| &programs[rng.usize(..programs.len())]);
        let mutant = mutate(text, other, &mut rng);
        let outcome = std::panic::catch_unwind(|| compile(path, &mutant));
        let shown = || format!("seed {seed}:\n{}", String::from_utf8_lossy(&mutant));
        outcome.unwrap_or_else(|_| panic!("{}", shown())).is_some()
    });
    let compiled = outcomes.into_iter().map(u64::from).sum();
    assert!((count / 5..count * 9 / 10).contains(&compiled), "{compiled} mutants compiled");
}

#[test]
fn the_way_a_file_is_saved_changes_no_generated_code() {
    for (path, text) in our_programs().into_iter().filter(|(_, text)| text.contains("PASS lines")) {
        let clean = compile(&path, text.as_bytes()).unwrap();
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf_16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let unterminated = text.trim_end().into();
        for variant in [marked.into(), utf_16, text.replace('\n', "\r").into(), unterminated] {
            let variant: Vec<u8> = variant;
            assert!(compile(&path, &variant) == Some(clean.clone()), "{}", path.display());
        }
    }
}

#[test]
fn any_kind_of_space_separates_words() {
    let loaded = Loaded::from_text("target\u{a0}C\n\u{2003}main\u{3000}reactor\t{}");
    assert!(loaded.model.is_some(), "{}", loaded.messages());
}

#[test]
fn absurd_input_meets_a_limit() {
    let repeat = |count, item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<String>();
    let deep = 100_000;
    for (text, limit) in [
        (" ".repeat(5 << 20), "4 MiB"),
        (
            format!("main reactor {{ state s: int = {}1{} }}", "{".repeat(deep), "}".repeat(deep)),
            "64",
        ),
        (format!("main reactor {{ state s: {}int{} }}", "A<".repeat(deep), ">".repeat(deep)), "64"),
        (
            repeat(200, &|n| format!("reactor R{n} extends R{} {{}}\n", n + 1)) + "reactor R200 {}",
            "100",
        ),
        (
            format!(
                "reactor R({}last: int = 0) {{}}",
                repeat(2000, &|n| format!("p{n}: int = 0,"))
            ),
            "1000",
        ),
        (
            repeat(99, &|n| format!("struct S{n} {{ a: S{} }}\n", n + 1)) + "struct S99 { a: u8 }",
            "32",
        ),
        (
            repeat(20, &|n| format!("struct S{n} {{ a: S{0}, b: S{0} }}\n", n + 1))
                + "struct S20 { a: u8 }",
            "10000",
        ),
        (format!("enum E {{ {} }}", repeat(20_000, &|n| format!("V{n},"))), "10000"),
        (repeat(99, &|n| format!("const C{n}: u8 = C{}\n", n + 1)) + "const C99: u8 = 1", "32"),
        (
            repeat(25, &|n| format!("const C{}: u8{} = [C{n}, C{n}]\n", n + 1, "[]".repeat(n + 1)))
                + "const C0: u8 = 1",
            "1000000",
        ),
        ("struct S { a: u64[1000000000] }".into(), "1073741824"),
    ] {
        let loaded = Loaded::new(MAIN, &Memory::default().with(MAIN, format!("target C\n{text}")));
        let names_limit = |it: &lfc_model::Diagnostic| it.is_error() && it.message.contains(limit);
        assert!(loaded.report.iter().any(names_limit), "{limit}: {:.500}", loaded.messages());
    }
}
