//! The names that can stand at a place in the main file.

use lfc_model::{FileId, LanguageRef};
use lfc_program::units::UNITS;

use super::Sort;
use crate::frontend::classes::{Class, Kind, Member};
use crate::frontend::loader::{POLYGLOT, Parsed};
use crate::frontend::reactor::{Role, parameter_name};
use crate::frontend::scopes::{MAIN_FILE, Scopes, Symbol};
use crate::frontend::syntax::{ITEM_KEYWORDS, MEMBER_KEYWORDS, Node};
use crate::frontend::{attributes, globals, properties};

pub(crate) struct Names<'a> {
    pub scopes: &'a Scopes<'a>,
    pub classes: &'a [Class<'a>],
    pub parsed: &'a Parsed,
    pub languages: &'a [LanguageRef],
}

pub(crate) struct Name<'a> {
    pub name: &'a str,
    pub sort: Sort,
    /// `None` for what is built in.
    pub declaration: Option<Node<'a>>,
    /// If not, the name means something here, but using it is an error.
    pub fits: bool,
}

fn built_in<'a>(sort: Sort, names: impl IntoIterator<Item = &'a str>) -> Vec<Name<'a>> {
    names.into_iter().map(|name| Name { name, sort, declaration: None, fits: true }).collect()
}

/// Those that begin a declaration directly in `node`.
pub(crate) fn keywords(node: Node) -> Vec<Name<'static>> {
    match node.kind() {
        "file" => built_in(Sort::Keyword, ITEM_KEYWORDS.into_iter().chain(["preamble"])),
        // `mutation` is parsed only to be refused.
        "reactor" | "mode" => {
            built_in(Sort::Keyword, MEMBER_KEYWORDS.into_iter().filter(|&it| it != "mutation"))
        }
        _ => vec![],
    }
}

