//! Whether two values are the same within a tolerance, and where they are furthest apart.

use lfc_program::{Number, Scalar};

use crate::value::{Parts, Value};

/// Two numbers agree if they are within either.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    /// A share of the larger. It is for floating point only, since an integer may be a label.
    pub relative: f64,
    /// For any number.
    pub absolute: f64,
}

/// A place in which two values are not equal.
#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    /// Whether it is beyond the tolerance.
    pub differs: bool,
    /// Between two numbers, how far it is, and that as a share of the larger.
    pub size: Option<[f64; 2]>,
    /// Such as `.pose[2]`, or empty for the whole value.
    pub path: String,
    /// What each has there.
    pub values: [String; 2],
}

/// Those that are reported of two values.
#[derive(Debug, Default)]
pub(super) struct Gaps {
    /// Of those that differ.
    pub first: Option<Gap>,
    /// Of those between numbers. One that differs beats one that does not.
    pub largest: Option<Gap>,
}

impl Gap {
    /// One that no tolerance closes.
    pub(super) fn whole(values: [String; 2]) -> Self {
        Self { differs: true, size: None, path: String::new(), values }
    }

    pub(super) fn is_less_than(&self, differs: bool, distance: f64) -> bool {
        (self.differs, self.size.map(|it| it[0])) < (differs, Some(distance))
    }
}

enum Step<'a> {
    Field(&'a str),
    Item(usize),
}

struct Walk<'a> {
    tolerance: Tolerance,
    steps: Vec<Step<'a>>,
    gaps: Gaps,
}

/// The first place in which they are further apart than that.
pub fn first_gap(values: [Value; 2], tolerance: Tolerance) -> Option<Gap> {
    gaps(values, tolerance).first
}

/// The types may differ, as those of a connection's ends can.
pub(super) fn gaps(values: [Value; 2], tolerance: Tolerance) -> Gaps {
    let mut walk = Walk { tolerance, steps: vec![], gaps: Gaps::default() };
    walk.compare(values);
    walk.gaps
}

impl<'a> Walk<'a> {
    fn compare(&mut self, values: [Value<'a>; 2]) {
        if values[0].bytes() == values[1].bytes() && values[0].ty() == values[1].ty() {
            return;
        }
        match values.map(|value| value.without_optional().map(Value::parts)) {
            [None, None] => {}
            [Some(Parts::Number(one, bytes)), Some(Parts::Number(other, other_bytes))] => {
                self.numbers([(one, bytes), (other, other_bytes)], Vec::new);
            }
            [Some(Parts::Fields(one)), Some(Parts::Fields(other))]
                if one.clone().map(|it| it.0).eq(other.clone().map(|it| it.0)) =>
            {
                one.zip(other).for_each(|(a, b)| self.descend(Step::Field(a.0), [a.1, b.1]));
            }
            [Some(Parts::Items(one)), Some(Parts::Items(other))] if one.len() == other.len() => {
                for (at, pair) in one.zip(other).enumerate() {
                    self.descend(Step::Item(at), pair.into());
                }
            }
            [Some(Parts::Items(one)), Some(Parts::Items(other))] => {
                self.mismatch([one.len(), other.len()].map(|count| format!("{count} items")));
            }
            [Some(Parts::Tensor(one, shape, bytes)), Some(Parts::Tensor(other, size, others))] => {
                if shape != size {
                    return self.mismatch([shape, size].map(|it| format!("the shape {it:?}")));
                }
                let pairs = bytes.chunks_exact(one.size()).zip(others.chunks_exact(other.size()));
                for (at, (a, b)) in pairs.enumerate() {
                    self.numbers([(one, a), (other, b)], || indices(&shape, at));
                }
            }
            [Some(Parts::Bool(one)), Some(Parts::Bool(other))] if one == other => {}
            [Some(Parts::Time(one)), Some(Parts::Time(other))] if one == other => {}
            [Some(Parts::String(one)), Some(Parts::String(other))] if one == other => {}
            [Some(Parts::Enum(_, one)), Some(Parts::Enum(_, other))] if one == other => {}
            _ => self.mismatch(values.map(|value| value.to_string())),
        }
    }

    fn descend(&mut self, step: Step<'a>, values: [Value<'a>; 2]) {
        self.steps.push(step);
        self.compare(values);
        self.steps.pop();
    }

    fn path(&self, indices: Vec<usize>) -> String {
        let spell = |step: &Step| match step {
            Step::Field(name) => format!(".{name}"),
            Step::Item(at) => format!("[{at}]"),
        };
        let indices = indices.into_iter().map(|at| spell(&Step::Item(at)));
        self.steps.iter().map(spell).chain(indices).collect()
    }

