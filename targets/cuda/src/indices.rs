//! Finds a kernel's usual index, and the tests of its bounds, for `cpu/lf_cpu_index.h`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::tokens::Token;

/// No form of the sum has more.
const MOST_TOKENS: usize = 48;

/// What to insert into the body of a device function, and at which offsets.
pub(crate) fn insertions(tokens: &[Token], body: Range<usize>) -> Vec<(usize, &'static str)> {
    let text = |index: usize| tokens.get(index).map_or("", |token| token.text);
    let (mut names, mut insertions) = (vec![], vec![]);
    for index in body.filter(|&it| it >= 2 && tokens[it].is_name()) {
        let name = &tokens[index];
        let starts_test =
            matches!([text(index - 2), text(index - 1)], ["if", "("] | ["&", "&"] | ["|", "|"]);
        match [text(index + 1), text(index + 2)] {
            ["=", _] => {
                if let Some([first, .., last]) = usual_sum(&tokens[index + 2..]) {
                    names.push(name.text);
                    insertions.extend([(first.start, "LF_CPU_INDEX("), (last.end(), ")")]);
                }
            }
            ["<", "<" | "="] => {}
            ["<", _] | [">", "="] if starts_test && names.contains(&name.text) => {
                insertions.extend([(name.start, "(lf_cpu::Compared{"), (name.end(), "})")]);
            }
            _ => {}
        }
    }
    insertions
}

/// The first expression, if it is `blockIdx.x * blockDim.x + threadIdx.x` in any order, and with no
/// cast that could change a value that fits an `int`.
fn usual_sum<'a>(tokens: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
    static SUM: LazyLock<Regex> = LazyLock::new(|| {
        let wide = r"(?:(?:std::)?(?:size_t|ptrdiff_t|u?int(?:32|64)_t)|(?:unsigned|long|int)+)";
        let [block, size, thread] = ["blockIdx", "blockDim", "threadIdx"].map(|name| {
            format!(r"(?:(?:\({wide}\))?{name}\.x|(?:static_cast<{wide}>|{wide})\({name}\.x\))")
        });
        let product = format!(r"(?:{block}\*{size}|{size}\*{block})");
        let product = format!(r"(?:{product}|\({product}\))");
        Regex::new(&format!(r"^(?:{product}\+{thread}|{thread}\+{product})$"))
            .expect("a valid pattern")
    });
    let end = tokens.iter().take(MOST_TOKENS).position(|it| matches!(it.text, ";" | ","))?;
    let text: String = tokens[..end].iter().map(|it| it.text).collect();
    (text.contains("threadIdx") && SUM.is_match(&text)).then_some(&tokens[..end])
}

#[cfg(test)]
mod tests {
    use crate::checks::Origin;
    use crate::rewrite::for_cpu;

    /// `«` and `»` stand round what is inserted.
    #[track_caller]
    fn assert_inserts(marked: &str) {
        let marked = format!("__global__ void k() {{ {marked} }}");
        let code: String = marked.split(['«', '»']).step_by(2).collect();
        assert_eq!(for_cpu(&code, Origin::Program), marked.replace(['«', '»'], ""));
    }

    #[test]
    fn finds_each_form_of_the_sum_and_its_tests() {
        for sum in [
            "blockIdx.x * blockDim.x + threadIdx.x",
            "threadIdx.x + (blockDim.x * blockIdx.x)",
            "(unsigned long long)blockIdx.x * blockDim.x\n + threadIdx.x",
            "static_cast<std::size_t>(blockIdx.x) * int64_t(blockDim.x) + threadIdx.x",
        ] {
            assert_inserts(&format!(
                "auto i = «LF_CPU_INDEX(»{sum}«)», j = 0;
                 if («(lf_cpu::Compared{{»i«}})» >= n) return;
                 if (j < n && «(lf_cpu::Compared{{»i«}})» < n - 1) f(i < n);
                 if (i << 1 || i <= n || 2 * i < n || p.i < n) return;"
            ));
        }
    }

    #[test]
    fn leaves_other_sums_alone() {
        for sum in [
            "blockIdx.x * (blockDim.x + threadIdx.x)",
            "blockIdx.y * blockDim.y + threadIdx.y",
            "(short)blockIdx.x * blockDim.x + threadIdx.x",
            "blockIdx.x * blockDim.x + threadIdx.x * 2",
            "blockIdx.x * blockIdx.x + threadIdx.x",
        ] {
            assert_inserts(&format!("size_t i = {sum}; if (i < n) return;"));
        }
    }
}
