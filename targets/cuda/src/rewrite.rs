//! Turns what only nvcc can parse into C++ for `cpu/cuda_runtime.h`. Every line keeps its number.

use std::ops::Range;

use crate::checks::{self, Origin};
use crate::tokens::{Token, closing, nesting, on_one_line, opening, tokens};
use crate::{indices, libraries};

pub(crate) const CANNOT_RUN: &str = "a build for the CPU cannot run";

/// Words that can stand before `::name` or `(*pointer)` without being part of the expression.
const KEYWORDS: &[&str] = &["return", "else", "do"];

pub(crate) fn for_cpu(code: &str, origin: Origin) -> String {
    let code = &checks::insert(code, origin);
    let tokens = tokens(code);
    let mut rewriter = Rewriter { code, tokens: &tokens, edits: vec![] };
    let mut device_code = 0..0;
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            "__global__" | "__device__" => {
                // A lambda in a kernel is part of its body.
                if let Some(body) = rewriter.body(index).filter(|_| index >= device_code.end) {
                    let insertions = indices::insertions(&tokens, body.clone()).into_iter();
                    rewriter.edits.extend(insertions.map(|(at, text)| (at..at, text.into())));
                    device_code = body;
                }
            }
            "__shared__" => _ = rewriter.shared(index),
            "<" if rewriter.is_triple(index, "<") => {
                _ = rewriter.launch(index, device_code.contains(&index));
            }
            "#" => _ = rewriter.include(index),
            "asm" | "__asm__" if device_code.contains(&index) => {
                rewriter.refuse(token, "inline PTX");
            }
            _ => {}
        }
    }
    rewriter.finish()
}

struct Rewriter<'a> {
    code: &'a str,
    tokens: &'a [Token<'a>],
    edits: Vec<(Range<usize>, String)>,
}

