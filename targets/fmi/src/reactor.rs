//! Writes the reactor around a model.
//!
//! At each communication point it sends the outputs, and then takes the next step at once, so that
//! it knows when the next point is. The outputs that follow the same inputs come from a child of
//! their own: reactions of one reactor have an order, which would make loops that the model has not.

use std::collections::{BTreeMap, BTreeSet};

use lfc_backend::{DEVICE_PARAMETER, Namespace, member_name};
use lfc_model::{MemberNames, Wrapper};
use lfc_target_c::CCPP_TRAITS;

use crate::description::{Model, Role, Variable};

const USUAL_STEP: i64 = 10_000_000;
/// A list of parameters can have 1,000. The first are kept, and true parameters before start values.
const MOST_PARAMETERS: usize = 990;

struct Writer<'a> {
    model: &'a Model,
    /// For each variable.
    names: Vec<String>,
    wrapper: Wrapper,
}

pub(crate) fn write(model: &Model, namespace: &Namespace, class: &str) -> Wrapper {
    let mut taken = MemberNames::new(&[
        DEVICE_PARAMETER,
        "step",
        "fmu_model",
        "fmu_instance",
        "fmu_due",
        "fmu_point",
    ]);
    let (mut names, mut order) =
        (vec![String::new(); model.variables.len()], Vec::from_iter(0..model.variables.len()));
    // Ports have the first claim to a name.
    order.sort_by_key(|&at| match model.variables[at].role {
        Role::Input | Role::Output(_) => 0,
        Role::Parameter => 1,
        Role::Start => 2,
    });
    for &at in &order {
        names[at] = taken.claim(name_of(&model.variables[at]));
    }
    let mut groups = BTreeMap::<&BTreeSet<usize>, Vec<usize>>::new();
    for (at, variable) in model.variables.iter().enumerate() {
        if let Role::Output(inputs) = &variable.role {
            groups.entry(inputs).or_default().push(at);
        }
    }
    let free = groups.remove(&BTreeSet::new()).unwrap_or_default();
    let groups = groups.into_iter().enumerate().map(|(at, (inputs, outputs))| Group {
        class: format!("{class}Outputs{at}"),
        name: taken.claim(format!("outputs{at}")),
        inputs: Vec::from_iter(inputs.iter().copied()),
        outputs,
    });
    let groups = Vec::from_iter(groups);
    let has_role = |wanted: fn(&Role) -> bool| {
        order.iter().copied().filter(move |&at| wanted(&model.variables[at].role))
    };
    let parameters = Vec::from_iter(
        has_role(|it| matches!(it, Role::Parameter | Role::Start)).take(MOST_PARAMETERS),
    );
    let inputs = Vec::from_iter(has_role(|it| matches!(it, Role::Input)));

    let mut writer = Writer { model, names, wrapper: Wrapper::default() };
    writer.line(format!(
        "target C\n\npreamble {{=\n  #include \"{}\"\n=}}",
        namespace.path("model.h")
    ));
    groups.iter().for_each(|group| writer.group(group));
    writer.head(class, namespace, &parameters);
    writer.ports(&inputs, &Vec::from_iter(has_role(|it| matches!(it, Role::Output(_)))));
    writer.body(&parameters, &inputs, &free, &groups);
    writer.wrapper
}

/// Outputs that follow the same inputs.
struct Group {
    class: String,
    name: String,
    inputs: Vec<usize>,
    outputs: Vec<usize>,
}

/// `body.v[1]` is `body_v_1`, and `der(x)` is `der_x`.
fn name_of(variable: &Variable) -> String {
    let words = variable.name.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    let mut name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("_");
    if !name.starts_with(|it: char| it.is_ascii_alphabetic()) {
        name.insert(0, 'x');
    }
    member_name(
        &(name + if matches!(variable.role, Role::Start) { "_start" } else { "" }),
        &CCPP_TRAITS,
    )
}

fn type_of(variable: &Variable) -> String {
    match &variable.shape[..] {
        [] => variable.lf_type.into(),
        shape if variable.is_tensor() => format!("{}{shape:?}", variable.lf_type),
        _ => format!("{}[{}]", variable.lf_type, variable.count()),
    }
}

/// The address of its items, where C has its value at `place`.
fn items_of(variable: &Variable, place: &str) -> String {
    match variable.shape[..] {
        [] if variable.lf_type != "bytes" => format!("&{place}"),
        _ if variable.is_tensor() => format!("{place}.data"),
        _ => place.into(),
    }
}

fn value_of(variable: &Variable) -> String {
    fn nest(items: &[String], shape: &[usize]) -> String {
        let [rows, shape @ ..] = shape else { return items[0].clone() };
        format!(
            "[{}]",
            Vec::from_iter(items.chunks(items.len() / rows).map(|row| nest(row, shape))).join(", ")
        )
    }
    let items = variable.start.as_ref().expect("a parameter has one");
    match &variable.shape[..] {
        [] if variable.lf_type == "string" => {
            let escape = |it: char| match it {
                '"' | '\\' => format!("\\{it}"),
                _ if it.is_ascii_control() => format!("\\{:03o}", it as u8),
                _ => it.into(),
            };
            format!("\"{}\"", String::from_iter(items[0].chars().map(escape)))
        }
        shape if shape.is_empty() || variable.is_tensor() => nest(items, shape),
        _ => nest(items, &[items.len()]),
    }
}

