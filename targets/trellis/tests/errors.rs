//! Each error, and the text that it points at.

use lfc_model::{Diagnostic, Source, SourceId};
use lfc_trellis::{OnFailedAnalysis, Options};

const VALID: &str = "type Mode = { Idle, Busy }  let top = 3  alias Level = 1 .. top
model {
  state = (Mode, Level[2])  output = Bool
  table begin(Mode)  table leak()
  P(initial s) = begin(s[0])
  P(output o | s) = 0.5
  P(transition s t) = { | { (m, [a, more...]) -> (n, [b, c]) | m == n, a == c } => 1.0 - leak() }
}";

/// What to replace in [`VALID`], with what, the start of the message, and the text at fault.
#[rustfmt::skip]
const MISTAKES: &[[&str; 4]] = &[
    ["0.5", "0.5 *)", "Expected an expression but found ')'", ")"],
    ["output = Bool", "output = Truth", "Definition of type was not found", "Truth"],
    ["m == n", "m == Asleep", "Definition of constructor was not found", "Asleep"],
    ["0.5", "half", "Failed to infer type of variable", "half"],
    ["m == n", "s == t", "Unbound variable in set condition", "s"],
    ["Level[2]", "Level[many]", "Array type must have constant length", "many"],
    ["top = 3", "top = 0.3", "Integer range type must have constant upper-bound", "top"],
    ["output = Bool", "output = Int", "Cannot compute the cardinality of an infinite type", "Int"],
    ["output = Bool", "output = 2 .. 1", "Type has no values", "2 .. 1"],
    ["output = Bool", "output = Bool[64]", "Type bitwidth too large for a 64-bit value", "Bool[64]"],
    ["top = 3", "top : Bool = 3", "Value does not have the declared type", "3"],
    ["state = (Mode, Level[2])", "", "Model does not define the type of a state", "model"],
    ["output = Bool", "", "Model does not define the type of an output", "model"],
    ["P(initial s) = begin(s[0])", "", "Model does not define the initial probability function", "model"],
    ["P(output o | s) = 0.5", "", "Model does not define the output probability function", "model"],
    ["P(transition", "-- P(", "Model does not define the transition probability function", "model"],
    ["table leak()", "state = Mode", "Model has multiple definitions of the type of a state", "state = Mode"],
    ["table leak()", "output = Mode", "Model has multiple definitions of the type of an output", "output = Mode"],
    ["0.5", "0.5 P(initial x) = 1.0", "Model has multiple definitions of the initial probability function", "P(initial x) = 1.0"],
    ["0.5", "0.5 P(output x | y) = 1.0", "Model has multiple definitions of the output probability function", "P(output x | y) = 1.0"],
    ["0.5", "0.5 P(transition x y) = 1.0", "Model has multiple definitions of the transition probability function", ""],
    ["begin(s[0])", "{ | @{} => 1.0 }", "Initial probability cannot have multiple cases", "{ | @{} => 1.0 }"],
    ["0.5", "{ | @{} => 1.0 }", "Output probability cannot have multiple cases", "{ | @{} => 1.0 }"],
    ["s[0]", "s[2]", "Projection out of bounds", "s[2]"],
    ["s[0]", "s[0][0]", "Projection target has invalid type", "s[0][0]"],
    ["s[0]", "s[1]", "Table argument has wrong type", "s[1]"],
    ["s[0]", "", "Wrong number of arguments in table use", "begin()"],
    ["0.5", "top()", "Table has invalid type", "top"],
    ["0.5", "s[0](1)", "Table access must use a valid table name", "s[0]"],
    ["0.5", "1", "Expression must have probability type", "1"],
    ["m == n", "a + 1", "Condition expression does not have boolean type", "a + 1"],
    ["0.5", "o + 1", "Operand types mismatch\n  LHS: Bool\n  RHS: Int", "o + 1"],
    ["0.5", "1 - 0.5", "Operator is applied to incompatible arithmetic types\n  LHS", "1 - 0.5"],
    ["m == n", "m == a", "Equality comparison operands have incompatible types\n  LHS", "m == a"],
    ["m == n", "more < a", "Comparison operands must have arithmetic types\n  LHS", "more < a"],
    ["m == n", "m < a", "Comparison operands must have compatible arithmetic types\n  LHS", "m < a"],
    ["m == n", "m && true", "Invalid operand types of boolean operation\n  LHS", "m && true"],
    ["m == n", "a < b < c", "Comparisons cannot be chained", "a < b < c"],
    ["0.5", "0.5 - 0.75", "Probability is negative", "0.5 - 0.75"],
    ["s[0]", "s[0] + 1", "Table index", "s[0] + 1"],
    ["[b, c]", "2", "Integer pattern must have integer range type", "2"],
    ["[b, c]", "true", "Boolean pattern type mismatch", "true"],
    ["[b, c]", "[b, c, d]", "Array pattern type mismatch", "[b, c, d]"],
    ["(n, [b, c])", "(n, b, c)", "Tuple pattern type mismatch", "(n, b, c)"],
    ["more...", "1...", "The '...' pattern must be attached to a variable", "1..."],
    ["(n, [b, c])", "(n...,  c)", "The '...' pattern may only be used in an array pattern", "n..."],
    ["[b, c]", "[a, c]", "Variable `a` is bound more than once", "a"],
    ["m == n", "a == c + 1", "Model validation failed: Set constraint is empty", ""],
    ["leak() }", "leak() | { x -> y | x == y } => 0.1 }", "Model validation failed: Set constraints are overlapping", ""],
    ["m == n", "m == n || a == 1", "Predecessor analysis failed: Unsupported condition expression", "m == n || a == 1"],
    ["m == n", "m != n", "Predecessor analysis failed: Unsupported shape of equality/inequality condition", "m != n"],
];

