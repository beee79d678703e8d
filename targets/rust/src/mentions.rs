//! Which crates a program's code names, so that it is built with only those that it needs.

use std::fs;
use std::sync::LazyLock;

use lfc_model::{Sources, View};
use regex::Regex;
use walkdir::WalkDir;

use crate::names::words;
use crate::project;

/// The text of an executable's `.lf` files, and of the Rust files that they bring along.
pub(crate) struct UserCode {
    text: String,
    /// Of the modules that `rust-include` adds.
    modules: Vec<String>,
}

impl UserCode {
    /// A file that cannot be read is left for the build to report.
    pub(crate) fn of(view: &View, sources: &Sources) -> Self {
        let roots = ["rust-include", "files"].map(|name| project::paths(view, sources, name));
        let entries = roots.iter().flatten().flat_map(|(path, _)| WalkDir::new(path)).flatten();
        let rust_files = entries.filter(|it| it.path().extension().is_some_and(|end| end == "rs"));
        let mut texts: Vec<_> = rust_files.flat_map(|it| fs::read_to_string(it.path())).collect();
        texts.extend(view.files.values().map(|file| sources[file.source].text.to_string()));
        let modules = project::included(view, sources).into_iter().map(|it| it.name).collect();
        Self { text: texts.join("\n"), modules }
    }

    /// Whether a path may lead through a crate of this name.
    pub(crate) fn names_crate(&self, name: &str) -> bool {
        let follows_in_path = |rest: &str| {
            ["::", ",", ";", "}", "as "].iter().any(|next| rest.trim_start().starts_with(next))
        };
        let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
        !self.modules.iter().any(|module| module == name)
            && self.text.match_indices(name).any(|(start, _)| {
                let (before, after) = (&self.text[..start], &self.text[start + name.len()..]);
                !before.ends_with(is_letter) && follows_in_path(after)
            })
    }

    pub(crate) fn has_word(&self, word: &str) -> bool {
        words(&self.text).any(|own| own == word)
    }

    /// Whether it needs more of the `log` crate than the five macros that the runtime has too.
    pub(crate) fn uses_log(&self) -> bool {
        static PATTERNS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
            [
                r"(?:[^\w:](?:::)?|crate::|super::)log::|\b(?:use|crate)\s+(?:::|crate::)?log\b",
                r"\bmod\s+log\b",
                r"\blog!",
                r"macro_rules!\s*log\b",
                r"\blog_enabled!",
            ]
            .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
        });
        let [path, own_module, call, own_macro, query] =
            PATTERNS.each_ref().map(|pattern| pattern.is_match(&self.text));
        let own_module = own_module || self.modules.iter().any(|module| module == "log");
        (path && !own_module) || (call && !own_macro) || query
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(text: &str) -> UserCode {
        UserCode { text: format!(" {text}"), modules: vec!["own".into()] }
    }

    #[test]
    fn only_uses_of_the_log_crate_bring_it_in() {
        for text in [
            "log::warn!(\"a\")",
            "::log::max_level()",
            "use crate::log as logging;",
            "extern crate log;",
            "log_enabled!(level)",
            "log!(level, \"a\")",
        ] {
            assert!(code(text).uses_log(), "{text}");
        }
        for text in [
            "info!(\"a\"); self.log.push(x.log(2.0));",
            "catalog::find(); tracing::log::warn!(\"a\");",
            "mod log {} log::add();",
            "macro_rules! log { () => {} } log!();",
        ] {
            assert!(!code(text).uses_log(), "{text}");
        }
    }

    #[test]
    fn listing_a_crate_does_not_name_it() {
        let code =
            code("{ Inflector: \"1\" } use crate::{rand, own::x}; crate::rug::ops; operand;");
        assert!(code.names_crate("rand") && code.names_crate("rug"));
        assert!(!["Inflector", "own", "and"].iter().any(|name| code.names_crate(name)));
    }
}
