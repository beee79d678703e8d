//! Files of the guest languages on their own. Their flags are what each language says they are.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use lfc_backend::Disk;
use lfc_backend::standalone::{Flag, Given, Job, Request, Standalone, Takes, Value};
use lfc_model::Diagnostic;

use crate::console::Console;
use crate::languages::LANGUAGES;

pub(crate) type Language = &'static dyn Standalone;

pub(crate) const LANGUAGE_HELP: &str = "The file's language, if its extension does not say";
const HEADING: &str = "For files of other languages";

pub(crate) fn language_parser() -> impl TypedValueParser<Value = Language> {
    PossibleValuesParser::new(LANGUAGES.guests.iter().map(|guest| guest.name())).map(|name| {
        let named = LANGUAGES.guests.iter().find(|guest| guest.name() == name);
        *named.expect("the parser allows no other")
    })
}

#[derive(Default)]
pub(crate) struct GuestOptions {
    pub language: Option<Language>,
    pub flags: Given,
}

impl GuestOptions {
    /// `None` for Lingua Franca. It is an error if a flag is for another language.
    pub(crate) fn language_of(&self, file: &Path) -> Result<Option<Language>, Diagnostic> {
        let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
        let by_extension = LANGUAGES.guests.iter().copied().find(|guest| {
            extension == guest.extension()
                || guest.other_extensions().iter().any(|other| extension == *other)
        });
        let language = self.language.or(by_extension);
        let own = language.map_or(&[][..], |language| language.flags());
        for flag in all_flags().iter().filter(|flag| self.flags.has(flag)) {
            let word = self.flags.choice(flag);
            let allows_word = |own: &Flag| word.is_none_or(|word| choices(own).contains(&word));
            if !own.iter().any(|own| own.name == flag.name && allows_word(own)) {
                let subject = match (flag.section, word) {
                    (Some(section), _) => format!("the flags for {section} do"),
                    (None, Some(_)) => format!("this `--{}` does", flag.name),
                    (None, None) => format!("`--{}` does", flag.name),
                };
                let message = format!("{subject} not apply to `{}`", file.display());
                return Err(Diagnostic::error(message));
            }
        }
        Ok(language)
    }
}

/// One of each name.
fn all_flags() -> Vec<&'static Flag> {
    let mut all: Vec<&Flag> = vec![];
    for flag in LANGUAGES.guests.iter().flat_map(|guest| guest.flags()) {
        if all.iter().all(|other| other.name != flag.name) {
            all.push(flag);
        }
    }
    all
}

fn choices(flag: &Flag) -> &'static [&'static str] {
    if let Takes::Choice(words) = flag.takes { words } else { &[] }
}

fn argument(flag: &Flag) -> Arg {
    let heading = flag.section.map_or(HEADING.into(), |section| format!("For {section}"));
    let argument = Arg::new(flag.name).long(flag.name).help(flag.help).help_heading(heading);
    let argument = argument.conflicts_with_all(flag.excludes);
    match flag.takes {
        Takes::Nothing => argument.action(ArgAction::SetTrue),
        Takes::Number => argument.value_name("N").value_parser(value_parser!(u32)),
        Takes::Choice(_) => {
            let of_all = LANGUAGES.guests.iter().flat_map(|guest| guest.flags());
            let words = of_all.filter(|other| other.name == flag.name).flat_map(choices);
            argument.value_name("WHAT").value_parser(PossibleValuesParser::new(words))
        }
    }
}

impl Args for GuestOptions {
    fn augment_args(command: Command) -> Command {
        let language = Arg::new("language").long("language").value_name("LANGUAGE");
        let language = language.help(LANGUAGE_HELP).help_heading(HEADING);
        let command = command.arg(language.value_parser(language_parser()));
        command.args(all_flags().into_iter().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for GuestOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |flag: &Flag| {
            let value = match flag.takes {
                Takes::Nothing => matches.get_flag(flag.name).then_some(Value::Nothing),
                Takes::Number => matches.get_one(flag.name).copied().map(Value::Number),
                Takes::Choice(_) => matches.get_one(flag.name).cloned().map(Value::Choice),
            };
            Some((flag.name, value?))
        };
        let flags = Given(all_flags().into_iter().filter_map(given).collect());
        Ok(Self { language: matches.get_one("language").copied(), flags })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

/// Returns the executable, if one was made.
pub(crate) fn compile(
    language: Language,
    request: Request,
    machine: &lfc_backend::Machine,
    console: &mut Console,
) -> Option<PathBuf> {
    language.claim(&request).map_err(|error| console.show([error])).ok()?;
    let read = lfc_compiler::frontend::read(request.file, &Disk, &mut console.sources);
    let outcome = read.and_then(|source| {
        if let Some(renderer) = language.renderer() {
            console.render_with(renderer);
        }
        let sources = &console.sources.clone();
        language.compile(&Job { request, source, sources, machine }, console)
    });
    let executable = outcome.map_err(|error| console.show([error])).ok().flatten();
    if console.errors() > 0 && request.file.is_file() {
        console.show(language.withdraw(&request).err());
    }
    executable
}
