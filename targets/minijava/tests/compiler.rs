//! Errors, limits and offsets. `tests/guests` runs what the compiler writes.

use lfc_backend::parallel;
use lfc_minijava::Compiled;
use lfc_model::{Source, SourceId};

/// An error is given whole, with its notes.
fn compile(text: &str) -> Result<Compiled, String> {
    let mut sources = vec![];
    let source = SourceId::push(&mut sources, Source::new("M.java".into(), "/M.java".into(), text));
    lfc_minijava::compile(source, &sources, || ())
        .map_err(|error| lfc_minijava::render(&error, &sources).unwrap())
}

fn error_of(text: &str) -> String {
    compile(text).err().unwrap_or("none".into()).lines().next().unwrap().into()
}

/// The text is on line 2.
fn in_main(text: &str) -> String {
    format!(
        "class M {{ public static void main(String[] args) {{ int n; boolean b; int[] v; A a; B d;\n{text} }} }}
        class A {{ public int f(A other, int n) {{ return n; }} public int g() {{ return 0; }} }}
        class B extends A {{}}"
    )
}

#[rustfmt::skip]
const DECLARATIONS: &[[&str; 2]] = &[
    ["class A {} class A {}", "Class 'A' is declared more than once"],
    ["class M {}", "Class 'M' is declared more than once"],
    ["class A extends B {} class B {}", "Class 'B' is being extended without having been declared"],
    ["class A extends A {}", "Class 'A' is being extended without having been declared"],
    ["class A { int f; boolean f; }", "Field 'f' declared more than once in class 'A'"],
    ["class A { T f; }", "Field 'f' in class 'A' has invalid type 'T'"],
    ["class A { public int m() { return 0; } public int m(int x) { return 0; } }", "Method 'm' declared more than once in class 'A'"],
    ["class A { public T m() { return 0; } }", "Method return type 'T' is undefined"],
    ["class A { public int m(T x) { return 0; } }", "Method parameter 'x' has invalid type 'T'"],
    ["class A { public A m() { return this; } } class B extends A { public B m() { return this; } }", "Method 'm' in class 'B' is incorrectly overriding a superclass method"],
    ["class A { public int m() { return 0; } } class B extends A {} class C extends B { public int m(int x) { return x; } }", "Method 'm' in class 'C' is incorrectly overriding a superclass method"],
    ["class A { public int m(int x, A x) { return 0; } }", "Duplicate argument 'x' in method 'm'"],
    ["class A { public int m(int x) { int x; return 0; } }", "Variable 'x' in method 'm' is declared more than once"],
    ["class A { public B m() { return this; } } class B extends A {}", "Type mismatch in method 'm' return value: cannot convert from 'A' to 'B'"],
    ["class A { public int A() { return 0; } }", "Line 2: This method has a constructor name"],
    ["class A { int f; } class B extends A { boolean f; public int m() { return f + 1; } }", "Line 2: Operator '+' is undefined for argument types 'boolean', 'int'"],
    ["class A { public int m() { return f; } } class B extends A { int f; }", "Line 2: Identifier 'f' is undefined"],
    // An earlier pass comes first, wherever its error is.
    ["class A { public int m() { return x; } } class B { T f; }", "Field 'f' in class 'B' has invalid type 'T'"],
];