/// Modelica writes a product with a dot, and a power with its exponent alone, as in `kg.m/s2`.
fn unit_of(variable: &Variable) -> String {
    let is_plain = |unit: &&String| {
        (1..=20).contains(&unit.len())
            && unit.chars().all(|it| it.is_alphanumeric() || "./*^-()%°".contains(it))
    };
    let Some(unit) = variable.unit.as_ref().filter(is_plain) else { return String::new() };
    let (mut spelled, mut last) = (String::new(), ' ');
    for letter in unit.chars() {
        spelled.extend(
            (last.is_alphabetic() && (letter.is_ascii_digit() || letter == '-')).then_some('^'),
        );
        spelled.push(if letter == '.' { '*' } else { letter });
        last = letter;
    }
    format!("@unit(\"{spelled}\") ")
}

impl Writer<'_> {
    fn line(&mut self, text: impl AsRef<str>) {
        self.wrapper.write(self.model.span, text);
    }

    /// A line for each of these variables.
    fn each(&mut self, positions: &[usize], line: impl Fn(usize, &str, &Variable) -> String) {
        for &at in positions {
            let variable = &self.model.variables[at];
            self.wrapper.write(variable.span, line(at, &self.names[at], variable));
        }
    }

    fn list(&self, positions: &[usize]) -> Vec<String> {
        positions.iter().map(|&at| self.names[at].clone()).collect()
    }

    fn ports(&mut self, inputs: &[usize], outputs: &[usize]) {
        self.each(inputs, |_, name, it| format!("  {}input {name}: {}", unit_of(it), type_of(it)));
        self.each(outputs, |_, name, it| {
            format!("  {}output {name}: {}", unit_of(it), type_of(it))
        });
    }

    fn store(&mut self, inputs: &[usize]) {
        self.each(inputs, |at, name, it| {
            let items = items_of(it, &format!("{name}->value"));
            let length = if it.lf_type == "bytes" { format!("{name}->length") } else { "0".into() };
            format!("    if ({name}->is_present) lf_fmu_store(self->fmu_model, {at}, {items}, {length});")
        });
    }

    fn send(&mut self, outputs: &[usize]) {
        self.each(outputs, |at, name, _| {
            format!("    lf_fmu_send(self->fmu_model, {at}, (lfrt_slot*){name});")
        });
    }

    fn group(&mut self, Group { class, inputs, outputs, .. }: &Group) {
        self.line(format!(
            "\nreactor {class}(fmu_model: lf_fmu* = {{= NULL =}}) {{\n  input fmu_due: bool"
        ));
        self.ports(inputs, outputs);
        self.line(format!(
            "  reaction(fmu_due) {} -> {} {{=",
            self.list(inputs).join(", "),
            self.list(outputs).join(", ")
        ));
        self.store(inputs);
        let positions = Vec::from_iter(inputs.iter().map(usize::to_string)).join(", ");
        self.line(format!("    static const uint32_t lf_inputs[] = {{{positions}}};"));
        self.line(format!("    lf_fmu_apply(self->fmu_model, lf_inputs, {});", inputs.len()));
        self.send(outputs);
        self.line("  =}\n}");
    }

    fn head(&mut self, class: &str, Namespace(model): &Namespace, parameters: &[usize]) {
        self.line(format!(
            "\nreactor {class}(\n  step: time = {} ns,",
            self.model.step.unwrap_or(USUAL_STEP)
        ));
        self.each(parameters, |_, name, it| {
            format!("  {}{name}: {} = {},", unit_of(it), type_of(it), value_of(it))
        });
        self.line(format!("  fmu_model: lf_fmu* = {{= lf_fmu_new(&{model}) =}}) {{"));
    }

    fn body(&mut self, parameters: &[usize], inputs: &[usize], free: &[usize], groups: &[Group]) {
        // The state tells the compiler that no checkpoint can hold this reactor.
        self.line("  state fmu_instance: lf_fmu*\n  logical action fmu_point");
        for Group { class, name: child, inputs, outputs } in groups {
            self.line(format!("  {child} = new {class}(fmu_model = fmu_model)"));
            self.each(inputs, |_, name, _| format!("  {name} -> {child}.{name}"));
            self.each(outputs, |_, name, _| format!("  {child}.{name} -> {name}"));
        }
        self.line("\n  reaction(startup, reset) {=\n    lf_fmu_reset(self->fmu_instance = self->fmu_model);");
        self.each(parameters, |at, name, it| {
            format!(
                "    lf_fmu_store(self->fmu_model, {at}, {}, 0);",
                items_of(it, &format!("self->{name}"))
            )
        });
        self.line(
            "    lf_fmu_start(self->fmu_model, lf_reactor_full_name(self), self->step);\n  =}",
        );

        let dues = groups.iter().map(|group| format!("{}.fmu_due", group.name));
        let effects = Vec::from_iter(self.list(free).into_iter().chain(dues.clone()));
        let arrow = if effects.is_empty() { "" } else { "-> " };
        self.line(format!(
            "\n  reaction(startup, reset, fmu_point) {arrow}{} {{=",
            effects.join(", ")
        ));
        self.line("    lf_fmu_arrive(self->fmu_model);");
        self.send(free);
        dues.for_each(|due| self.line(format!("    lf_set({due}, true);")));
        self.line("  =}");

        let triggers = String::from_iter(self.list(inputs).iter().map(|name| format!(", {name}")));
        // To read one of a child's outputs puts this reaction after the child's.
        let sources = Vec::from_iter(
            groups.iter().map(|it| format!("{}.{}", it.name, self.names[it.outputs[0]])),
        );
        self.line(format!(
            "\n  @stops\n  reaction(startup, reset, fmu_point{triggers}) {} -> fmu_point {{=",
            sources.join(", ")
        ));
        self.store(inputs);
        self.line("    interval_t lf_delay = lf_fmu_step(self->fmu_model);");
        self.line("    if (lf_delay >= 0) lf_schedule(fmu_point, lf_delay);\n  =}");
        self.line("\n  reaction(shutdown) {= lf_fmu_end(self->fmu_model); =}\n}");
    }
}
