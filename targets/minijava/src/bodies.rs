//! The third pass: resolves the names in each body, and checks its types.

use std::collections::HashMap;

use lfc_model::Diagnostic;
use lfc_model::syntax::Node;

use crate::classes::{ClassId, Classes, Method, Type};
use crate::errors::Errors;
use crate::full_java::{self, MAIN_PARAMETER, OTHER_PRINTS};
use crate::program::{Body, Expression, Local, Operation, Program, Statement, THIS, Variable};

/// Several frames have to fit in the margin that `check_stack` leaves.
const MOST_VARIABLES: usize = 2000;

type Checked<T> = Result<T, Diagnostic>;
/// An expression, but for its line.
type Parts = (Operation, Vec<Expression>, Type);

pub(crate) fn check(file: Node, classes: Classes, errors: Errors) -> Checked<Program> {
    let checker = |node, class| Checker::new(&classes, class, errors, node);
    let main = file.items().first().and_then(|it| it.optional("main"));
    let main = main.map(|node| checker(node, None).main(node)).transpose()?;
    let nodes = file.items().into_iter().flat_map(|it| it.all("method"));
    let bodies = nodes
        .zip(&classes.methods)
        .map(|(node, it)| checker(node, Some(it.class)).method(node, it));
    Ok(Program { bodies: bodies.collect::<Checked<_>>()?, main, classes })
}

struct Checker<'a> {
    classes: &'a Classes,
    /// Of `this`.
    class: Option<ClassId>,
    errors: Errors<'a>,
    locals: HashMap<String, usize>,
    body: Body,
}

impl<'a> Checker<'a> {
    fn new(classes: &'a Classes, class: Option<ClassId>, errors: Errors<'a>, node: Node) -> Self {
        let body = Body {
            locals: vec![],
            statements: vec![],
            result: None,
            line: errors.line(node),
            allocates: false,
            callees: vec![],
        };
        Self { classes, class, errors, locals: HashMap::new(), body }
    }

    fn main(mut self, node: Node) -> Checked<Body> {
        self.declare(node.name().text(), Type::StringArray);
        self.contents(node, "function 'main'")?;
        Ok(self.body)
    }

    fn method(mut self, node: Node, method: &Method) -> Checked<Body> {
        self.declare("this", Type::Object(method.class));
        for (name, ty) in &method.parameters {
            self.declare(&name.text, *ty);
        }
        self.contents(node, &format!("method '{}'", method.name))?;
        let result = self.expression(node.field("result"))?;
        if !self.classes.fits(result.ty, method.result) {
            let text = format!(
                "Type mismatch in method '{}' return value: cannot convert {}",
                method.name,
                self.conversion(result.ty, method.result)
            );
            return Err(self.errors.plain(node.field("result"), text));
        }
        Ok(Body { result: Some(result), ..self.body })
    }

    /// Gives whether the name is new.
    fn declare(&mut self, name: &str, ty: Type) -> bool {
        self.body.locals.push(Local { name: name.into(), ty });
        self.locals.insert(name.into(), self.body.locals.len() - 1).is_none()
    }

    fn contents(&mut self, node: Node, owner: &str) -> Checked<()> {
        if self.body.locals.len() + node.all("local").len() > MOST_VARIABLES {
            let text = format!("There can be at most {MOST_VARIABLES} variables in {owner}");
            return Err(self.errors.plain(node.name(), text));
        }
        for local in node.all("local") {
            let name = local.name().text();
            let ty = self.classes.resolve(local.field("type"), |node, ty| {
                self.errors.with_line(node, format!("Variable '{name}' has invalid type '{ty}'"))
            })?;
            if !self.declare(name, ty) {
                let text = format!("Variable '{name}' in {owner} is declared more than once");
                return Err(self.errors.plain(local.name(), text));
            }
        }
        self.body.statements = self.statements(node.all("statement"))?;
        Ok(())
    }

    fn statements(&mut self, nodes: Vec<Node>) -> Checked<Vec<Statement>> {
        // Unoptimized, `collect` would put a dozen frames on the stack for each nested block.
        let mut statements = vec![];
        for node in nodes {
            statements.push(self.statement(node)?);
        }
        Ok(statements)
    }

