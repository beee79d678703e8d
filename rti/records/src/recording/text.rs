//! A value as one line of text, in the words of the source, with no control character in it.

use lfc_program::{Number, Portable, Scalar, take_presence, take_text, units};

/// How much of a value is shown.
#[derive(Clone, Copy, Debug)]
pub struct TextStyle {
    /// Of each list or tensor.
    pub most_items: usize,
    /// Of each string.
    pub most_bytes: usize,
    /// Whether a NaN is followed by its bytes.
    pub shows_bits_of_nan: bool,
}

impl TextStyle {
    /// What usually fits a line of a terminal.
    pub const BRIEF: Self = Self { most_items: 8, most_bytes: 64, shows_bits_of_nan: false };
    /// Leaves nothing out.
    pub const WHOLE: Self = Self { most_items: usize::MAX, most_bytes: usize::MAX, ..Self::BRIEF };

    /// The value that the bytes start with. `None` if they are not of this type.
    pub fn value(self, ty: &Portable, mut bytes: &[u8]) -> Option<String> {
        let mut bytes = ty.take(&mut bytes)?;
        Some(match ty {
            Portable::Bool => (bytes != [0]).to_string(),
            Portable::Number(number) => self.number(*number, bytes),
            Portable::Time => units::format(i64::from_le_bytes(bytes.try_into().ok()?)),
            Portable::String => self.string(take_text(&mut bytes)?),
            Portable::Array(item, _) | Portable::List(item) => {
                let count = ty.take_count(&mut bytes)?;
                self.items(item, count, bytes)?
            }
            Portable::Struct(definition) => {
                let fields = definition.fields.iter().map(|field| {
                    let value = self.value(&field.ty, field.ty.take(&mut bytes)?)?;
                    Some(format!("{}: {value}", field.name.escape_debug()))
                });
                format!("{{ {} }}", fields.collect::<Option<Vec<_>>>()?.join(", "))
            }
            Portable::Enum(definition) => definition.take(&mut bytes)?.escape_debug().to_string(),
            Portable::Optional(item) if take_presence(&mut bytes)? => self.value(item, bytes)?,
            Portable::Optional(_) => "none".into(),
            Portable::Tensor(tensor) => {
                let (shape, elements) = tensor.take(&mut bytes)?;
                let count = elements.len() / tensor.item.size();
                let elements = self.items(&Portable::Number(tensor.item), count, elements)?;
                if shape.len() == 1 { elements } else { format!("{elements} of shape {shape:?}") }
            }
        })
    }

    fn items(self, item: &Portable, count: usize, mut bytes: &[u8]) -> Option<String> {
        let shown = count.min(self.most_items);
        let items = (0..shown).map(|_| self.value(item, item.take(&mut bytes)?));
        let rest = (count > shown).then(|| Some(format!("... {count} in all")));
        Some(format!("[{}]", items.chain(rest).collect::<Option<Vec<_>>>()?.join(", ")))
    }

    pub(crate) fn number(self, number: Number, bytes: &[u8]) -> String {
        match number.read_shortest(bytes) {
            Scalar::Integer(integer) => integer.to_string(),
            Scalar::Float(real) if real.is_nan() && self.shows_bits_of_nan => {
                format!("NaN ({})", self.bytes(bytes))
            }
            Scalar::Float(real) => format!("{real:?}"),
        }
    }

    pub(crate) fn string(self, bytes: &[u8]) -> String {
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(self.most_bytes)]);
        format!("{start:?}{}", if bytes.len() > self.most_bytes { "..." } else { "" })
    }

    /// A value of no portable type: as a string if it looks like one, and else in hexadecimal.
    pub fn bytes(self, bytes: &[u8]) -> String {
        let text = bytes.strip_suffix(&[0]).unwrap_or(bytes);
        if !text.is_empty() && text.iter().all(|byte| byte.is_ascii_graphic() || *byte == b' ') {
            return self.string(text);
        }
        let shown = self.most_bytes / 2;
        let hex: String = bytes.iter().take(shown).map(|it| format!(" {it:02x}")).collect();
        let more = if bytes.len() > shown { " ..." } else { "" };
        format!("{} bytes:{hex}{more}", bytes.len())
    }
}
