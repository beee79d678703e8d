//! Adds to code for the CPU the checks of `cpu/lf_cpu_*.h`, for what nvcc or a GPU would refuse. Every
//! line keeps its number. Code that is not understood for certain is left unchecked.

use std::ops::Range;

use crate::tokens::{Token, closing, on_one_line, tokens};

const QUALIFIERS: &[&str] = &["__global__", "__device__"];
/// Code that tests one of these is not the same for nvcc.
const COMPILER_TESTS: &[&str] = &["__CUDA_ARCH__", "__CUDACC__", "__NVCC__", "__cplusplus"];
const SPECIFIERS: &[&str] = &["static", "inline", "const", "__host__", "*", "&"];
const BASIC_TYPES: &[&str] = &[
    "void", "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "auto",
];
const HOST_PREFIXES: &[&str] = &["lf_print", "lf_time_", "lf_schedule"];
const HOST_FUNCTIONS: &[&str] = &[
    "lf_stream",
    "lf_device_array",
    "lf_device_tensor",
    "lf_request_stop",
    "fprintf",
    "puts",
    "cudaMemcpy",
];
const HOST_PARTS_OF_STD: &[&str] = &["cout", "cerr", "vector", "string", "map", "sort", "rand"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// Only CUDA's compiler reads it.
    Program,
    /// One with no kernel or device function may also be included by C.
    File,
}

pub(crate) fn insert(code: &str, origin: Origin) -> String {
    let tokens = tokens(code);
    let mut checker = Checker { tokens: &tokens, insertions: vec![] };
    let (mut device_names, mut checked_to) = (vec![], 0);
    for (index, token) in tokens.iter().enumerate() {
        if index < checked_to || token.in_directive {
            continue;
        }
        if QUALIFIERS.contains(&token.text) || token.text == "__constant__" {
            let declaration = checker.declaration_at(index);
            let calls = declaration.clone().filter(|&it| checker.text(it + 1) == "(");
            device_names.extend(calls.map(|it| tokens[it].text));
            checked_to = checker.device_declaration(declaration).unwrap_or(0);
        }
    }
    let is_cuda = origin == Origin::Program || !device_names.is_empty();
    if is_cuda && !checker.has(0..tokens.len(), COMPILER_TESTS) {
        checker.host_functions(&device_names);
    }

    let mut result = code.to_string();
    checker.insertions.sort_by_key(|&(offset, _)| offset);
    for (offset, text) in checker.insertions.iter().rev() {
        result.insert_str(*offset, text);
    }
    result
}

/// A compile error, unless the preprocessor leaves the place out.
pub(crate) fn error_pragma(message: &str) -> String {
    format!(r#"_Pragma("GCC error \"{message}\"") "#)
}

struct Checker<'a> {
    tokens: &'a [Token<'a>],
    insertions: Vec<(usize, String)>,
}

