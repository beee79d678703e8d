//! Makes a preamble's kernels, device functions and device variables `static`. Every line and
//! column stays where it is.

use crate::tokens::{Token, closing, tokens};

/// `support/lf_cuda.h` defines the replacements.
const KEYWORDS: &[(&str, &str)] = &[
    ("__global__", "LF_GLOBAL_"),
    ("__device__", "LF_DEVICE_"),
    ("__constant__", "LF_CONSTANT_"),
    ("__managed__", "LF_MANAGED_"),
];
/// The author has chosen a linkage.
const CHOSEN: &[&str] = &["static", "extern", "inline", "__inline__", "__forceinline__"];
const ATTRIBUTES: &[&str] = &["__launch_bounds__", "__attribute__", "__align__", "alignas"];

pub fn make_internal(code: &str) -> String {
    let tokens: Vec<_> = tokens(code).into_iter().filter(|token| !token.in_directive).collect();
    let declarations = declarations(&tokens);
    let defined: Vec<_> = declarations
        .iter()
        .filter_map(|&(head, has_body)| Some(head[function_name(head).filter(|_| has_body)?].text))
        .collect();

    let mut result = code.to_string();
    for (head, _) in declarations {
        // A specialisation or a member takes the linkage of what it belongs to. A function that is
        // only declared is defined in another file.
        let is_free = function_name(head).is_none_or(|name| {
            defined.contains(&head[name].text) && (name == 0 || head[name - 1].text != "::")
        });
        let is_specialisation = head.first().is_some_and(|first| first.text == "template")
            && !matches!(head, [_, open, first, ..] if open.text == "<" && first.text != ">");
        let keyword = head.iter().find_map(|token| {
            Some((token, KEYWORDS.iter().find(|(keyword, _)| *keyword == token.text)?.1))
        });
        if let Some((token, replacement)) = keyword
            && is_free
            && !is_specialisation
            && !head.iter().any(|token| CHOSEN.contains(&token.text))
        {
            result.replace_range(token.range(), replacement);
        }
    }
    result
}

/// What stands outside all classes and functions, up to its body or initialiser, and whether a
/// body follows.
fn declarations<'a>(tokens: &'a [Token<'a>]) -> Vec<(&'a [Token<'a>], bool)> {
    let (mut found, mut start, mut index) = (vec![], 0, 0);
    while let Some(token) = tokens.get(index) {
        let head = &tokens[start..index];
        let opens_scope = head.iter().any(|token| token.text == "namespace")
            || matches!(head, [first, _] if first.text == "extern");
        if matches!(token.text, "(" | "[") || (token.text == "{" && !opens_scope) {
            index = closing(tokens, index).unwrap_or(tokens.len() - 1);
        }
        index += 1;
        if matches!(token.text, "{" | "}" | ";") {
            let is_initialiser = |pair: &[Token]| pair[0].text == "=" && pair[1].text == "[";
            let lambda = head.windows(2).position(is_initialiser).unwrap_or(head.len());
            found.push((&head[..lambda], token.text == "{"));
            start = index;
        }
    }
    found
}

/// The position of the token before a function's parameters.
fn function_name(head: &[Token]) -> Option<usize> {
    let is_template = head.first()?.text == "template";
    let mut index = 0;
    loop {
        match (head[index].text, head.get(index + 1)?.text) {
            (name, "(") if ATTRIBUTES.contains(&name) => index = closing(head, index + 1)?,
            (_, "(") | ("operator", _) => return Some(index),
            (_, "[") => return None,
            (_, "=") if !is_template => return None,
            _ => index += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::make_internal;

    #[test]
    fn changes_what_would_be_defined_twice() {
        for code in [
            "__global__ void k(); __global__ void __launch_bounds__(32) k() { f(); }",
            "#include <a>\ntemplate <class T, int N = 1> __global__ void k(T) {}",
            "namespace n { __host__ __device__ int f(int x) { return x; } }",
            "struct S { int x; }; __device__ S operator+(S a, S b) { return a; }",
            "__constant__ float k[f(2)] = {1}; __device__ int n = f(1);",
        ] {
            let expected = (code.replace("__global__", "LF_GLOBAL_"))
                .replace("__device__", "LF_DEVICE_")
                .replace("__constant__", "LF_CONSTANT_");
            assert_eq!(make_internal(code), expected);
        }
    }

    #[test]
    fn leaves_what_cannot_be_static() {
        for code in [
            "__global__ void defined_elsewhere(int);",
            "static __global__ void a() {} extern \"C\" __global__ void b() {}",
            "struct S { __device__ int f(); }; __device__ int S::f() { return 1; }",
            "template <> __global__ void k<int>(int) {} template __global__ void k<char>(char);",
            "#define BOTH __host__ \\\n __device__\nint f() { return 1; }",
            "auto f = [] __device__ (int x) { return x; };",
            "} __global__ void k( {",
        ] {
            assert_eq!(make_internal(code), code);
        }
    }
}
