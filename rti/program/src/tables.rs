//! Text for a terminal.

/// Escapes the characters that a terminal would obey, or that would start a new line.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter.is_control() {
            true => shown.extend(letter.escape_default()),
            false => shown.push(letter),
        }
    }
    shown
}

/// A line for the head and each row, with [`printable`] cells. A column whose head starts with `>`
/// has figures, which stand to the right.
pub fn table<const N: usize>(
    head: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let titles = head.map(|title| title.trim_start_matches('>').to_owned());
    let rows = rows.into_iter().map(|row| row.map(|cell| printable(&cell)));
    let rows = Vec::from_iter([titles].into_iter().chain(rows));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: [String; N] = std::array::from_fn(|at| {
            let padding = " ".repeat(widths[at] - row[at].chars().count());
            if head[at].starts_with('>') { padding + &row[at] } else { row[at].clone() + &padding }
        });
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_are_aligned_and_move_no_cursor() {
        let rows = [["é", "1", "\x1b[2J"], ["longer", "2000", ""]].map(|it| it.map(String::from));
        let expected = "Name     Sum  Note\né          1  \\u{1b}[2J\nlonger  2000\n";
        assert_eq!(table(["Name", ">Sum", "Note"], rows), expected);
    }
}