    fn statement(&mut self, node: Node) -> Checked<Statement> {
        Ok(match node.kind() {
            "block" => Statement::Block(self.statements(node.items())?),
            "assignment" => self.assignment(node)?,
            "if" => Statement::If {
                condition: self.fitting(node.field("condition"), Type::Boolean)?,
                then: self.statement(node.field("then"))?.into(),
                otherwise: self.statement(node.field("else"))?.into(),
            },
            "while" => Statement::While {
                condition: self.fitting(node.field("condition"), Type::Boolean)?,
                body: self.statement(node.field("body"))?.into(),
            },
            _ => match self.expression(node.field("value"))? {
                value if value.ty == Type::Int => Statement::Print(value),
                _ => {
                    let text = "Incompatible type argument in 'println' function";
                    let error = self.errors.with_line(node.field("value"), text);
                    return Err(OTHER_PRINTS.explain(error));
                }
            },
        })
    }

    fn assignment(&mut self, node: Node) -> Checked<Statement> {
        let Some(index) = node.optional("index") else {
            let (variable, ty) = self.variable(node.name())?;
            return Ok(Statement::Assign(variable, self.fitting(node.field("value"), ty)?));
        };
        let (array, element) = self.array(node.name())?;
        let operands =
            [array, self.fitting(index, Type::Int)?, self.fitting(node.field("value"), element)?];
        Ok(Statement::Store { operands: operands.into(), line: self.errors.line(node) })
    }

    fn variable(&self, node: Node) -> Checked<(Variable, Type)> {
        let name = node.text();
        if let Some(&position) = self.locals.get(name) {
            return Ok((Variable::Local(position), self.body.locals[position].ty));
        }
        let field = self.class.and_then(|class| self.classes.field(class, name));
        field.map(|it| (Variable::Field(it.offset), it.ty)).ok_or_else(|| {
            let fields = self.class.iter().flat_map(|&it| &self.classes.all[it].fields);
            let names =
                self.body.locals.iter().map(|it| &*it.name).chain(fields.map(|it| &*it.name.text));
            let error = self.errors.with_line(node, format!("Identifier '{name}' is undefined"));
            full_java::explain_name(name, error.suggest(name, names))
        })
    }

    fn conversion(&self, from: Type, to: Type) -> String {
        format!("from '{}' to '{}'", self.classes.spell(from), self.classes.spell(to))
    }

    fn fitting(&mut self, node: Node, ty: Type) -> Checked<Expression> {
        let value = self.expression(node)?;
        if self.classes.fits(value.ty, ty) {
            return Ok(value);
        }
        let text = format!("Type mismatch: cannot convert {}", self.conversion(value.ty, ty));
        Err(self.errors.with_line(node, text))
    }

    /// With the type of its elements.
    fn array(&mut self, node: Node) -> Checked<(Expression, Type)> {
        let array = self.expression(node)?;
        let found = self.classes.spell(array.ty);
        let text = || format!("The type of expression must be 'int[]' but resolved to '{found}'");
        let element = array.ty.element().ok_or_else(|| {
            let error = self.errors.with_line(node, text());
            if array.ty == Type::StringArray { MAIN_PARAMETER.explain(error) } else { error }
        })?;
        Ok((array, element))
    }

    fn expression(&mut self, node: Node) -> Checked<Expression> {
        let (operation, operands, ty) = match node.kind() {
            "parentheses" => return self.expression(node.field("value")),
            "binary" => self.binary(node),
            "not" => self.not(node),
            "element" => self.element(node),
            "measure" => {
                self.array(node.field("array")).map(|it| (Operation::Length, vec![it.0], Type::Int))
            }
            "call" => self.call(node),
            "new_array" => self.new_array(node),
            _ => self.leaf(node).map(|(operation, ty)| (operation, vec![], ty)),
        }?;
        // A chain of calls may take several lines.
        let line = self.errors.line(node.optional("name").unwrap_or(node));
        Ok(Expression { operation, operands, ty, line })
    }

    fn leaf(&mut self, node: Node) -> Checked<(Operation, Type)> {
        let (text, errors) = (node.text(), self.errors);
        Ok(match node.kind() {
            "integer" => {
                let error = |_| {
                    errors.with_line(
                        node,
                        format!("The literal {text} of type 'int' is out of range"),
                    )
                };
                (Operation::Integer(text.parse().map_err(error)?), Type::Int)
            }
            "truth" => (Operation::Truth(text == "true"), Type::Boolean),
            "self" => {
                let error =
                    || errors.plain(node, "Cannot refer to 'this' outside of a class method");
                (
                    Operation::Read(Variable::Local(THIS)),
                    Type::Object(self.class.ok_or_else(error)?),
                )
            }
            "new_object" => {
                let name = node.name().text();
                let class = self.classes.find(name).ok_or_else(|| {
                    let error = errors
                        .with_line(node.name(), format!("'{name}' cannot be resolved to a type"));
                    full_java::explain_name(name, error.suggest(name, self.classes.names()))
                })?;
                self.body.allocates = true;
                (Operation::NewObject(class), Type::Object(class))
            }
            _ => self.variable(node).map(|(variable, ty)| (Operation::Read(variable), ty))?,
        })
    }

