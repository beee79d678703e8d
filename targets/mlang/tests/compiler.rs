//! Errors, dumps and optimisations. `tests/guests` runs what the compiler writes.

use lfc_mlang::{Dialect, Optimisation};
use lfc_model::{Source, SourceId, Sources};

fn load(text: &str) -> (SourceId, Sources) {
    let mut sources = vec![];
    (SourceId::push(&mut sources, Source::new("m".into(), "/m".into(), text)), sources)
}

/// The Python and the C, or else the errors.
fn compile(text: &str, optimisation: Optimisation) -> Result<[String; 2], String> {
    let ((source, sources), mut report) = (load(text), vec![]);
    let compiled = lfc_mlang::compile(source, &sources, optimisation, &mut report);
    let errors: Vec<_> = report.iter().map(|it| lfc_mlang::render(it, &sources).unwrap()).collect();
    let compiled = compiled.ok_or(errors.join("\n").replace("m:", "").replace(" error:", ""))?;
    Ok([compiled.python(&sources[source]), compiled.native(&sources[source], Dialect::C)])
}

/// What follows `fn f(n: Int, x: Float, v: Vector<Float>) {` on the next line, and its errors.
#[rustfmt::skip]
const MISTAKES: &[[&str; 2]] = &[
    ["$ 4.5.6 9lives 2..9 \"open }", "2:1: Unexpected character '$'\n2:3: Invalid number '4.5.6'\n2:9: Invalid identifier '9lives'\n2:16: Invalid number '2..9'\n2:21: Unterminated string literal"],
    ["n =\u{a0}1; }", "2:4: Unexpected character '\\u{a0}'"],
    ["for i in 1 3 {} }", "2:12: Expected 'to' after range start expression in 'for' loop at line 2, column 12."],
    ["for i in 1 to {} }", "2:15: Expected range end expression in 'for' loop but found '{' at line 2, column 15."],
    ["for i in 1 to", "2:14: Expected range end expression in 'for' loop but found end of input at line 2, column 14."],
    ["for i 1 to 3 {} }", "2:7: Expected 'in' but found '1'"],
    ["return n }", "2:10: Expected semicolon after return statement at line 2, column 10."],
    ["return }", "2:8: Expected semicolon after return statement at line 2, column 8."],
    ["n = 1;", "2:7: Mismatched braces detected in function body."],
    ["fn g() {}", "2:1: Mismatched braces detected in function body."],
    ["n = (1", "2:7: Unexpected end of tokens while parsing expression."],
    ["n = 1 + ; }", "2:9: Operator found but no right operand."],
    ["n = 1 }", "2:7: Expected ';' but found '}'"],
    ["n = 1 < 2 < 3; }", "2:11: Expected ';' but found '<'"],
    ["to = 1; }", "2:1: Expected a statement but found 'to'"],
    ["a: Bool; }", "2:4: Expected a type but found 'Bool'"],
    ["} }", "2:3: Expected 'fn' but found '}'"],
    ["a = b; print(a); g(); }", "2:5: Undefined variable 'b'\n2:18: Undefined function 'g'"],
    ["for i in 0 to 1 { a = i; } print(a); print(i); }", "2:34: Undefined variable 'a'\n2:44: Undefined variable 'i'"],
    ["a = 1; a: Int; } fn f() {}", "2:8: Duplicate definition of 'a'\n2:21: Duplicate definition of 'f'"],
    ["return; n = x; }", "2:13: Type mismatch: expected Int, found Float"],
    ["if x {} }", "2:4: Type mismatch: expected Int, found Float"],
    ["a = \"text\"; }", "2:1: Type mismatch: expected a number or a container, found String"],
    ["print(v[0, 0]); }", "2:7: Type mismatch: expected Matrix, found Vector<Float>"],
    ["v = v + 1; }", "2:7: Operator '+' cannot be applied to Vector<Float> and Int"],
    ["x = x % 2; }", "2:7: Operator '%' cannot be applied to Float and Int"],
    ["n = v.rows; }", "2:7: Vector<Float> has no member 'rows'"],
    ["f(1); }", "2:1: Function 'f' expects 3 arguments, found 1"],
    ["} fn g() -> Int { if 1 { return 1; } }", "2:6: Missing return in function 'g'"],
    ["} fn main(n: Int) {}", "2:6: Function 'main' must have no parameters, and return Void or Int"],
    ["for i in 0 to 1 { i = 1; } }", "2:19: Cannot assign to loop variable 'i'"],
    ["d = load_data(\"d\"); d[0, 0] = 1; }", "2:21: Cannot assign to an element of the read-only Dataset 'd'"],
    ["n = 9223372036854775808; }", "2:5: Number '9223372036854775808' is too large"],
    ["k = 3; m = Matrix::zeros(2, k); m * [1, 2, 3, 4]; }", "2:35: Shape mismatch: 2x3 and 4"],
    ["[[1, 2], [3]]; }", "2:1: Shape mismatch: 2 and 1"],
    ["v = [1]; if n { v = [1, 2]; } v + [1, 2]; }", ""],
    ["v = [1]; while n { if x > 0 { v + [1, 2]; } v = [1, 2]; } }", ""],
    ["v = [1]; if v.length == 2 { v + [1, 2]; } }", ""],
];

#[test]
fn each_mistake_has_its_message_and_place() {
    for [rest, expected] in MISTAKES {
        let text = format!("fn f(n: Int, x: Float, v: Vector<Float>) {{\n{rest}");
        for optimisation in [Optimisation::None, Optimisation::Exact] {
            assert_eq!(compile(&text, optimisation).err().unwrap_or_default(), *expected, "{rest}");
        }
    }
}

