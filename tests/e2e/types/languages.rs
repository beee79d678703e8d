//! How each language spells, forwards and prints a portable type.

use lfc_program::{Number, Portable};

pub struct Language {
    pub name: &'static str,
    pub preamble: &'static str,
    /// Its own spelling of a type, where it has one.
    pub spell: fn(&Portable) -> Option<String>,
    /// Sets the output `to` to the value of the input `from`.
    pub forward: fn(ty: &Portable, from: &str, to: &str) -> String,
    /// Prints a line for each channel: `= <port> <channel>`, then the words of its value.
    pub print: fn(ty: &Portable, port: &str) -> String,
    pub keeps_scalar_nans: bool,
}

pub const LANGUAGES: [Language; 4] = [C, Language { name: "CUDA", ..C }, RUST, TYPESCRIPT];

const C: Language = Language {
    name: "C",
    preamble: "",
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
              printf("= {port} %d", c); {words} printf("\n");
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
        Portable::Number(it) => {
            format!("{}int{}_t", if it.is_unsigned() { "u" } else { "" }, 8 * it.size())
        }
        _ => return None,
    })
}

fn c_words(ty: &Portable, value: &str, depth: usize) -> String {
    let each = |item, items: &str, length: &str| {
        let words = c_words(item, &format!("{items}[i{depth}]"), depth + 1);
        format!(
            r#"printf(" [%zu]", (size_t){length});
            for (size_t i{depth} = 0; i{depth} < {length}; i{depth}++) {{ {words} }}"#
        )
    };
    match ty {
        Portable::Number(number) if number.is_float() => {
            let (size, letter) = (number.size(), if number.size() == 4 { 'f' } else { 'd' });
            format!(
                r#"{{ unsigned long long bits = 0; memcpy(&bits, &{value}, {size});
                printf(" {letter}%llu", bits); }}"#
            )
        }
        Portable::Number(Number::U64) => {
            format!(r#"printf(" %llu", (unsigned long long){value});"#)
        }
        Portable::Bool | Portable::Time | Portable::Number(_) => {
            format!(r#"printf(" %lld", (long long){value});"#)
        }
        Portable::String => format!(
            r#"printf(" s");
            for (const char* at = {value}; *at; at++) {{ printf("%02x", (unsigned char)*at); }}"#
        ),
        Portable::Array(item, length) => each(item, value, &length.to_string()),
        Portable::List(item) => each(item, &format!("{value}.value"), &format!("{value}.length")),
        Portable::Struct(definition) => (definition.fields.iter())
            .map(|field| c_words(&field.ty, &format!("{value}.{}", field.name), depth))
            .collect(),
        _ => todo!(),
    }
}

const RUST: Language = Language {
    name: "Rust",
    preamble: "",
    spell: |ty| Some(format!("{{= {} =}}", rust_type(ty))),
    forward: |_, from, to| {
        format!("let value = ctx.get_ref({from}).cloned(); ctx.set_opt({to}, value);")
    },
    print: |ty, port| {
        let words = rust_words(ty);
        format!(
            r#"for (c, v) in {port}.enumerate_values_ref() {{
              print!("= {port} {{c}}"); {words} println!();
            }}"#
        )
    },
    keeps_scalar_nans: true,
};

fn rust_type(ty: &Portable) -> String {
    match ty {
        Portable::Time => "Duration".into(),
        Portable::String => "String".into(),
        Portable::Array(item, length) => format!("[{}; {length}]", rust_type(item)),
        Portable::List(item) => format!("Vec<{}>", rust_type(item)),
        _ => ty.to_string(),
    }
}

/// The value is behind the reference `v`.
fn rust_words(ty: &Portable) -> String {
    match ty {
        Portable::Bool => r#"print!(" {}", u8::from(*v));"#.into(),
        Portable::Time => r#"print!(" {}", v.as_nanos());"#.into(),
        Portable::Number(Number::F32) => r#"print!(" f{}", v.to_bits());"#.into(),
        Portable::Number(Number::F64) => r#"print!(" d{}", v.to_bits());"#.into(),
        Portable::Number(_) => r#"print!(" {v}");"#.into(),
        Portable::String => r#"print!(" s"); for b in v.bytes() { print!("{b:02x}"); }"#.into(),
        Portable::Array(item, _) | Portable::List(item) => {
            format!(r#"print!(" [{{}}]", v.len()); for v in v {{ {} }}"#, rust_words(item))
        }
        Portable::Struct(definition) => (definition.fields.iter())
            .map(|field| format!("{{ let v = &v.{}; {} }}", field.name, rust_words(&field.ty)))
            .collect(),
        _ => todo!(),
    }
}

const TYPESCRIPT: Language = Language {
    name: "TypeScript",
    preamble: r#"
        // Reading an item as a number could change the bits of a NaN.
        function bits(floats: Float32Array | Float64Array): string[] {
          const { buffer, byteOffset, length } = floats;
          return floats instanceof Float32Array
            ? Array.from(new Uint32Array(buffer, byteOffset, length), (it) => `f${it}`)
            : Array.from(new BigUint64Array(buffer, byteOffset, length), (it) => `d${it}`);
        }"#,
    spell: |ty| {
        Some(match ty {
            Portable::Bool => "boolean".into(),
            Portable::Time => "TimeValue".into(),
            Portable::Number(Number::F64) => "number".into(),
            Portable::Number(Number::I64) => "bigint".into(),
            Portable::List(item) => match **item {
                Portable::Number(Number::U8) => "Buffer".into(),
                Portable::Number(number) => typed_array(number),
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
              if (v !== undefined) console.log(["=", "{port}", c, {words}].join(" "));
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
        _ => todo!(),
    }
}
