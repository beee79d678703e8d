//! The whole view: a title, the two tables, what they leave out, and the keys.

use lfc_inspect::live::{Snapshot, State};
use lfc_program::printable;
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Wrap};

use super::columns::{CONNECTIONS, FEDERATES};
use super::pane::Pane;

/// The last ones are left out of a narrow terminal.
const KEYS: [(&str, &str); 5] =
    [("q", "quit"), ("Tab", "table"), ("↑↓", "scroll"), ("←→", "sort"), ("r", "reverse")];
/// With fewer lines for the tables, only that with the focus is shown.
const LEAST_FOR_BOTH: u16 = 8;

pub(super) struct Screen {
    title: Line<'static>,
    /// The federates, and the connections.
    panes: [Pane; 2],
    focus: usize,
}

/// What must be seen wherever the tables are scrolled to.
pub(super) fn alert(snapshot: &Snapshot) -> Option<String> {
    if snapshot.has_ended {
        return Some("the run has ended".into());
    }
    let say = |state, [of_one, of_several]: [&str; 2]| match Vec::from_iter(
        snapshot.federates.iter().filter(|row| row.state == state),
    )[..]
    {
        [] => None,
        [only] => Some(format!("{} {of_one}", only.name)),
        ref several => Some(format!("{} federates {of_several}", several.len())),
    };
    let alerts = [
        say(State::Silent, ["does not answer", "do not answer"]),
        say(State::Failed, ["has failed", "have failed"]),
        say(State::Absent, ["is not running", "are not running"]),
    ];
    alerts.into_iter().flatten().reduce(|all, next| format!("{all}, {next}"))
}

impl Screen {
    pub(super) fn new() -> Self {
        let panes = [Pane::new("federates", &FEDERATES), Pane::new("connections", &CONNECTIONS)];
        Self { title: "Waiting for the run to answer".into(), panes, focus: 0 }
    }

    pub(super) fn update(&mut self, snapshot: &Snapshot) {
        self.title = Line::from(printable(&snapshot.program).bold());
        self.title.push_span(match alert(snapshot) {
            Some(alert) => format!("  {}", printable(&alert)).red().bold(),
            None => format!("  run {}", snapshot.run).into(),
        });
        self.panes[0].update(&FEDERATES, &snapshot.federates);
        self.panes[1].update(&CONNECTIONS, &snapshot.connections);
    }

    pub(super) fn press(&mut self, key: KeyCode) {
        match key {
            KeyCode::Tab | KeyCode::BackTab if self.panes[1].len() > 0 => self.focus ^= 1,
            key => self.panes[self.focus].press(key),
        }
    }

    pub(super) fn draw(&mut self, frame: &mut Frame) {
        let whole = frame.area();
        let detail_lines = if whole.height < 12 { 0 } else { 2 };
        let [title, tables, detail, keys] = Layout::vertical([
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(detail_lines),
            Constraint::Length(1),
        ])
        .areas(whole);
        frame.render_widget(&self.title, title);
        for (at, area) in self.share(tables).into_iter().enumerate().filter(|it| !it.1.is_empty()) {
            let pane = &mut self.panes[at];
            let table = Rect { height: area.height - 1, ..area };
            pane.draw(frame, table, at == self.focus);
            let extent = Line::from(pane.extent().unwrap_or_default()).dim().italic();
            frame.render_widget(extent, Rect { y: table.bottom(), height: 1, ..area });
        }
        let left_out = Paragraph::new(self.panes[self.focus].left_out());
        frame.render_widget(left_out.wrap(Wrap { trim: true }), detail);
        frame.render_widget(key_line(keys.width), keys);
    }

    /// Each table has a line for its head and one for its extent, and may use what the other leaves.
    fn share(&self, room: Rect) -> [Rect; 2] {
        let [upper, lower] = self.panes.each_ref().map(|pane| match pane.len() {
            0 => 0,
            rows => (rows + 2).min(room.height.into()) as u16,
        });
        let upper = match self.focus {
            _ if room.height >= LEAST_FOR_BOTH => {
                upper.min((room.height / 2).max(room.height - lower))
            }
            0 => room.height,
            _ => 0,
        };
        let lower = lower.min(room.height - upper);
        [Rect { height: upper, ..room }, Rect { y: room.y + upper, height: lower, ..room }]
    }
}

fn key_line(width: u16) -> Line<'static> {
    let line = |count: usize| {
        let spans = |&(key, deed): &(&'static str, _)| [key.bold(), format!(" {deed}  ").dim()];
        Line::from_iter(KEYS[..count].iter().flat_map(spans))
    };
    let mut lines = (0..=KEYS.len()).rev().map(line);
    lines.find(|line| line.width() <= usize::from(width) + 2).unwrap_or_default()
}