#[rustfmt::skip]
const STATEMENTS: &[[&str; 2]] = &[
    ["int args;", "Variable 'args' in function 'main' is declared more than once"],
    ["a = this;", "Cannot refer to 'this' outside of a class method"],
    ["T t;", "Line 2: Variable 't' has invalid type 'T'"],
    ["n = x;", "Line 2: Identifier 'x' is undefined"],
    ["a = new T();", "Line 2: 'T' cannot be resolved to a type"],
    ["d = a;", "Line 2: Type mismatch: cannot convert from 'A' to 'B'"],
    ["v = new boolean[1];", "Line 2: Type mismatch: cannot convert from 'boolean[]' to 'int[]'"],
    ["v[b] = 1;", "Line 2: Type mismatch: cannot convert from 'boolean' to 'int'"],
    ["n = v[v];", "Line 2: Type mismatch: cannot convert from 'int[]' to 'int'"],
    ["v[0] = a;", "Line 2: Type mismatch: cannot convert from 'A' to 'int'"],
    ["if (n) {} else {}", "Line 2: Type mismatch: cannot convert from 'int' to 'boolean'"],
    ["while (n) {}", "Line 2: Type mismatch: cannot convert from 'int' to 'boolean'"],
    ["args = args;", "Line 2: Type mismatch: cannot convert from 'String[]' to 'String[]'"],
    ["v = new int[b];", "Line 2: Cannot convert from 'boolean' to 'int'"],
    ["b = 1 < 2 < 3;", "Line 2: Operator '<' is undefined for argument types 'boolean', 'int'"],
    ["b = b && n;", "Line 2: Operator '&&' is undefined for argument types 'boolean', 'int'"],
    ["b = !n < 1;", "Line 2: Operator '!' is undefined for argument of type 'int'"],
    ["n[0] = 1;", "Line 2: The type of expression must be 'int[]' but resolved to 'int'"],
    ["n = a[0];", "Line 2: The type of expression must be 'int[]' but resolved to 'A'"],
    ["n = args.length;", "Line 2: The type of expression must be 'int[]' but resolved to 'String[]'"],
    ["System.out.println(b);", "Line 2: Incompatible type argument in 'println' function"],
    ["n = v.g();", "Line 2: Cannot invoke method of type 'int[]'"],
    ["n = d.h();", "Line 2: Method 'h' is undefined for type 'B'"],
    ["n = a.f(n, a);", "Line 2: Incompatible arguments given in method 'f' call"],
    ["n = a.f(a);", "Line 2: Incompatible arguments given in method 'f' call"],
    ["n = a.g(1);", "Line 2: Incompatible arguments given in method 'g' call"],
    ["n = a.f();", "Line 2: Insufficient arguments given in method 'f' call"],
    ["n = 2147483648;", "Line 2: The literal 2147483648 of type 'int' is out of range"],
    ["n = 99999999999999999999999;", "Line 2: The literal 99999999999999999999999 of type 'int' is out of range"],
];

#[rustfmt::skip]
const SYNTAX: &[[&str; 2]] = &[
    ["n = 1 }", "7: Expected ';' but found '}'"],
    ["n = -1;", "5: Expected an expression but found '-'"],
    ["n = 07;", "6: Expected ';' but found '7'"],
    ["n = n / 2;", "7: Expected ';' but found '/'"],
    ["if (b) {} n = 1;", "11: Expected 'else' but found 'n'"],
    ["n = 1; int late;", "8: Expected a statement but found 'int'"],
    ["int length;", "5: Expected a name but found 'length'"],
    ["int interface;", "5: Expected a name but found 'interface'"],
    ["n = 1; /* open", "8: This comment is not closed"],
    ["n = a.f(1;", "10: Expected ',' or ')' but found ';'"],
];

#[test]
fn each_mistake_has_its_message() {
    let main = "class M { public static void main(String[] args) {} }\n";
    for [classes, message] in DECLARATIONS {
        assert_eq!(error_of(&format!("{main}{classes}")), format!("Semantic Error: {message}."));
    }
    for [text, message] in STATEMENTS {
        assert_eq!(error_of(&in_main(text)), format!("Semantic Error: {message}."));
    }
    for [text, message] in SYNTAX {
        assert_eq!(error_of(&in_main(text)), format!("Syntax Error: Line 2, column {message}."));
    }
    assert_eq!(error_of(&in_main("M m; m = new M(); a = d; n = d.f(d, 2147483647);")), "none");
}

