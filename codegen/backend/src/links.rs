//! Connections that carry a language's own type. What such a type is shows only once the code at both
//! ends is compiled, so they are compared last.

use std::collections::HashMap;
use std::path::PathBuf;

use lfc_model::{Class, Diagnostic, Member, Span, View};

/// An executable that has been built. The paths are those of its [`Job`](crate::Job).
pub struct Built<'a> {
    /// What it was generated from.
    pub view: &'a View,
    /// Its generated and intermediate files.
    pub source_dir: PathBuf,
    /// Its file in `bin/`.
    pub executable: PathBuf,
}

/// A connection whose type is not portable, so that only a target can compare its ends.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    /// The port that sends.
    pub from: End<'a>,
    /// The port that receives.
    pub to: End<'a>,
    /// Of the connection.
    pub span: Span,
}

/// A port, by the positions of its class and its member.
#[derive(Clone, Copy)]
pub struct End<'a> {
    /// The executable that it is in.
    pub built: &'a Built<'a>,
    /// In that executable's view.
    pub positions: (usize, usize),
}

impl<'a> End<'a> {
    /// The class that has the port.
    pub fn class(self) -> &'a Class {
        &self.built.view.classes[self.positions.0]
    }

    /// The port.
    pub fn member(self) -> &'a Member {
        &self.class().members[self.positions.1]
    }
}

impl Link<'_> {
    /// The error for ends that differ, which points at both types.
    pub fn mismatch(&self) -> Diagnostic {
        let error = Diagnostic::error("the ends of this connection have different types");
        let types = [(self.from, "this is sent"), (self.to, "this is taken")].into_iter();
        let labels = types.filter_map(|(end, label)| Some((end.member().ty.as_ref()?.span, label)));
        labels.fold(error.at(self.span), |error, (span, label)| error.label(span, label))
    }
}

/// For each executable, the links that lead to it.
pub fn links_by_receiver<'a>(all: &'a [Built<'a>]) -> Vec<Vec<Link<'a>>> {
    let ends = |built: &'a Built<'a>| {
        built.view.link_ends().map(move |(positions, it)| (End { built, positions }, it))
    };
    let senders = all.iter().flat_map(ends).filter(|(_, it)| it.sends);
    let senders: HashMap<_, _> = senders.map(|(end, it)| (it.link, end)).collect();
    let into = |built| {
        let receivers = ends(built).filter(|(_, it)| !it.sends);
        receivers.map(|(to, it)| Link { from: senders[&it.link], to, span: it.span }).collect()
    };
    all.iter().map(into).collect()
}
