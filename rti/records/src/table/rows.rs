//! Splits the text of a CSV file into rows of cells.

const LINE_ENDS: [char; 2] = ['\r', '\n'];

/// One of [`Rows`].
#[derive(Default)]
pub struct Row {
    /// Where it starts in the text.
    pub offset: usize,
    /// Blank lines are not rows themselves.
    pub follows_blank_line: bool,
    /// As they stand in it.
    pub cells: csv::StringRecord,
}

impl Row {
    /// Without the spaces around it.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim()
    }

    /// The count of its cells, without the empty ones at its end.
    pub fn width(&self) -> usize {
        (0..self.cells.len()).rfind(|&at| !self.cell(at).is_empty()).map_or(0, |last| last + 1)
    }
}

/// A reader, which holds one row at a time.
pub struct Rows<'a> {
    /// Between cells.
    pub separator: u8,
    text: &'a str,
    reader: csv::Reader<&'a [u8]>,
    row: Row,
}

impl<'a> Rows<'a> {
    /// Rows may have any number of cells.
    pub fn new(text: &'a str, separator: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        let builder = builder.delimiter(separator).has_headers(false).flexible(true);
        Self { separator, text, reader: builder.from_reader(text.as_bytes()), row: Row::default() }
    }

    /// For a text whose first row has only names, and so shows what parts the cells.
    pub fn with_names_first(text: &'a str) -> Self {
        let header = text.split(LINE_ENDS).find(|line| !line.trim().is_empty()).unwrap_or_default();
        let separator = b";\t".iter().copied().find(|it| header.as_bytes().contains(it));
        Self::new(text, separator.unwrap_or(b','))
    }

    /// The error has the offset of its row.
    pub fn next_row(&mut self) -> Result<Option<&Row>, (usize, String)> {
        let Self { text, reader, row, .. } = self;
        let (before, rest) = text.split_at(reader.position().byte() as usize);
        if !reader.read_record(&mut row.cells).expect("any text is some rows") {
            return Ok(None);
        }
        row.offset = text.len() - rest.trim_start_matches(LINE_ENDS).len();
        let gap = &text[before.trim_end_matches(LINE_ENDS).len()..row.offset];
        row.follows_blank_line = line_at(gap, gap.len()) > 2;

        // The reader takes all that follows such a quote for one cell.
        let is_last = reader.position().byte() as usize == text.len();
        let last_cell = row.cells.iter().next_back().unwrap_or_default();
        if is_last
            && last_cell.contains(LINE_ENDS)
            && text[row.offset..].matches('"').count() % 2 == 1
        {
            return Err((row.offset, "a quote in this row is never closed".into()));
        }
        Ok(Some(row))
    }
}

/// From 1, as an editor counts.
pub fn line_at(text: &str, offset: usize) -> usize {
    let before = &text[..offset];
    1 + before.matches('\n').count().max(before.matches('\r').count())
}
