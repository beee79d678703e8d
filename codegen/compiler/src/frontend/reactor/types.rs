//! Types, and the parameters of generic reactors.

use lfc_model::{
    ArraySuffix, DefinitionId, Diagnostic, LanguageRef, NativeType, Suffix, Text, Type, TypeKind,
    TypeParameter,
};
use lfc_program::Portable;

use super::{Checker, PreambleAnswers};
use crate::frontend::classes::Kind;
use crate::frontend::globals::is_plain_array;
use crate::frontend::report::repeated;
use crate::frontend::scopes::check_reserved;
use crate::frontend::syntax::Node;

/// The first word of `T`, `T extends U`, `{= T: Sync =}` or `{= const N: usize =}`.
pub(crate) fn parameter_name<'a>(parameter: Node<'a>) -> &'a str {
    let words = parameter.text().split(|it: char| !it.is_alphanumeric() && it != '_');
    words.into_iter().find(|&word| !word.is_empty() && word != "const").unwrap_or_default()
}

impl<'a> Checker<'a> {
    pub(super) fn type_parameters(self) -> Vec<TypeParameter> {
        let definition = self.definition();
        let mut parameters: Vec<TypeParameter> = vec![];
        for node in definition.node.all("type_parameter") {
            let name = Text { text: parameter_name(node).into(), span: node.span() };
            if let Some(first) = parameters.iter().find(|it| it.name.text == name.text) {
                self.report.add(repeated(
                    format!("`{name}` is declared twice"),
                    first.name.span,
                    name.span,
                ));
            }
            match self.language() {
                _ if definition.is_main() => self.report.add(
                    Diagnostic::error("the main reactor cannot have type parameters").at(name.span),
                ),
                _ if name.text.is_empty() => {
                    self.report
                        .add(Diagnostic::error("this type parameter has no name").at(name.span));
                }
                Some(language) => check_reserved(node, language, self.report),
                None => self.report.add(self.not_structure("type parameters", name.span)),
            }
            let declaration = match node.items()[..] {
                [code] if code.kind() == "code" => Some(code.code()),
                [_] => None,
                ref words => {
                    let words: Vec<_> = words.iter().map(|word| word.text()).collect();
                    Some(Text { text: words.join(" "), span: node.span() })
                }
            };
            parameters.push(TypeParameter { name, declaration });
        }
        self.check_inherited_type_parameters(&parameters);
        parameters
    }

    /// `extends` takes no type arguments, so a subclass passes on its own parameters by name.
    fn check_inherited_type_parameters(self, own: &[TypeParameter]) {
        let name = &self.definition().name;
        for &ancestor in &self.class().lineage {
            for parameter in self.shared.scopes.definition(ancestor).node.all("type_parameter") {
                let wanted = parameter_name(parameter);
                if !own.iter().any(|it| it.name.text == wanted) {
                    self.report.add(
                        Diagnostic::error(format!("`{name}` lacks the type parameter `{wanted}`"))
                            .at(name.span)
                            .label(parameter.span(), "it inherits from a reactor that has it")
                            .help(format!("write `{name}<{wanted}>`")),
                    );
                }
            }
        }
    }

    /// The type of a declaration. The inner `None` means that none is written.
    pub(super) fn written_type(self, declaration: Node) -> Option<Option<Type>> {
        declaration.optional("type").map_or(Some(None), |ty| self.ty(ty).map(Some))
    }

    /// Reports a declaration that has no type, if its language needs one.
    pub(super) fn require_type(self, declaration: Node, ty: &Option<Type>) {
        let needs_one = self.language().is_none_or(|language| language.traits().requires_types);
        if needs_one && ty.is_none() && !declaration.has("type") {
            let name = declaration.name();
            let error =
                Diagnostic::error(format!("`{}` needs a type", name.text())).at(name.span());
            self.report.add(error.help(format!("write it after a colon: `{}: i32`", name.text())));
        }
    }

    pub(super) fn ty(self, node: Node) -> Option<Type> {
        let (globals, file, span) = (self.shared.globals, self.file(), node.span());
        let portable = |ty| Type::portable(ty, span);
        let Some(language) = self.language() else {
            let why = "a reactor with no `@language` can use only portable types";
            return globals.portable(file, node, why).map(portable);
        };
        let is_plain = !node.has("pointer") && !node.has("type_argument");
        let name = node.optional("name").filter(|_| is_plain);
        if let Some(item) = name.and_then(|name| self.named(name.text(), language)) {
            return globals.with_suffixes(file, item, node).map(portable);
        }
        let (base, is_code) = (self.spell(node, language)?, node.has("code"));
        let suffixes = node.all("suffix");
        let is_derived = suffixes.len() > 1 || !suffixes.into_iter().all(is_plain_array);
        if is_derived && self.type_parameter(self.owner, &base).is_some() {
            let kind = TypeKind::Native(self.native(base, is_code, language));
            return Some(Type {
                kind,
                portable: None,
                span,
                pending: globals.suffixes(file, node)?,
            });
        }
        let array = match self.array_suffixes(node, &base, language)?[..] {
            [] => None,
            [suffix] => Some(suffix),
            _ => {
                let error = Diagnostic::error("only portable types can have several dimensions");
                let help = "use a portable item type, such as `f64`, or write the type in `{= =}`";
                return self.report.fail(error.at(span).help(help));
            }
        };
        let native = NativeType { array, ..self.native(base, is_code, language) };
        if native.base.is_empty() {
            return self.report.fail(Diagnostic::error("this type is empty").at(span));
        }
        let portable = language.portable(&native, &|name| self.named(name, language));
        Some(Type { kind: TypeKind::Native(native), portable, span, pending: vec![] })
    }

