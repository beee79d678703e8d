//! Tables of numbers, as people and spreadsheets save them.

use crate::Numbers;

pub fn parse(name: &str, bytes: &[u8]) -> Result<Numbers, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    // With one kind of line end, the reader counts lines as an editor does.
    let text = if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text
    };
    let delimiter = delimiter(&text);
    let mut builder = csv::ReaderBuilder::new();
    let builder = builder.delimiter(delimiter).has_headers(false).flexible(true);
    let mut reader = builder.from_reader(text.as_bytes());

    let (mut numbers, mut record) = (Numbers::default(), csv::StringRecord::new());
    let mut is_first = true;
    while reader.read_record(&mut record).map_err(|error| format!("{name}: {error}"))? {
        if record.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        let place = || {
            // A record's position is before the empty lines that the reader skips.
            let start = record.position().expect("it was read from a file");
            let skipped = text[start.byte() as usize..].bytes().take_while(|&it| it == b'\n');
            format!("{name}:{}", start.line() as usize + skipped.count())
        };
        let mut cells = record.iter().map(|cell| number(cell, delimiter).ok_or(cell));
        if std::mem::take(&mut is_first) && record.iter().any(|it| number(it, delimiter).is_none())
        {
            let warning =
                || format!("{}: This line has numbers, but is taken as a header", place());
            numbers.warning = cells.any(|cell| cell.is_ok()).then(warning);
            continue;
        }
        if numbers.rows > 0 && record.len() != numbers.columns {
            let (expected, found) = (numbers.columns, record.len());
            return Err(format!(
                "{}: Expected {expected} cells in this row, found {found}",
                place()
            ));
        }
        for (index, cell) in cells.enumerate() {
            let bad = |cell: &str| {
                format!("{}: Cell {} is not a number: '{:.40}'", place(), index + 1, cell.trim())
            };
            numbers.values.push(cell.map_err(bad)?);
        }
        (numbers.rows, numbers.columns) = (numbers.rows + 1, record.len());
    }
    if numbers.rows == 0 { Err(format!("{name}: There is no row of numbers")) } else { Ok(numbers) }
}

/// The last line decides, since a header may have any of these in its names.
fn delimiter(text: &str) -> u8 {
    let last = text.trim_end().rsplit('\n').next().unwrap_or_default();
    [b';', b'\t'].into_iter().find(|it| last.as_bytes().contains(it)).unwrap_or(b',')
}

/// Where semicolons part the cells, a comma is the decimal point.
fn number(cell: &str, delimiter: u8) -> Option<f64> {
    let cell = cell.trim().trim_matches('"');
    let value = if delimiter == b';' { cell.replace(',', ".").parse() } else { cell.parse() };
    value.ok().filter(|it: &f64| it.is_finite())
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn files_as_people_save_them_give_the_clean_result() {
        let clean = parse("f", b"1.5,-2\n3,4e2\n").unwrap();
        assert_eq!((&clean.values[..], clean.rows), (&[1.5, -2.0, 3.0, 400.0][..], 2));
        let utf16 = "\u{feff}a\tb\r\n1.5\t-2\r\n3\t400".encode_utf16().flat_map(u16::to_le_bytes);
        for file in [
            &b"\xef\xbb\xbf1.5,-2\r\n3,400"[..],
            b"size,\"cost; net\"\r\r\"1.5\", \"-2\"\r,\r 3 , 400 \r\r",
            b"Gr\xf6\xdfe;Preis, netto\n1,5;-2\n;\n3;400\n",
            &utf16.collect::<Vec<_>>(),
        ] {
            assert_eq!(parse("f", file).as_ref(), Ok(&clean), "{}", file.escape_ascii());
        }
    }

    #[test]
    fn a_fault_has_its_line_and_cause() {
        for (file, message) in [
            ("a,b\r\n\r\n1,2\r\n\r\n3\r\n", "f:5: Expected 2 cells in this row, found 1"),
            ("1,2\n3,n/a\n", "f:2: Cell 2 is not a number: 'n/a'"),
            ("1,2\nNaN,1\n", "f:2: Cell 1 is not a number: 'NaN'"),
            ("1,2\n3,\n", "f:2: Cell 2 is not a number: ''"),
            ("a,b\n", "f: There is no row of numbers"),
        ] {
            assert_eq!(parse("f", file.as_bytes()), Err(message.into()));
        }
        let warning = parse("f", b"1,2o\n3,4\n").unwrap().warning;
        assert_eq!(warning.unwrap(), "f:1: This line has numbers, but is taken as a header");
    }
}