impl<'a> Names<'a> {
    /// What a name, or the path of an import, stands for.
    pub(crate) fn declaration(&self, word: Node<'a>) -> Option<Node<'a>> {
        let parent = word.parent()?;
        match (parent.kind(), word.field_name()) {
            ("import", _) => Some(self.scopes.file(self.file_of(parent.field("item"))?).root),
            ("imported" | "reference", "alias") => self.declaration(parent.name()),
            ("type_parameter", _) => Some(parent),
            (
                "reactor" | "struct" | "enum" | "variant" | "constant" | "field" | "parameter"
                | "state" | "method" | "port" | "timer" | "action" | "watchdog" | "mode"
                | "instantiation" | "reaction",
                "name",
            ) => Some(parent),
            _ if word.kind() == "word" => self.global(word).filter(|it| it.kind() == "constant"),
            _ => {
                let found = self.at(word).into_iter().filter(|it| it.name == word.text());
                found.min_by_key(|it| !it.fits)?.declaration
            }
        }
    }

    /// The class that a reactor defines, or that an instantiation makes.
    pub(crate) fn class_of(&self, node: Node) -> Option<&'a Class<'a>> {
        let index = match node.kind() {
            "reactor" => {
                self.scopes.definitions.iter().position(|it| it.node.span() == node.span())
            }
            "instantiation" => {
                let mut files = self.scopes.files.iter();
                let file = files.find(|it| it.root.span().source == node.span().source)?;
                match file.class(node.field("class"))? {
                    Symbol::Reactor(id) => Some(id.index()),
                    _ => None,
                }
            }
            _ => None,
        };
        Some(&self.classes[index?])
    }

    /// The names that could take the place of `word`.
    pub(crate) fn at(&self, word: Node<'a>) -> Vec<Name<'a>> {
        let Some(parent) = word.parent() else { return vec![] };
        let own = self.class_around(word);
        let of_kind = |class, wanted| members(class, |kind, _| kind == wanted);
        let languages = self.languages.iter().map(|it| it.name());
        match (parent.kind(), word.field_name()) {
            ("reference", "child") => of_kind(own, Kind::Child),
            ("reference", "name") => self.in_reference(parent),
            ("transition", _) => of_kind(own, Kind::Mode),
            ("instantiation", "class") | ("reactor", "base") => {
                self.symbols(MAIN_FILE, |sort, _| sort == Sort::Reactor)
            }
            ("imported", "name") => self
                .file_of(parent)
                .map_or(vec![], |file| self.symbols(file, |_, is_imported| !is_imported)),
            ("argument", "name") => self.arguments(parent),
            ("type_name", _) => self.types(word),
            ("array_suffix", _) => self.globals("constant"),
            ("variant_name", "enum") => self.globals("enum"),
            ("variant_name", _) => match self.global(parent.field("enum")) {
                // After `state count: int`, the start of `(child.out) -> ...` looks like a value.
                None => self.ports_of(parent.field("enum"), Role::From),
                definition => parts(definition, "variant"),
            },
            ("field_value", "name") => {
                parts(parent.parent().and_then(|it| self.expected(it)), "field")
            }
            // After `state count = 0`, a word on the next line begins a declaration.
            ("time", _) if word.starts_on_a_line_after(parent.field("amount")) => self.starts(word),
            // So does a `(` after `state count: int`.
            ("round_list", _)
                if parent.field_name() == "construction"
                    && parent
                        .parent()
                        .is_some_and(|it| parent.starts_on_a_line_after(it.name())) =>
            {
                self.starts(word)
            }
            ("time", _) => {
                built_in(Sort::Unit, UNITS.iter().flat_map(|(_, names)| names.iter().copied()))
            }
            ("target", _) => built_in(Sort::Keyword, languages.chain([POLYGLOT[0]])),
            ("property", _) => self.properties(parent),
            ("attribute", _) => built_in(Sort::Property, attributes::names()),
            ("attribute_argument", _) => match parent.parent().map(|it| it.name().text()) {
                Some("language") => built_in(Sort::Keyword, languages),
                Some("on_loss") => built_in(Sort::Keyword, ["stop", "continue"]),
                Some("restart") if !parent.has("name") => {
                    built_in(Sort::Keyword, ["fresh", "exact"])
                }
                _ => self.values(word),
            },
            (_, "name" | "alias") | ("type_parameter", _) => vec![],
            _ if word.kind() == "identifier" => self.values(word),
            _ => vec![],
        }
    }

    /// In the order in which the compiler looks a name up.
    fn values(&self, word: Node<'a>) -> Vec<Name<'a>> {
        let is_default = word.ancestors().any(|it| it.kind() == "parameter");
        let mut names =
            members(self.class_around(word), |kind, _| kind == Kind::Parameter && !is_default);
        names.extend(parts(self.expected(word), "variant"));
        names.extend(self.globals("constant"));
        if word.field_name() == "value" {
            names.extend(self.globals("enum"));
        }
        names
    }

    /// The main file's declarations of one kind.
    fn globals(&self, kind: &str) -> Vec<Name<'a>> {
        let mut names = self.symbols(MAIN_FILE, |_, _| true);
        names.retain(|it| it.declaration.is_some_and(|it| it.kind() == kind));
        names
    }

    /// A struct, an enum or a constant that the main file can name.
    pub(crate) fn global_named(&self, name: &str) -> Option<Node<'a>> {
        let names = self.symbols(MAIN_FILE, |sort, _| sort != Sort::Reactor);
        names.into_iter().find(|it| it.fits && it.name == name)?.declaration
    }

    fn class_around(&self, node: Node) -> Option<&'a Class<'a>> {
        self.class_of(node.ancestors().find(|it| it.kind() == "reactor")?)
    }

    fn file_of(&self, imported: Node) -> Option<FileId> {
        self.parsed.imports.get(&imported.name().span()).copied()
    }

    fn in_reference(&self, reference: Node<'a>) -> Vec<Name<'a>> {
        let (own, parent) = (self.class_around(reference), reference.parent().unwrap_or(reference));
        let role = match (parent.kind(), reference.field_name()) {
            ("triggers", _) => Role::Trigger,
            (_, "source") => Role::Source,
            (_, "effect") => Role::Effect,
            (_, "from") => Role::From,
            (_, "to") => Role::To,
            _ => Role::WidthOf,
        };
        if let Some(child) = reference.optional("child") {
            return self.ports_of(child, role);
        }
        let word = reference.name();
        let follows_reaction =
            role == Role::Source && word.starts_on_a_line_after(parent.field("triggers"));
        let mut names =
            members(own, |kind, it| kind == Kind::Child || role.accepts(kind, it, false));
        if role == Role::Trigger {
            names.extend(built_in(Sort::Event, ["startup", "shutdown", "reset"]));
        } else if follows_reaction || word.span().start == parent.span().start {
            names.extend(
                word.ancestors().find(|it| it.kind() == "reactor").map_or(vec![], keywords),
            );
        }
        names
    }

    fn ports_of(&self, child: Node, role: Role) -> Vec<Name<'a>> {
        let instance = self.class_around(child).and_then(|own| own.find(child.text()));
        let class = instance.and_then(|(_, _, instance)| self.class_of(instance.node));
        members(class, |kind, it| role.accepts(kind, it, true))
    }

    /// What can begin a member of the reactor around `word`.
    fn starts(&self, word: Node<'a>) -> Vec<Name<'a>> {
        let can_start =
            |kind, it: Member| kind == Kind::Child || Role::From.accepts(kind, it, false);
        let mut names = members(self.class_around(word), can_start);
        names.extend(word.ancestors().find(|it| it.kind() == "reactor").map_or(vec![], keywords));
        names
    }

    /// The parameters that no other argument sets.
    fn arguments(&self, argument: Node<'a>) -> Vec<Name<'a>> {
        let Some(instance) = argument.parent() else { return vec![] };
        let others = instance.all("argument").into_iter().filter(|it| it.span() != argument.span());
        let given: Vec<_> = others.map(|it| it.name().text()).collect();
        members(self.class_of(instance), |kind, it| {
            kind == Kind::Parameter && !given.contains(&it.node.name().text())
        })
    }

    fn types(&self, word: Node<'a>) -> Vec<Name<'a>> {
        let mut names = built_in(Sort::Type, globals::built_in_names());
        names.extend(self.symbols(MAIN_FILE, |sort, _| sort == Sort::Type));
        names.extend(word.ancestors().flat_map(|it| it.all("type_parameter")).map(|node| Name {
            name: parameter_name(node),
            sort: Sort::Type,
            declaration: Some(node),
            fits: true,
        }));
        names
    }

    fn properties(&self, property: Node) -> Vec<Name<'a>> {
        let target = property.parent().and_then(Node::parent).filter(|it| it.kind() == "target");
        let Some(target) = target else { return vec![] };
        let named =
            self.languages.iter().find(|it| it.name().eq_ignore_ascii_case(target.name().text()));
        built_in(
            Sort::Property,
            properties::names(named.map_or(self.languages, std::slice::from_ref)),
        )
    }

    /// All that a file names. `fits` is also told whether the file imports one.
    fn symbols(&self, file: FileId, fits: impl Fn(Sort, bool) -> bool) -> Vec<Name<'a>> {
        let names = self.scopes.file(file).symbols().filter_map(|(name, symbol, is_imported)| {
            let (sort, node) = match symbol {
                Symbol::Reactor(id) => (Sort::Reactor, self.scopes.definition(id).node),
                Symbol::Global(index) => {
                    let node = self.scopes.globals[index].1;
                    (if node.kind() == "constant" { Sort::Constant } else { Sort::Type }, node)
                }
                Symbol::Broken => return None,
            };
            let fits = fits(sort, is_imported) && !node.has("role");
            Some(Name { name, sort, declaration: Some(node), fits })
        });
        names.collect()
    }
}

/// The variants of an enum, or the fields of a struct.
fn parts<'a>(owner: Option<Node<'a>>, kind: &str) -> Vec<Name<'a>> {
    let sort = if kind == "variant" { Sort::Variant } else { Sort::Field };
    let parts = owner.into_iter().flat_map(|owner| owner.all(kind));
    parts
        .map(|it| Name { name: it.name().text(), sort, declaration: Some(it), fits: true })
        .collect()
}

fn members<'a>(class: Option<&Class<'a>>, fits: impl Fn(Kind, Member) -> bool) -> Vec<Name<'a>> {
    let named = class.into_iter().flat_map(Class::named).map(|(name, kind, member)| {
        let sort = match kind {
            Kind::Child => Sort::Instance,
            Kind::Port => Sort::Port,
            Kind::Mode => Sort::Mode,
            Kind::Timer | Kind::Action | Kind::Watchdog => Sort::Event,
            _ => Sort::Parameter,
        };
        Name { name, sort, declaration: Some(member.node), fits: fits(kind, member) }
    });
    named.collect()
}
