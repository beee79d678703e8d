//! The headers, `raw.rs` and the library's definitions describe one interface. This writes the Rust
//! of it as C, and has a C compiler compare that with the headers.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use lfc_abi::{
    GPU_HEADER, HEADER, HOST_HEADER, NUMERIC_HEADER, ROS_HEADER, RUST_SOURCE, SOURCES_HEADER,
    STEPPING_HEADER, raw,
};
use syn::{
    Attribute, Expr, FnArg, ForeignItem, GenericArgument, Item, ItemStruct, Lit, PathArguments,
    ReturnType, Signature, Type,
};

/// The checksum of the declarations in each version, from the first.
const VERSIONS: [u32; 10] = [
    500_693_213,
    4_259_735_186,
    3_035_242_738,
    4_020_509_133,
    4_011_779_193,
    976_491_218,
    1_220_632_221,
    2_324_528_869,
    1_945_577_782,
    2_153_994_965,
];

/// Each Rust type that is not a pointer, a function or an alias of one, and what C calls it.
const TYPES: &[(&str, &str)] = &[
    ("bool", "bool"),
    ("c_char", "char"),
    ("c_int", "int"),
    ("c_void", "void"),
    ("f64", "double"),
    ("i32", "int32_t"),
    ("i64", "int64_t"),
    ("isize", "ptrdiff_t"),
    ("u8", "uint8_t"),
    ("u16", "uint16_t"),
    ("u32", "uint32_t"),
    ("u64", "uint64_t"),
    ("usize", "size_t"),
    ("Address", "__typeof__(void*)"),
    ("Stream", "__typeof__(void*)"),
    ("Argument", "lfrt_argument"),
    ("Block", "lfrt_block"),
    ("Part", "lfrt_part"),
    ("Channels", "lfrt_channels"),
    ("Class", "lfrt_class"),
    ("Driver", "lfrt_driver"),
    ("Embedded", "lfrt_stepped"),
    ("Federate", "lfrt_federate"),
    ("Functions", "lfrt_stepping"),
    ("Handle", "lfrt_ros"),
    ("RawSetup", "lfrt_ros_setup"),
    ("Module", "lfrt_module"),
    ("Polled", "lfrt_driver"),
    ("Opened", "lfrt_sink"),
    ("Run", "lfrt_run"),
    ("GpuArray", "lfgpu_array"),
    ("GpuReactor", "lfgpu_reactor"),
    ("Instance", "lfrt_instance"),
    ("RawNumbers", "lfrt_numbers"),
    ("Reactor", "lfgpu_reactor"),
    ("Slot", "lfrt_slot"),
    ("Source", "lfrt_source"),
    ("Strided", "lfrt_strided"),
    ("Tag", "lfrt_tag"),
    ("Token", "lfrt_token"),
    ("Type", "lfrt_type"),
    ("Writer", "lfrt_writer"),
];

/// A slot's fields share a struct with the user's value in C, so these have a prefix there.
const FIELDS: [(&str, &str); 9] = [
    ("index", "lfrt_index"),
    ("value_type", "lfrt_type"),
    ("is_held", "lfrt_is_held"),
    ("owner", "lfrt_owner"),
    ("list", "lfrt_list"),
    ("next", "lfrt_next"),
    ("hint", "lfrt_hint"),
    ("watchers", "lfrt_watchers"),
    ("is_raised", "lfrt_is_raised"),
];

fn c_name<'a>(table: &[(&str, &'a str)], name: &str) -> Option<&'a str> {
    table.iter().find(|(rust, _)| *rust == name).map(|&(_, c)| c)
}

/// The Rust side, as claims in C.
#[derive(Default)]
struct Claims {
    aliases: BTreeMap<String, String>,
    code: String,
    /// The functions that are defined, the constants and the structs, as C names them.
    covered: BTreeSet<String>,
}

impl Claims {
    fn of(raw: &str) -> Self {
        let mut claims = Self::default();
        claims.read(raw);
        for name in ["runtime", "library", "gpu", "numeric", "sources", "ros"] {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src");
            let files = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
            // A link leads to another library's interface.
            let files = files.filter(|it| !it.path_is_symlink());
            for file in files.filter(|it| it.path().extension().is_some_and(|it| it == "rs")) {
                let items = syn::parse_file(&std::fs::read_to_string(file.path()).unwrap());
                items.unwrap().items.iter().for_each(|item| claims.add_definition(item));
            }
        }
        claims
    }