    fn mismatch(&mut self, values: [String; 2]) {
        if self.gaps.first.is_none() {
            self.gaps.first = Some(Gap { path: self.path(vec![]), ..Gap::whole(values) });
        }
    }

    fn numbers(&mut self, both: [(Number, &[u8]); 2], indices: impl Fn() -> Vec<usize>) {
        let scalars = both.map(|(number, bytes)| number.read(bytes));
        let [one, other] = scalars.map(Scalar::to_f64);
        let (distance, relative) = match scalars {
            [Scalar::Integer(one), Scalar::Integer(other)] => (one.abs_diff(other) as f64, 0.0),
            _ if one == other || (one.is_nan() && other.is_nan()) => return,
            _ if one.is_finite() && other.is_finite() => {
                ((one - other).abs(), self.tolerance.relative)
            }
            _ => (f64::INFINITY, 0.0),
        };
        if distance == 0.0 {
            return;
        }
        let share =
            if distance.is_finite() { distance / one.abs().max(other.abs()) } else { distance };
        let differs = distance > self.tolerance.absolute && share > relative;
        let is_first = differs && self.gaps.first.is_none();
        let is_largest =
            self.gaps.largest.as_ref().is_none_or(|it| it.is_less_than(differs, distance));
        if !is_first && !is_largest {
            return;
        }
        let values = both.map(|(number, bytes)| {
            Value::checked(&lfc_program::Portable::Number(number), bytes).to_string()
        });
        let gap =
            Gap { differs, size: Some([distance, share]), path: self.path(indices()), values };
        if is_first {
            self.gaps.first = Some(gap.clone());
        }
        if is_largest {
            self.gaps.largest = Some(gap);
        }
    }
}

/// Of the element at this position in a tensor.
fn indices(shape: &[usize], at: usize) -> Vec<usize> {
    let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
    (0..shape.len()).map(|axis| at / stride(axis) % shape[axis]).collect()
}

#[cfg(test)]
mod tests {
    use lfc_program::{Portable, Tensor, parse_value};

    use super::*;

    fn between(ty: &Portable, texts: [&str; 2], relative: f64, absolute: f64) -> Gaps {
        let bytes = texts.map(|text| parse_value(ty, text).unwrap());
        let values = bytes.each_ref().map(|it| Value::new(ty, it).unwrap());
        gaps(values, Tolerance { relative, absolute })
    }

    #[test]
    fn numbers_agree_within_either_tolerance() {
        for (ty, texts, relative, absolute, differs) in [
            ("f64", ["100", "100.5"], 0.01, 0.0, false),
            ("f64", ["100", "102"], 0.01, 0.0, true),
            ("f64", ["0", "1e-12"], 0.01, 0.0, true),
            ("f64", ["0", "1e-12"], 0.01, 1e-9, false),
            ("f64", ["0", "-0.0"], 0.0, 0.0, false),
            ("f64", ["NaN", "NaN"], 0.0, 0.0, false),
            ("f64", ["NaN", "1"], 9.0, 9.0, true),
            ("f64", ["inf", "1e308"], 9.0, 9.0, true),
            ("f64", ["-1e308", "1e308"], 1.0, 9.0, true),
            ("i32", ["1000", "1001"], 0.5, 0.0, true),
            ("u8", ["7", "8"], 0.0, 1.0, false),
            ("u64", ["18446744073709551615", "18446744073709551614"], 0.5, 0.0, true),
            ("string", ["1.0", "1.00"], 9.0, 9.0, true),
        ] {
            for texts in [texts, [texts[1], texts[0]]] {
                let gaps = between(&Portable::named(ty).unwrap(), texts, relative, absolute);
                assert_eq!(gaps.first.is_some(), differs, "{texts:?}");
            }
        }
    }

    #[test]
    fn the_first_and_the_largest_are_of_those_that_differ() {
        let ty = Portable::Tensor(Tensor { item: Number::F64, dimensions: vec![None, None] });
        let gaps = between(&ty, ["[[1000, 1], [1, 1]]", "[[1009, 2], [4, 1]]"], 0.01, 0.0);
        let [first, largest] = [gaps.first, gaps.largest].map(Option::unwrap);
        assert_eq!((&*first.path, &*largest.path), ("[0][1]", "[1][0]"));
        assert_eq!(largest.size, Some([3.0, 0.75]));
        let reshaped = between(&ty, ["[[1, 2]]", "[[1], [2]]"], 9.0, 9.0).first.unwrap();
        assert_eq!(reshaped.values, ["the shape [1, 2]", "the shape [2, 1]"]);
    }
}
