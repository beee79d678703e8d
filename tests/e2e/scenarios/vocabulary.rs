//! The words in which the scenarios' reactions are written, such as `$set(out, 1)`.

use regex::{Captures, Regex};

#[derive(Clone, Copy, Debug)]
pub enum Language {
    C,
    Rust,
    TypeScript,
    Python,
    Cpp,
}

pub const LANGUAGES: [Language; 5] =
    [Language::C, Language::Rust, Language::TypeScript, Language::Python, Language::Cpp];

/// Each word in C, Rust, TypeScript, Python and Cpp. `#0` is its first argument.
#[rustfmt::skip]
const WORDS: &[(&str, [&str; 5])] = &[
    ("if", ["if (#0)", "if #0", "if (#0)", "if #0", "if (#0)"]),
    ("my", ["self->#0", "self.#0", "#0", "self.#0", "#0"]),
    ("call", ["#0(#1)", "self.#0(#1)", "#0(#1)", "self.#0(#1)", "#0(#1)"]),
    ("child", ["#0.#1", "#0__#1", "#0.#1", "#0.#1", "#0.#1"]),
    ("has", ["#0->is_present", "ctx.is_present(#0)", "(#0 !== undefined)", "#0.is_present", "#0.is_present()"]),
    ("get", ["#0->value", "ctx.get(#0).unwrap()", "#0!", "#0.value", "(*#0.get())"]),
    ("set", ["lf_set(#0, #1)", "{ let value = #1; ctx.set(#0, value) }", "#0 = #1", "#0.set(#1)", "#0.set(#1)"]),
    ("each", [
        "for (int i = 0; i < #0_width; i++)",
        "for i in 0..#0.len() as i32",
        "for (let i = 0; i < #0.length; i++)",
        "for i in range(#0.width)",
        "for (int i = 0; i < int(#0.size()); i++)",
    ]),
    ("read_at", ["#0[i]", "&#0[i as usize]", "#0[i]", "#0[i]", "#0[i]"]),
    ("write_at", ["#0[i]", "&mut #0[i as usize]", "#0[i]", "#0[i]", "#0[i]"]),
    ("schedule", [
        "lf_schedule_int(#0, MSEC(#1), #2)",
        "{ let value = #2; ctx.schedule_with_v(#0, Some(value), after!(#1 ms)) }",
        "actions.#0.schedule(TimeValue.msec(#1), #2)",
        "#0.schedule(MSEC(#1), #2)",
        "#0.schedule(#2, 1ms * (#1))",
    ]),
    ("enter", ["lf_set_mode(#0)", "ctx.set_mode(#0)", "#0.set()", "#0.set()", "#0.set()"]),
    ("stop", ["lf_request_stop()", "ctx.request_stop(Asap)", "util.requestStop()", "lf.request_stop()", "request_stop()"]),
    ("log", [
        r#"lf_print("<#0> %d.%u #1 %d", (int)(lf_time_logical_elapsed() / MSEC(1)),
            lf_tag().microstep, #2)"#,
        r#"println!("<#0> {}.{} #1 {}", ctx.get_elapsed_logical_time().as_millis(),
            ctx.get_tag().microstep(), #2)"#,
        r#"console.log(`<#0> ${util.getElapsedLogicalTime().toMilliseconds()}`
            + `.${util.getCurrentTag().microstep} #1 ${#2}`)"#,
        r#"print("<#0> %d.%d #1 %d" % (lf.time.logical_elapsed() // MSEC(1),
            lf.tag().microstep, #2))"#,
        r#"std::printf("<#0> %d.%lu #1 %d\n", int(get_elapsed_logical_time() / 1ms),
            get_microstep(), int(#2))"#,
    ]),
];

pub fn translate(text: &str, language: Language) -> String {
    let text = spell(text, language);
    let Language::Python = language else { return text };
    let bodies = Regex::new(r"(?s)\{=(.*?)=\}").unwrap();
    bodies.replace_all(&text, |body: &Captures| format!("{{=\n{}=}}", indent(&body[1]))).into()
}

/// Python's form of code that has braces and semicolons.
fn indent(code: &str) -> String {
    let (mut lines, mut depth) = (String::new(), 1);
    for piece in code.replace("true", "True").split_inclusive(['{', '}', ';']) {
        let (margin, line) = ("  ".repeat(depth), piece.trim().trim_end_matches(['}', ';']));
        lines += &format!("{margin}{}\n", line.replace(" {", ":"));
        depth = depth + usize::from(piece.ends_with('{')) - usize::from(piece.ends_with('}'));
    }
    lines
}

fn spell(text: &str, language: Language) -> String {
    let Some((before, rest)) = text.split_once('$') else { return text.into() };
    let (word, rest) = rest.split_once('(').expect("a word has arguments");
    let spellings = WORDS.iter().find(|it| it.0 == word).unwrap_or_else(|| panic!("no ${word}")).1;
    let (arguments, after) = arguments(rest);
    let mut code = spellings[language as usize].to_owned();
    for (index, argument) in arguments.into_iter().enumerate() {
        code = code.replace(&format!("#{index}"), &spell(argument, language));
    }
    format!("{before}{code}{}", spell(after, language))
}

/// What lies between the commas up to the closing bracket, and what follows that.
fn arguments(text: &str) -> (Vec<&str>, &str) {
    let (mut arguments, mut start, mut depth) = (vec![], 0, 0);
    for (at, character) in text.char_indices() {
        if depth == 0 && ",)".contains(character) {
            arguments.push(text[start..at].trim());
            start = at + 1;
        }
        match character {
            ')' if depth == 0 => return (arguments, &text[start..]),
            ')' => depth -= 1,
            '(' => depth += 1,
            _ => {}
        }
    }
    panic!("no closing bracket in {text}")
}
