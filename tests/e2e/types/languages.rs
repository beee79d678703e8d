//! How each language spells, forwards and prints a portable type.

use lfc_program::{Number, Portable};

pub struct Language {
    pub name: &'static str,
    /// Members that open the file `<language><bank index>`, to which `print` writes. Lines that
    /// federates of one process print in pieces would mix.
    pub members: &'static str,
    /// Its own spelling of a type, where it has one.
    pub spell: fn(&Portable) -> Option<String>,
    /// Sets the output `to` to the value of the input `from`.
    pub forward: fn(ty: &Portable, from: &str, to: &str) -> String,
    /// Prints a line for each channel: `<port> <channel>`, then the words of its value.
    pub print: fn(ty: &Portable, port: &str) -> String,
    pub keeps_scalar_nans: bool,
}

pub const LANGUAGES: [Language; 6] =
    [C, Language { name: "CUDA", ..C }, CPP, RUST, TYPESCRIPT, PYTHON];

const C: Language = Language {
    name: "C",
    members: r#"
        state file: FILE*
        reaction(startup) {=
          char name[32];
          snprintf(name, sizeof name, "LANGUAGE%d", (int)self->bank_index);
          self->file = fopen(name, "w");
        =}
        reaction(shutdown) {= fflush(self->file); =}"#,
    spell: |ty| match ty {
        Portable::String => Some("char*".into()),
        Portable::Array(item, length) => Some(format!("{}[{length}]", c_scalar(item)?)),
        Portable::List(item) => Some(format!("{}[]", c_scalar(item)?)),
        _ => c_scalar(ty),
    },
    forward: |ty, from, to| match ty {
        Portable::List(_) => format!("lf_set_token({to}, {from}->token);"),
        Portable::Array(..) => {
            format!("memcpy({to}->value, {from}->value, sizeof {to}->value); lf_set_present({to});")
        }
        _ => format!("lf_set({to}, {from}->value);"),
    },
    print: |ty, port| {
        let whole = matches!(ty, Portable::List(_));
        let value = if whole { format!("(*{port}[c])") } else { format!("{port}[c]->value") };
        let words = c_words(ty, &value, 0);
        format!(
            r#"for (int c = 0; c < {port}_width; c++) if ({port}[c]->is_present) {{
              fprintf(self->file, "{port} %d", c); {words} fprintf(self->file, "\n");
            }}"#
        )
    },
    keeps_scalar_nans: true,
};

fn c_scalar(ty: &Portable) -> Option<String> {
    Some(match ty {
        Portable::Time => "interval_t".into(),
        Portable::Number(Number::F32) => "float".into(),
        Portable::Number(Number::F64) => "double".into(),
        Portable::Number(it) if !it.is_float() => {
            format!("{}int{}_t", if it.is_unsigned() { "u" } else { "" }, 8 * it.size())
        }
        _ => return None,
    })
}

fn c_words(ty: &Portable, value: &str, depth: usize) -> String {
    let each = |item, items: &str, length: &str| {
        let words = c_words(item, &format!("{items}[i{depth}]"), depth + 1);
        format!(
            r#"fprintf(self->file, " [%zu]", (size_t){length});
            for (size_t i{depth} = 0; i{depth} < {length}; i{depth}++) {{ {words} }}"#
        )
    };
    match ty {
        Portable::Number(number) if number.is_float() => {
            let (size, letter) = (number.size(), ['h', 'f', 'd'][number.size() / 4]);
            format!(
                r#"{{ unsigned long long bits = 0; memcpy(&bits, &{value}, {size});
                fprintf(self->file, " {letter}%llu", bits); }}"#
            )
        }
        Portable::Number(Number::U64) => {
            format!(r#"fprintf(self->file, " %llu", (unsigned long long){value});"#)
        }
        Portable::Bool | Portable::Time | Portable::Number(_) | Portable::Enum(_) => {
            format!(r#"fprintf(self->file, " %lld", (long long){value});"#)
        }
        Portable::String => format!(
            r#"fprintf(self->file, " s");
            for (const char* at = {value}; *at; at++) {{ fprintf(self->file, "%02x", (unsigned char)*at); }}"#
        ),
        Portable::Array(item, length) => each(item, value, &length.to_string()),
        Portable::List(item) => each(item, &format!("{value}.value"), &format!("{value}.length")),
        Portable::Struct(definition) => (definition.fields.iter())
            .map(|field| c_words(&field.ty, &format!("{value}.{}", field.name), depth))
            .collect(),
        Portable::Optional(item) => {
            let words = c_words(item, &format!("{value}.value"), depth);
            format!(r#"if ({value}.has_value) {{ {words} }} else fprintf(self->file, " none");"#)
        }
        Portable::Tensor(tensor) => {
            let words = c_words(&Portable::Number(tensor.item), &format!("{value}.data[i]"), depth);
            format!(
                r#"for (int i = 0; i < {}; i++) fprintf(self->file, " [%zu]", {value}.shape[i]);
                for (size_t i = 0; i < lf_tensor_length({value}); i++) {{ {words} }}"#,
                tensor.dimensions.len()
            )
        }
    }
}

const CPP: Language = Language {
    name: "Cpp",
    members: r#"
        public preamble {=
          #include <fstream>
          template <class Bits, class T> unsigned long long bits(const T& value) {
            Bits copy;
            std::memcpy(&copy, &value, sizeof copy);
            return copy;
          }
        =}
        state file: std::ofstream
        reaction(startup) {= file.open("Cpp" + std::to_string(bank_index)); =}
        reaction(shutdown) {= =}"#,
    spell: |ty| Some(format!("{{= {} =}}", cpp_type(ty)?)),
    forward: |_, from, to| format!("{to}.set({from}.get());"),
    print: |ty, port| {
        let words = cpp_words(ty, &format!("(*{port}[c].get())"), 0);
        format!(
            r#"for (auto c : {port}.present_indices_sorted()) {{
              file << "{port} " << c; {words} file << "\n";
            }}"#
        )
    },
    keeps_scalar_nans: true,
};

