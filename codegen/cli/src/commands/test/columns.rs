//! What each column of a test's table stands for.

use lfc_inspect::comparison::Tolerance;
use lfc_inspect::value::FieldPath;
use lfc_program::{ActionId, Boundary, ParameterPaths, PortId, Portable, Program, nearest};
use lfc_records::table::{Clock, Header, Layout};

/// A spreadsheet keeps 15 digits, and people write 0.3 for 0.1 + 0.2.
const USUAL_TOLERANCE: Tolerance = Tolerance { relative: 1e-9, absolute: 0.0 };
const SINGLE_PRECISION: f64 = 1e-6;
const FOR_PEOPLE: [&str; 2] = ["comment", "note"];

#[derive(Default)]
pub(super) struct Columns {
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    /// Each with its path, as `--set` takes it.
    pub parameters: Vec<(usize, String, Option<Portable>)>,
}

pub(super) struct Input {
    pub action: ActionId,
    pub layout: Layout,
    /// If its type is optional, the column in which `none` stands for that.
    pub none_in: Option<usize>,
}

/// An output, or a part of it.
pub(super) struct Output {
    pub column: usize,
    pub name: String,
    /// Among those of the [`Boundary`].
    pub position: usize,
    pub path: FieldPath,
    pub tolerance: Tolerance,
}

pub(super) fn type_of(program: &Program, port: PortId) -> &Portable {
    program.stored(port).ty.as_ref().expect("the compiler has checked it")
}

/// Parts `power (kW) ± 2%` into the name and the tolerance.
fn split(title: &str) -> Result<(&str, Option<Tolerance>), String> {
    let both = ["±", "+/-", "+-"].into_iter().find_map(|sign| title.split_once(sign));
    let (name, amount) = both.map_or((title, None), |(name, it)| (name, Some(it.trim())));
    let tolerance = |amount: &str| {
        let share = amount.strip_suffix('%');
        let number = share.unwrap_or(amount).trim().replace(',', ".").parse::<f64>();
        let number = number.ok().filter(|it| it.is_finite() && *it >= 0.0);
        let number = number
            .ok_or_else(|| format!("`{amount}` is not a tolerance such as `0.01` or `2%`"))?;
        Ok::<_, String>(match share {
            Some(_) => Tolerance { relative: number / 100.0, absolute: 0.0 },
            None => Tolerance { absolute: number, ..USUAL_TOLERANCE },
        })
    };
    Ok((name.split(" (").next().unwrap_or(name).trim(), amount.map(tolerance).transpose()?))
}

/// The port that a name starts with, and the path after that.
fn port_in<'a>(program: &Program, ports: &[PortId], name: &'a str) -> Option<(usize, &'a str)> {
    let find = |is_same: fn(&str, &str) -> bool| {
        ports.iter().enumerate().find_map(|(at, &port)| {
            let own = &program.ports[port].name;
            let (head, path) = name.split_at_checked(own.len())?;
            (is_same(head, own) && (path.is_empty() || path.starts_with(['.', '['])))
                .then_some((at, path))
        })
    };
    find(str::eq).or_else(|| find(str::eq_ignore_ascii_case))
}

impl Columns {
    pub(super) fn new(program: &Program, header: &Header, clock: &Clock) -> Result<Self, String> {
        let (boundary, mut this) = (Boundary::of(program), Self::default());
        let ports = Vec::from_iter(
            boundary.inputs.iter().map(|it| it.0).chain(boundary.outputs.iter().copied()),
        );
        let parameters = ParameterPaths::new(program);
        for column in (0..header.width()).filter(|&column| !clock.reads(column)) {
            let (name, tolerance) = split(header.name(column))?;
            let (port, parameter) = (port_in(program, &ports, name), Boundary::path(program, name));
            let within = |cause| format!("the column `{name}`: {cause}");
            if let Some((at, path)) = port {
                let ty = type_of(program, ports[at]);
                let path = FieldPath::new(ty, path).map_err(within)?;
                if let Some(position) = at.checked_sub(boundary.inputs.len()) {
                    let mut tolerance = tolerance.unwrap_or(USUAL_TOLERANCE);
                    if path.ty().to_string().starts_with("f32") {
                        tolerance.relative = tolerance.relative.max(SINGLE_PRECISION);
                    }
                    this.outputs.push(Output {
                        column,
                        name: name.into(),
                        position,
                        path,
                        tolerance,
                    });
                    continue;
                }
                let action = boundary.inputs[at].1;
                if tolerance.is_none() && this.inputs.iter().all(|it| it.action != action) {
                    let layout = Layout::find(ty, &program.ports[ports[at]].name, header)?;
                    let none_in = matches!(ty, Portable::Optional(_)).then_some(column);
                    this.inputs.push(Input { action, layout, none_in });
                }
            } else if let Some(ids) = parameters.find(&parameter).ok().filter(|_| !name.is_empty())
            {
                this.parameters.push((
                    column,
                    parameter,
                    program.parameters.get(ids[0]).ty.clone(),
                ));
            } else if !FOR_PEOPLE.iter().any(|it| it.eq_ignore_ascii_case(name)) {
                let own = program.parameters.of(Boundary::REACTOR).iter().map(|it| it.name.clone());
                let known = ports.iter().map(|&it| program.ports[it].name.clone()).chain(own);
                let hint = nearest(name, known).map(|it| format!("; the nearest is `{it}`"));
                let reactor = &program.name;
                return Err(format!(
                    "`{reactor}` has no port or parameter `{name}`{}",
                    hint.unwrap_or_default()
                ));
            }
            if tolerance.is_some() {
                return Err(within("only an output can have a tolerance".into()));
            }
        }
        Ok(this)
    }
}
