//! Widths that target code gives. `tests/e2e/language.rs` has each language check such values too.

/// The width of a multiport whose parameter, of type `ty`, is given `code`. Beside it are `n`, which
/// is 7, and the constants of `preamble`.
fn width(target: &str, ty: &str, preamble: &str, code: &str) -> Result<usize, String> {
    let (result, shown) = crate::split(&format!(
        "target {target}
        reactor Sink(width: {{= {ty} =}} = 1) {{ input[width] items: bool }}
        main reactor(n: {{= {ty} =}} = 7) {{
          preamble {{=\n{preamble}\n=}}
          sink = new Sink(width = {{= {code} =}})
        }}"
    ));
    result.map(|(program, _)| program.ports.len()).ok_or(shown)
}

#[track_caller]
fn assert_refused(width: Result<usize, String>, reason: &str) {
    let shown = width.expect_err(reason);
    assert!(
        shown.contains("cannot compute the width of `items`") && shown.contains(reason),
        "{shown}"
    );
}

#[test]
fn a_result_that_would_wrap_round_or_is_undefined_is_refused() {
    for (target, ty, code, reason) in [
        ("C", "size_t", "(self->n - 8) / 2", "-1 does not fit its type, which is `u64`"),
        ("C", "int", "-1 < 1u", "-1 does not fit"),
        ("C", "long", "65536 * 65536 / 65536", "4294967296 does not fit its type, which is `i32`"),
        ("C", "uint8_t", "self->n * 40", "280 does not fit"),
        ("C", "int", "1 / (self->n - 7)", "divides by zero"),
        ("C", "int", "1 >> 32", "cannot be shifted"),
        ("C", "float", "self->n / 3 * 3", "a value of this type"),
        ("Rust", "u8", "n * 40 / 2", "280 does not fit"),
        ("Rust", "u8", "(3 << n) >> 3", "384 does not fit"),
        ("Rust", "usize", "(1 << 31) as usize >> 30", "does not fit its type, which is `i32`"),
        ("Rust", "i32", "!n + 9", "`!` of a number"),
        ("TypeScript", "number", "n / 2", "3.5 is not a whole number"),
        ("TypeScript", "number", "2 ** 60 % 7", "too large"),
        ("Python", "int", "self.n // 0", "divides by zero"),
        ("Python", "int", "1 < self.n < 3", "cannot compute `<` here"),
        ("Python", "int", "n // 2", "the parameter is `self.n` here"),
    ] {
        assert_refused(width(target, ty, "", code), reason);
    }
}

#[test]
fn what_only_the_running_program_knows_is_refused() {
    for (preamble, code, reason) in [
        ("", "cores() + 1", "cannot call `cores`"),
        ("", "n + 1", "the parameter is `self->n` here"),
        ("int N = 4;", "N", "`N` is not a parameter"),
        ("static int N = 4;", "N", "`N` is not a parameter"),
        ("void f() { const int N = 4; }", "N", "`N` is not a parameter"),
        ("// #define N 4\nchar* text = \"const int N = 4;\";", "N", "`N` is not a parameter"),
        ("#ifndef N\n#define N 4\n#endif", "N", "under a condition"),
        ("#if BIG\nconst int N = 4;\n#endif", "N", "under a condition"),
        ("#define N 4\n#undef N\n#define N 5", "N", "more than once"),
        ("#define N (N + N)", "N", "defined by itself"),
        ("const int A = B; const int B = A;", "A", "defined by itself"),
        ("#define floor(x) 9", "floor(2.5)", "`floor` is a macro with parameters"),
    ] {
        assert_refused(width("C", "int", preamble, code), reason);
    }
    assert_refused(width("Rust", "usize", "#[cfg(unix)] const N: usize = 1;", "N"), "a condition");
    assert_refused(width("TypeScript", "number", "let N = 1", "N"), "`N` is not a parameter");
    let nested = format!("{}1{}", "(".repeat(4000), ")".repeat(4000));
    assert_refused(width("C", "int", "", &nested), "nested too deeply");
}

#[test]
fn a_parameter_of_the_main_reactor_is_fixed_if_it_feeds_a_width() {
    let (result, _) = crate::split(
        "target C
        reactor Grid(cells: int = 1, label: int = 0) { input[{= cells + 1 =}] in: int }
        main reactor(rows: int = 2, columns: int = 3, free: int = 4) {
          grid = new Grid(cells = {= self->rows * self->columns =}, label = {= self->free + 1 =})
        }",
    );
    let program = result.unwrap().0;
    assert_eq!(program.ports.len(), 7);
    let reasons: Vec<_> = program
        .parameters
        .of(lfc_program::ReactorId(0))
        .iter()
        .map(|it| it.fixed_because.as_deref())
        .collect();
    let reason = Some("it sets the width of `in` in `Grid`");
    assert_eq!(reasons, [reason, reason, None]);
}

#[test]
fn a_bank_is_as_wide_as_a_computed_port_asks() {
    let (result, shown) = crate::split(
        "target Rust
        reactor Source { output[12] out: u8 }
        reactor Sink(half: usize = 1) { input[{= half * 2 =}] in: u8 }
        main reactor {
          source = new Source()
          sinks = new[] Sink(half = {= 1 + 1 =})
          source.out -> sinks.in
        }",
    );
    assert_eq!(result.expect(&shown).0.reactors[0].bank_widths, [1, 3]);
}

/// Each level uses the one above three times, which must not triple the work.
#[test]
fn a_value_is_computed_once_however_often_it_is_used() {
    let level = |it| {
        format!("reactor R{it}(n: i32 = 1) {{ r = new R{}(n = {{= n + n - n + 1 =}}) }}\n", it + 1)
    };
    let levels: String = (0..40).map(level).collect();
    let (result, shown) = crate::split(&format!(
        "target Rust {levels} reactor R40(n: i32 = 1) {{ input[n] in: u8 }}
        main reactor {{ r = new R0() }}"
    ));
    assert_eq!(result.expect(&shown).0.ports.len(), 41);
}