impl<'a> Checker<'a> {
    fn text(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    fn has(&self, range: Range<usize>, words: &[&str]) -> bool {
        self.tokens[range].iter().any(|token| words.contains(&token.text))
    }

    fn before(&mut self, index: usize, text: String) {
        self.insertions.push((self.tokens[index].start, text));
    }

    fn after(&mut self, index: usize, text: String) {
        self.insertions.push((self.tokens[index].end(), text));
    }

    /// The first of `wanted` from `start` on that is in no brackets, or the end.
    fn find(&self, start: usize, wanted: &[&str]) -> usize {
        let mut index = start;
        while index < self.tokens.len() && !wanted.contains(&self.text(index)) {
            if matches!(self.text(index), "(" | "[" | "{") {
                index = closing(self.tokens, index).unwrap_or(self.tokens.len() - 1);
            }
            index += 1;
        }
        index
    }

    /// The tokens around `index`, up to a body, a list in braces or a semicolon.
    fn declaration_at(&self, index: usize) -> Range<usize> {
        let ends_another =
            |&it: &usize| matches!(self.text(it), ";" | "{" | "}") || self.tokens[it].in_directive;
        let start = (0..index).rev().find(ends_another).map_or(0, |it| it + 1);
        start..self.find(index, &["{", ";", "}", "#", ")"])
    }

    /// Returns where it ends.
    fn device_declaration(&mut self, head: Range<usize>) -> Option<usize> {
        if let Some((names, end)) = self.variables(head.clone()) {
            let is_constant = self.has(head.clone(), &["__constant__"]);
            if !self.has(head, &["__managed__", "__shared__"]) {
                self.follow(end, if is_constant { "CONSTANT" } else { "DEVICE" }, &names);
            }
            return Some(end);
        }
        let body =
            head.end..closing(self.tokens, head.end).filter(|_| self.text(head.end) == "{")?;
        let has_statements = self.has(body.clone(), &[";"]);
        self.launch_bounds(head.clone());
        if self.has(head.clone(), &["constexpr"]) || !has_statements {
            return Some(body.end);
        }
        let tests_compiler = self.has(body.clone(), COMPILER_TESTS);
        if tests_compiler {
            self.after(body.start, " lf_cpu::allow_host_code();".into());
        }
        if self.has(body.clone(), &["malloc", "new"]) {
            self.after(body.start, " lf_cpu::allow_host_pointers();".into());
        }
        let is_device_only = !tests_compiler && !self.has(head, &["__host__"]);
        for index in body.clone().filter(|&it| !self.tokens[it].in_directive) {
            match self.text(index) {
                "(" => _ = self.c_cast(index),
                "reinterpret_cast" => _ = self.reinterpret_cast(index),
                "__shared__" => {
                    if let Some((names, end)) = self.variables(self.declaration_at(index)) {
                        self.follow(end, "SHARED", &names);
                    }
                }
                name if is_device_only && self.is_host_library(index) => {
                    let message = format!("device code cannot use `{name}`, which is the host's");
                    let start = if self.text(index - 1) == "::" { index - 2 } else { index };
                    self.before(start, error_pragma(&message));
                }
                _ => {}
            }
        }
        Some(body.end)
    }

    /// The variables that a declaration defines, and its semicolon.
    fn variables(&self, head: Range<usize>) -> Option<(Vec<&'a str>, usize)> {
        let others = ["extern", "template", "constexpr", "operator", "struct", "class", "union"];
        let end = self.find(head.start, &[";"]);
        if self.has(head.clone(), &others) || self.text(end) != ";" {
            return None;
        }
        let (mut names, mut index) = (vec![], head.start);
        while index < end {
            let stop = self.find(index, &["(", "[", "{", "=", ",", ";", "<", "#", ":"]);
            let name = self.tokens.get(stop.checked_sub(1)?)?;
            index = match self.text(stop) {
                "(" if matches!(name.text, "__align__" | "alignas" | "__attribute__") => {
                    closing(self.tokens, stop)? + 1
                }
                "<" => self.template_end(stop)? + 1,
                "(" | "#" | ":" => return None,
                _ if !name.is_name() || name.text.starts_with("__") || stop < index + 1 => {
                    return None;
                }
                // A lambda's qualifier comes later, and a member is defined by its class's name.
                _ if names.is_empty() && !self.is_qualified(head.start..stop) => return None,
                _ if self.text(stop.wrapping_sub(2)) == "::" => return None,
                _ => {
                    names.push(name.text);
                    // After a `<` in an initialiser, a comma may belong to a template.
                    let next = self.find(stop, &[",", ";", "<"]);
                    if self.text(next) == "," { next + 1 } else { end }
                }
            };
        }
        Some((names, end))
    }

    fn is_qualified(&self, range: Range<usize>) -> bool {
        self.has(range, &["__device__", "__constant__", "__shared__"])
    }

    fn template_end(&self, open: usize) -> Option<usize> {
        let (mut depth, mut index) = (1, open);
        while depth > 0 {
            index = self.find(index + 1, &["<", ">", ";", "{"]);
            depth += match self.text(index) {
                "<" => 1,
                ">" => -1,
                _ => return None,
            };
        }
        Some(index)
    }

    fn follow(&mut self, semicolon: usize, check: &str, names: &[&str]) {
        self.after(semicolon, names.iter().map(|it| format!(" LF_CPU_{check}({it})")).collect());
    }

    fn launch_bounds(&mut self, head: Range<usize>) -> Option<()> {
        let open = head.clone().find(|&it| self.text(it) == "__launch_bounds__")? + 1;
        let bounds = on_one_line(self.tokens.get(open..=closing(self.tokens, open)?)?);
        self.after(head.end, format!(" if (lf_cpu::exceeds_bounds{bounds}) return;"));
        Some(())
    }

    fn c_cast(&mut self, open: usize) -> Option<()> {
        let is_in_type = |token: &Token| token.is_name() || matches!(token.text, "::" | "*");
        let close = open + 1 + self.tokens[open + 1..].iter().position(|it| !is_in_type(it))?;
        let (earlier, later) = (&self.tokens[open - 1], self.tokens.get(close + 1)?);
        // Otherwise these are parameters, or what `sizeof` takes.
        let can_start = earlier.text == "return" || !(earlier.is_name() || earlier.text == "]");
        let has_operand = matches!(later.text, "(" | "&" | "*")
            || (later.is_name() && !matches!(later.text, "const" | "noexcept" | "mutable"));
        let is_pointer = self.text(close) == ")" && self.is_pointer_before(close);
        (can_start && has_operand && is_pointer && self.tokens[open + 1].is_name()).then(|| {
            let pointer = on_one_line(&self.tokens[open + 1..close]);
            self.before(open, format!("({pointer})(lf_cpu::CheckedCast<{pointer}>)"));
        })
    }

    fn reinterpret_cast(&mut self, keyword: usize) -> Option<()> {
        let angle = self.template_end(keyword + 1).filter(|&it| self.is_pointer_before(it))?;
        let close = closing(self.tokens, angle + 1).filter(|_| self.text(angle + 1) == "(")?;
        self.before(keyword, "lf_cpu::checked_cast(".into());
        self.after(close, ")".into());
        Some(())
    }

    fn is_pointer_before(&self, end: usize) -> bool {
        self.text(end - 1) == "*" && self.text(end - 2) != "::"
    }

    fn is_host_library(&self, index: usize) -> bool {
        let name = self.text(index);
        match self.text(index - 1) {
            "::" => self.text(index - 2) == "std" && HOST_PARTS_OF_STD.contains(&name),
            "." | "->" => false,
            _ if name == "throw" => true,
            _ if self.text(index + 1) != "(" => false,
            // A program may well have a `rand` of its own.
            _ if name == "rand" => self.text(index + 2) == ")" && !self.declares(name),
            _ => {
                HOST_FUNCTIONS.contains(&name)
                    || HOST_PREFIXES.iter().any(|it| name.starts_with(it))
            }
        }
    }

    fn declares(&self, name: &str) -> bool {
        let is_type = |token: &Token| token.is_name() && token.text != "return";
        self.tokens.windows(2).any(|pair| pair[1].text == name && is_type(&pair[0]))
    }

    /// Those that stand outside all classes.
    fn host_functions(&mut self, device_names: &[&str]) {
        let (mut index, mut is_interrupted) = (0, false);
        while index < self.tokens.len() {
            if self.tokens[index].in_directive {
                index += 1;
                continue;
            }
            let end = self.find(index, &["{", "}", ";", "#"]);
            let opens_scope = self.has(index..end, &["namespace"])
                || (self.text(index) == "extern" && end == index + 2);
            let name = self.host_function_name(index..end).filter(|it| !device_names.contains(it));
            // A qualifier may stand on the other side of a directive.
            let name = name.filter(|_| !is_interrupted);
            is_interrupted = self.text(end) == "#";
            index = end + 1;
            if self.text(end) == "{" && !opens_scope {
                if let Some(name) = name {
                    self.after(end, format!(" lf_cpu::host_only(\"{name}\");"));
                }
                index = closing(self.tokens, end).unwrap_or(self.tokens.len()) + 1;
            }
        }
    }

    /// Only where each word before the name is accounted for, since a macro may hide `__device__`.
    fn host_function_name(&self, head: Range<usize>) -> Option<&'a str> {
        let is_template = self.text(head.start) == "template";
        let start = if is_template { self.template_end(head.start + 1)? + 1 } else { head.start };
        let open = (start..head.end).find(|&it| self.text(it) == "(")?;
        let (name, result) = self.tokens[start..open].split_last()?;
        let words = result.iter().map(|it| it.text).filter(|it| !SPECIFIERS.contains(it));
        let is_plain = match words.collect::<Vec<_>>()[..] {
            ["std", "::", _] | ["std", "::", _, "<", .., ">"] => true,
            [one] => {
                !one.starts_with("__")
                    && (one.len() == 1 || one.contains(char::is_lowercase))
                    && one.starts_with(char::is_alphabetic)
                    && !matches!(one, "constexpr" | "else" | "do")
            }
            [] => false,
            ref several => several.iter().all(|it| BASIC_TYPES.contains(it)),
        };
        let ends_with_parameters = closing(self.tokens, open)? + 1 == head.end;
        (is_plain && ends_with_parameters && name.is_name()).then_some(name.text)
    }
}

