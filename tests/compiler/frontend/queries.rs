//! The grammar's queries for editors.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use lfc_backend::Disk;
use lfc_model::LanguageRef;
use tree_sitter::{Query, QueryCursor, StreamingIterator};

use crate::robustness::our_programs;
use crate::{Loaded, nodes, parse};

static HIGHLIGHTS: LazyLock<Query> =
    LazyLock::new(|| query(include_str!("../../../codegen/grammar/queries/highlights.scm")));
static INJECTIONS: LazyLock<Query> =
    LazyLock::new(|| query(include_str!("../../../codegen/grammar/queries/injections.scm")));

fn query(text: &str) -> Query {
    Query::new(&lfc_grammar::LANGUAGE.into(), text).unwrap()
}

/// By start, the text of each captured node, and its language or else the name of its capture.
fn run<'a>(query: &'a Query, text: &'a str) -> BTreeMap<usize, (&'a str, &'a str)> {
    let (tree, mut cursor, mut found) = (parse(text), QueryCursor::new(), BTreeMap::new());
    // Neovim's and Helix's.
    cursor.set_match_limit(256);
    let mut matches = cursor.matches(query, tree.root_node(), text.as_bytes());
    while let Some(matched) = matches.next() {
        let language = query.property_settings(matched.pattern_index).first();
        for capture in matched.captures() {
            let name = query.capture_names()[capture.index as usize];
            let value = language.and_then(|it| it.value.as_deref()).unwrap_or(name);
            let entry = (&text[capture.node.byte_range()], value);
            if !name.starts_with('_') {
                let earlier = found.insert(capture.node.start_byte(), entry);
                assert_eq!(earlier, None, "{entry:?} is captured twice");
            }
        }
    }
    found
}

#[test]
fn names_are_coloured_by_what_they_are() {
    let text = "@language(C) reactor A(p: int = 1 ms) extends B { // Why.
        reset state mode: T
        reaction r(reset, c.input) -> reset(M) {= =} }";
    let found = run(&HIGHLIGHTS, text).into_values().filter(|(_, it)| !it.starts_with("punct"));
    let found: Vec<_> = found.map(|(text, capture)| format!("{text}:{capture}")).collect();
    assert_eq!(
        found.join(" "),
        "@:attribute language:attribute reactor:keyword A:type p:variable.parameter int:type \
        =:operator 1:number ms:number extends:keyword B:type // Why.:comment reset:keyword \
        state:keyword mode:variable T:type reaction:keyword r:function reset:constant.builtin \
        c:variable input:property ->:operator reset:keyword M:label"
    );
}

#[test]
fn enums_and_constants_are_coloured() {
    let text = "enum E { A } const C: u8[_, N]? = {none: none, b: [E.A, none]}";
    let found = run(&HIGHLIGHTS, text).into_values().filter(|(_, it)| !it.starts_with("punct"));
    let found: Vec<_> = found.map(|(text, capture)| format!("{text}:{capture}")).collect();
    assert_eq!(
        found.join(" "),
        "enum:keyword E:type A:constant const:keyword C:constant u8:type _:constant N:constant \
        ?:operator =:operator none:property none:constant.builtin b:property E:type A:constant \
        none:constant.builtin"
    );
}

#[test]
fn every_token_but_code_and_plain_values_has_one_colour() {
    for (path, text) in our_programs() {
        let (found, tree) = (run(&HIGHLIGHTS, &text), parse(&text));
        for token in nodes(&tree).into_iter().filter(|it| it.child_count() == 0) {
            let is_plain = matches!(token.kind(), "identifier" | "code_text");
            assert!(is_plain || found.contains_key(&token.start_byte()), "{token:?} in {path:?}");
        }
    }
}

/// Each piece of code names the language that it should get.
#[test]
fn code_is_in_the_language_of_its_reactor_or_else_of_its_file() {
    let members = "<{=L=}>(p: {=L=} = {=L=}) {
        preamble {=L=} state s = [[{=L=}]] method m() {=L=} @label(\"x\") input i: {=L=}
        reaction(i) {=L=} tardy {=L=} deadline(1 s) {=L=}
        mode M { reaction(i) {=L=} deadline({=L=}) {=L=} a = new A(p = { {=L=} }) } }";
    let languages = [
        ("c", "c"),
        ("CCpp", "cpp"),
        ("CUDA", "cpp"),
        ("rust", "rust"),
        ("TypeScript", "typescript"),
        ("Python", "python"),
    ];
    for (target, of_file) in languages.into_iter().chain([("Polyglot", "none")]) {
        let mut items =
            vec![(String::new(), of_file), ("@label(\"C\") @icon(\"x\")".into(), of_file)];
        for (name, language) in languages {
            items.push((format!("@language({name})"), language));
            items.push((
                format!("@label(\"x\") @language(value = \"{name}\") @icon(\"x\")"),
                language,
            ));
            items.push((format!("@language({name}) // Why.\n @label(\"x\") // Why.\n"), language));
            items.push((format!("@label(\"x\") // Why.\n @language({name})"), language));
        }
        let items = items.iter().map(|(attributes, language)| {
            let members = members.replace('L', language);
            format!("{attributes} preamble {{={language}=}}\n{attributes} reactor R{members}\n")
        });
        let text =
            format!("// First.\ntarget {target} {{ fast: true }}\n{}", items.collect::<String>());
        let found = run(&INJECTIONS, &text);
        for code in nodes(&parse(&text)).into_iter().filter(|it| it.kind() == "code_text") {
            let language = found.get(&code.start_byte()).map_or("none", |it| it.1);
            let line = code.start_position().row + 1;
            assert_eq!(language, &text[code.byte_range()], "line {line} of:\n{text}");
        }
    }
}

#[test]
fn reactions_get_the_language_that_compiles_them() {
    let grammar = |language: LanguageRef| match language.name() {
        "CCpp" | "CUDA" => "cpp".into(),
        name => name.to_lowercase(),
    };
    let mut count = 0;
    for (path, text) in our_programs() {
        let (found, model) = (run(&INJECTIONS, &text), Loaded::new(&path, &Disk).model);
        for reactor in model.iter().flat_map(|model| &model.reactors) {
            let bodies = reactor.reactions.iter().filter_map(|it| it.body.as_ref());
            let is_own = |file| file == 0 && reactor.files.len() == 1;
            for body in bodies.filter(|it| is_own(it.span.source.index())) {
                let language = found.get(&body.span.start).map(|it| it.1.to_owned());
                assert_eq!(language, reactor.language.map(grammar), "{} in {path:?}", reactor.name);
                count += 1;
            }
        }
    }
    assert!(count > 100, "{count}");
}
