//! Definitions, summaries and completions. In a text, `|` is the cursor.

use std::path::Path;

use lfc_backend::Disk;
use lfc_compiler::frontend::editor::Cursor;
use lfc_model::Files;
use lfc_model::LanguageRef;

use crate::robustness::{Edited, mutate, our_programs};
use crate::{Loaded, MAIN, TARGETS, files, nodes, parse};

const LIBRARY: &str = "
--- src/lib.lf
target Rust
import Far from \"far.lf\"
struct Pose { x: f64 }
reactor Base { input reset_to: i32 }
/**
 * Scales.
 */
@label(\"x\")
reactor Gain(factor: i32 = 1, offset: i32 = 0) extends Base {
  input unfinished:
  state hidden: i32 // Not about `in`.
  // What comes,
  // from outside.
  input in: i32  // In metres.
  output out: i32
main reactor {}
enum Phase {
  Idle,
  // Turning.
  Seeking
}
const LIMIT: f64 = 0.75  // In metres.
struct Seen { range: f64?, phase: Phase }
reactor Eye(start: Phase = Idle) {}
--- src/far.lf
reactor Far {}";

fn ask<T>(path: &Path, files: &dyn Files, offset: usize, question: fn(Cursor) -> T) -> T {
    let languages = TARGETS.map(|target| target as LanguageRef);
    question(Cursor { path, offset, languages: &languages, guests: &[], files })
}

fn at_mark<T>(text: &str, question: fn(Cursor) -> T) -> T {
    let files = files(&(text.replace('|', "") + LIBRARY));
    ask(Path::new(MAIN), &files, text.find('|').unwrap(), question)
}

fn offered(text: &str) -> String {
    let items = at_mark(text, |cursor| cursor.completions()).items;
    items.into_iter().map(|it| it.name).collect::<Vec<_>>().join(" ")
}

/// A file in which `line` is among members that come before and after it.
fn with_member(line: &str) -> String {
    format!(
        "target C\nimport Gain as Amp, Pose from \"lib.lf\"\nreactor A<T>(rate: time = 1 s) {{
          input x: int\n  state count: int = 0\n  {line}\n  output y: int\n  timer t
          amp = new Amp()\n  logical action act\n  mode M {{\n }}\n}}\nmain reactor {{}}"
    )
}

#[test]
fn a_half_typed_member_is_offered_what_fits_there() {
    for (line, names) in [
        ("reaction(|", "act amp t x startup shutdown reset"),
        ("reaction(t, st|) {= =}", "act amp t x startup shutdown reset"),
        ("reaction(amp.|) -> {= =}", "out"),
        ("reaction(t) |", "act amp t x"),
        ("reaction(t) -> |", "M act amp y"),
        ("reaction(t) -> y, amp.| {= é =}", "in reset_to unfinished"),
        ("reaction(t) -> reset(|", "M"),
        ("amp.|", "out"),
        ("amp.o| -> ", "out"),
        ("(x, amp.|", "out"),
        ("state s: int\n (amp.|", "out"),
        ("x -> |", "amp y"),
        ("x -> amp.in|put", "in reset_to unfinished"),
        ("x -> interleaved(amp.|", "in reset_to unfinished"),
        ("x -> y after |", "rate"),
        ("b = new |", "A Amp"),
        ("b = new[|", "rate"),
        ("b = new Amp(|", "factor offset"),
        ("b = new Amp(|)", "factor offset"),
        ("b = new Amp(\n factor = 2,\n |\n )", "offset"),
        ("b = new Amp(factor = |", "rate"),
        ("b = new Amp(factor = [{1, |", "rate"),
        ("b = new[widthof(amp.|", "in out reset_to unfinished"),
        ("timer u(0, |", "rate"),
        ("input[|", "rate"),
        ("mode N {\n reaction(amp.|", "out"),
        (
            "@|",
            "language device enclave realtime maxwait absent_after keep tunable hold settled unit \
             file ros_message hang_limit \
             on_loss transient restart side_effect save restore stops",
        ),
        ("@on_loss(|", "stop continue"),
        ("@restart(|", "fresh exact"),
        ("input |", ""),
        ("nothing.|", ""),
        ("timer u(10|", ""),
        ("timer u(1.|", ""),
        ("// amp.|", ""),
        ("/*\n am|\n */", ""),
        ("reaction(t) {=\n am|\n =}", ""),
        ("reaction(t) {=\n am|", ""),
    ] {
        assert_eq!(offered(&with_member(line)), names, "{line}");
    }
}

/// A file that imports an enum, a constant and a struct, and then has `line`.
fn with_globals(line: &str) -> String {
    format!(
        "target C\nimport Phase as P, LIMIT, Seen, Eye from \"lib.lf\"\n{line}\nconst N: u32 = 1"
    )
}