/// Statements of Java, and the start of what the message calls each.
#[rustfmt::skip]
const JAVA_STATEMENTS: &[[&str; 2]] = &[
    ["for (int i = 0; i < 3; i++) {}", "`for`"], ["do {} while (b);", "`do`"],
    ["switch (n) {}", "`switch`"], ["n = 1; while (b) { if (b) break; else {} }", "`break`"],
    ["try {} catch (A e) {}", "exceptions"], ["throw new A();", "exceptions"],
    ["b = n == 1;", "`==`"], ["b = n != 1;", "`==`"], ["b = n > 1;", "`>`"], ["b = n <= 1;", "`>`"],
    ["b = b || b;", "`||`"], ["n = n / 2;", "division"], ["n = n % 2;", "division"],
    ["n++;", "`++`"], ["--n;", "`++`"], ["n += 1;", "compound"], ["n = n << 1;", "operators on bits"],
    ["n = b ? 1 : 2;", "the operator `?:`"], ["n = -1;", "a sign"], ["n = 1.5;", "other forms of number"],
    ["n = 07;", "other forms of number"], ["n = 0xff;", "other forms of number"],
    ["System.out.println(\"n\");", "strings"], ["String s;", "strings"], ["n = 'c';", "strings"],
    ["System.out.println(b);", "printing"], ["System.out.println();", "an empty"],
    ["System.out.print(n);", "its library"], ["n = Math.abs(n);", "its library"],
    ["if (b) n = 1; n = 2;", "`if` without"], ["if (b) { n = 1; }", "`if` without"],
    ["int m = 1;", "a value in a declaration"], ["A c = new A();", "a value in a declaration"],
    ["int i, j;", "several variables"], ["int w[];", "`[]` after"], ["final int m;", "this modifier"],
    ["n = 1; int m;", "a declaration after"], ["n = 1; A c;", "a declaration after"],
    ["while (b) { int[] w; }", "a declaration after"], ["long m;", "other types"],
    ["A[] all;", "arrays of objects"], ["int[][] w;", "arrays of arrays"],
    ["v = new int[] {1};", "array initialisers"], ["List<A> all;", "generics"],
    ["a = null;", "`null`"], ["d = (B) a;", "casts"], ["n = (int) n;", "casts"],
    ["b = a instanceof B;", "`instanceof`"], ["a = new A(1);", "constructors"],
    ["n = a.size;", "`object.field`"], ["a.size = 1;", "`object.field`"],
    ["a.g();", "a call as a statement"], ["new A().g();", "a call as a statement"],
    ["n = g();", "a call with no receiver"], ["n = args.length;", "use of the parameter"],
];

#[rustfmt::skip]
const JAVA_DECLARATIONS: &[[&str; 2]] = &[
    ["import java.util.List; class A {}", "packages"], ["package p; class A {}", "packages"],
    ["interface I {}", "interfaces"], ["class A implements I {}", "interfaces"],
    ["public abstract class A {}", "interfaces"], ["enum E { X }", "enums"], ["class A<T> {}", "generics"],
    ["class A { class B {} }", "nested classes"], ["class B extends A {} class A {}", "a parent after"],
    ["class A { private int n; }", "this modifier"], ["class A { public int n; }", "public fields"],
    ["class A { static int n; }", "static members"], ["class A { int n = 1; }", "a value in"],
    ["class A { A() {} }", "constructors"], ["class A { public A(int n) {} }", "constructors"],
    ["class A { int f() { return 1; } }", "methods that are not"],
    ["class A { public void f() {} }", "`void`"], ["class A { @Override public int f() {} }", "annotations"],
    ["class A { public int f() { return 1; } int n; }", "fields after methods"],
    ["class A { public int f() throws E { return 1; } }", "exceptions"],
    ["class A { public int f() { if (true) return 1; else return 2; } }", "`return` anywhere"],
    ["class A { public int f() { while (true) { return 1; } } }", "`return` anywhere"],
    ["class A { int n; public int f() { this.n = 1; return n; } }", "`object.field`"],
    ["class A { public int f() { return super.f(); } }", "`super`"],
    ["class A { public int f() { return 1; } public int f(int n) { return n; } }", "overloading"],
    ["class A { public int f() { return 1; } } class B extends A { public int f(A a) { return 1; } }", "overloading"],
    ["class A { public A f() { return this; } } class B extends A { public B f() { return this; } }", "an override to return"],
    ["class M { public static void main(String args[]) {} }", "other forms and places of `main`"],
    ["class A {} class M { public static void main(String[] a) {} }", "other forms and places of `main`"],
    ["class M { public static void main(String[] a) {} public int f() { return 1; } }", "other members"],
    ["class M { public static void main(String[] a) {} static int n; }", "static members"],
];

#[test]
fn what_only_java_has_is_named() {
    let statements = JAVA_STATEMENTS.iter().map(|[text, named]| (in_main(text), named));
    let declarations = JAVA_DECLARATIONS.iter().map(|[text, named]| (text.to_string(), named));
    let unnamed: Vec<_> = (statements.chain(declarations))
        .map(|(text, named)| (compile(&text).err().expect(&text), format!("Java allows {named}")))
        .filter_map(|(error, note)| (!error.contains(&note)).then_some(error))
        .collect();
    assert!(unnamed.is_empty(), "{}", unnamed.join("\n"));
}

#[test]
fn a_mistake_in_java_too_is_not_put_down_to_minijava() {
    let statements =
        ["n = 1 }", "n = 1 n = 2;", "n = a.f(1;", "n = ;", "n = x;", "int 5;", "n = (n;"];
    let declarations = [
        "class A { public int f() { return 1; } public int f() { return 2; } }",
        "class A { public int f() { return 1; } } class B extends A { public A f() { return this; } }",
        "class A extends B {}",
        "class M { public static void main(String[] a {} }",
    ];
    for text in statements.map(in_main).into_iter().chain(declarations.map(String::from)) {
        let error = compile(&text).err().expect(&text);
        assert!(!error.contains("Java allows"), "{error}");
    }
}