    fn read(&mut self, raw: &str) {
        // syn does not know `safe`, which C does not have either.
        for item in syn::parse_file(&raw.replace(" safe fn ", " fn ")).unwrap().items {
            match item {
                Item::Type(alias) => {
                    self.aliases.insert(alias.ident.to_string(), self.spell(&alias.ty));
                }
                Item::Const(constant) => {
                    let name = format!("LFRT_{}", constant.ident);
                    let (ty, value) = (self.spell(&constant.ty), value(&constant.expr));
                    self.claim(&name, format!("{name} == ({ty}){value}"));
                    self.covered.insert(name);
                }
                Item::ForeignMod(block) => block.items.iter().for_each(|item| match item {
                    ForeignItem::Fn(function) => self.add_function(&function.sig),
                    _ => panic!("only functions are compared"),
                }),
                item => self.add_definition(&item),
            }
        }
    }

    fn add_definition(&mut self, item: &Item) {
        match item {
            Item::Fn(function) if function.sig.ident == "lfc_rti_main" => {}
            Item::Fn(function) if has(&function.attrs, "unsafe", "no_mangle") => {
                assert!(function.sig.abi.is_some(), "`{}` is not `extern`", function.sig.ident);
                self.add_function(&function.sig);
                self.covered.insert(function.sig.ident.to_string());
            }
            Item::Struct(definition) if has(&definition.attrs, "repr", "C") => {
                self.add_struct(definition);
            }
            _ => {}
        }
    }

    fn claim(&mut self, subject: &str, condition: String) {
        self.code += &format!("_Static_assert({condition}, \"{subject} differs\");\n");
    }

    fn add_function(&mut self, signature: &Signature) {
        let inputs = signature.inputs.iter().map(|input| match input {
            FnArg::Typed(input) => &*input.ty,
            FnArg::Receiver(_) => panic!("C has no methods"),
        });
        let (name, ty) = (signature.ident.to_string(), self.function(inputs, &signature.output));
        self.claim(&name, format!("__builtin_types_compatible_p(__typeof__({name}), {ty})"));
    }

    /// `repr(C)` lays a struct out as C does the same fields.
    fn add_struct(&mut self, definition: &ItemStruct) {
        let Some(name) = c_name(TYPES, &definition.ident.to_string()) else { return };
        let fields = definition.fields.iter().map(|it| (it.ident.as_ref().unwrap(), &it.ty));
        let (mut members, mut copies) = (String::new(), String::new());
        let mut names = vec![];
        for (field, ty) in fields {
            let field = field.to_string();
            if field == "_opaque" {
                return;
            }
            let field = c_name(&FIELDS, &field).filter(|_| name == "lfrt_slot").unwrap_or(&field);
            members += &format!("{} {field}; ", self.spell(ty));
            copies += &format!("from->{field}, ");
            names.push(field.to_string());
        }
        let rust = format!("struct rust_{name}");
        self.code += &format!("{rust} {{ {members}}};\n");
        for field in names {
            let [a, b] = [name, &rust].map(|it| format!("__typeof__((({it}*)0)->{field})"));
            let offsets = format!("offsetof({name}, {field}) == offsetof({rust}, {field})");
            let condition = format!("{offsets} && __builtin_types_compatible_p({a}, {b})");
            self.claim(&format!("{name}.{field}"), condition);
        }
        // A warning tells of a field that only C has, even where Rust has padding.
        self.code +=
            &format!("{name} copy_{name}({rust}* from) {{ return ({name}){{{copies}}}; }}\n");
        self.covered.insert(name.into());
    }

    fn function<'a>(&self, inputs: impl Iterator<Item = &'a Type>, output: &ReturnType) -> String {
        let inputs = inputs.map(|ty| self.spell(ty)).reduce(|a, b| format!("{a}, {b}"));
        let output = match output {
            ReturnType::Type(_, ty) => self.spell(ty),
            ReturnType::Default => "void".into(),
        };
        format!("__typeof__({output} ({}))", inputs.unwrap_or("void".into()))
    }

    fn spell(&self, ty: &Type) -> String {
        let pointer = |to: &Type, is_mutable: bool| {
            format!("__typeof__({} {}*)", self.spell(to), if is_mutable { "" } else { "const" })
        };
        match ty {
            Type::Never(_) => "void".into(),
            Type::Ptr(it) => pointer(&it.elem, it.mutability.is_some()),
            Type::Reference(it) => pointer(&it.elem, it.mutability.is_some()),
            Type::BareFn(it) if it.abi.is_some() => {
                let inputs = it.inputs.iter().map(|input| &input.ty);
                format!("__typeof__({}*)", self.function(inputs, &it.output))
            }
            Type::Path(path) => {
                let last = path.path.segments.last().unwrap();
                let name = last.ident.to_string();
                if let PathArguments::AngleBracketed(list) = &last.arguments
                    && let GenericArgument::Type(inner) = &list.args[0]
                {
                    match name.as_str() {
                        "Option" | "MaybeUninit" => return self.spell(inner),
                        "Box" => return pointer(inner, true),
                        _ => {}
                    }
                }
                let spelling = c_name(TYPES, &name).or(self.aliases.get(&name).map(String::as_str));
                spelling.unwrap_or_else(|| panic!("`TYPES` lacks `{name}`")).into()
            }
            _ => panic!("C has no such type"),
        }
    }

    /// What the compiler has against them, if anything.
    fn objections(&self) -> String {
        // A pointer to bytes may be spelled either way.
        let prelude = "#include <stdint.h>\n#define uint8_t void\n";
        let headers = ["runtime", "host", "gpu", "numeric", "sources", "ros", "stepping"]
            .map(|it| format!("#include <lf_{it}.h>\n"));
        let mut cc = Command::new("cc");
        cc.args(["-fsyntax-only", "-Wextra", "-Werror", "-xc", "-", "-I"]);
        cc.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("include"));
        let mut cc = cc.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        write!(cc.stdin.take().unwrap(), "{prelude}{}{}", headers.concat(), self.code).unwrap();
        let output = cc.wait_with_output().unwrap();
        assert_eq!(output.status.success(), output.stderr.is_empty());
        String::from_utf8_lossy(&output.stderr).into()
    }
}

