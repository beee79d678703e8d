//! Reads an expression of target code, and computes it on the way.

use lfc_model::{Arithmetic, LanguageRef};
use lfc_program::Number;

use super::tokens::Token;
use super::values::{Computed, Value, binary, unify};
use super::{functions, literals};

/// Gives names their values.
pub(crate) trait Names {
    /// `is_member` if it follows `self->`, `self.` or `this.`. `depth` is the nesting so far.
    fn value(&mut self, name: &str, is_member: bool, depth: usize) -> Computed;
}

/// Of brackets and of names that stand for other code, together. It bounds the stack.
const DEEPEST: usize = 150;
/// Two precedences: that of a comparison in Rust and Python, and that of `*`.
const COMPARISON: u8 = 3;
const PRODUCT: u8 = 11;

pub(crate) fn compute(
    tokens: &[Token],
    language: LanguageRef,
    names: &mut dyn Names,
    depth: usize,
) -> Computed {
    let arithmetic = language.traits().arithmetic;
    let mut formula = Formula { rest: tokens, language, arithmetic, names, depth };
    let value = formula.expression()?;
    if formula.rest.is_empty() { Ok(value) } else { Err(formula.unexpected()) }
}

struct Formula<'a> {
    rest: &'a [Token<'a>],
    language: LanguageRef,
    arithmetic: Arithmetic,
    names: &'a mut dyn Names,
    depth: usize,
}

impl<'a> Formula<'a> {
    fn is_flooring(&self) -> bool {
        self.arithmetic == Arithmetic::Flooring
    }

