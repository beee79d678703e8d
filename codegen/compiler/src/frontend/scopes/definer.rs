//! Enters the definitions of each file into its scope.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lfc_model::{DefinitionId, Diagnostic, FileId, LanguageRef, Sources, Text};

use super::{Definition, FileScope, MAIN_FILE, Scopes, Symbol, preamble_code};
use crate::frontend::attributes::Attributes;
use crate::frontend::literals;
use crate::frontend::loader::{self, Parsed};
use crate::frontend::report::{Report, repeated};
use crate::frontend::syntax::Node;

pub(crate) struct Definer<'a, 'b> {
    pub scopes: &'b mut Scopes<'a>,
    pub languages: &'b [LanguageRef],
    pub sources: &'a Sources,
    pub report: &'b Report,
}

impl<'a> Definer<'a, '_> {
    pub(crate) fn add_file(&mut self, parsed: &'a Parsed) {
        let id = FileId::new(self.scopes.files.len());
        let imports: BTreeSet<_> =
            parsed.imports.values().chain(parsed.variants.values()).copied().collect();
        let mut file = FileScope {
            root: parsed.root(self.sources),
            language: parsed.language,
            imports: imports.into_iter().collect(),
            preambles: vec![],
            names: BTreeMap::new(),
            variants: HashMap::new(),
        };
        for node in file.root.items() {
            let symbol = match node.kind() {
                "preamble" => {
                    file.preambles.extend(self.preamble(node, file.language));
                    continue;
                }
                "struct" | "enum" | "constant" => {
                    Attributes::of(node, self.report);
                    self.scopes.globals.push((id, node));
                    Symbol::Global(self.scopes.globals.len() - 1)
                }
                "reactor" if id == MAIN_FILE || !node.has("role") => {
                    self.reactor(node, id, file.language).map_or(Symbol::Broken, Symbol::Reactor)
                }
                _ => continue,
            };
            if let Some(name) = node.optional("name") {
                file.declare(name, symbol, false, self.report);
            }
        }
        self.scopes.files.push(file);
    }

    /// The language of a reactor or a preamble. The inner `None` means that it has none.
    fn language(&self, node: Node, of_file: Option<LanguageRef>) -> Option<Option<LanguageRef>> {
        let Some(value) = Attributes::of(node, self.report).value("language") else {
            // One that is misspelled or malformed has been reported.
            let is_meant = |it: &Node| it.name().text().to_lowercase().starts_with("lang");
            return (!node.all("attribute").iter().any(is_meant)).then_some(of_file);
        };
        let text = match value.kind() {
            "string" => literals::string(value, self.report),
            _ => value.text().into(),
        };
        let name = Text { text, span: value.span() };
        loader::language(&name, self.languages, &[], self.report).map(Some)
    }

    fn preamble(&self, node: Node, of_file: Option<LanguageRef>) -> Option<(LanguageRef, Text)> {
        let language = self.language(node, of_file)?.or_else(|| {
            self.report.fail(
                Diagnostic::error("this preamble has no language")
                    .label(node.keyword().span(), "a Polyglot file does not give it one")
                    .help("put an attribute such as `@language(C)` before it"),
            )
        })?;
        Some((language, preamble_code(node, Some(language), self.report)))
    }

    fn reactor(
        &mut self,
        node: Node<'a>,
        file: FileId,
        of_file: Option<LanguageRef>,
    ) -> Option<DefinitionId> {
        let language = self.language(node, of_file)?;
        let definition = Definition { node, name: self.name(node)?, file, language };
        if definition.is_main()
            && let Some(first) = self.scopes.definitions.iter().find(|it| it.is_main())
        {
            let (first, again) = (first.node.field("role").span(), node.field("role").span());
            let message = "a file can have only one main or federated reactor";
            return self.report.fail(repeated(message.into(), first, again));
        }
        if definition.is_federated() && language != of_file {
            self.report.add(
                Diagnostic::error("the federated reactor cannot have a language of its own")
                    .label(definition.name.span, "this has `@language`")
                    .help("move its code to a reactor with `@language`, and instantiate that here"),
            );
        }
        self.scopes.definitions.push(definition);
        Some(DefinitionId::new(self.scopes.definitions.len() - 1))
    }

    fn name(&self, reactor: Node) -> Option<Text> {
        let keyword = reactor.field("keyword");
        let path = &self.sources[keyword.span().source].path;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        match (reactor.optional("name"), reactor.optional("role")) {
            (Some(name), Some(_)) if name.text() != stem => {
                self.report.add(
                    Diagnostic::warning("the main reactor is not named after its file")
                        .label(name.span(), format!("the program will be `bin/{}`", name.text()))
                        .help("leave the name out"),
                );
                Some(name.to_text())
            }
            (Some(name), _) => Some(name.to_text()),
            (None, Some(role)) => Some(Text { text: stem.into(), span: role.span_to(keyword) }),
            (None, None) => self.report.fail(
                Diagnostic::error("this reactor has no name")
                    .at(keyword.span())
                    .help("name it, or write `main reactor` if it is the program"),
            ),
        }
    }
}