#[test]
fn optimisations_keep_clear_of_their_traps() {
    let optimised = |body: &str, optimisation| {
        let text = format!("fn f(n: Int, x: Float) -> Float {{ {body} }}");
        let [python, _] = compile(&text, optimisation).unwrap();
        let (_, body) = python.split_once("def f(n: int, x: float) -> float:\n").unwrap();
        body.trim().lines().map(str::trim).collect::<Vec<_>>().join("; ")
    };
    for (body, expected) in [
        ("return 0 + 1 * (x - 0) * 1 + 0;", "return x"),
        ("return x * 0;", "return x * 0.0"),
        ("return n * 0;", "return 0.0"),
        ("return n * 1.0;", "return float(n)"),
        ("c = 5; d = c + 3; return d * 2 / 3;", "return 5.0"),
        ("return x + 1.5 + 2.5;", "return (x + 1.5) + 2.5"),
        (
            "a = 1 / 0; if 2 < 1 { x = 0; } return x; f(n, x);",
            "_quotient(1, 0, \"1:41\"); return x",
        ),
        ("for i in 0 to 2 * 3 { a = i; } return x;", "for i in range(0, 6):; pass; return x"),
    ] {
        assert_eq!(optimised(body, Optimisation::Exact), expected);
    }
    assert_eq!(optimised("return x * 0;", Optimisation::FastMath), "return 0.0");
    assert_eq!(optimised("return x * 1;", Optimisation::None), "return x * float(1)");
}

#[test]
fn a_gradient_over_several_statements_is_one_loop() {
    let text = "fn f(x: Dataset, y: Vector<Float>, w: Vector<Float>) -> Vector<Float> {
        guesses = x * w; errors = guesses - y; return x.transpose() * errors; }";
    let loops = |optimisation| compile(text, optimisation).unwrap()[1].matches("(loop").count() / 2;
    assert_eq!([Optimisation::Exact, Optimisation::None].map(loops), [1, 3]);
}

#[test]
fn a_matrix_that_is_being_changed_is_not_held() {
    let text = "fn f(m: Matrix<Int>) { for i in 0 to 9 { r = m[i]; s = r * [1]; m[i, 0] = s; } }";
    assert!(!compile(text, Optimisation::Exact).unwrap()[1].contains("share(v_m)"));
}

#[test]
fn dumps() {
    let (source, sources) = load("v: Vector<Int>= \"a\" // c\n7. $");
    let expected = r#"<IDENTIFIER, "v"> [Line: 1, Column: 1]
<DELIMITER, ":"> [Line: 1, Column: 2]
<KEYWORD, "Vector"> [Line: 1, Column: 4]
<DELIMITER, "<"> [Line: 1, Column: 10]
<KEYWORD, "Int"> [Line: 1, Column: 11]
<DELIMITER, ">"> [Line: 1, Column: 14]
<OPERATOR, "="> [Line: 1, Column: 15]
<LITERAL, "a"> [Line: 1, Column: 17]
<COMMENT, ""> [Line: 1, Column: 21]
<LITERAL, "7."> [Line: 2, Column: 1]
<UNKNOWN, "$"> [Line: 2, Column: 4]
<END_OF_FILE, ""> [Line: 2, Column: 5]
"#;
    assert_eq!(lfc_mlang::dump_tokens(source, &sources, &mut vec![]), expected);

    let (source, sources) = load("fn f(n: Int) { for i in 0 to n { a = g(i) + 2 * n; } }");
    let expected = "FUNCTION_DEFINITION
  FUNCTION_NAME: f
  RETURN_TYPE: Void
  PARAMETERS
    PARAMETER: n (TYPE: Int)
  FUNCTION_BODY
    FOR_LOOP
      LOOP_VARIABLE: i (TYPE: Int)
      RANGE_START: LITERAL_VALUE: 0
      RANGE_END: LITERAL_VALUE: n
      LOOP_BODY
        FUNCTION_BODY
          ASSIGNMENT_EXPRESSION
            IDENTIFIER: a
            EXPRESSION
              OPERATOR: +
                FUNCTION_CALL: g
                  ARGUMENTS
                    LITERAL_VALUE: i
                OPERATOR: *
                  LITERAL_VALUE: 2
                  LITERAL_VALUE: n
";
    assert_eq!(lfc_mlang::dump_tree(source, &sources).unwrap(), expected);
}

#[test]
fn mutated_programs_compile_or_get_an_error() {
    let text = "fn f ( n : Int , m : Matrix<Float> ) -> Float { v = m [ n ] ; m [ 0 ] = [ n , 1.5 ] ; \
        for i in 0 to n { v = m . transpose ( ) * ( m * v - v ) / n ; } print ( predict ( m , v ) ) ; \
        if n < v . length { return f ( - n , m * m ) ; } return v * v + m [ 1 ] [ n ] ; }";
    let (tokens, mut rng): (Vec<_>, _) = (text.split(' ').collect(), fastrand::Rng::with_seed(1));
    let is_operand = |token: &str| ["n", "m", "v", "0", "1.5"].contains(&token);
    let accepted = (0..1_000).filter(|_| {
        let (mut mutated, place) = (tokens.clone(), rng.usize(..tokens.len()));
        let alike: Vec<_> =
            tokens.iter().filter(|it| is_operand(it) == is_operand(tokens[place])).collect();
        mutated[place] = alike[rng.usize(..alike.len())];
        compile(&mutated.join(" "), Optimisation::Exact).is_ok()
    });
    assert!((50..900).contains(&accepted.count()));
}