    fn native(self, base: String, is_code: bool, language: LanguageRef) -> NativeType {
        let mut paths = base.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
        let is_redefined = paths.any(|path| {
            let hides = |code| language.hides_library_type(code, path);
            language.library_types().contains(&path)
                && self.any_preamble(language, path, &self.shared.hidden_types, hides)
        });
        NativeType { base, array: None, is_code, is_redefined }
    }

    /// Those of a type in a language's own spelling, which is `base` without them.
    fn array_suffixes(
        self,
        ty: Node,
        base: &str,
        language: LanguageRef,
    ) -> Option<Vec<ArraySuffix>> {
        let suffixes = ty.all("suffix");
        if let Some(other) = suffixes.iter().find(|it| !is_plain_array(**it)) {
            let what = if other.kind() == "?" { "be optional" } else { "make a tensor" };
            let native = self.native(base.into(), ty.has("code"), language);
            let written: String = suffixes.iter().map(|it| it.text()).collect();
            let help = match language.portable(&native, &|name| self.named(name, language)) {
                _ if ty.parent().is_some_and(|it| it.kind() == "type") => {
                    format!("inside `< >`, write the type as {} does", language.name())
                }
                Some(portable) => format!("write `{portable}{written}`"),
                None => format!("use one such as `f64{written}`"),
            };
            let error = Diagnostic::error(format!("only a portable type can {what}"));
            return self.report.fail(error.at(ty.span()).help(help));
        }
        let array = |suffix| match suffix {
            Suffix::Array(length) => ArraySuffix::Fixed(length),
            _ => ArraySuffix::Variable,
        };
        Some(self.shared.globals.suffixes(self.file(), ty)?.into_iter().map(array).collect())
    }

    /// A type without its suffixes, free of comments, constants and aliases.
    fn spell(self, ty: Node, language: LanguageRef) -> Option<String> {
        let Some(name) = ty.optional("name") else {
            return Some(ty.field("code").code().text.trim().into());
        };
        let is_declared = self.shared.scopes.global(self.file(), name.text()).is_some();
        let mut spelled = match self.named(name.text(), language).filter(|_| is_declared) {
            Some(definition) => definition.to_string(),
            None => name.spelling(),
        };
        let arguments = ty.all("type_argument").into_iter().map(|argument| {
            let base = self.spell(argument, language)?;
            let suffixes = self.array_suffixes(argument, &base, language)?;
            Some(base + &suffixes.iter().map(ArraySuffix::to_string).collect::<String>())
        });
        if ty.has("type_argument") {
            spelled += &format!("<{}>", arguments.collect::<Option<Vec<_>>>()?.join(", "));
        }
        Some(spelled + &"*".repeat(ty.all("pointer").len()))
    }

    /// The portable type that a name stands for, unless the user gives it another meaning.
    fn named(self, name: &str, language: LanguageRef) -> Option<Portable> {
        let portable = self.shared.globals.named(self.file(), name)?;
        let is_parameter = self.type_parameter(self.owner, name).is_some();
        let is_redefined = is_parameter || (name != "time" && self.user_defines(name, language));
        (!is_redefined).then_some(portable)
    }

    /// The position of a class's type parameter of this name.
    fn type_parameter(self, class: DefinitionId, name: &str) -> Option<usize> {
        let parameters = self.shared.scopes.definition(class).node.all("type_parameter");
        parameters.into_iter().position(|it| parameter_name(it) == name)
    }

    /// The position of the class's type parameter that `ty` is, apart from its suffixes.
    pub(super) fn type_parameter_in(self, class: DefinitionId, ty: &Type) -> Option<usize> {
        let TypeKind::Native(native) = &ty.kind else { return None };
        self.type_parameter(class, &native.base)
    }

    fn user_defines(self, name: &str, language: LanguageRef) -> bool {
        let has_one_language = self.shared.scopes.file(self.file()).language.is_some();
        let defines = |code| language.defines_type(code, name);
        has_one_language && self.any_preamble(language, name, &self.shared.user_types, defines)
    }

    /// Whether one that the class can see passes a test about `name`. `known` keeps the answers.
    fn any_preamble(
        self,
        language: LanguageRef,
        name: &str,
        known: &PreambleAnswers,
        test: impl Fn(&'a str) -> bool,
    ) -> bool {
        let scopes = self.shared.scopes;
        let of_class = self.shared.classes[self.owner.index()].members(Kind::Preamble).iter();
        let of_class = of_class
            .map(|it| it.node.field("body").field("text"))
            .map(|code| (code.span(), code.text()));
        let of_files = (scopes.reached_from(self.file()).into_iter())
            .flat_map(|file| &scopes.file(file).preambles)
            .filter(|(other, _)| language.includes(*other));
        of_files.map(|(_, code)| (code.span, code.text.as_str())).chain(of_class).any(
            |(span, code)| {
                *known.borrow_mut().entry((span, name.into())).or_insert_with(|| test(code))
            },
        )
    }
}