#[test]
fn a_local_that_some_path_leaves_unset_gets_one_warning() {
    for (text, expected) in [
        ("n = n + n;", &["`n` may be read before it is set, and is then 0"][..]),
        (
            "if (b) v[0] = 1; else {}",
            &[
                "`b` may be read before it is set, and is then false",
                "`v` may be read before it is set, and is then null",
            ],
        ),
        ("if (1 < 2) n = 1; else {} n = n;", &["`n` may be read before it is set, and is then 0"]),
        ("while (1 < 2) n = 1; n = n;", &["`n` may be read before it is set, and is then 0"]),
        ("if (1 < 2) n = 1; else { n = 2; n = n; } n = n;", &[]),
        ("if (1 < 2) n = 1; else while (true) {} n = n;", &[]),
        ("int g; int A; n = new A().g();", &[]),
    ] {
        let warnings = compile(&in_main(text)).unwrap().warnings;
        assert_eq!(warnings.iter().map(|it| &it.message).collect::<Vec<_>>(), expected, "{text}");
    }
}

#[test]
fn fields_are_packed_and_overrides_are_not_listed() {
    let text = "class M { public static void main(String[] args) {} }
        class A { boolean b; int n; public int f() { return n; } }
        class B extends A { int[] n; A a; public int g() { return 1; } public int f() { return 2; } }";
    let expected = "-----------Class A-----------\n--Variables---\nA.b : 0\nA.n : 1\n---Methods---\nA.f : 0\n\n\
        -----------Class B-----------\n--Variables---\nB.n : 5\nB.a : 13\n---Methods---\nB.g : 8\n\n";
    assert_eq!(compile(text).unwrap().offsets(), expected);
}

#[test]
fn what_is_within_the_limits_compiles_and_the_rest_is_refused() {
    let nestings: [fn(usize) -> String; 4] = [
        |depth| format!("n = {}1;", "1 + ".repeat(depth)),
        |depth| format!("n = {}1{};", "a.f(new A(), ".repeat(depth), ")".repeat(depth)),
        |depth| format!("{}{{}}", "if (b) {} else ".repeat(depth)),
        |depth| format!("{}{}", "{".repeat(depth), "}".repeat(depth)),
    ];
    // On the threads that the command compiles on.
    parallel::map(&nestings, parallel::cores(), |nested| {
        assert!(compile(&in_main(&nested(240))).unwrap().llvm().is_some());
        assert!(error_of(&in_main(&nested(5000))).ends_with("can be nested at most 250 deep."));
    });
    let locals: String = (0..2000).map(|it| format!("A v{it};")).collect();
    assert!(error_of(&in_main(&locals)).contains("at most 2000 variables"));
    let chain: String =
        (0..1500).map(|it| format!("class C{} extends C{it} {{}}", it + 1)).collect();
    assert!(error_of(&format!("class C0 {{}} {chain}")).ends_with("at most 1000000 members."));
}

#[test]
fn a_damaged_program_never_panics() {
    let mut rng = fastrand::Rng::with_seed(1);
    let words: Vec<_> =
        include_str!("../../../tests/programs/guests/models/Ledger.java").split(' ').collect();
    let compiles = |_: &_| {
        let mut words = words.clone();
        let place = rng.usize(..words.len());
        words[place] = words[rng.usize(..words.len())];
        compile(&format!("{}{}", in_main(""), words.join(" "))).is_ok_and(|it| it.llvm().is_some())
    };
    assert!((10..190).contains(&(0..200).filter(compiles).count()));
}

#[test]
fn only_short_innermost_loops_with_no_call_are_unrolled() {
    let unrolled = |text: &str| {
        compile(&in_main(text)).unwrap().llvm().unwrap().matches(", !llvm.loop").count()
    };
    assert_eq!(unrolled("while (v[n] < 9) n = n + 1;"), 1);
    assert_eq!(unrolled("while (b) while (v[n] < 9) n = n + 1;"), 1);
    assert_eq!(unrolled("while (n < a.g()) n = n + 1;"), 0);
    assert_eq!(unrolled("while (b) if (b) {} else v = new int[n];"), 0);
    assert_eq!(unrolled(&format!("while (b) {{ {} }}", "n = n + 1;".repeat(50))), 0);
}
