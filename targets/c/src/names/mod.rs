//! The names that C already has a use for, and the user's names that must keep clear of them.
//!
//! The text files list what the headers of `lf_api.h` declare, as glibc has them: `math.txt` for
//! `math.h`, `c.txt` for the others but for the prefixes that C reserves, and `cpp_math.txt` and
//! `cpp.txt` what C++ adds.

mod preambles;

use std::collections::HashSet;
use std::sync::LazyLock;

pub(crate) use preambles::math_names_defined_in;

use crate::Dialect;
use crate::language::without_comments;
use crate::support::api_headers;

/// What a name of the user's is in the generated code.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Field,
    /// It hides what has the same name outside its function.
    Variable,
    /// A macro that takes arguments.
    Method,
    /// A macro that takes none.
    TypeMacro,
    /// A type or a function.
    Global,
}

/// The library's macros that the API and generated code expand to.
const NEEDED_MACROS: &str = "NULL INT64_MIN INT64_MAX UINT32_MAX PRId64 PRIu32";

/// The API's types that its macros name, beside those with our prefixes.
const NEEDED_TYPES: &str = "interval_t self_base_t tag_t watchdog_t";

/// How the names of generated functions, constants and variables start.
const GENERATED_STEMS: &str = "lf_arguments lf_body lf_child lf_count lf_cpu lf_create_child lf_cuda_ \
    lf_define_times lf_destroy lf_device lf_expired lf_fields_of_ lf_find_child_ports lf_given_ \
    lf_info_ lf_instance lf_items lf_layout_of_ lf_member_types lf_mode lf_own_ lf_position \
    lf_react lf_reset_state lf_restore_ lf_save_ lf_saved lf_self lf_sent_as_bytes_ lf_stream \
    lf_struct_layout_of_ lf_value lf_watchdog lfgpu_ LFGPU_ LF_HAS_";

/// The other words of generated code that the API's headers do not have.
const GENERATED_WORDS: &str = "base defined description lf_i noinline used";

/// Macros in lower case that take no arguments: the compiler's, and those of common headers.
const LOWER_CASE_MACROS: &str = "alignas alignof complex errno h_addr h_errno i386 linux \
    math_errhandling noreturn sa_handler sa_sigaction st_atime st_ctime st_mtime static_assert unix";

/// The words of the API's headers. Only a name with one of our prefixes needs them.
static API_WORDS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    words(&without_comments(&api_headers().collect::<String>())).map(String::from).collect()
});

/// The API's macros, each with whether it takes arguments.
static API_MACROS: LazyLock<HashSet<(&str, bool)>> = LazyLock::new(|| {
    let definitions = api_headers().flat_map(|header| header.split("#define ").skip(1));
    let read = |rest: &'static str| {
        let name = words(rest).next()?;
        Some((name, rest[name.len()..].starts_with('(')))
    };
    definitions.filter_map(read).collect()
});

fn lists(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|word| word == name)
}

pub(crate) fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|it| !it.is_empty())
}

/// Each function of `math.h` has a form for each type of number.
fn lists_function(list: &str, name: &str) -> bool {
    let suffixes = ["", "f", "l", "f32", "f32x", "f64", "f64x", "f128"];
    suffixes.iter().filter_map(|suffix| name.strip_suffix(suffix)).any(|stem| lists(list, stem))
}

fn is_of_math(name: &str) -> bool {
    lists_function(include_str!("math.txt"), name)
}

fn is_of_library(dialect: &dyn Dialect, name: &str) -> bool {
    lists(include_str!("c.txt"), name)
        || ["__", "_CS_", "_IO_", "_IS", "_PC_", "_SC_"].iter().any(|it| name.starts_with(it))
        || is_of_math(name)
        || dialect.extension() != "c"
            && (lists(include_str!("cpp.txt"), name)
                || lists_function(include_str!("cpp_math.txt"), name))
}

/// Who else has the name, if the user cannot have it in this role.
pub(crate) fn owner(dialect: &dyn Dialect, name: &str, role: Role) -> Option<&'static str> {
    let has_prefix = ["lf_", "lfrt_", "LF_", "LFRT_"].iter().any(|it| name.starts_with(it));
    // Macros paste some of the functions for printing together.
    let is_prefixed_api = has_prefix && API_WORDS.contains(name)
        || ["lf_print", "lf_vprint"].iter().any(|it| name.starts_with(it));
    let is_api_function = API_MACROS.contains(&(name, true));
    let is_generated = GENERATED_STEMS.split_ascii_whitespace().any(|it| name.starts_with(it));
    let is_of_api = match role {
        Role::Field => false,
        Role::Variable => is_prefixed_api || lists(NEEDED_TYPES, name),
        Role::Method | Role::TypeMacro => is_prefixed_api || is_api_function,
        Role::Global => {
            let is_declared = name.ends_with("_t") || name.contains("_user_") || name == "string";
            is_prefixed_api || is_declared && API_WORDS.contains(name)
        }
    };
    let is_of_generated_code = match role {
        // These guard its headers.
        Role::Field | Role::Variable => name.starts_with("LF_HAS_"),
        Role::Method => is_generated || name == "defined",
        Role::TypeMacro => is_generated,
        Role::Global => is_generated || ["bank_index", "lf_i", "main"].contains(&name),
    };
    if lists(NEEDED_MACROS, name) || role == Role::Global && is_of_library(dialect, name) {
        Some("the C library")
    } else if is_of_api || API_MACROS.contains(&(name, false)) {
        Some("the API of reactions")
    } else if is_of_generated_code {
        Some("the generated code")
    } else {
        (role == Role::Global && lists(dialect.library_names(), name))
            .then_some("the language's library")
    }
}

/// Whether a macro of this name would change the API's macros or the generated code.
pub(crate) fn is_a_word_of_ours(name: &str) -> bool {
    name.starts_with(char::is_lowercase)
        && (API_WORDS.contains(name) || lists(GENERATED_WORDS, name))
}

/// Whether the name is spelt like a macro that would replace it. One that takes arguments does not.
pub(crate) fn may_be_macro(name: &str) -> bool {
    let is_spelt_so = !name.starts_with(char::is_lowercase) || name.starts_with("cuda");
    (is_spelt_so || lists(LOWER_CASE_MACROS, name)) && !API_MACROS.contains(&(name, true))
}