#[cfg(test)]
mod tests {
    use super::{Origin, insert};

    /// `«` and `»` stand round what is inserted.
    #[track_caller]
    fn assert_inserts(marked: &str) {
        let code: String = marked.split(['«', '»']).step_by(2).collect();
        assert_eq!(insert(&code, Origin::Program), marked.replace(['«', '»'], ""));
    }

    #[test]
    fn follows_variables() {
        assert_inserts(
            "__constant__ float a[2] = {1, 2}, *b;« LF_CPU_CONSTANT(a) LF_CPU_CONSTANT(b)»
             static __device__ __align__(8) Pair<1, 2> c{};« LF_CPU_DEVICE(c)»
             __device__ int d = f<1, e>();« LF_CPU_DEVICE(d)»
             __global__ void k() { __shared__ int s[N], t;« LF_CPU_SHARED(s) LF_CPU_SHARED(t)» }",
        );
    }

    #[test]
    fn checks_casts_in_device_code() {
        assert_inserts(
            "__device__ int f(char* p, int (*g)(int*)) {
               «lf_cpu::checked_cast(»reinterpret_cast<V<2>*>(p)«)»[sizeof(int*) * 2] = (a * b) * c;
               return *«(const n::T*)(lf_cpu::CheckedCast<const n::T*>)»(const n::T*)(p + 1);
             }
             x = (int*)p;",
        );
    }

    #[test]
    fn starts_functions_with_their_checks() {
        assert_inserts(
            "template <int N> __global__ void __launch_bounds__(N,\n2) k() {« \
               if (lf_cpu::exceeds_bounds(N, 2)) return;»}
             namespace n { static unsigned int f(int x) {« lf_cpu::host_only(\"f\");» return x; } }
             template <class T> T g(T x) {« lf_cpu::host_only(\"g\");» return x; }
             __device__ void* h() {« lf_cpu::allow_host_pointers();» return malloc(1); }",
        );
    }

    #[test]
    fn leaves_alone_what_it_is_not_sure_of() {
        for code in [
            "#define BOTH __host__ __device__\nBOTH int f() { puts(\"\"); } KERNEL k() { g(); }",
            "constexpr int f() { return 1; } both Vec g() { return {}; }",
            "__device__ int f(); int f() { return 1; }",
            "#ifndef __CUDACC__\nfloat rsqrtf(float x) { return x; }\n#endif",
            "extern __device__ int a; template <class T> __device__ T b; __device__ __managed__ int c;",
            "auto f = [] __device__ (int x) { return x; }; run([=] __device__ { g(); }, x);",
            "struct S { __device__ S() : x{1} {} __device__ bool operator<(S) const; int x; };",
            "struct R { __device__ int rand(); __device__ int f() { return rand(); } };",
            "__host__ __device__ void f() { puts(\"\"); }",
            "if (a) { b(); } else if (c) { d(); } for (;;) { e(); } do switch (x) { } while (0);",
        ] {
            assert_inserts(code);
        }
        let for_c_too = "static inline int f(void) { return 1; }";
        assert_eq!(insert(for_c_too, Origin::File), for_c_too);
    }
}
