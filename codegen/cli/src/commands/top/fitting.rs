//! Makes a table fit the width of a terminal.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::columns::Kind;

/// Between two columns.
pub(super) const GAP: usize = 2;
/// A column is left out before a name is cut to less than this, or a phrase to less than the next.
const LEAST_NAME: usize = 14;
const LEAST_PHRASE: usize = 20;

/// What a column asks for.
pub(super) struct Wish {
    pub kind: Kind,
    /// One of 0 gets only the room that no text could use.
    pub rank: u8,
    pub width: usize,
}

impl Wish {
    fn least(&self) -> usize {
        match self.kind {
            Kind::Figure(_) => self.width,
            Kind::Name => self.width.min(LEAST_NAME),
            Kind::Phrase => self.width.min(LEAST_PHRASE),
        }
    }
}

/// The position and the width of each column that is shown.
pub(super) fn fit(wishes: &[Wish], room: usize) -> Vec<(usize, usize)> {
    let mut shown = Vec::from_iter(wishes.iter().map(|wish| wish.width).enumerate());
    let excess = |shown: &[(usize, usize)], width: fn(&Wish) -> usize| {
        let total: usize = shown.iter().map(|&(at, _)| width(&wishes[at]) + GAP).sum();
        total.saturating_sub(room + GAP)
    };
    while let Some(lowest) = (1..shown.len()).rev().min_by_key(|&it| wishes[shown[it].0].rank) {
        let is_extra = wishes[shown[lowest].0].rank == 0;
        if excess(&shown, if is_extra { |wish| wish.width } else { Wish::least }) == 0 {
            break;
        }
        shown.remove(lowest);
    }
    for _ in 0..excess(&shown, |wish| wish.width) {
        let spare = |&&mut (at, width): &&mut (usize, usize)| width - wishes[at].least().min(width);
        let (_, width) = shown.iter_mut().max_by_key(spare).expect("the first column stays");
        *width -= 1;
    }
    shown
}

/// Marks where it is cut.
pub(super) fn cut(text: &str, kind: Kind, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 1;
    let fits = |letter: &char| {
        used += letter.width().unwrap_or(0);
        used <= width
    };
    match kind {
        Kind::Name => {
            let end = Vec::from_iter(text.chars().rev().take_while(fits));
            ['…'].into_iter().chain(end.into_iter().rev()).collect()
        }
        _ => text.chars().take_while(fits).chain(['…']).collect(),
    }
}
