//! What diagrams say.

use roxmltree::{Document, Node};

use crate::{LANGUAGES, all, children, draw, is, text, try_draw};

/// A line for each box, and for each arrow, indented by how many boxes are around it. A `!` marks
/// a box on a causality loop.
fn reading(svg: &str) -> String {
    let svg = Document::parse(svg).unwrap();
    let line = |node: Node| {
        let words: Vec<_> =
            children(node, "title").chain(children(node, "text")).map(text).collect();
        let around = node.ancestors().skip(1).filter(|it| is(it, "reactor")).count();
        let ring = if node.children().any(|it| is(&it, "causality-loop")) { "! " } else { "" };
        format!("{}{ring}{}\n", "  ".repeat(around), words.join(" | "))
    };
    svg.descendants().filter(|it| is(it, "reactor") || is(it, "connection")).map(line).collect()
}

#[track_caller]
fn assert_reads(program: &str, depth: usize, expected: &[&str]) {
    let reading = reading(&draw(program, depth));
    assert!(reading.lines().eq(expected.iter().copied()), "it reads:\n{reading}");
}

const PASS: &str = "target C
    reactor Pass { input in: int  output out: int  reaction(in) -> out {= =} }
    reactor Hold { input in: int  output out: int  reaction(startup) -> out {= =} reaction(in) {= =} }";

const MIXED: &str = "target Polyglot
    @language(C) reactor Camera { output image: u8[]  timer t(0, 33 ms) }
    @language(CUDA) reactor Detector { @device input image: u8[]  output score: f32 }
    @language(Rust) reactor Judge { input[3] scores: f64  output text: String }
    @language(TypeScript) reactor Screen { input text: string  physical action click: number }
    reactor Eye {
      output score: f32
      camera = new Camera()
      detector = new Detector()
      camera.image -> detector.image
      detector.score -> score after 1 ms
    }
    federated reactor {
      eyes = new[3] Eye()
      judge = new Judge() at gpu.example
      screen = new Screen()
      eyes.score -> judge.scores after 2 ms
      judge.text ~> screen.text
    }";

#[test]
fn an_arrow_shows_shapes_with_the_values_of_constants() {
    let program = "target C
        const ROWS: u32 = 480
        enum Phase { Idle }
        reactor A { output image: u8[ROWS, 640]  output phase: Phase }
        reactor B { input image: u8[_, _]  input phase: Phase? }
        main reactor { a = new A()  b = new B()  a.image, a.phase -> b.image, b.phase }";
    let reading = reading(&draw(program, 1));
    assert!(reading.contains("| u8[480, 640] → u8[_, _]\n"), "{reading}");
    assert!(reading.contains("| Phase → Phase?\n"), "{reading}");
}

#[test]
fn a_federate_shows_how_it_comes_back() {
    let program = "target C
        reactor A {}
        federated reactor { @transient @restart(fresh) a = new A() at far  @restart(exact) b = new A() }";
    let expected = ["a | A | C | at far, transient, fresh restart", "b | A | C | exact restart"];
    assert_reads(program, 0, &expected);
}

#[test]
fn a_federation_shows_its_federates_ports_types_and_delays() {
    let expected = [
        "eyes.camera | ×3 | Camera | C | timer t(0, 33 ms) | image",
        "eyes.detector | ×3 | Detector | CUDA | image | score",
        "judge | Judge | Rust | at gpu.example | scores[3] | text",
        "screen | Screen | TypeScript | physical action click | text",
        "eyes.detector.score -> judge.scores (connection) | f32 → f64 ×3 | after 1 ms + 2 ms",
        "judge.text ~> screen.text (connection) | string",
        "eyes.camera.image -> eyes.detector.image (connection) | u8[] ×3",
    ];
    assert_reads(MIXED, 0, &expected);
}

#[test]
fn each_language_has_a_colour_of_its_own() {
    let svg = draw(MIXED, 0);
    let svg = Document::parse(&svg).unwrap();
    let mut colours: Vec<_> =
        all(&svg, "outline").map(|it| it.attribute("stroke").unwrap()).collect();
    assert_eq!(colours, Vec::from_iter(LANGUAGES.iter().map(|it| it.traits().colour)));
    colours.sort_unstable();
    colours.dedup();
    assert_eq!(colours.len(), 4);
}

#[test]
fn a_cycle_is_marked_by_its_kind() {
    let kinds = [
        ("Hold", "b.out -> a.in", "zero-delay cycle"),
        ("Pass", "b.out -> a.in after 0", "cycle with a delay"),
        ("Pass", "b.out ~> a.in", "cycle with a delay"),
        ("Pass", "b.out -> a.in", "causality loop"),
    ];
    for main in ["main", "federated"] {
        for (class, back, kind) in kinds {
            let program = format!(
                "{PASS} {main} reactor {{
                  a = new {class}()  b = new Pass()  c = new Pass()
                  a.out -> b.in  {back}  b.out -> c.in
                }}"
            );
            let svg = draw(&program, 0);
            let reading = reading(&svg);
            assert_eq!(reading.matches(kind).count(), 2, "{reading}");
            assert!(reading.contains("b.out -> c.in (connection)"), "{reading}");
            let rings = if kind == "causality loop" { 2 } else { 0 };
            assert_eq!(reading.matches('!').count(), rings, "{reading}");
            let svg = Document::parse(&svg).unwrap();
            let mut legend = all(&svg, "legend").flat_map(|it| it.descendants());
            assert!(legend.any(|it| it.has_tag_name("text") && text(it) == kind));
        }
    }
}

