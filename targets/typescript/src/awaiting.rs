//! Whether a body awaits, as opposed to an async function that it defines.

use crate::code::is_word_character;

pub(crate) fn awaits(body: &str) -> bool {
    if !body.contains("await") {
        return false;
    }
    let mut tokens = tokens(body).into_iter().peekable();
    while let Some(token) = tokens.next() {
        match token {
            "await" => return true,
            "." if tokens.peek() != Some(&".") => _ = tokens.next_if_eq(&"async"),
            "async" => skip_function(&mut tokens),
            _ => {}
        }
    }
    false
}

/// Up to the end of its braces or, if an arrow has none, of its expression or its line.
fn skip_function<'a>(tokens: &mut impl Iterator<Item = &'a str>) {
    let mut depth = 0;
    for token in tokens {
        match token {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" | "," | ";" | "\n" if depth == 0 => return,
            "}" if depth == 1 => return,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
    }
}

/// Words and signs. A literal is one, but for the code in a template; comments are left out.
fn tokens(mut rest: &str) -> Vec<&str> {
    // For each open brace, whether a template goes on after its end.
    let (mut tokens, mut braces) = (Vec::<&str>::new(), vec![]);
    while let Some(first) = rest.chars().next() {
        let is_comment = rest.starts_with("//") || rest.starts_with("/*");
        let length = match first {
            '/' if rest.starts_with("//") => rest.find('\n').or(Some(rest.len())),
            '/' if is_comment => rest.find("*/").map(|at| at + 2),
            '/' if tokens.iter().rfind(|it| **it != "\n").is_none_or(|it| expects_operand(it)) => {
                literal(rest, &["/"])
            }
            '"' | '\'' => literal(rest, &[&rest[..1]]),
            '`' | '}' if first == '`' || braces.pop() == Some(true) => literal(rest, &["`", "${"])
                .inspect(|&end| braces.extend(rest[..end].ends_with('{').then_some(true))),
            _ if is_word_character(first) => {
                rest.find(|it| !is_word_character(it)).or(Some(rest.len()))
            }
            _ => None,
        };
        braces.extend((first == '{').then_some(false));
        let token;
        (token, rest) = rest.split_at(length.unwrap_or(first.len_utf8()));
        tokens.extend((!is_comment && !" \t\r".contains(first)).then_some(token));
    }
    tokens
}

/// Whether a slash after this starts a regular expression.
fn expects_operand(token: &str) -> bool {
    "(,=:[!&|?{;>".contains(token) || ["return", "case", "typeof"].contains(&token)
}

/// Its length, with the first of `ends` that is not escaped. Only a template spans lines.
fn literal(text: &str, ends: &[&str]) -> Option<usize> {
    let (mut letters, mut is_in_class) = (text.char_indices().skip(1), false);
    while let Some((at, letter)) = letters.next() {
        match (letter, ends.iter().find(|end| text[at..].starts_with(**end))) {
            ('\\', _) => _ = letters.next(),
            ('\n', _) if ends[0] != "`" => break,
            ('[' | ']', _) => is_in_class = letter == '[' && ends == ["/"],
            (_, Some(end)) if !is_in_class => return Some(at + end.len()),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::awaits;

    #[test]
    fn only_an_await_outside_async_functions_counts() {
        let own = [
            "out = await f();",
            "for await (const x of s) {}",
            "const g = async () => f()\nawait g()",
            "xs.map(async (x) => await f(x)); await 1",
            "async function g() { await 1 } await g()",
            "log(`it's ${await f()}, isn't it`)",
            "log(`http://${await f()}`)",
            "f({ async: true }, [...await g()])",
            "if (o.async) { await f() }",
            "glob(`a/*.png`); await f() /* */",
            "f(`http://a`); await g()",
            r"f('it\'s'); await g('a')",
            r#"s.replace(/[/"]/, a / 2); await g("a")"#,
            "f(`${{ a: `}` }.a} //`); await g()",
        ];
        own.into_iter().for_each(|body| assert!(awaits(body), "{body}"));
        let others = [
            "// await\n/* await */ f('await', awaited)",
            "(async () => { if (a) { await f() } await g() })();",
            "xs.map(async (x) => await f(x))",
            "f(`await ${a / 2} await`, /await/)",
            "setTimeout(async function ({ a }) {\n await f() })",
        ];
        others.into_iter().for_each(|body| assert!(!awaits(body), "{body}"));
    }
}