fn has(attributes: &[Attribute], name: &str, argument: &str) -> bool {
    let mut lists = attributes.iter().filter_map(|it| it.meta.require_list().ok());
    lists.any(|it| it.path.is_ident(name) && it.tokens.to_string() == argument)
}

fn value(constant: &Expr) -> String {
    match constant {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => number.base10_digits().into(),
        Expr::Unary(it) if matches!(it.op, syn::UnOp::Neg(_)) => format!("-{}", value(&it.expr)),
        // All ones, in the unsigned type that it is cast to.
        Expr::Path(it) if it.path.segments.last().unwrap().ident == "MAX" => "-1".into(),
        _ => panic!("only numbers are compared"),
    }
}

/// Without comments, and with one space between words.
fn declarations(header: &str) -> String {
    let code = header.split("/*").map(|part| part.split_once("*/").map_or(part, |(_, rest)| rest));
    code.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[test]
fn rust_agrees_with_the_headers_and_has_all_that_they_declare() {
    let claims = Claims::of(RUST_SOURCE);
    let objections = claims.objections();
    assert!(objections.is_empty(), "{objections}");

    let text = [
        HEADER,
        HOST_HEADER,
        GPU_HEADER,
        NUMERIC_HEADER,
        SOURCES_HEADER,
        ROS_HEADER,
        STEPPING_HEADER,
    ]
    .map(declarations)
    .concat();
    let words = text.split_inclusive(|it: char| !it.is_alphanumeric() && it != '_');
    let words: Vec<_> = words.collect();
    let declared = words.windows(2).filter_map(|pair| {
        let (name, after) = pair[0].split_at(pair[0].len() - 1);
        let is_function_or_struct = after == "(" || pair[1] == "{";
        let is_ours = name.starts_with("lfrt_") || name.starts_with("lfgpu_");
        (name.starts_with("LFRT_") || is_ours && is_function_or_struct).then_some(name)
    });
    let mut declared: BTreeSet<_> = declared.map(String::from).collect();
    // The header defines it itself.
    declared.remove("LFRT_SLOT_FIELDS");
    declared.remove("lfrt_set_present");
    let differences: Vec<_> = declared.symmetric_difference(&claims.covered).collect();
    assert!(differences.is_empty(), "only one side has {differences:?}");
}

#[test]
fn each_kind_of_difference_is_found() {
    for (right, wrong, subject) in [
        ("PROTO: u32 = 2", "PROTO: u32 = 4", "LFRT_PROTO differs"),
        ("pub microstep: u32", "pub microstep: i32", "lfrt_tag.microstep differs"),
        ("    pub has_value: bool,\n", "", "missing-field-initializers"),
        ("Driver, budget: i64)", "Driver, budget: i32)", "lfrt_drive differs"),
        ("fn(*mut c_void, u32, u32)", "fn(*mut c_void, u32)", "lfrt_class.react differs"),
    ] {
        let objections = Claims::of(&RUST_SOURCE.replace(right, wrong)).objections();
        assert!(objections.contains(subject), "{wrong}: {objections}");
    }
}

#[test]
fn a_change_of_the_interface_is_a_new_version() {
    let checksum =
        crc32fast::hash([HEADER, HOST_HEADER, GPU_HEADER].map(declarations).concat().as_bytes());
    assert_eq!(
        (raw::VERSION as usize, checksum),
        (VERSIONS.len(), VERSIONS[VERSIONS.len() - 1]),
        "raise `LFRT_VERSION` and `raw::VERSION`, and add the checksum to `VERSIONS`"
    );
}