// Where these return `None` the code is malformed, and is left for the compiler to explain.
impl Rewriter<'_> {
    fn text(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    fn is_triple(&self, index: usize, angle: &str) -> bool {
        self.code[self.tokens[index].start..].starts_with(&angle.repeat(3))
    }

    /// Leaves the line ends between the tokens alone.
    fn replace(&mut self, indices: Range<usize>, mut text: String) {
        for token in &self.tokens[indices] {
            self.edits.push((token.range(), std::mem::take(&mut text)));
        }
    }

    /// An error, unless the preprocessor leaves the place out.
    fn refuse(&mut self, token: &Token, what: &str) {
        let pragma = checks::error_pragma(&format!("{CANNOT_RUN} {what}"));
        self.edits.push((token.start..token.start, pragma));
    }

    fn include(&mut self, hash: usize) -> Option<()> {
        let start = self.tokens[hash].start;
        let line = self.code[start..].lines().next().filter(|it| !it.contains("cuda_fp16.h"))?;
        let library = libraries::included_by(line).next()?;
        self.edits
            .push((start..start + line.len(), format!("#error {CANNOT_RUN} {}", library.name)));
        Some(())
    }

    /// The tokens of the function that is being declared at `index`.
    fn body(&self, index: usize) -> Option<Range<usize>> {
        let open =
            (index..self.tokens.len()).find(|&it| matches!(self.text(it), "{" | ";" | "#"))?;
        (self.text(open) == "{").then(|| Some(open..closing(self.tokens, open)?))?
    }

    fn shared(&mut self, index: usize) -> Option<()> {
        let is_boundary = |&it: &usize| matches!(self.text(it), ";" | "{" | "}" | "#" | "");
        let start = (0..index).rev().find(is_boundary).map_or(0, |it| it + 1);
        let end = (index..).find(is_boundary)?;
        let keyword = (start..end).rev().find(|&it| self.text(it) == "extern")?;
        let open = (index..end).find(|&it| self.text(it) == "[" && self.text(it + 1) == "]")?;
        let mut last = open + 1;
        while self.text(last + 1) == "[" {
            last = closing(self.tokens, last + 1)?;
        }
        self.replace(keyword..keyword + 1, "static".into());
        // GCC warns of brackets that are not needed.
        let pointer = format!("*const {}", self.text(open - 1));
        self.replace(
            open - 1..open + 2,
            if last > open + 1 { format!("({pointer})") } else { pointer },
        );
        let after = self.tokens[last].end();
        self.edits.push((after..after, " = lf_cpu::DynamicShared()".into()));
        Some(())
    }

    fn launch(&mut self, open: usize, is_in_kernel: bool) -> Option<()> {
        let start = self.callee(open)?;
        let close = (open..self.tokens.len())
            .find(|&index| self.is_triple(index, ">") && matches!(self.text(index + 3), "("))?;
        let callee = on_one_line(&self.tokens[start..open]);
        if is_in_kernel {
            self.refuse(&self.tokens[start], "a launch from inside a kernel");
        }

        // `0`, `NULL` and `{...}` have no type of their own that could be passed on.
        let (mut parameters, mut passed) = (String::new(), String::new());
        let arguments = self.parts(close + 4..closing(self.tokens, close + 3)?);
        let is_typeless = |range: &Range<usize>| match self.text(range.start) {
            "0" | "NULL" => range.len() == 1,
            first => first == "{",
        };
        let count = arguments.iter().rposition(is_typeless).map_or(0, |last| last + 1);
        let typeless: Vec<_> = arguments.iter().map(is_typeless).collect();
        for (position, range) in arguments.into_iter().take(count).enumerate() {
            if typeless[position] {
                parameters += "auto&, ";
                passed += &format!("{}, ", on_one_line(&self.tokens[range.clone()]));
                self.replace(range, "0".into());
            } else {
                parameters += &format!("auto& lf_{position}, ");
                passed += &format!("lf_{position}, ");
            }
        }
        let call = format!("[&]({parameters}auto&... lf_) {{ {callee}({passed}lf_...); }}");
        // How much dynamic shared memory a kernel may have goes by its address.
        let settings = self.parts(open + 3..close);
        let has_shared =
            settings.get(2).is_some_and(|it| it.len() > 1 || self.text(it.start) != "0");
        let address = if has_shared { format!(", LF_CPU_ADDRESS({callee})") } else { "".into() };
        let launch = format!("lf_cpu::kernel(LF_CPU_NAME({callee}), {call}{address})(");
        self.replace(start..open + 3, launch);
        self.replace(close..close + 3, ")".into());
        Some(())
    }

    /// Where the expression that ends before `end` starts: `a::b<T>`, `self->table[i]`, `(*f)`.
    fn callee(&self, end: usize) -> Option<usize> {
        let mut index = end.checked_sub(1)?;
        let is_name = |it: usize| self.tokens[it].is_name() && !KEYWORDS.contains(&self.text(it));
        loop {
            match self.text(index) {
                "operator" => return None,
                ">" | "]" => index = opening(self.tokens, index)?.checked_sub(1)?,
                ")" => {
                    let open = opening(self.tokens, index)?;
                    // A name that touches the bracket is called, unless a macro is being defined.
                    match open.checked_sub(1) {
                        Some(name) if is_name(name) && self.touches(name) => index = name,
                        _ => return Some(open),
                    }
                }
                _ if !is_name(index) => return None,
                _ => match index.checked_sub(1).map(|it| (it, self.text(it))) {
                    Some((link, "." | "->" | "##")) => index = link.checked_sub(1)?,
                    Some((link @ 1.., "::")) if is_name(link - 1) || self.text(link - 1) == ">" => {
                        index = link - 1;
                    }
                    Some((link, "::")) => return Some(link),
                    _ => return Some(index),
                },
            }
        }
    }

    fn touches(&self, index: usize) -> bool {
        self.tokens[index].end() == self.tokens[index + 1].start
    }

    /// The tokens of each argument in a list.
    fn parts(&self, list: Range<usize>) -> Vec<Range<usize>> {
        let (mut arguments, mut start, mut depth, close) = (vec![], list.start, 0, list.end);
        let mut template_ends = 0;
        for index in list {
            depth += nesting(&self.tokens[index]);
            if depth == 0 && self.text(index) == "<" && self.touches(index - 1) {
                template_ends = template_ends.max(self.template_end(index, close).unwrap_or(0));
            }
            if depth == 0 && self.text(index) == "," && index > template_ends {
                arguments.push(start..index);
                start = index + 1;
            }
        }
        arguments.push(start..close);
        arguments
    }

    /// Tells `f<a, b>(c)` from two comparisons by what follows the `>`.
    fn template_end(&self, open: usize, limit: usize) -> Option<usize> {
        (open..limit).find(|&index| {
            self.text(index) == ">"
                && matches!(self.text(index + 1), "(" | "{" | "::")
                && opening(self.tokens, index) == Some(open)
        })
    }

    fn finish(mut self) -> String {
        self.edits.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut result, mut copied) = (String::new(), 0);
        for (range, text) in self.edits {
            // Edits overlap only in malformed code.
            if let Some(unchanged) = self.code.get(copied..range.start) {
                result.extend([unchanged, &text]);
                copied = range.end;
            }
        }
        result + &self.code[copied..]
    }
}