    fn peek(&self) -> &'a str {
        self.rest.first().map_or("", |token| token.text)
    }

    fn take(&mut self, text: &str) -> bool {
        let is_next = self.peek() == text;
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn expect(&mut self, text: &str) -> Computed<()> {
        if self.take(text) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn word(&mut self) -> Computed<&'a str> {
        let word = self.rest.first().filter(|it| it.is_word()).ok_or_else(|| self.unexpected())?;
        self.rest = &self.rest[1..];
        Ok(word.text)
    }

    fn unexpected(&self) -> String {
        match self.peek() {
            "" => "the expression is not complete".into(),
            text => format!("the compiler cannot compute `{text}` here"),
        }
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Computed) -> Computed {
        if self.depth >= DEEPEST {
            return Err("this is nested too deeply, or defined by itself".into());
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    fn expression(&mut self) -> Computed {
        let value = self.operations(0)?;
        if self.is_flooring() && self.take("if") {
            let condition = self.operations(0)?;
            self.expect("else")?;
            let otherwise = self.nested(Self::expression)?;
            return self.choose(condition, value, otherwise);
        }
        if !self.take("?") {
            return Ok(value);
        }
        let then = self.nested(Self::expression)?;
        self.expect(":")?;
        let otherwise = self.nested(Self::expression)?;
        self.choose(value, then, otherwise)
    }

    fn choose(&self, condition: Value, then: Value, otherwise: Value) -> Computed {
        let (then, otherwise) = unify(then, otherwise, self.arithmetic)?;
        Ok(if condition.is_true()? { then } else { otherwise })
    }

    fn precedence(&self, operator: &str) -> Option<u8> {
        Some(match operator {
            "or" if self.is_flooring() => 1,
            "and" if self.is_flooring() => 2,
            "||" => 1,
            "&&" => 2,
            "==" | "!=" | "<" | "<=" | ">" | ">="
                if matches!(self.arithmetic, Arithmetic::Inferring | Arithmetic::Flooring) =>
            {
                COMPARISON
            }
            "|" => 4,
            "^" => 5,
            "&" => 6,
            "==" | "!=" | "===" | "!==" => 7,
            "<" | "<=" | ">" | ">=" => 8,
            "<<" | ">>" | ">>>" => 9,
            "+" | "-" => 10,
            "*" | "/" | "//" | "%" => PRODUCT,
            "**" if matches!(self.arithmetic, Arithmetic::Floating | Arithmetic::Flooring) => 12,
            _ => return None,
        })
    }

    /// Takes the operators that bind more tightly than `above`.
    fn operations(&mut self, above: u8) -> Computed {
        let mut value = self.nested(Self::prefixed)?;
        while self.take("as") {
            let name = self.word()?;
            let ty = self.language.number_type(name).ok_or_else(|| no_number(name))?;
            value = match (value, self.arithmetic) {
                (_, Arithmetic::Floating) => value,
                // Nothing is inferred through a cast.
                (Value::Untyped { .. }, _) => value.cast(Number::I32)?.cast(ty)?,
                _ => value.cast(ty)?,
            };
        }
        while let Some(precedence) = self.precedence(self.peek()).filter(|&it| it > above) {
            let operator = self.peek();
            self.take(operator);
            let right = self.nested(|it| it.operations(precedence - u8::from(operator == "**")))?;
            // In Python, `a < b < c` does not compare the result of `a < b`.
            if precedence == COMPARISON && self.precedence(self.peek()) == Some(COMPARISON) {
                return Err(self.unexpected());
            }
            value = binary(operator, value, right, self.arithmetic)?;
        }
        Ok(value)
    }

    fn prefixed(&mut self) -> Computed {
        if let sign @ ("-" | "+") = self.peek() {
            self.take(sign);
            // In Python, `-2 ** 2` is -4.
            let operand =
                self.nested(
                    |it| if it.is_flooring() { it.operations(PRODUCT) } else { it.prefixed() },
                )?;
            return binary(sign, Value::untyped(0), operand, self.arithmetic);
        }
        if self.is_flooring() && self.take("not") {
            return Ok(Value::Bool(!self.nested(|it| it.operations(COMPARISON - 1))?.is_true()?));
        }
        if self.take("!") {
            let operand = self.nested(Self::prefixed)?;
            if self.arithmetic == Arithmetic::Inferring && !matches!(operand, Value::Bool(_)) {
                return Err("the compiler cannot compute `!` of a number".into());
            }
            return Ok(Value::Bool(!operand.is_true()?));
        }
        if let Some(ty) = self.type_between("(", ")") {
            return self.nested(Self::prefixed)?.cast(ty);
        }
        let mut value = self.primary()?;
        while self.take(".") {
            let method = format!(".{}", self.word()?);
            value = self.call(&method, vec![value])?;
        }
        Ok(value)
    }

    /// Takes the type of a cast of C or C++, if one is next.
    fn type_between(&mut self, open: &str, close: &str) -> Option<Number> {
        (self.arithmetic == Arithmetic::Promoting && self.peek() == open).then_some(())?;
        let words = self.rest[1..].iter().take_while(|token| token.is_word());
        let words: Vec<_> = words.map(|token| token.text).collect();
        (self.rest.get(1 + words.len())?.text == close).then_some(())?;
        let ty = self.language.number_type(&words.join(" "))?;
        self.rest = &self.rest[words.len() + 2..];
        Some(ty)
    }

    fn primary(&mut self) -> Computed {
        let text = self.peek();
        if text.starts_with(|first: char| first.is_ascii_digit()) {
            let value = literals::number(text, self.language).ok_or_else(|| self.unexpected());
            self.take(text);
            return value;
        }
        if text == "(" {
            return self.between("(", ")");
        }
        match self.word()? {
            word @ ("True" | "False") if self.is_flooring() => Ok(Value::Bool(word == "True")),
            word @ ("true" | "false") => Ok(Value::Bool(word == "true")),
            "if" => self.if_else(),
            "self" | "this" if self.take("->") || self.take(".") => {
                let name = self.word()?;
                self.names.value(name, true, self.depth)
            }
            "static_cast" => {
                let ty = self.type_between("<", ">").ok_or_else(|| self.unexpected())?;
                self.between("(", ")")?.cast(ty)
            }
            word => self.named(word),
        }
    }

    fn between(&mut self, open: &str, close: &str) -> Computed {
        self.expect(open)?;
        let value = self.expression()?;
        self.expect(close).and(Ok(value))
    }

    fn if_else(&mut self) -> Computed {
        let (condition, then) = (self.expression()?, self.between("{", "}")?);
        self.expect("else")?;
        let otherwise =
            if self.take("if") { self.nested(Self::if_else)? } else { self.between("{", "}")? };
        self.choose(condition, then, otherwise)
    }

    fn named(&mut self, first: &str) -> Computed {
        let separator = if matches!(self.arithmetic, Arithmetic::Floating | Arithmetic::Flooring) {
            "."
        } else {
            "::"
        };
        let mut path = first.to_owned();
        while self.take(separator) {
            path = path + separator + self.word()?;
        }
        match self.peek() {
            "(" => self.call(&path, vec![]),
            _ => self.names.value(&path, false, self.depth),
        }
    }

    fn call(&mut self, path: &str, mut arguments: Vec<Value>) -> Computed {
        let unknown = || format!("the compiler cannot call `{}`", path.trim_start_matches('.'));
        self.expect("(")?;
        while !self.take(")") {
            arguments.push(self.expression()?);
            if self.peek() != ")" {
                self.expect(",")?;
            }
        }
        functions::call(path, &arguments, self.arithmetic).ok_or_else(unknown)?
    }
}

fn no_number(ty: &str) -> String {
    format!("the compiler cannot compute with a `{ty}`")
}