#[test]
fn a_value_is_offered_constants_and_the_variants_of_its_type() {
    for (line, names) in [
        ("const A: P = |", "Idle Seeking A LIMIT N P"),
        ("const A: P = P.|", "Idle Seeking"),
        ("const A: P?[] = [Idle, |", "Idle Seeking A LIMIT N"),
        ("const A: Seen = {none, |", "Idle Seeking A LIMIT N"),
        ("const A: Seen[] = [{phase: |", "Idle Seeking A LIMIT N P"),
        ("const A: Seen = {range: 1, |: Idle}", "range phase"),
        ("struct S { a: u8[_, |", "LIMIT N"),
        ("reactor R(a: int = 1, b: P = |", "Idle Seeking LIMIT N P"),
        ("reactor R(a: int = 1) {\n eye = new Eye(start = |", "a Idle Seeking LIMIT N P"),
        ("reactor R {\n input[|", "LIMIT N"),
        ("enum E { A, |", ""),
    ] {
        assert_eq!(offered(&with_globals(line)), names, "{line}");
    }
}

#[test]
fn enums_variants_constants_and_attributes_are_explained() {
    let (limit, seeking) = ("const LIMIT: f64 = 0.75  // In metres.", "// Turning.\nSeeking");
    for (line, summary) in [
        ("const A: f64 = LIM|IT", limit),
        ("reactor R(LIMIT: f64 = LIM|IT) {}", limit),
        ("reactor R(LIMIT: f64 = 1) { state s: f64 = LIM|IT }", "LIMIT: f64 = 1"),
        ("struct S { a: u8[|N, 3] }", "const N: u32 = 1"),
        ("const A: P = P.See|king", seeking),
        ("const A: Seen = {1, See|king}", seeking),
        ("reactor R { mode Seeking {} eye = new Eye(start = See|king) }", seeking),
        (
            "reactor R { @on_l|oss(stop) r = new R() }",
            "// On the instantiation of a federate.\n@on_loss(continue)",
        ),
        ("const A: Seen = {ran|ge: 1}", "range: f64?"),
        ("const A: P = |P.Idle", "enum Phase {\n  Idle,\n  // Turning.\n  Seeking\n}"),
    ] {
        let meaning = at_mark(&with_globals(line), |cursor| cursor.meaning()).expect(line);
        assert_eq!(meaning.summary, summary, "{line}");
    }
}

#[test]
fn long_lists_have_what_fits_and_not_the_rest() {
    let member = with_member;
    for (text, wanted, unwanted) in [
        (member("|"), "reaction input amp x", "reactor ms y"),
        (member("timer u\n  re|"), "reaction amp", "reactor"),
        (member("reaction r(t)\n  |"), "reaction amp", "reactor"),
        (member("logical |"), "action", "reactor"),
        (member("input z: |"), "Pose T f64 bytes", "Amp x"),
        (member("timer u(10m|"), "ms sec", "rate"),
        ("|".into(), "target reactor", "input"),
        ("target |".into(), "C Rust Polyglot", "reactor"),
        ("target C\nreactor A {}\nmain r|".into(), "reactor", "input"),
        ("target C\nreactor A {\n |".into(), "input", "reactor"),
        (
            "target C {\n |\n fast: true\n}".into(),
            "timeout start deadlines cmake-include",
            "cargo-features input",
        ),
        ("target Polyglot\n@language(|\nreactor A {}".into(), "Rust CUDA", "Polyglot"),
        ("target Cpp\nimport | from \"lib.lf\"".into(), "Base Gain Pose", "Far lib"),
        ("target C\nreactor B {}\nreactor A extends |".into(), "B", "reactor"),
        ("struct P {}\nstruct Q {\n a: f64,\n b: |".into(), "P f64", "a"),
        ("reactor A(a: , b: int) {\n timer t\n reaction(|".into(), "t", "a"),
    ] {
        let offered = offered(&text);
        let is_offered = |name| offered.split(' ').any(|it| it == name);
        assert!(wanted.split(' ').all(is_offered), "{offered}\n{text}");
        assert!(!unwanted.split(' ').any(is_offered), "{offered}\n{text}");
    }
}

#[test]
fn a_completion_replaces_what_is_typed_of_its_word() {
    for (text, typed) in [("target C { single-th|", "single-th"), ("reactor { timer t(5ms|", "ms")]
    {
        let start = at_mark(text, |cursor| cursor.completions()).start;
        assert_eq!(&text[start..text.len() - 1], typed);
    }
}

