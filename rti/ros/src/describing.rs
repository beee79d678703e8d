//! How ROS names and describes a message: in DDS's discovery, and in a bag.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use crate::definition::{Kind, Shape};
use crate::layout::Layout;

impl Layout {
    /// Such as `geometry_msgs::msg::dds_::Twist_`.
    pub fn dds_name(&self) -> String {
        let (scope, name) = self.name.rsplit_once('/').unwrap_or_default();
        format!("{}::dds_::{name}_", scope.replace('/', "::"))
    }

    /// Its definition in the encoding `ros2msg`, with those of the messages inside it.
    pub fn schema(&self) -> String {
        let lines =
            |it: &Self| String::from_iter(it.fields.iter().map(|(field, _)| format!("{field}\n")));
        let section = |(name, it): (&str, _)| {
            format!("{}\nMSG: {}\n{}", "=".repeat(80), name.replace("/msg/", "/"), lines(it))
        };
        lines(self) + &String::from_iter(self.nested().into_iter().map(section))
    }

    /// What ROS 2 announces as `typehash`, by REP 2011.
    pub fn hash(&self) -> String {
        let nested = Vec::from_iter(self.nested().into_values().map(Self::description)).join(", ");
        let json = format!(
            r#"{{"type_description": {}, "referenced_type_descriptions": [{nested}]}}"#,
            self.description()
        );
        format!("RIHS01_{:x}", Sha256::digest(json))
    }

    fn nested(&self) -> BTreeMap<&str, &Self> {
        let (mut all, mut waiting) = (BTreeMap::new(), vec![self]);
        while let Some(layout) = waiting.pop() {
            let inner = layout.fields.iter().filter_map(|it| it.1.as_ref());
            waiting.extend(inner.filter(|&it| all.insert(it.name.as_str(), it).is_none()));
        }
        all
    }

    fn description(&self) -> String {
        let fields = self.fields.iter().map(|(field, _)| {
            let (id, bound, nested) = match &field.kind {
                Kind::Primitive(it) => (it.id, 0, ""),
                Kind::Text(None) => (17, 0, ""),
                Kind::Text(Some(bound)) => (21, *bound, ""),
                Kind::Message(name) => (1, 0, name.as_str()),
            };
            let (id, capacity) = match field.shape {
                Shape::One => (id, 0),
                Shape::Fixed(length) => (id + 48, length),
                Shape::List(Some(bound)) => (id + 96, bound),
                Shape::List(None) => (id + 144, 0),
            };
            format!(
                r#"{{"name": "{}", "type": {{"type_id": {id}, "capacity": {capacity}, "string_capacity": {bound}, "nested_type_name": "{nested}"}}}}"#,
                field.name
            )
        });
        format!(
            r#"{{"type_name": "{}", "fields": [{}]}}"#,
            self.name,
            Vec::from_iter(fields).join(", ")
        )
    }
}
