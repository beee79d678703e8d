//! What is drawn of a running program, with no source, is what the source gives.

use fastrand::Rng;
use lfc_editor::diagram::{Sketch, draw_sketch};
use lfc_program::{RecordableClass, Stored};
use roxmltree::{Document, Node};

use crate::geometry::random_program;
use crate::{all, children, draw, is, outline, text};

fn sketch(source: &str, shows_insides: bool) -> String {
    let mut program = outline("Main.lf", source).program;
    // An outline has no types of ports.
    let class = RecordableClass { members: vec![Stored::default(); 64], ..Default::default() };
    program.recordable.classes = vec![class];
    program.recordable.class_of = vec![0; program.reactors.len()];
    draw_sketch(&Sketch::of_program(&program), shows_insides).unwrap()
}

/// Each with the boxes around it, and without the kind of cycle that it is on.
fn arrows(svg: &str) -> Vec<String> {
    let svg = Document::parse(svg).unwrap();
    let arrow = |node: Node| {
        let around = node.ancestors().filter(|it| is(it, "reactor"));
        let around = Vec::from_iter(around.map(|it| text(children(it, "text").next().unwrap())));
        let title = text(children(node, "title").next().unwrap());
        let words =
            title.split(' ').take_while(|word| !word.starts_with('(') || word.contains('.'));
        format!("{around:?}: {}", Vec::from_iter(words).join(" "))
    };
    let mut arrows = Vec::from_iter(all(&svg, "connection").map(arrow));
    arrows.sort();
    arrows
}

/// A sketch leaves out such an arrow if nothing else uses its ports, so that it carries nothing.
fn is_within_one(arrow: &str) -> bool {
    let words = Vec::from_iter(arrow.rsplit(' '));
    let [to, from] = [words[0], words[2]].map(|port| port.rsplit_once('.').map(|it| it.0));
    from == to
}

/// A reactor with no children is then not opened, if only such an arrow had opened it.
fn is_closed(arrow: &str, sketched: &[String], drawn: &[String]) -> bool {
    let is_beside = |other: &&String| other.split(": ").next() == arrow.split(": ").next();
    !sketched.iter().any(|it| is_beside(&it))
        && drawn.iter().filter(is_beside).any(|it| is_within_one(it))
        && arrow.contains("(reactions)")
}

#[test]
fn a_sketch_has_the_arrows_of_the_source_s_diagram() {
    let (mut found, mut all) = (0, 0);
    for seed in 0..100 {
        let program = random_program(&mut Rng::with_seed(seed));
        for (shows_insides, depth) in [(false, 1), (true, 9)] {
            let [sketched, drawn] =
                [sketch(&program, shows_insides), draw(&program, depth)].map(|it| arrows(&it));
            let extra = sketched.iter().find(|it| !drawn.contains(it));
            let is_needed = |it: &&String| !is_within_one(it) && !is_closed(it, &sketched, &drawn);
            let lacking = drawn.iter().filter(is_needed).find(|it| !sketched.contains(it));
            assert_eq!((extra, lacking), (None, None), "seed {seed}:\n{program}");
            (found, all) = (found + sketched.len(), all + drawn.len());
        }
    }
    assert!(found * 10 > all * 7, "{found} of {all}");
}

#[test]
fn a_bank_is_one_box_that_names_all_its_members_for_the_page() {
    let svg = sketch(
        "target C
        reactor Source { output out: int }
        reactor Sink { input[2] in: int }
        federated reactor { a = new[2] Source()  b = new Sink()  a.out -> b.in }",
        true,
    );
    let svg = Document::parse(&svg).unwrap();
    let values = |name| Vec::from_iter(svg.descendants().filter_map(|it| it.attribute(name)));
    assert_eq!(values("data-parts"), ["a[0] a[1]", "b"]);
    assert_eq!(values("data-ports"), ["a[0].out a[1].out", "b.in[0] b.in[1]"]);
    assert_eq!(values("data-channels"), ["a[0].out>b.in[0] a[1].out>b.in[1]"]);
}
