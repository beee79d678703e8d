//! What a reactor needs of an FMU's `modelDescription.xml`.

use std::collections::{BTreeSet, HashMap};

use lfc_backend::fmi::Version;
use lfc_model::{Diagnostic, SourceId, Span};
use roxmltree::{Document, Node};

/// Of one array.
const MOST_ITEMS: usize = 1 << 24;

/// FMI's types, each with its LF type and its C type. FMI 2 has four of them, with other names.
const TYPES: [(&str, &str, &str); 13] = [
    ("Float32", "f32", "float"),
    ("Float64", "f64", "double"),
    ("Int8", "i8", "int8_t"),
    ("UInt8", "u8", "uint8_t"),
    ("Int16", "i16", "int16_t"),
    ("UInt16", "u16", "uint16_t"),
    ("Int32", "i32", "int32_t"),
    ("UInt32", "u32", "uint32_t"),
    ("Int64", "i64", "int64_t"),
    ("UInt64", "u64", "uint64_t"),
    ("Boolean", "bool", "bool"),
    ("String", "string", "const char*"),
    ("Binary", "bytes", "uint8_t"),
];

pub(crate) struct Model {
    pub version: Version,
    pub identifier: String,
    pub token: String,
    pub start_time: f64,
    /// In nanoseconds.
    pub step: Option<i64>,
    pub tolerance: Option<f64>,
    pub has_event_mode: bool,
    pub can_vary_step: bool,
    pub is_once_per_process: bool,
    pub variables: Vec<Variable>,
    pub span: Span,
}

pub(crate) struct Variable {
    pub name: String,
    pub reference: u32,
    pub role: Role,
    /// What its functions end in, such as `Float64` or `Real`.
    pub accessor: &'static str,
    pub lf_type: &'static str,
    pub c_type: &'static str,
    pub shape: Vec<usize>,
    /// One for each item: text as it is, and others as C and LF both write them.
    pub start: Option<Vec<String>>,
    pub is_discrete: bool,
    pub unit: Option<String>,
    pub span: Span,
}

pub(crate) enum Role {
    Input,
    /// With the positions of the inputs that it follows at once.
    Output(BTreeSet<usize>),
    Parameter,
    /// The value that an output or a state starts with.
    Start,
}

impl Variable {
    pub(crate) fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether LF has it as a tensor.
    pub(crate) fn is_tensor(&self) -> bool {
        self.shape.len() > 1 && self.lf_type != "bool"
    }
}

struct Reader<'a> {
    source: SourceId,
    version: Version,
    /// Those below `ModelVariables`, by what `ModelStructure` calls them.
    listed: HashMap<u32, Node<'a, 'a>>,
    declared_types: HashMap<&'a str, Node<'a, 'a>>,
}

/// Gives `None` after reporting an error.
pub(crate) fn read(source: SourceId, text: &str, report: &mut Vec<Diagnostic>) -> Option<Model> {
    let document = Document::parse(text).map_err(|error| {
        let line =
            text.split_inclusive('\n').take(error.pos().row as usize - 1).map(str::len).sum();
        let span = Span { source, start: line, end: line };
        Diagnostic::error("the description of this FMU is not XML").label(span, error.to_string())
    });
    let model = document
        .and_then(|it| Reader::new(source, it.root_element())?.model(it.root_element(), report));
    model.map_err(|error| report.push(error)).ok()
}

fn children<'a>(node: Node<'a, 'a>, name: &str) -> impl Iterator<Item = Node<'a, 'a>> {
    child(node, name).into_iter().flat_map(|it| it.children()).filter(Node::is_element)
}

fn child<'a>(node: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|it| it.has_tag_name(name))
}

fn is_set(node: Node, flag: &str) -> bool {
    matches!(node.attribute(flag).map(str::trim), Some("true" | "1"))
}

impl<'a> Reader<'a> {
    fn new(source: SourceId, root: Node<'a, 'a>) -> Result<Self, Diagnostic> {
        let types =
            children(root, "TypeDefinitions").filter_map(|it| Some((it.attribute("name")?, it)));
        let mut this = Self {
            source,
            version: Version::Two,
            listed: HashMap::new(),
            declared_types: types.collect(),
        };
        this.version = match this.text(root, "fmiVersion")?.split('.').next() {
            Some("2") => Version::Two,
            Some("3") => Version::Three,
            _ => return Err(this.error(root, "only FMI 2.0 and 3.0 can be imported")),
        };
        for (position, node) in (1..).zip(children(root, "ModelVariables")) {
            this.listed.insert(this.key(position, node)?, node);
        }
        Ok(this)
    }

    fn key(&self, position: u32, node: Node) -> Result<u32, Diagnostic> {
        match self.version {
            Version::Two => Ok(position),
            Version::Three => self.number(node, "valueReference"),
        }
    }

