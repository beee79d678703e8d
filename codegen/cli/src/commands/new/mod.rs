//! `lfc-multi new`

mod name;
mod project;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueHint};
use lfc_backend::{cannot, write_if_changed};
use lfc_model::Diagnostic;

use self::project::{Link, Project};
use crate::console::{Console, say};
use crate::languages::{LANGUAGES, USUAL_CHAIN};

#[derive(Args)]
pub(crate) struct Options {
    /// The folder to create. The program is named after it: `my-robot` gets `MyRobot.lf`
    #[arg(value_name = "NAME", value_hint = ValueHint::DirPath)]
    folder: PathBuf,
    /// The languages of the federates, in the order of their chain
    #[arg(short, long, value_name = "LANGUAGE,...", value_delimiter = ',', ignore_case = true)]
    #[arg(default_value = USUAL_CHAIN)]
    #[arg(value_parser = PossibleValuesParser::new(links().map(|link| link.language)))]
    languages: Vec<String>,
}

fn links() -> impl Iterator<Item = Link> {
    LANGUAGES
        .targets
        .iter()
        .filter_map(|it| Some(Link { language: it.traits().name, starter: it.starter()? }))
}

pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let outcome = create(options, console);
    console.show(outcome.err());
    console.errors() == 0
}

fn create(Options { folder, languages }: &Options, console: &Console) -> Result<(), Diagnostic> {
    let project = Project::new(name::of_program(folder)?, &chain(languages)?)?;
    write(folder, &project)?;
    console.announce("Created", &folder.join(project.main_file()));
    if console.is_for_people() {
        // `cd` would take a name such as `-a/b` for a flag.
        let dot = if folder.as_os_str().as_encoded_bytes().starts_with(b"-") { "./" } else { "" };
        let folder = format!("{dot}{}", folder.display());
        let folder = shlex::try_quote(&folder).expect("a folder's name has no NUL");
        say(io::stderr(), &format!("To run it:\n  cd {folder} && lfc-multi run"));
    }
    Ok(())
}

fn chain(languages: &[String]) -> Result<Vec<Link>, Diagnostic> {
    let mut chain: Vec<Link> = vec![];
    for language in languages {
        let link = links().find(|link| link.language.eq_ignore_ascii_case(language));
        let link = link.expect("the parser allows no other");
        if chain.iter().any(|earlier| earlier.language == link.language) {
            return Err(Diagnostic::error(format!("`--languages` names {} twice", link.language)));
        }
        chain.push(link);
    }
    Ok(chain)
}

fn write(folder: &Path, project: &Project) -> Result<(), Diagnostic> {
    folder.parent().map_or(Ok(()), lfc_backend::create_folder)?;
    fs::create_dir(folder).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            let message = format!("`{}` already exists", folder.display());
            Diagnostic::error(message).help("choose another name")
        }
        _ => cannot("create", folder)(error),
    })?;
    let write = |(path, text): (String, String)| {
        write_if_changed(&folder.join(path), text.as_bytes()).map(drop)
    };
    // Half a project would stand in the way of a second try.
    project.files().into_iter().try_for_each(write).inspect_err(|_| _ = fs::remove_dir_all(folder))
}
