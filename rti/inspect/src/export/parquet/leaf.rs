//! Takes one column's part out of values. Parquet gives each entry of a column two *levels*: how many
//! of the optionals and lists around it hold something, and in which of the lists it is a further item.

use lfc_program::{Number, Scalar};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::Result;

use crate::value::{Parts, Value};

/// How many entries are written at once, unless one row has more.
pub(super) const BATCH: usize = 8192;
const BATCH_BYTES: usize = 1 << 20;

/// A column of numbers, bools or strings.
pub(super) struct Leaf {
    /// From a port's value.
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    Field(usize),
    /// To what an optional holds, or to any other value itself.
    Present,
    /// To each item of a list or an array, or each element of a tensor.
    Items,
    /// To the shape of a tensor, as a list.
    Shape,
}

#[derive(Clone, Copy, Default)]
struct Levels {
    definition: i16,
    repetition: i16,
    /// How many lists are around it.
    depth: i16,
}

/// Entries of one column. Only the values of its own type are used.
#[derive(Default)]
pub(super) struct Batch {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    bools: Vec<bool>,
    ints: Vec<i32>,
    longs: Vec<i64>,
    floats: Vec<f32>,
    doubles: Vec<f64>,
    strings: Vec<ByteArray>,
    string_bytes: usize,
}

impl Leaf {
    /// Adds the entries of one row.
    pub(super) fn add(&self, value: Option<Value>, batch: &mut Batch) {
        match value {
            Some(value) => batch.walk(value, &self.steps, Levels::default()),
            None => batch.note(Levels::default()),
        }
    }
}

impl Batch {
    fn walk(&mut self, value: Value, steps: &[Step], levels: Levels) {
        let Some((step, rest)) = steps.split_first() else { return self.add(value, levels) };
        if let Step::Present = step {
            let inside = Levels { definition: levels.definition + 1, ..levels };
            return match value.without_optional() {
                Some(value) => self.walk(value, rest, inside),
                None => self.note(levels),
            };
        }
        match (step, value.parts()) {
            (&Step::Field(at), Parts::Fields(mut fields)) => {
                self.walk(fields.nth(at).expect("the struct has it").1, rest, levels);
            }
            (Step::Items, Parts::Items(items)) => {
                self.each(items, levels, |batch, item, levels| batch.walk(item, rest, levels));
            }
            (Step::Items, Parts::Tensor(item, _, elements)) => {
                self.each(elements.chunks_exact(item.size()), levels, |batch, bytes, levels| {
                    batch.note(levels);
                    batch.add_number(item, bytes);
                });
            }
            (Step::Shape, Parts::Tensor(_, shape, _)) => {
                self.each(shape.into_iter(), levels, |batch, size, levels| {
                    batch.note(levels);
                    batch.longs.push(size as i64);
                });
            }
            _ => unreachable!("the steps were made from the value's type"),
        }
    }

    fn each<T>(
        &mut self,
        items: impl ExactSizeIterator<Item = T>,
        outer: Levels,
        add: impl Fn(&mut Self, T, Levels),
    ) {
        if items.len() == 0 {
            return self.note(outer);
        }
        let mut levels =
            Levels { definition: outer.definition + 1, depth: outer.depth + 1, ..outer };
        for item in items {
            add(self, item, levels);
            levels.repetition = levels.depth;
        }
    }

    fn note(&mut self, levels: Levels) {
        self.definitions.push(levels.definition);
        self.repetitions.push(levels.repetition);
    }

    fn add(&mut self, value: Value, levels: Levels) {
        self.note(levels);
        let bytes = match value.parts() {
            Parts::Bool(value) => return self.bools.push(value),
            Parts::Time(nanos) => return self.longs.push(nanos),
            Parts::Number(number, bytes) => return self.add_number(number, bytes),
            Parts::String(text) => String::from_utf8_lossy(text).into_owned().into_bytes(),
            Parts::Enum(_, name) => name.into(),
            Parts::Items(items) => items.bytes.into(),
            Parts::Tensor(_, _, elements) => elements.into(),
            Parts::Optional(_) | Parts::Fields(_) => unreachable!("a step leads into it"),
        };
        self.string_bytes += bytes.len();
        self.strings.push(bytes.into());
    }

    /// An unsigned one is stored as the signed one of the same bits.
    fn add_number(&mut self, number: Number, bytes: &[u8]) {
        match (number.read(bytes), number.size()) {
            (Scalar::Integer(integer), 8) => self.longs.push(integer as i64),
            (Scalar::Integer(integer), _) => self.ints.push(integer as i32),
            (Scalar::Float(real), 8) => self.doubles.push(real),
            (Scalar::Float(real), _) => self.floats.push(real as f32),
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.definitions.len() >= BATCH || self.string_bytes >= BATCH_BYTES
    }

    /// Leaves it empty.
    pub(super) fn write(&mut self, column: &mut ColumnWriter) -> Result<()> {
        let this = std::mem::take(self);
        let (defined, repeated) = (Some(&this.definitions[..]), Some(&this.repetitions[..]));
        match column {
            ColumnWriter::BoolColumnWriter(it) => it.write_batch(&this.bools, defined, repeated),
            ColumnWriter::Int32ColumnWriter(it) => it.write_batch(&this.ints, defined, repeated),
            ColumnWriter::Int64ColumnWriter(it) => it.write_batch(&this.longs, defined, repeated),
            ColumnWriter::FloatColumnWriter(it) => it.write_batch(&this.floats, defined, repeated),
            ColumnWriter::DoubleColumnWriter(it) => {
                it.write_batch(&this.doubles, defined, repeated)
            }
            ColumnWriter::ByteArrayColumnWriter(it) => {
                it.write_batch(&this.strings, defined, repeated)
            }
            _ => unreachable!("the schema has no other"),
        }
        .map(drop)
    }
}