fn cpp_type(ty: &Portable) -> Option<String> {
    Some(match ty {
        Portable::Time => "reactor::Duration".into(),
        Portable::String => "std::string".into(),
        Portable::Array(item, length) => format!("std::array<{}, {length}>", cpp_type(item)?),
        Portable::List(item) => format!("std::vector<{}>", cpp_type(item)?),
        Portable::Optional(item) => format!("std::optional<{}>", cpp_type(item)?),
        Portable::Tensor(it) if it.dimensions.iter().any(Option::is_some) => return None,
        Portable::Tensor(it) => {
            format!("reactor::Tensor<{}, {}>", it.item.name(), it.dimensions.len())
        }
        _ => c_scalar(ty).unwrap_or(ty.to_string()),
    })
}

fn cpp_words(ty: &Portable, value: &str, depth: usize) -> String {
    let each = |item| {
        let words = cpp_words(item, &format!("v{depth}"), depth + 1);
        format!("for (const auto& v{depth} : {value}) {{ {words} }}")
    };
    match ty {
        Portable::Number(number) if number.is_float() => {
            let (width, letter) = (8 * number.size(), ['h', 'f', 'd'][number.size() / 4]);
            format!(r#"file << " {letter}" << bits<uint{width}_t>({value});"#)
        }
        Portable::Bool | Portable::Number(_) => format!("file << ' ' << +{value};"),
        Portable::Time => format!("file << ' ' << {value}.count();"),
        Portable::Enum(_) => format!("file << ' ' << int({value});"),
        Portable::String => format!(
            r#"file << " s" << std::hex;
            for (unsigned char byte : {value}) {{ file << byte / 16 << byte % 16; }}
            file << std::dec;"#
        ),
        Portable::Array(item, _) | Portable::List(item) => {
            format!(r#"file << " [" << {value}.size() << "]"; {}"#, each(item))
        }
        Portable::Struct(definition) => (definition.fields.iter())
            .map(|field| cpp_words(&field.ty, &format!("{value}.{}", field.name), depth))
            .collect(),
        Portable::Optional(item) => {
            let words = cpp_words(item, &format!("(*{value})"), depth);
            format!(r#"if ({value}) {{ {words} }} else file << " none";"#)
        }
        Portable::Tensor(tensor) => format!(
            r#"for (auto size : {value}.shape()) file << " [" << size << "]"; {}"#,
            each(&Portable::Number(tensor.item))
        ),
    }
}

const RUST: Language = Language {
    name: "Rust",
    members: r#"
        preamble {= use std::fmt::Write; =}
        state text: String
        state index: i32 = bank_index
        reaction(shutdown) {= std::fs::write(format!("Rust{}", self.index), &self.text).unwrap(); =}"#,
    spell: |ty| Some(format!("{{= {} =}}", rust_type(ty)?)),
    forward: |_, from, to| {
        format!("let value = ctx.get_ref({from}).cloned(); ctx.set_opt({to}, value);")
    },
    print: |ty, port| {
        let words = rust_words(ty);
        format!(
            r#"for (c, v) in {port}.enumerate_values_ref() {{
              _ = write!(self.text, "{port} {{c}}"); {words} self.text.push('\n');
            }}"#
        )
    },
    keeps_scalar_nans: true,
};

fn rust_type(ty: &Portable) -> Option<String> {
    Some(match ty {
        Portable::Time => "Duration".into(),
        Portable::String => "String".into(),
        Portable::Array(item, length) => format!("[{}; {length}]", rust_type(item)?),
        Portable::List(item) => format!("Vec<{}>", rust_type(item)?),
        Portable::Optional(item) => format!("Option<{}>", rust_type(item)?),
        Portable::Tensor(it) if it.dimensions.iter().any(Option::is_some) => return None,
        Portable::Tensor(it) => format!("Tensor<{}, {}>", it.item.name(), it.dimensions.len()),
        _ => ty.to_string(),
    })
}

/// The value is behind the reference `v`.
fn rust_words(ty: &Portable) -> String {
    match ty {
        Portable::Bool => r#"_ = write!(self.text, " {}", u8::from(*v));"#.into(),
        Portable::Time => r#"_ = write!(self.text, " {}", v.as_nanos());"#.into(),
        Portable::Number(Number::F16) => r#"_ = write!(self.text, " h{}", v.to_bits());"#.into(),
        Portable::Number(Number::F32) => r#"_ = write!(self.text, " f{}", v.to_bits());"#.into(),
        Portable::Number(Number::F64) => r#"_ = write!(self.text, " d{}", v.to_bits());"#.into(),
        Portable::Number(_) => r#"_ = write!(self.text, " {v}");"#.into(),
        Portable::String => r#"_ = write!(self.text, " s"); for b in v.bytes() { _ = write!(self.text, "{b:02x}"); }"#.into(),
        Portable::Array(item, _) | Portable::List(item) => {
            format!(r#"_ = write!(self.text, " [{{}}]", v.len()); for v in v {{ {} }}"#, rust_words(item))
        }
        Portable::Struct(definition) => (definition.fields.iter())
            .map(|field| format!("{{ let v = &v.{}; {} }}", field.name, rust_words(&field.ty)))
            .collect(),
        Portable::Enum(_) => r#"_ = write!(self.text, " {}", *v as u32);"#.into(),
        Portable::Optional(item) => {
            format!(r#"if let Some(v) = v {{ {} }} else {{ self.text += " none"; }}"#, rust_words(item))
        }
        Portable::Tensor(tensor) => format!(
            r#"for size in v.shape() {{ _ = write!(self.text, " [{{size}}]"); }}
            for v in v.as_slice() {{ {} }}"#,
            rust_words(&Portable::Number(tensor.item))
        ),
    }
}

const TYPESCRIPT: Language = Language {
    name: "TypeScript",
    members: r#"
        preamble {=
          import { writeFileSync } from "node:fs";
          // Reading an item as a number could change the bits of a NaN.
          function bits(floats: { buffer: ArrayBufferLike; byteOffset: number; byteLength: number; length: number }): string[] {
            const { buffer, byteOffset, byteLength, length } = floats;
            if (byteLength === 2 * length) return Array.from(new Uint16Array(buffer, byteOffset, length), (it) => `h${it}`);
            return byteLength === 4 * length
              ? Array.from(new Uint32Array(buffer, byteOffset, length), (it) => `f${it}`)
              : Array.from(new BigUint64Array(buffer, byteOffset, length), (it) => `d${it}`);
          }
        =}
        state text: string = ""
        reaction(shutdown) {= writeFileSync(`TypeScript${bank_index}`, text); =}"#,
    spell: |ty| {
        Some(match ty {
            Portable::Bool => "boolean".into(),
            Portable::Time => "TimeValue".into(),
            Portable::Number(Number::F64) => "number".into(),
            Portable::Number(Number::I64) => "bigint".into(),
            Portable::List(item) => match **item {
                Portable::Number(Number::U8) => "Buffer".into(),
                Portable::Number(number) if number != Number::F16 => typed_array(number),
                _ => return None,
            },
            _ => return None,
        })
    },
    forward: |_, from, to| format!("{to} = {from};"),
    print: |ty, port| {
        let words = typescript_words(ty, "v");
        format!(
            r#"{port}.forEach((v, c) => {{
              if (v !== undefined) text += ["{port}", c, {words}].join(" ") + "\n";
            }});"#
        )
    },
    keeps_scalar_nans: false,
};