    /// That of an element's name.
    fn span(&self, node: Node) -> Span {
        let start = node.range().start;
        Span { source: self.source, start, end: start + 1 + node.tag_name().name().len() }
    }

    fn error(&self, node: Node, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message.into()).at(self.span(node))
    }

    fn text<'n>(&self, node: Node<'n, 'n>, name: &str) -> Result<&'n str, Diagnostic> {
        node.attribute(name).ok_or_else(|| self.error(node, format!("this element needs `{name}`")))
    }

    fn number<T: std::str::FromStr>(&self, node: Node, name: &str) -> Result<T, Diagnostic> {
        let number = self.text(node, name)?.trim().parse();
        number
            .map_err(|_| self.error(node, format!("`{name}` is not a number that can stand there")))
    }

    fn real(&self, node: Option<Node>, name: &str) -> Result<Option<f64>, Diagnostic> {
        let number =
            node.filter(|it| it.has_attribute(name)).map(|it| self.number::<f64>(it, name));
        Ok(number.transpose()?.filter(|it| it.is_finite()))
    }

    fn model(&self, root: Node<'a, 'a>, report: &mut Vec<Diagnostic>) -> Result<Model, Diagnostic> {
        let interface = child(root, "CoSimulation").ok_or_else(|| {
            self.error(root, "this FMU is not for Co-Simulation")
                .help("export it again, with a solver")
        })?;
        let experiment = child(root, "DefaultExperiment");
        let step = self
            .real(experiment, "stepSize")?
            .or(self.real(Some(interface), "fixedInternalStepSize")?);
        let is_two = self.version == Version::Two;
        Ok(Model {
            version: self.version,
            identifier: self.text(interface, "modelIdentifier")?.into(),
            token: self.text(root, if is_two { "guid" } else { "instantiationToken" })?.into(),
            start_time: self.real(experiment, "startTime")?.unwrap_or(0.0),
            step: step.map(|it| (it * 1e9).round() as i64).filter(|it| (1..i64::MAX).contains(it)),
            tolerance: self.real(experiment, "tolerance")?,
            has_event_mode: !is_two && is_set(interface, "hasEventMode"),
            can_vary_step: is_set(interface, "canHandleVariableCommunicationStepSize"),
            is_once_per_process: is_set(interface, "canBeInstantiatedOnlyOncePerProcess"),
            variables: self.variables(root, report)?,
            span: self.span(root),
        })
    }

    fn variables(
        &self,
        root: Node<'a, 'a>,
        report: &mut Vec<Diagnostic>,
    ) -> Result<Vec<Variable>, Diagnostic> {
        let (mut variables, mut inputs, mut outputs) = (vec![], HashMap::new(), vec![]);
        for (position, node) in (1..).zip(children(root, "ModelVariables")) {
            let (key, causality) =
                (self.key(position, node)?, node.attribute("causality").unwrap_or("local"));
            let has_start = node.attribute("initial") == Some("exact")
                && node.attribute("variability") != Some("constant");
            let roles = match causality {
                "input" => [Some(Role::Input), None],
                "output" => [Some(Role::Output(BTreeSet::new())), has_start.then_some(Role::Start)],
                "parameter" => [Some(Role::Parameter), None],
                "local" => [has_start.then_some(Role::Start), None],
                _ => continue,
            };
            for role in roles.into_iter().flatten() {
                let is_port = matches!(role, Role::Input | Role::Output(_));
                match self.variable(node, role)? {
                    Some(variable) if is_port || variable.start.is_some() => {
                        match variable.role {
                            Role::Input => _ = inputs.insert(key, variables.len()),
                            Role::Output(_) => outputs.push((key, variables.len())),
                            _ => {}
                        }
                        variables.push(variable);
                    }
                    _ if is_port => {
                        let message =
                            format!("this {causality} is left out, since no port can stand for it");
                        report.push(Diagnostic::warning(message).at(self.span(node)));
                    }
                    _ => {}
                }
            }
        }
        let dependencies = self.dependencies(root)?;
        for (key, at) in outputs {
            // One that does not say depends on them all.
            variables[at].role = Role::Output(match dependencies.get(&key) {
                Some(keys) => keys.iter().filter_map(|key| inputs.get(key).copied()).collect(),
                None => inputs.values().copied().collect(),
            });
        }
        Ok(variables)
    }

    fn dependencies(&self, root: Node<'a, 'a>) -> Result<HashMap<u32, Vec<u32>>, Diagnostic> {
        let (list, key) = match self.version {
            Version::Two => (
                Vec::from_iter(
                    child(root, "ModelStructure")
                        .into_iter()
                        .flat_map(|it| children(it, "Outputs")),
                ),
                "index",
            ),
            Version::Three => (
                children(root, "ModelStructure").filter(|it| it.has_tag_name("Output")).collect(),
                "valueReference",
            ),
        };
        let of_output = |node: Node| {
            let keys = self
                .text(node, "dependencies")?
                .split_whitespace()
                .map(|it| it.parse().ok().filter(|it| self.listed.contains_key(it)));
            let keys = keys.collect::<Option<_>>().ok_or_else(|| {
                self.error(node, "`dependencies` names something that is no variable")
            });
            Ok((self.number(node, key)?, keys?))
        };
        list.into_iter().filter(|it| it.has_attribute("dependencies")).map(of_output).collect()
    }

    /// `None` for a clock, what has one, and an array that is empty or has text.
    fn variable(&self, node: Node<'a, 'a>, role: Role) -> Result<Option<Variable>, Diagnostic> {
        let typed = if self.version == Version::Two {
            node.first_element_child().unwrap_or(node)
        } else {
            node
        };
        let (name, accessor) = match (typed.tag_name().name(), self.version) {
            ("Clock", _) => return Ok(None),
            ("Real", Version::Two) => ("Float64", Some("Real")),
            ("Integer" | "Enumeration", Version::Two) => ("Int32", Some("Integer")),
            ("Enumeration", _) => ("Int64", None),
            (name, _) => (name, None),
        };
        let known = TYPES.iter().find(|it| it.0 == name);
        let &(name, lf_type, c_type) =
            known.ok_or_else(|| self.error(typed, "this is no type of FMI"))?;
        let dimensions = node.children().filter(|it| it.has_tag_name("Dimension"));
        let shape = dimensions.map(|it| self.size(it)).collect::<Result<Vec<_>, _>>()?;
        let count = shape.iter().try_fold(1, |count: usize, &size| count.checked_mul(size));
        let count = count.filter(|&it| it <= MOST_ITEMS);
        let count = count.ok_or_else(|| {
            self.error(node, format!("an array can have at most {MOST_ITEMS} items"))
        })?;
        let is_text = matches!(name, "String" | "Binary");
        if count == 0 || node.has_attribute("clocks") || (is_text && !shape.is_empty()) {
            return Ok(None);
        }
        let declared = typed.attribute("declaredType").and_then(|it| self.declared_types.get(it));
        let declared = declared.into_iter().flat_map(|it| it.descendants());
        let is_float = name.starts_with("Float");
        // A port's is never read, and may stand for millions of items.
        let is_port = matches!(role, Role::Input | Role::Output(_));
        Ok(Some(Variable {
            name: self.text(node, "name")?.into(),
            reference: self.number(node, "valueReference")?,
            role,
            accessor: accessor.unwrap_or(name),
            lf_type,
            c_type,
            shape,
            start: if is_port { None } else { self.start(typed, name, count)? },
            is_discrete: node.attribute("variability").map_or(!is_float, |it| it != "continuous"),
            unit: [typed]
                .into_iter()
                .chain(declared)
                .find_map(|it| it.attribute("unit"))
                .map(String::from),
            span: self.span(node),
        }))
    }

    /// One that a structural parameter gives is as that starts.
    fn size(&self, dimension: Node) -> Result<usize, Diagnostic> {
        if dimension.has_attribute("start") {
            return self.number(dimension, "start");
        }
        let parameter = self.listed.get(&self.number(dimension, "valueReference")?);
        self.number(
            *parameter.ok_or_else(|| self.error(dimension, "no variable has this reference"))?,
            "start",
        )
    }

    /// `None` if it has none that LF can write.
    fn start(
        &self,
        node: Node<'a, 'a>,
        ty: &str,
        count: usize,
    ) -> Result<Option<Vec<String>>, Diagnostic> {
        let written = node.attribute("start").or_else(|| child(node, "Start")?.attribute("value"));
        let Some(written) = written.filter(|_| ty != "Binary") else { return Ok(None) };
        if ty == "String" {
            return Ok(Some(vec![written.into()]));
        }
        let item = |word: &str| match (ty, word) {
            ("Boolean", "true" | "1") => Some(Some("true".into())),
            ("Boolean", "false" | "0") => Some(Some("false".into())),
            ("Boolean", _) => None,
            ("Float32", _) => {
                word.parse().ok().map(|it: f32| it.is_finite().then(|| format!("{it:?}")))
            }
            ("Float64", _) => {
                word.parse().ok().map(|it: f64| it.is_finite().then(|| format!("{it:?}")))
            }
            _ => word.parse().ok().map(|it: i128| Some(it.to_string())),
        };
        let items: Option<Vec<Option<String>>> = written.split_whitespace().map(item).collect();
        match items {
            Some(items) if items.len() == count => Ok(items.into_iter().collect()),
            // One stands for all.
            Some(items) if items.len() == 1 => Ok(items[0].clone().map(|it| vec![it; count])),
            _ => Err(self.error(node, format!("`start` is not {count} of the type {ty}"))),
        }
    }
}
