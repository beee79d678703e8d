//! The units of a port's values, and of their fields.

use std::collections::BTreeMap;

use lfc_program::Portable;

/// By the paths of fields, with no indices. That of the whole value is empty.
#[derive(Clone, Debug, Default)]
pub struct Units(BTreeMap<String, String>);

impl Units {
    /// `own` is the port's.
    pub fn of(ty: Option<&Portable>, own: Option<&str>) -> Self {
        let mut units = Self(own.map(|unit| (String::new(), unit.into())).into_iter().collect());
        ty.inspect(|ty| units.add_fields(ty, ""));
        units
    }

    fn add_fields(&mut self, ty: &Portable, path: &str) {
        match ty {
            Portable::Struct(definition) => {
                let dot = if path.is_empty() { "" } else { "." };
                for field in &definition.fields {
                    let path = format!("{path}{dot}{}", field.name);
                    self.add_fields(&field.ty, &path);
                    self.0.extend(field.unit.clone().map(|unit| (path, unit)));
                }
            }
            Portable::Array(item, _) | Portable::List(item) | Portable::Optional(item) => {
                self.add_fields(item, path);
            }
            _ => {}
        }
    }

    /// That of the part at a path such as `poses[2].x`, or of the nearest around it that has one.
    pub fn at(&self, path: &str) -> Option<&str> {
        let names = path.split('.').filter_map(|step| step.split('[').next());
        let mut names = Vec::from_iter(names.filter(|name| !name.is_empty()));
        loop {
            if let Some(unit) = self.0.get(&names.join(".")) {
                return Some(unit);
            }
            names.pop()?;
        }
    }

    /// `name (unit)`, for the part at this path.
    pub fn label(&self, name: &str, path: &str) -> String {
        self.at(path).map_or(name.into(), |unit| format!("{name} ({unit})"))
    }

    /// Each with the name that `name` gives to its path.
    pub fn named(&self, name: impl Fn(&str) -> String) -> BTreeMap<String, &str> {
        self.0.iter().map(|(path, unit)| (name(path), &**unit)).collect()
    }

    /// By `value`, `value.pose.x` and so on.
    pub fn of_value(&self) -> BTreeMap<String, &str> {
        self.named(|path| format!("value{}{path}", if path.is_empty() { "" } else { "." }))
    }
}
