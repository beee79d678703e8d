//! The text of a new project: a counter, any number of doublers, and a printer.

use lfc_backend::Starter;
use lfc_compiler::frontend::manifest::MANIFEST;
use lfc_model::Diagnostic;

pub(crate) struct Link {
    pub language: &'static str,
    pub starter: Starter,
}

pub(crate) struct Project {
    name: String,
    federates: Vec<Federate>,
}

struct Federate {
    name: String,
    class: String,
    language: &'static str,
    body: &'static str,
    output: &'static str,
}

impl Project {
    /// One language supplies both ends of the chain.
    pub(crate) fn new(name: String, chain: &[Link]) -> Result<Self, Diagnostic> {
        let federate = |link: &Link, role: &str, body, output| Federate {
            name: role.to_lowercase(),
            class: format!("{}{role}", link.language),
            language: link.language,
            body,
            output,
        };
        let (first, last) = (&chain[0], &chain[chain.len() - 1]);
        let middle = chain.get(1..chain.len() - 1).unwrap_or_default();
        let mut federates = vec![federate(first, "Counter", first.starter.counter, "numbers")];
        for link in middle {
            let mut doubler = federate(link, "Doubler", link.starter.doubler, "doubled");
            if middle.len() > 1 {
                doubler.name = format!("{}_doubler", link.language.to_lowercase());
            }
            federates.push(doubler);
        }
        federates.push(federate(last, "Printer", last.starter.printer, ""));

        if federates.iter().any(|federate| federate.class == name) {
            let message =
                format!("`{name}` cannot name a project: one of its reactors has that name");
            return Err(Diagnostic::error(message).help("choose another name"));
        }
        Ok(Self { name, federates })
    }

    pub(crate) fn main_file(&self) -> String {
        format!("src/{}.lf", self.name)
    }

    /// Each file's path and text.
    pub(crate) fn files(&self) -> [(String, String); 4] {
        [
            (MANIFEST.into(), self.manifest()),
            (self.main_file(), self.program()),
            (".gitignore".into(), "/build/\n".into()),
            ("README.md".into(), self.readme()),
        ]
    }

    fn manifest(&self) -> String {
        let (name, main) = (&self.name, self.main_file());
        format!(
            "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\n\n[[app]]\nmain = \"{main}\"\n\n[dependencies]\n"
        )
    }

    fn summary(&self) -> String {
        let languages: Vec<_> = self.federates.iter().map(|it| it.language).collect();
        let middle = &languages[1..languages.len() - 1];
        let doubling = match middle {
            [] => String::new(),
            [one] => format!(" {one} doubles them,"),
            [others @ .., last] => format!(" {} and {last} double them,", others.join(", ")),
        };
        let (first, last) = (languages[0], languages[languages.len() - 1]);
        format!("{first} sends numbers,{doubling} and {last} prints their sum.")
    }

    fn program(&self) -> String {
        let mut text =
            format!("// {}\ntarget Polyglot {{\n  timeout: 300 ms\n}}\n", self.summary());
        for Federate { class, language, body, .. } in &self.federates {
            let indent = |line: &str| format!("  {line}").trim_end().to_owned() + "\n";
            let body: String = body.lines().map(indent).collect();
            text += &format!("\n@language({language})\nreactor {class} {{\n{body}}}\n");
        }
        text += "\nfederated reactor {\n";
        for Federate { name, class, .. } in &self.federates {
            text += &format!("  {name} = new {class}()\n");
        }
        for [from, to] in self.federates.array_windows() {
            text += &format!("  {}.{} -> {}.numbers\n", from.name, from.output, to.name);
        }
        text + "}\n"
    }

    fn readme(&self) -> String {
        let (name, summary, file) = (&self.name, self.summary(), self.main_file());
        format!(
            "# {name}

A [Lingua Franca](https://www.lf-lang.org) program, in `{file}`.
{summary}

```sh
lfc-multi run
```

It ends at its `timeout`. Add `-- --timeout 5 sec` to run it for longer.
`lfc-multi diagram {file}` draws it.
"
        )
    }
}