#[cfg(test)]
mod tests {
    fn for_cpu(code: &str) -> String {
        super::for_cpu(code, super::Origin::Program)
    }

    fn launch(callee: &str) -> String {
        format!("lf_cpu::kernel(LF_CPU_NAME({callee}), [&](auto&... lf_) {{ {callee}(lf_...); }})")
    }

    #[test]
    fn finds_where_the_kernel_is_named() {
        let callees =
            ["k", "a::b<c<d>>", "::k", "s<(1>2)>::k", "self->all[i]", "(*f)", "pick(1)", "k_##T"];
        for before in ["", "if (x) ", "else ", "return ", "#define GO(T) "] {
            for callee in callees {
                let expected = format!("{before}{}(n >> 1, f<g<2>>())(x);", launch(callee));
                let rewritten = for_cpu(&format!("{before}{callee}<<<n >> 1, f<g<2>>()>>>(x);"));
                assert_eq!(rewritten, expected);
            }
        }
    }

    #[test]
    fn passes_arguments_without_a_type_as_written() {
        assert_eq!(
            for_cpu("k<<<1, 1>>>(p<1, 0>(), NULL, {1,\n2}, x);"),
            "lf_cpu::kernel(LF_CPU_NAME(k), [&](auto& lf_0, auto&, auto&, auto&... lf_) \
             { k(lf_0, NULL, {1, 2}, lf_...); })(1, 1)(p<1, 0>(), 0, 0\n, x);"
        );
    }

    #[test]
    fn turns_dynamic_shared_arrays_into_pointers() {
        assert_eq!(
            for_cpu("extern int n; extern __shared__ T s[][4]; __shared__ int t[] = {};"),
            "extern int n; static __shared__ T (*const s)[4] = lf_cpu::DynamicShared(); \
             __shared__ int t[] = {};"
        );
    }

    #[test]
    fn refuses_libraries_that_need_a_gpu() {
        assert_eq!(
            for_cpu("#include <vector>\n # include <thrust/sort.h>\n// #include <cub/cub.cuh>"),
            "#include <vector>\n #error a build for the CPU cannot run Thrust\n\
             // #include <cub/cub.cuh>"
        );
    }

    #[test]
    fn leaves_alone_what_only_looks_like_cuda() {
        for code in [
            "// k<<<1, 1>>>();\n/* extern __shared__ int s[]; */",
            r#"puts("k<<<1, 1>>>()"); puts(R"x(" )" k<<<1, 1>>>())x"); c = '"';"#,
            "operator<<<T>(a, b); f<g<h<int>>>(1'000); asm(\"nop\");",
        ] {
            assert_eq!(for_cpu(code), code);
        }
    }

    #[test]
    fn any_text_keeps_its_lines() {
        let pieces: Vec<_> = "k <<< >>> ( ) [ ] { } < > , ; 0 :: -> \n \\\n // \" R\"( extern \
                              __shared__ [] __global__ __device__ __constant__ __launch_bounds__ reinterpret_cast \
                              template int * = # __global__\tk(){ asm é k<<<1,1>>>("
            .split(' ')
            .collect();
        for seed in 0..3000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut piece = || [pieces[random.usize(..pieces.len())], ["", " "][random.usize(..2)]];
            let code: String = (0..25).flat_map(|_| piece()).collect();
            assert_eq!(
                for_cpu(&code).matches('\n').count(),
                code.matches('\n').count(),
                "{code:?}"
            );
        }
    }
}
