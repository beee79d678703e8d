//! The source map through which stack traces and debuggers show the `.lf` file.
//!
//! Its encoding is written here, since the `sourcemap` crate would bring 35 others into the build.

use lfc_backend::Mark;
use lfc_backend::file_url;
use lfc_model::{SourceId, Sources};
use serde_json::json;

use crate::MODULE;
use crate::code::{Code, is_word_character};

/// The generated module is source 0, for its own lines, and each `.lf` file follows.
pub(crate) fn generate(code: &Code, sources: &Sources) -> String {
    let mut mappings = Mappings::default();
    let mut marks = code.marks.iter().peekable();
    let mut line_start = 0;
    for (number, line) in code.text.split_inclusive('\n').enumerate() {
        let (mut column, mut in_word, mut in_mark) = (0, false, true);
        for (offset, character) in line.char_indices() {
            let offset = line_start + offset;
            while marks.next_if(|mark| mark.range.end <= offset).is_some() {}
            // esbuild looks up where each token starts, and does not add the distance from there.
            let is_token = !(character.is_whitespace() || in_word && is_word_character(character));
            match marks.peek().filter(|mark| mark.range.contains(&offset)) {
                Some(mark) if is_token => {
                    mappings.add(column, original(mark, offset, sources));
                    in_mark = true;
                }
                None if in_mark => {
                    mappings.add(column, [0, number, column]);
                    in_mark = false;
                }
                _ => {}
            }
            in_word = is_word_character(character);
            column += character.len_utf16();
        }
        mappings.end_line();
        line_start += line.len();
    }
    let files = sources.iter().map(|source| file_url(&source.absolute_path));
    let files: Vec<_> = std::iter::once(MODULE.to_owned()).chain(files).collect();
    json!({ "version": 3, "sources": files, "names": [], "mappings": mappings.text }).to_string()
}

/// The source, line and column, each from 0.
fn original(mark: &Mark, offset: usize, sources: &Sources) -> [usize; 3] {
    let source: SourceId = mark.span.source;
    let skipped = if mark.is_copy { offset - mark.range.start } else { 0 };
    let position = sources[source].position(mark.span.start + skipped);
    [source.index() + 1, position.line - 1, position.column - 1]
}

/// Each number is written as its difference from the one in the previous segment.
#[derive(Default)]
struct Mappings {
    text: String,
    previous: [usize; 4],
}

impl Mappings {
    fn add(&mut self, column: usize, [source, line, original_column]: [usize; 3]) {
        if !self.text.is_empty() && !self.text.ends_with(';') {
            self.text.push(',');
        }
        let segment = [column, source, line, original_column];
        for (number, previous) in segment.into_iter().zip(self.previous) {
            self.push_base64_vlq(number.abs_diff(previous) << 1 | usize::from(number < previous));
        }
        self.previous = segment;
    }

    fn end_line(&mut self) {
        self.text.push(';');
        self.previous[0] = 0;
    }

    fn push_base64_vlq(&mut self, mut bits: usize) {
        const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
        while bits >= 32 {
            self.text.push(DIGITS[32 + bits % 32].into());
            bits /= 32;
        }
        self.text.push(DIGITS[bits].into());
    }
}