fn typed_array(number: Number) -> String {
    let big = if number.size() == 8 && !number.is_float() { "Big" } else { "" };
    let kind = match &number.name()[..1] {
        "f" => "Float",
        "u" => "Uint",
        _ => "Int",
    };
    format!("{big}{kind}{}Array", 8 * number.size())
}

/// Items for an array literal.
fn typescript_words(ty: &Portable, value: &str) -> String {
    match ty {
        Portable::Bool => format!("{value} === true ? 1 : {value} === false ? 0 : -1"),
        Portable::Time => format!("{value}.toNanoseconds()"),
        Portable::Number(Number::F16) => format!("`h${{f16.toBits({value})}}`"),
        Portable::Number(it) if it.is_float() => {
            format!("...bits({}.of({value}))", typed_array(*it))
        }
        Portable::Number(_) => value.into(),
        Portable::String => format!(r#""s" + Buffer.from({value}).toString("hex")"#),
        Portable::Array(item, _) | Portable::List(item) => {
            let items = match **item {
                Portable::Number(it) if it.is_float() => format!("bits({value})"),
                Portable::Number(_) => value.into(),
                _ => format!("{value}.flatMap((v) => [{}])", typescript_words(item, "v")),
            };
            format!("`[${{{value}.length}}]`, ...{items}")
        }
        Portable::Struct(definition) => {
            let fields = definition.fields.iter();
            let words = fields.map(|it| typescript_words(&it.ty, &format!("{value}.{}", it.name)));
            words.collect::<Vec<_>>().join(", ")
        }
        Portable::Enum(it) => format!("{:?}.indexOf({value})", it.variants),
        Portable::Optional(item) => {
            format!(r#"...({value} === null ? ["none"] : [{}])"#, typescript_words(item, value))
        }
        Portable::Tensor(it) => {
            let read = if it.item.is_float() { "bits" } else { "" };
            format!("...{value}.shape.map((size) => `[${{size}}]`), ...{read}({value}.data)")
        }
    }
}

const PYTHON: Language = Language {
    name: "Python",
    members: r#"
        preamble {=
          import numpy

          def bits(self, floats, size):
              floats = self.numpy.asarray(floats, f"f{size}").reshape(-1)
              return [f"{'hfd'[size // 4]}{it}" for it in floats.view(f"u{size}")]
        =}
        state lines = []
        reaction(shutdown) {=
          with open(f"Python{self.bank_index}", "w") as file:
              file.writelines(self.lines)
        =}"#,
    spell: |ty| {
        Some(match ty {
            Portable::Number(Number::I64) => "int".into(),
            Portable::Number(Number::F64) => "float".into(),
            Portable::String => "str".into(),
            _ => return None,
        })
    },
    forward: |_, from, to| format!("{to}.set({from}.value)"),
    print: |ty, port| {
        let words = python_words(ty, "v");
        format!(
            r#"
            for c in {port}.channels:
                v = {port}[c].value
                self.lines.append(" ".join(map(str, ["{port}", c, {words}])) + "\n")
            "#
        )
    },
    keeps_scalar_nans: false,
};

/// Items for a list literal.
fn python_words(ty: &Portable, value: &str) -> String {
    let numbers = |number: Number, array: &str| match number.is_float() {
        true => format!("*self.bits({array}, {})", number.size()),
        false => format!("*{array}.flat"),
    };
    match ty {
        Portable::Bool => format!("{{True: 1, False: 0}}[{value}]"),
        Portable::Number(it) if it.is_float() => numbers(*it, value),
        Portable::Number(_) | Portable::Time => value.into(),
        Portable::String => format!(r#""s" + {value}.encode().hex()"#),
        Portable::Enum(it) => format!("{:?}.index({value}.name)", it.variants),
        Portable::Optional(item) => {
            format!(r#"*(["none"] if {value} is None else [{}])"#, python_words(item, value))
        }
        Portable::Tensor(it) => {
            format!(r#"*(f"[{{size}}]" for size in {value}.shape), {}"#, numbers(it.item, value))
        }
        Portable::Array(item, _) | Portable::List(item) => {
            let items = match **item {
                Portable::Number(it) => numbers(it, value),
                _ => format!("*(word for v in {value} for word in [{}])", python_words(item, "v")),
            };
            format!(r#"f"[{{len({value})}}]", {items}"#)
        }
        Portable::Struct(definition) => {
            let fields = definition.fields.iter();
            let words = fields.map(|it| python_words(&it.ty, &format!("{value}.{}", it.name)));
            words.collect::<Vec<_>>().join(", ")
        }
    }
}
