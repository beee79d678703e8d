//! The names of nodes, topics and services, with namespaces and remapping.

use crate::definition::is_name;

/// A node, after the rules of `--ros-args` have had their say.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Node {
    /// Such as `/robot1`, or empty.
    pub namespace: String,
    /// With no slash.
    pub name: String,
    /// Those for its topics and services.
    rules: Vec<(String, String)>,
}

fn is_token(text: &str) -> bool {
    is_name(&text.replace('_', "x"))
}

impl Node {
    /// `written` is such as `driver` or `/robot1/driver`. A rule is `from:=to`, or `node:from:=to`
    /// for one node, and the first that fits counts.
    pub fn new(written: &str, rules: &[String]) -> Result<Self, String> {
        let mut parsed = vec![];
        for rule in rules {
            let (from, to) =
                rule.split_once(":=").ok_or_else(|| format!("the rule `{rule}` has no `:=`"))?;
            let scoped = from.split_once(':').filter(|(_, rest)| !rest.starts_with("//"));
            parsed.push((scoped.map(|it| it.0), scoped.map_or(from, |it| it.1), to));
        }
        let is_for = |node: &str, rule: &(Option<&str>, _, _)| rule.0.is_none_or(|it| it == node);
        let find = |node, keys: &[&str]| {
            parsed.iter().find(|it| is_for(node, it) && keys.contains(&it.1)).map(|it| it.2)
        };
        let (namespace, name) = written.rsplit_once('/').unwrap_or(("", written));
        let name = find(name, &["__node", "__name"]).unwrap_or(name);
        let namespace = find(name, &["__ns"]).unwrap_or(namespace).trim_start_matches('/');
        if !is_token(name) || !(namespace.is_empty() || namespace.split('/').all(is_token)) {
            return Err(format!(
                "`{name}` in the namespace `/{namespace}` is not a name for a node"
            ));
        }
        let rules = parsed.iter().filter(|it| is_for(name, it) && !it.1.starts_with("__"));
        Ok(Self {
            namespace: if namespace.is_empty() { String::new() } else { format!("/{namespace}") },
            name: name.into(),
            rules: rules.map(|it| (it.1.into(), it.2.into())).collect(),
        })
    }

    /// The full name of a topic or a service, such as `/robot1/cmd_vel`.
    pub fn resolve(&self, name: &str, is_service: bool) -> Result<String, String> {
        let (full, [own, other]) = (
            self.expand(name)?,
            if is_service {
                ["rosservice://", "rostopic://"]
            } else {
                ["rostopic://", "rosservice://"]
            },
        );
        for (from, to) in self.rules.iter().filter(|it| !it.0.starts_with(other)) {
            if self.expand(from.trim_start_matches(own))? == full {
                return self.expand(to);
            }
        }
        Ok(full)
    }

    fn expand(&self, name: &str) -> Result<String, String> {
        let Self { namespace, name: node, .. } = self;
        let full = match name.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                format!("{namespace}/{node}{rest}")
            }
            _ if name.starts_with('/') => name.into(),
            _ => format!("{namespace}/{name}"),
        };
        let full = full.replace("{node}", node);
        match full[1..].split('/').all(is_token) {
            true => Ok(full),
            false => Err(format!(
                "`{name}` is not a name such as `/robot/cmd_vel`, `cmd_vel` or `~/state`"
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_expanded_and_then_remapped() {
        for (node, rules, name, full) in [
            ("n", "", "a/b", "/a/b"),
            ("/r/n", "", "a", "/r/a"),
            ("r/n", "", "/a", "/a"),
            ("r/n", "", "~/a", "/r/n/a"),
            ("n", "__ns:=/x __node:=m", "~", "/x/m"),
            ("n", "__ns:=/x a:=b a:=c b:=d", "/x/a", "/x/b"),
            ("/r/n", "__ns:=/", "a", "/a"),
            ("n", "other:a:=b n:a:=/c", "a", "/c"),
            ("n", "n:__node:=m n:a:=b m:a:=c", "a", "/c"),
            ("n", "rosservice://a:=b n:rostopic://a:=c", "a", "/c"),
        ] {
            let node = Node::new(node, &Vec::from_iter(rules.split_whitespace().map(String::from)))
                .unwrap();
            assert_eq!(node.resolve(name, false).unwrap(), full, "{rules}");
        }
        let node = Node::new("n", &[]).unwrap();
        for wrong in ["", "a//b", "a/", "1a", "a b", "~a", "é"] {
            assert!(node.resolve(wrong, false).is_err(), "{wrong}");
        }
        assert!(Node::new("a-b", &[]).is_err() && Node::new("n", &["a=b".into()]).is_err());
    }
}
