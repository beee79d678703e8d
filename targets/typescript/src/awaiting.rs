//! Whether a body awaits, as opposed to an async function that it defines.
//!
//! To say so wrongly costs only time, and to miss it is an error of tsc's. So it errs towards yes.

use crate::code::is_word_character;

pub(crate) fn awaits(body: &str) -> bool {
    if !body.contains("await") {
        return false;
    }
    let mut tokens = tokens(body).peekable();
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

/// Words and signs, but for comments and strings that plainly end. A template may hold code.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches([' ', '\t', '\r']);
        let (first, line) = (rest.chars().next()?, rest.lines().next()?);
        let length = match first {
            '/' if line.starts_with("//") && !line.contains("${") => Some(line.len()),
            '/' if line.starts_with("/*") => rest.find("*/").map(|at| at + 2),
            '"' | '\'' => {
                line[1..].find(first).map(|at| at + 2).filter(|&it| !line[..it].contains("${"))
            }
            _ if is_word_character(first) => {
                rest.find(|it| !is_word_character(it)).or(Some(rest.len()))
            }
            _ => None,
        };
        let token;
        (token, rest) = rest.split_at(length.unwrap_or(first.len_utf8()));
        Some(token)
    })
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
        ];
        own.into_iter().for_each(|body| assert!(awaits(body), "{body}"));
        let others = [
            "// await\n/* await */ f('await', awaited)",
            "(async () => { if (a) { await f() } await g() })();",
            "xs.map(async (x) => await f(x))",
            "setTimeout(async function ({ a }) {\n await f() })",
        ];
        others.into_iter().for_each(|body| assert!(!awaits(body), "{body}"));
    }
}
