//! The constants and macros that preambles define.

use std::collections::HashMap;

use lfc_model::{Arithmetic, Text};

use super::tokens::{Token, tokens};
use super::values::Computed;

#[derive(Default)]
pub(crate) struct Definitions<'a>(HashMap<&'a str, Definition<'a>>);

pub(crate) enum Definition<'a> {
    Macro(Vec<Token<'a>>),
    /// With no type, it has that of its value.
    Constant {
        ty: Option<String>,
        value: Vec<Token<'a>>,
    },
    /// Says why its value is not known.
    Unclear(&'static str),
}

const CONDITIONAL: Definition = Definition::Unclear("is defined under a condition");
/// Of one expression, once its macros are replaced.
const MOST_TOKENS: usize = 10_000;
/// Of the words before the `=` of a constant.
const LONGEST_HEAD: usize = 8;

impl<'a> Definitions<'a> {
    pub(crate) fn get(&self, name: &str) -> Option<&Definition<'a>> {
        self.0.get(name)
    }

    /// Replaces macros by their text, as C does: `2 * N` is 5 after `#define N 1 + 3`.
    pub(crate) fn expand(&self, tokens: &[Token<'a>]) -> Computed<Vec<Token<'a>>> {
        let (mut expanded, mut pending) = (vec![], tokens.iter().rev().collect::<Vec<_>>());
        for _ in 0..MOST_TOKENS {
            let Some(token) = pending.pop() else { return Ok(expanded) };
            match self.get(token.text) {
                Some(Definition::Macro(text)) if text.len() < MOST_TOKENS => {
                    pending.extend(text.iter().rev())
                }
                Some(Definition::Macro(_)) => break,
                // It could hide a function of the library.
                Some(Definition::Unclear(reason))
                    if pending.last().is_some_and(|it| it.text == "(") =>
                {
                    return Err(format!("`{}` {reason}", token.text));
                }
                _ => expanded.push(*token),
            }
        }
        Err("this is too long, or defined by itself".into())
    }

    pub(crate) fn read(&mut self, preamble: &'a Text, arithmetic: Arithmetic) {
        // Python has no constants: any code can assign to a name again.
        if arithmetic == Arithmetic::Flooring {
            return;
        }
        let tokens = tokens(&preamble.text, arithmetic);
        // For each `#if` around, whether it is more than a guard against a second inclusion.
        let mut conditions: Vec<bool> = vec![];
        let (mut rest, mut braces) = (&tokens[..], 0usize);
        // Where the statement began, and whether it has an attribute such as `#[cfg(test)]`.
        let (mut statement, mut has_cfg) = (rest, false);
        while let [first, after @ ..] = rest {
            let is_conditional = conditions.contains(&true) || has_cfg;
            if first.text == "#" && arithmetic == Arithmetic::Promoting {
                let (line, after) = after.split_at(line_length(after));
                self.directive(line, after, &mut conditions);
                (rest, statement) = (after, after);
                continue;
            }
            match first.text {
                "{" | "(" => braces += 1,
                "}" | ")" => braces = braces.saturating_sub(1),
                "cfg" => has_cfg = arithmetic == Arithmetic::Inferring,
                "const" | "constexpr" | "static" if braces == 0 => {
                    let end = statement.len() - rest.len();
                    let before = &statement[end.saturating_sub(LONGEST_HEAD)..end];
                    let is_first = !before.iter().any(|it| is_qualifier(it, arithmetic));
                    if is_first && let Some((name, constant)) = constant(before, rest, arithmetic) {
                        self.add(name, if is_conditional { CONDITIONAL } else { constant });
                    }
                }
                "enum" if braces == 0 && arithmetic == Arithmetic::Promoting => {
                    for (name, constant) in enumerators(after) {
                        self.add(name, if is_conditional { CONDITIONAL } else { constant });
                    }
                }
                _ => {}
            }
            if matches!(first.text, ";" | "}") {
                (statement, has_cfg) = (after, false);
            }
            rest = after;
        }
    }

    fn add(&mut self, name: &'a str, definition: Definition<'a>) {
        if self.0.insert(name, definition).is_some() {
            self.0.insert(name, Definition::Unclear("is defined more than once"));
        }
    }

    /// `line` is what follows a `#`.
    fn directive(&mut self, line: &[Token<'a>], after: &[Token], conditions: &mut Vec<bool>) {
        let [keyword, operands @ ..] = line else { return };
        match (keyword.text, operands) {
            ("ifndef", [name]) => {
                let is_guard = matches!(after, [_, define, same, rest @ ..]
                    if define.text == "define" && same.text == name.text && line_length(rest) == 0);
                conditions.push(!is_guard);
            }
            ("if" | "ifdef" | "ifndef", _) => conditions.push(true),
            ("else" | "elif", _) => conditions.last_mut().into_iter().for_each(|it| *it = true),
            ("endif", _) => _ = conditions.pop(),
            ("undef", [name, ..]) => self.add(name.text, CONDITIONAL),
            ("define", [name, ..]) if conditions.contains(&true) => {
                self.add(name.text, CONDITIONAL)
            }
            ("define", [name, open, ..]) if open.text == "(" && open.is_attached => {
                self.add(name.text, Definition::Unclear("is a macro with parameters"));
            }
            ("define", [name, text @ ..]) => self.add(name.text, Definition::Macro(text.into())),
            _ => {}
        }
    }
}

fn line_length(tokens: &[Token]) -> usize {
    tokens.iter().take_while(|token| !token.starts_line).count()
}

fn is_qualifier(token: &Token, arithmetic: Arithmetic) -> bool {
    arithmetic == Arithmetic::Promoting && matches!(token.text, "const" | "constexpr" | "static")
}

/// Reads `static const int N = 4;`, `const N: usize = 4;` or `const N = 4`. `before` is the part of
/// the statement before the keyword that `tokens` starts with.
fn constant<'a>(
    before: &[Token<'a>],
    tokens: &[Token<'a>],
    arithmetic: Arithmetic,
) -> Option<(&'a str, Definition<'a>)> {
    let equals = tokens.iter().take(LONGEST_HEAD).position(|it| !it.is_word() && it.text != ":")?;
    let (head, [Token { text: "=", .. }, value @ ..]) = tokens.split_at(equals) else {
        return None;
    };
    let (name, ty) = match (arithmetic, head) {
        (Arithmetic::Promoting, [qualified @ .., name]) => {
            qualified.iter().find(|it| it.text.starts_with("const"))?;
            let words = before.iter().chain(qualified).filter(|it| !is_qualifier(it, arithmetic));
            (name, Some(words.map(|it| it.text).collect::<Vec<_>>().join(" ")))
        }
        (_, [_, name, Token { text: ":", .. }, ty]) => (name, Some(ty.text.into())),
        (_, [_, name]) => (name, None),
        _ => return None,
    };
    // TypeScript needs no `;` where the next line cannot continue the expression.
    let mut previous = "=";
    let value = value.iter().take_while(|token| {
        let is_complete =
            previous.ends_with(|last: char| last.is_alphanumeric() || "_)\"'`]}".contains(last));
        let is_next_statement = token.starts_line && token.is_word() && is_complete;
        previous = token.text;
        let is_end = matches!(token.text, ";" | "const" | "constexpr" | "static");
        !(is_end || (is_next_statement && arithmetic == Arithmetic::Floating))
    });
    Some((name.text, Definition::Constant { ty, value: value.copied().collect() }))
}

/// Those with a value of their own, in what follows the `enum` of C.
fn enumerators<'a>(tokens: &[Token<'a>]) -> Vec<(&'a str, Definition<'a>)> {
    let ([Token { text: "{", .. }, body @ ..] | [_, Token { text: "{", .. }, body @ ..]) = tokens
    else {
        return vec![];
    };
    let length = body.iter().take_while(|it| !matches!(it.text, "}" | "{")).count();
    let body = Some(&body[..length]).filter(|body| body.iter().all(|it| it.text != "#"));
    let enumerator = |item: &[Token<'a>]| {
        let [name, Token { text: "=", .. }, value @ ..] = item else { return None };
        Some((name.text, Definition::Constant { ty: Some("int".into()), value: value.into() }))
    };
    body.unwrap_or_default().split(|it| it.text == ",").filter_map(enumerator).collect()
}
