//! The definitions of the common packages, which need no installation.

/// A line for each file: its name, a colon, and then its lines with semicolons between them.
const TABLE: &str = include_str!("bundled.txt");

fn entries() -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLE.lines().filter_map(|line| line.split_once(':'))
}

/// Such as `geometry_msgs/msg/Twist`.
pub fn names() -> impl Iterator<Item = &'static str> {
    entries().map(|(name, _)| name)
}

/// As its file would have it.
pub fn text(name: &str) -> Option<String> {
    let (_, lines) = entries().find(|it| it.0 == name)?;
    Some(lines.split(';').map(|line| format!("{}\n", line.trim())).collect())
}