#[test]
fn a_name_leads_to_its_declaration_in_files_with_errors() {
    let input = "// What comes,\n// from outside.\ninput in: i32  // In metres.";
    let ports = "  input reset_to: i32\n  input unfinished:\n  input in: i32\n  output out: i32";
    let gain = format!(
        "/**\n * Scales.\n */\n@label(\"x\")\n\
        reactor Gain(factor: i32 = 1, offset: i32 = 0) extends Base\n{ports}"
    );
    for (line, place, summary) in [
        ("x -> amp.i|n", "lib.lf:14:9", input),
        ("x -> amp.in| after", "lib.lf:14:9", input),
        ("reaction(amp.|in", "lib.lf:14:9", input),
        ("x -> amp.reset_|to", "lib.lf:4:22", "input reset_to: i32"),
        ("x -> a|mp.", "Main.lf:9:11", &format!("amp = new Amp()\n{ports}")),
        ("b = new A|mp", "lib.lf:9:9", &gain),
        ("b = new Amp(off|set = ", "lib.lf:9:31", "offset: i32 = 0"),
        ("input p: Po|se[]", "lib.lf:3:8", "struct Pose { x: f64 }"),
        ("input p: |T", "Main.lf:3:11", "T"),
        ("timer u(ra|te)", "Main.lf:3:14", "rate: time = 1 s"),
        ("state x: int\n reaction(|x)", "Main.lf:4:17", "input x: int"),
        ("reaction(t) -> history(|M) {= =}", "Main.lf:11:8", "mode M"),
        ("method |m(): int {= return 1; =}", "Main.lf:6:10", "method m(): int"),
    ] {
        let meaning = at_mark(&with_member(line), |cursor| cursor.meaning()).expect(line);
        let (file, at) =
            (meaning.source.path.display(), meaning.source.position(meaning.name.start));
        assert_eq!(format!("{file}:{}:{}", at.line, at.column), format!("/src/{place}"), "{line}");
        assert_eq!(meaning.summary, summary, "{line}");
    }
    for (text, start) in
        [("import Gain as A|mp from \"lib.lf\"", 9), ("import X from \"li|b.lf\"", 1)]
    {
        let meaning = at_mark(text, |cursor| cursor.meaning()).expect(text);
        assert!(meaning.source.path.ends_with("lib.lf"));
        assert_eq!(meaning.source.position(meaning.name.start).line, start);
    }
    for line in ["x -> amp.no|ne", "// |x", "reaction(t) {= |other =}", "input p: i|nt", "x - |"] {
        assert!(at_mark(&with_member(line), |cursor| cursor.meaning()).is_none(), "{line}");
    }
}

/// Also with the rest of its line deleted, as if it were being typed.
#[test]
fn each_name_that_a_program_uses_is_found_and_offered() {
    let (mut rng, mut count) = (fastrand::Rng::with_seed(1), 0);
    for (path, text) in our_programs() {
        let tree = parse(&text);
        let uses = nodes(&tree).into_iter().flat_map(|node| match node.kind() {
            "reference" => ["child", "name"].map(|field| node.child_by_field_name(field)),
            "argument" | "transition" | "imported" => [node.child_by_field_name("name"), None],
            _ => ["class", "base"].map(|field| node.child_by_field_name(field)),
        });
        let uses: Vec<_> = uses.flatten().collect();
        if Loaded::new(&path, &Disk).model.is_none() {
            continue;
        }
        for node in rng.choose_multiple(uses, 2) {
            let (start, name) = (node.start_byte(), &text[node.byte_range()]);
            let place = format!("`{name}` at {} in {path:?}", node.start_position());
            let meaning = ask(&path, &Disk, start, |cursor| cursor.meaning()).expect(&place);
            let declared = &meaning.source.text[meaning.name];
            assert!(declared == name || text.contains(&format!("{declared} as {name}")), "{place}");

            let is_import = node.parent().unwrap().kind() == "imported";
            let end =
                if is_import { node.end_byte() } else { start + text[start..].find('\n').unwrap() };
            let typed = format!("{}{}", &text[..start], &text[end..]);
            let offered =
                ask(&path, &Edited(&path, typed.as_bytes()), start, |it| it.completions());
            assert!(offered.items.iter().any(|it| it.name == name), "{place}");
            count += 1;
        }
    }
    assert!(count > 100, "{count}");
}

#[test]
fn any_place_in_a_damaged_program_gets_an_answer() {
    let programs = our_programs();
    for seed in 0..100 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let [(path, text), (_, other)] = [(); 2].map(|()| rng.choice(&programs).unwrap());
        let damaged = String::from_utf8_lossy(&mutate(text, other, &mut rng)).replace('\0', "");
        let offset = damaged.floor_char_boundary(rng.usize(..=damaged.len()));
        // However much is wrong before it, a sound reactor is understood.
        let sound = "\n=}*/\nreactor Sound {\n timer tick\n reaction(tick)\n}";
        let damaged = damaged + sound;
        let files = Edited(path, damaged.as_bytes());
        assert!(ask(path, &files, offset, |it| it.completions()).start <= offset, "seed {seed}");
        if let Some(meaning) = ask(path, &files, offset, |it| it.meaning()) {
            assert!((meaning.word.start..=meaning.word.end).contains(&offset), "seed {seed}");
        }
        let meaning = ask(path, &files, damaged.len() - 4, |it| it.meaning());
        assert_eq!(meaning.map(|it| it.summary).as_deref(), Some("timer tick"), "seed {seed}");
    }
}