fn errors(text: &str, force_lists: bool) -> Vec<Diagnostic> {
    let (mut sources, mut report) = (vec![], vec![]);
    let source = SourceId::push(&mut sources, Source::new("m".into(), "/m".into(), text));
    let on_failed_analysis = OnFailedAnalysis::Fail;
    let options = Options { on_failed_analysis, force_lists, ..Options::default() };
    let compiled = lfc_trellis::compile(source, &sources, options, &mut report);
    assert_eq!(compiled.map(|it| (it.files(), it.print_model())).is_some(), report.is_empty());
    report
}

#[test]
fn each_mistake_has_its_message_and_place() {
    assert_eq!(errors(VALID, false), []);
    for [old, new, message, culprit] in MISTAKES {
        let text = VALID.replacen(old, new, 1);
        for force_lists in [false, !message.starts_with("Predecessor")] {
            let errors = errors(&text, force_lists);
            let error = errors.first().unwrap_or_else(|| panic!("no error in {text}"));
            assert!(error.message.starts_with(message), "{message}: {error:?}");
            let span = error.labels[0].span;
            assert!(culprit.is_empty() || text[span.start..span.end] == **culprit, "{error:?}");
            assert!(!message.contains("overlapping") || error.labels.len() == 2);
        }
    }
}

#[test]
fn both_routes_judge_mutated_models_alike() {
    let mut rng = fastrand::Rng::with_seed(1);
    let tokens: Vec<_> = VALID.split_inclusive(|it: char| !it.is_alphanumeric()).collect();
    let mut accepted = 0;
    for _ in 0..1_500 {
        let mut mutated = tokens.clone();
        let place = rng.usize(..tokens.len());
        let ending = tokens[place].chars().last();
        let alike: Vec<_> = tokens.iter().filter(|it| it.chars().last() == ending).collect();
        mutated[place] = alike[rng.usize(..alike.len())];
        let text = mutated.concat();
        let [derived, listed] = [false, true].map(|force_lists| errors(&text, force_lists));
        let is_beyond_analysis = derived.iter().any(|it| it.message.starts_with("Predecessor"));
        assert!(is_beyond_analysis || derived == listed, "{text}");
        accepted += usize::from(derived.is_empty());
    }
    assert!((100..1_400).contains(&accepted), "{accepted}");
}
