//! One table on the screen, with its order and its cursor.

use std::cmp::Ordering;

use lfc_program::printable;
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Row as TableRow, Table};
use unicode_width::UnicodeWidthStr;

use super::columns::{Cell, Column, Kind, Tone};
use super::fitting::{GAP, Wish, cut, fit};

pub(super) struct Pane {
    /// What its rows are, in the plural.
    noun: &'static str,
    heads: Vec<Head>,
    /// In the program's order.
    rows: Vec<Vec<Cell>>,
    /// Positions among those, as they are shown.
    order: Vec<usize>,
    sorted_by: Option<usize>,
    is_reversed: bool,
    /// These two are positions in `order`.
    cursor: usize,
    first_shown: usize,
    /// As it was last drawn: how many rows fit, and the position and width of each column.
    page: usize,
    shown: Vec<(usize, usize)>,
}

struct Head {
    title: &'static str,
    kind: Kind,
    rank: u8,
    /// The most that it has needed, so that columns do not come and go.
    width: usize,
}

impl Pane {
    pub(super) fn new<Row>(noun: &'static str, columns: &[Column<Row>]) -> Self {
        let head = |&Column { title, kind, rank, .. }: &Column<Row>| {
            let least = if let Kind::Figure(width) = kind { width } else { 0 };
            // It leaves room for the mark of the order.
            Head { title, kind, rank, width: least.max(title.len() + 1) }
        };
        Self {
            noun,
            heads: columns.iter().map(head).collect(),
            rows: vec![],
            order: vec![],
            sorted_by: None,
            is_reversed: false,
            cursor: 0,
            first_shown: 0,
            page: 1,
            shown: vec![],
        }
    }

    /// Each update of one run has the same number of rows.
    pub(super) fn update<Row>(&mut self, columns: &[Column<Row>], rows: &[Row]) {
        let safe = |cell: Cell| Cell { text: printable(&cell.text), ..cell };
        let cells = |row| columns.iter().map(|column| safe((column.cell)(row))).collect();
        self.rows = rows.iter().map(cells).collect();
        for (at, head) in self.heads.iter_mut().enumerate() {
            head.width =
                self.rows.iter().map(|row| row[at].text.width()).fold(head.width, Ord::max);
        }
        self.sort();
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn press(&mut self, key: KeyCode) {
        let last = self.len().saturating_sub(1);
        match key {
            KeyCode::Up | KeyCode::Char('k') => self.cursor = self.cursor.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => self.cursor = last.min(self.cursor + 1),
            KeyCode::PageUp => self.cursor = self.cursor.saturating_sub(self.page),
            KeyCode::PageDown => self.cursor = last.min(self.cursor + self.page),
            KeyCode::Home | KeyCode::Char('g') => self.cursor = 0,
            KeyCode::End | KeyCode::Char('G') => self.cursor = last,
            KeyCode::Left => self.move_order(-1),
            KeyCode::Right => self.move_order(1),
            KeyCode::Char('r') => self.set_order(self.sorted_by, !self.is_reversed),
            _ => {}
        }
    }

    /// Goes round the columns that can be seen, and the program's own order.
    fn move_order(&mut self, step: isize) {
        let titled =
            self.shown.iter().map(|it| it.0).filter(|&at| !self.heads[at].title.is_empty());
        let choices = Vec::from_iter([None].into_iter().chain(titled.map(Some)));
        let now = choices.iter().position(|&it| it == self.sorted_by).unwrap_or(0);
        let next = (now as isize + step).rem_euclid(choices.len() as isize);
        self.set_order(choices[next as usize], false);
    }

    fn set_order(&mut self, column: Option<usize>, is_reversed: bool) {
        (self.sorted_by, self.is_reversed, self.cursor) = (column, is_reversed, 0);
        self.sort();
    }

    fn sort(&mut self) {
        self.order = (0..self.len()).collect();
        let compare = |&one: &usize, &other: &usize| {
            let ordering = match self.sorted_by {
                Some(at) => {
                    compare(&self.rows[one][at], &self.rows[other][at], self.heads[at].kind)
                }
                None => one.cmp(&other),
            };
            if self.is_reversed { ordering.reverse() } else { ordering }
        };
        self.order.sort_by(compare);
    }

    pub(super) fn draw(&mut self, frame: &mut Frame, area: Rect, has_focus: bool) {
        self.page = usize::from(area.height).saturating_sub(1).max(1);
        self.first_shown = (self.first_shown.min(self.len().saturating_sub(self.page)))
            .clamp((self.cursor + 1).saturating_sub(self.page), self.cursor);
        let wishes = Vec::from_iter((0..self.heads.len()).map(|at| self.wish(at)));
        self.shown = fit(&wishes, area.width.into());

        let positions = (self.first_shown..self.len()).take(self.page);
        let rows = positions.map(|position| {
            let cells = &self.rows[self.order[position]];
            match has_focus && position == self.cursor {
                true => self.row(|at| (cells[at].text.clone(), Style::new())).reversed(),
                false => self.row(|at| (cells[at].text.clone(), style(cells[at].tone))),
            }
        });
        let head = self.row(|at| (self.title(at), Style::new())).bold();
        let head = if has_focus { head.black().on_cyan().not_bold() } else { head.cyan() };
        let widths = self.shown.iter().map(|&(_, width)| width as u16);
        frame.render_widget(Table::new(rows, widths).header(head).column_spacing(GAP as u16), area);
    }

    fn wish(&self, at: usize) -> Wish {
        let Head { kind, rank, width, .. } = self.heads[at];
        let says_nothing = matches!(kind, Kind::Figure(_))
            && self.rows.iter().all(|row| row[at].value.is_none() || row[at].text == "0");
        Wish { kind, width, rank: if says_nothing { rank.min(1) } else { rank } }
    }

    fn title(&self, at: usize) -> String {
        let Head { title, kind, .. } = self.heads[at];
        let is_figure = matches!(kind, Kind::Figure(_));
        let mark = if is_figure == self.is_reversed { '▲' } else { '▼' };
        match (self.sorted_by == Some(at), is_figure) {
            (true, true) => format!("{mark}{title}"),
            (true, false) => format!("{title}{mark}"),
            (false, _) => title.into(),
        }
    }

    fn row(&self, content: impl Fn(usize) -> (String, Style)) -> TableRow<'static> {
        TableRow::new(self.shown.iter().map(|&(at, width)| {
            let ((text, style), kind) = (content(at), self.heads[at].kind);
            let text = Text::styled(cut(&text, kind, width), style);
            if matches!(kind, Kind::Figure(_)) { text.right_aligned() } else { text }
        }))
    }