    fn binary(&mut self, node: Node) -> Checked<Parts> {
        let (left, right) =
            (self.expression(node.field("left"))?, self.expression(node.field("right"))?);
        let operator = node.field("operator");
        let (operation, takes, gives) = match operator.text() {
            "+" => (Operation::Add, Type::Int, Type::Int),
            "-" => (Operation::Subtract, Type::Int, Type::Int),
            "*" => (Operation::Multiply, Type::Int, Type::Int),
            "<" => (Operation::Less, Type::Int, Type::Boolean),
            _ => (Operation::And, Type::Boolean, Type::Boolean),
        };
        if left.ty == takes && right.ty == takes {
            return Ok((operation, vec![left, right], gives));
        }
        let [left, right] = [left.ty, right.ty].map(|it| self.classes.spell(it));
        let text = format!(
            "Operator '{}' is undefined for argument types '{left}', '{right}'",
            operator.text()
        );
        Err(self.errors.with_line(operator, text))
    }

    fn not(&mut self, node: Node) -> Checked<Parts> {
        let value = self.expression(node.field("value"))?;
        if value.ty == Type::Boolean {
            return Ok((Operation::Not, vec![value], Type::Boolean));
        }
        let text = format!(
            "Operator '!' is undefined for argument of type '{}'",
            self.classes.spell(value.ty)
        );
        Err(self.errors.with_line(node, text))
    }

    fn element(&mut self, node: Node) -> Checked<Parts> {
        let (array, element) = self.array(node.field("array"))?;
        Ok((
            Operation::Element,
            vec![array, self.fitting(node.field("index"), Type::Int)?],
            element,
        ))
    }

    fn new_array(&mut self, node: Node) -> Checked<Parts> {
        let size = self.expression(node.field("size"))?;
        if size.ty != Type::Int {
            let text = format!("Cannot convert {}", self.conversion(size.ty, Type::Int));
            return Err(self.errors.with_line(node.field("size"), text));
        }
        self.body.allocates = true;
        let ty =
            if node.field("element").text() == "int" { Type::IntArray } else { Type::BooleanArray };
        Ok((Operation::NewArray, vec![size], ty))
    }

    fn call(&mut self, node: Node) -> Checked<Parts> {
        let (classes, errors, name) = (self.classes, self.errors, node.name().text());
        let receiver = self.expression(node.field("receiver"))?;
        let ty = classes.spell(receiver.ty);
        let Type::Object(class) = receiver.ty else {
            return Err(errors.with_line(
                node.field("receiver"),
                format!("Cannot invoke method of type '{ty}'"),
            ));
        };
        let id = classes.method(class, name).ok_or_else(|| {
            let names = classes.all[class].vtable.iter().map(|&it| &*classes.methods[it].name.text);
            let text = format!("Method '{name}' is undefined for type '{ty}'");
            errors.with_line(node.name(), text).suggest(name, names)
        })?;
        let mut operands = vec![receiver];
        for argument in node.all("argument") {
            operands.push(self.expression(argument)?);
        }
        self.check_arguments(node.name(), &classes.methods[id], &operands[1..])?;
        self.body.callees.push(id);
        Ok((Operation::Call(id), operands, classes.methods[id].result))
    }

    fn check_arguments(&self, name: Node, method: &Method, given: &[Expression]) -> Checked<()> {
        let fits = |(value, (_, ty)): (&Expression, &(_, Type))| self.classes.fits(value.ty, *ty);
        if given.len() == method.parameters.len() && given.iter().zip(&method.parameters).all(fits)
        {
            return Ok(());
        }
        let fault = if given.is_empty() { "Insufficient" } else { "Incompatible" };
        let text = format!("{fault} arguments given in method '{}' call", method.name);
        let taken: Vec<_> = method.parameters.iter().map(|it| self.classes.spell(it.1)).collect();
        let given: Vec<_> = given.iter().map(|it| self.classes.spell(it.ty)).collect();
        let note = format!("it takes ({}), and is given ({})", taken.join(", "), given.join(", "));
        Err(self.errors.with_line(name, text).note(note))
    }
}