#[test]
fn a_chain_through_a_bank_is_no_cycle() {
    let program = format!(
        "{PASS} federated reactor {{
          a = new Hold()  b = new[3] Pass()  c = new Pass()
          a.out, b.out -> b.in, c.in
        }}"
    );
    assert!(reading(&draw(&program, 0)).contains("b.out -> b.in (connection) | int ×2"));
}

#[test]
fn nested_reactors_open_to_the_depth_asked_for() {
    let program = |main| {
        format!(
            "{PASS}
            reactor Stage {{
              input in: int  output out: int
              p = new Pass()
              in -> p.in
              reaction(p.out) -> out {{= =}}
            }}
            {main} reactor {{ s = new Stage()  s.out -> s.in }}"
        )
    };
    let closed = ["! s | Stage | C | in | out", "s.out -> s.in (causality loop) | int"];
    let open = [
        "s | Stage | C | in | out",
        "  ! (reactions) | Stage | C | p.out | out",
        "  ! p | Pass | C | in | out",
        "  in -> p.in (causality loop) | int",
        "  p.out -> (reactions).p.out (causality loop) | int",
        "  (reactions).out -> out (causality loop) | int",
        "s.out -> s.in (causality loop) | int",
    ];
    assert_reads(&program("main"), 0, &open);
    assert_reads(&program("main"), 1, &closed);
    assert_reads(&program("federated"), 0, &closed);
    assert_reads(&program("federated"), 2, &open);
}

#[test]
fn the_inside_of_a_bank_counts_for_one_member() {
    let program = format!(
        "{PASS}
        reactor Row(bank_index: int = 0) {{
          input[bank_index] in: int
          cells = new[bank_index] Pass()
          in -> cells.in
        }}
        main reactor {{ rows = new[4] Row() }}"
    );
    let expected = [
        "rows | ×4 | Row | C | in[0–3]",
        "  cells | ×0–3 | Pass | C | in | out",
        "  in -> cells.in (connection) | int ×0–3",
    ];
    assert_reads(&program, 0, &expected);
}

#[test]
fn kept_connections_and_the_enclaves_of_federates_are_marked() {
    let program = format!(
        "{PASS} reactor Robot {{ input in: int  @enclave p = new Pass()  in -> p.in }}
        federated reactor {{ a = new Pass()  r = new Robot()  @keep(2) a.out ~> r.in after 1 ms }}"
    );
    let reading = reading(&draw(&program, 2));
    for line in [
        "  p | Pass | C | enclave | in | out",
        "a.out ~> r.in (connection) | int | after 1 ms, keep 2",
    ] {
        assert!(reading.lines().any(|it| it == line), "{reading}");
    }
}

#[test]
fn the_main_reactor_has_a_box_for_its_reactions() {
    for (main, attribute, place) in [("main", "@enclave", " | enclave"), ("federated", "", "")] {
        let program = format!(
            "{PASS} {main} reactor {{
              {attribute} p = new Pass()
              reaction(startup) -> p.in {{= =}}
            }}"
        );
        let child = format!("p | Pass | C{place} | in | out");
        let expected = ["main | Main | C | p.in", &child, "main.p.in -> p.in (connection) | int"];
        assert_reads(&program, 0, &expected);
    }
    assert_reads("target C  main reactor {}", 0, &["main | Main | C"]);
}

#[test]
fn markup_in_names_and_types_stays_text() {
    let ty = "</text><b a=\"'\">&amp; ]]> \u{1}é";
    let long = "Long".repeat(30);
    let program = format!(
        "target C
        reactor {long} {{ input in: {{= {ty} =}}  output out: {{= {ty} =}} }}
        main reactor {{ a = new {long}()  a.out -> a.in }}"
    );
    let svg = try_draw("<i>&\"x.lf", &program, 0).unwrap();
    let svg = Document::parse(&svg).unwrap();
    assert!(!svg.descendants().any(|it| it.has_tag_name("b") || it.has_tag_name("i")));
    let texts: Vec<_> = svg.descendants().filter(Node::is_text).map(text).collect();
    for expected in [&ty.replace('\u{1}', ""), "<i>&\"x", &long] {
        assert!(texts.contains(&expected), "no {expected} in {texts:?}");
    }
}

#[test]
fn too_many_boxes_are_refused_but_a_bank_is_one() {
    let ten = |class| (0..10).map(|it| format!("c{it} = new {class}() ")).collect::<String>();
    let (passes, tens, hundreds) = (ten("Pass"), ten("Ten"), ten("Hundred"));
    let program = format!(
        "{PASS} reactor Ten {{ {passes} }} reactor Hundred {{ {tens} }} main reactor {{ {hundreds} }}"
    );
    let error = try_draw("Main.lf", &program, 0).unwrap_err();
    assert_eq!(error.message, "a diagram can have at most 1000 boxes");
    assert_eq!(reading(&draw(&program, 1)).lines().count(), 10);

    let bank = format!("{PASS} main reactor {{ b = new[2000] Pass() }}");
    assert_reads(&bank, 0, &["b | ×2000 | Pass | C | in | out"]);
}