    /// Which rows can be seen, unless all can.
    pub(super) fn extent(&self) -> Option<String> {
        let (first, count) = (self.first_shown, self.len());
        let last = count.min(first + self.page);
        (self.page < count).then(|| format!("{} {}-{last} of {count}", self.noun, first + 1))
    }

    /// Of the row at the cursor, what the terminal is too narrow for.
    pub(super) fn left_out(&self) -> Line<'static> {
        let Some(cells) = self.order.get(self.cursor).map(|&row| &self.rows[row]) else {
            return Line::default();
        };
        let width_of = |at| self.shown.iter().find(|it| it.0 == at).map_or(0, |it| it.1);
        let is_missing = |&at: &usize| cells[at].text.width() > width_of(at);
        let mut missing = Vec::from_iter((0..cells.len()).filter(is_missing));
        missing.retain(|&at| !self.heads[at].title.is_empty());
        missing.sort_by_key(|&at| std::cmp::Reverse(self.wish(at).rank));
        let spans = missing.into_iter().flat_map(|at| {
            // Its space does not break a line.
            [
                format!("{}\u{a0}", self.heads[at].title).dim(),
                format!("{}  ", cells[at].text).into(),
            ]
        });
        Line::from_iter(spans)
    }
}

/// The largest figure comes first. Among names, `a[9]` comes before `a[10]`.
fn compare(one: &Cell, other: &Cell, kind: Kind) -> Ordering {
    match kind {
        Kind::Figure(_) => other.value.partial_cmp(&one.value).unwrap_or(Ordering::Equal),
        Kind::Name | Kind::Phrase => pieces(&one.text).cmp(pieces(&other.text)),
    }
}

fn pieces(name: &str) -> impl Iterator<Item = Result<u64, &str>> {
    name.split(['[', ']']).map(|piece| piece.parse().map_err(|_| piece))
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Faint => Style::new().dim(),
        Tone::Alarming => Style::new().red().bold(),
    }
}
