//! Where things are, in the diagrams of random programs.

use fastrand::Rng;
use roxmltree::{Document, Node};

use crate::{all, children, draw, is, text};

const SEEDS: u64 = 600;

#[derive(Clone, Copy, Debug)]
struct Area {
    left: f64,
    top: f64,
    right: f64,
    bottom: f64,
}

impl Area {
    fn between((x, y): (f64, f64), (other_x, other_y): (f64, f64)) -> Self {
        Self {
            left: x.min(other_x),
            top: y.min(other_y),
            right: x.max(other_x),
            bottom: y.max(other_y),
        }
    }

    /// Of a `rect`, or of a centred `text`.
    fn of(node: Node) -> Self {
        let number = |name| node.attribute(name).unwrap().parse::<f64>().unwrap();
        let (x, y) = on_page(node, (number("x"), number("y")));
        if node.has_tag_name("rect") {
            return Self::between((x, y), (x + number("width"), y + number("height")));
        }
        let (size, length) = (number("font-size"), text(node).chars().count() as f64);
        Self::between((x - 0.3 * size * length, y - 0.8 * size), (x + 0.3 * size * length, y))
    }

    fn overlaps(self, other: Self) -> bool {
        self.left < other.right
            && other.left < self.right
            && self.top < other.bottom
            && other.top < self.bottom
    }

    fn holds(self, other: Self) -> bool {
        self.left <= other.left
            && other.right <= self.right
            && self.top <= other.top
            && other.bottom <= self.bottom
    }
}

fn points(text: &str) -> Vec<(f64, f64)> {
    let numbers = text.split(|c: char| !matches!(c, '0'..='9' | '.' | '-'));
    let numbers: Vec<f64> =
        numbers.filter(|it| !it.is_empty()).map(|it| it.parse().unwrap()).collect();
    numbers.chunks(2).map(|pair| (pair[0], pair[1])).collect()
}

fn on_page(node: Node, point: (f64, f64)) -> (f64, f64) {
    let moves = node.ancestors().filter_map(|it| it.attribute("transform")).flat_map(points);
    moves.fold(point, |(x, y), (right, down)| (x + right, y + down))
}

fn outline(reactor: Node) -> Area {
    Area::of(reactor.children().find(|it| is(it, "outline")).unwrap())
}

/// Boxes and labels keep clear of each other, and arrows go from pin to pin around the boxes.
fn check(svg: &str) -> Result<(), String> {
    let svg = Document::parse(svg).unwrap();
    let page = Area::of(children(svg.root_element(), "rect").next().unwrap());
    let mut scenes: Vec<_> = all(&svg, "reactor").filter_map(|it| it.parent()).collect();
    scenes.dedup();
    for scene in scenes {
        let around = scene.ancestors().find(|it| is(it, "reactor"));
        let frame = around.map_or(page, outline);
        let reactors = || scene.children().filter(|it| is(it, "reactor"));
        let connections = || scene.children().filter(|it| is(it, "connection"));
        let boxes: Vec<_> = reactors().map(outline).collect();
        let labels = connections().flat_map(|it| children(it, "text")).map(Area::of);
        let areas: Vec<_> = boxes.iter().copied().chain(labels).collect();
        for (index, &area) in areas.iter().enumerate() {
            if !frame.holds(area) || areas[..index].iter().any(|it| it.overlaps(area)) {
                return Err(format!("{area:?} is out of its frame, or on something"));
            }
        }

        let pins = |reactor: Node| {
            Vec::from_iter(reactor.children().filter(|it| is(it, "pin")).map(Area::of))
        };
        let (own, border) = (Vec::from_iter(reactors().flat_map(pins)), around.map(pins));
        // The name of a pin on the border lies between it and the arrow.
        let is_at_pin = |(x, y): (f64, f64)| {
            let is_level = |pin: &Area| (pin.top + 4.5 - y).abs() <= 1.0;
            own.iter().any(|pin| is_level(pin) && (pin.left + 4.5 - x).abs() < 15.0)
                || border.iter().flatten().any(is_level)
        };
        for connection in connections() {
            let name = text(children(connection, "title").next().unwrap());
            let line = connection.descendants().find(|it| it.has_tag_name("path")).unwrap();
            let route = points(line.attribute("d").unwrap());
            let route: Vec<_> = route.into_iter().map(|it| on_page(line, it)).collect();
            if !is_at_pin(route[0]) || !is_at_pin(route[route.len() - 1]) {
                return Err(format!("{name} misses a pin"));
            }
            for piece in route.array_windows().map(|&[from, to]| Area::between(from, to)) {
                if !frame.holds(piece) || boxes.iter().any(|it| it.overlaps(piece)) {
                    return Err(format!("{name} leaves its frame, or crosses a box"));
                }
            }
        }
    }
    Ok(())
}

/// Each class has children of the classes before it, and any input may be fed from any output that
/// is no wider.
pub(crate) fn random_program(rng: &mut Rng) -> String {
    let (mut program, classes) = ("target C\n".to_owned(), rng.usize(1..4));
    for class in 0..=classes {
        let (mut sources, mut sinks, mut body) = (vec![], vec![], String::new());
        let mut declare = |prefix: String, outside| {
            let (inputs, outputs) =
                if outside { (&mut sinks, &mut sources) } else { (&mut sources, &mut sinks) };
            inputs.extend(["a", "second"].map(|port| format!("{prefix}{port}")));
            outputs.extend(["y", "z"].map(|port| format!("{prefix}{port}")));
        };
        if class < classes {
            body += "input a: int  input second: int  output y: int  output z: int\n";
            declare(String::new(), false);
        }
        let mut banks = vec![];
        for child in 0..if class == 0 { 0 } else { rng.usize(1..5) } {
            let bank = if rng.u8(..4) == 0 { "[2]" } else { "" };
            body += &format!("c{child} = new{bank} R{}()\n", rng.usize(..class));
            declare(format!("c{child}."), true);
            banks.extend((!bank.is_empty()).then(|| format!("c{child}.")));
        }
        let is_wide = |port: &str| banks.iter().any(|bank| port.starts_with(bank));
        for sink in sinks {
            let source = rng.choice(&sources).unwrap();
            body += &match rng.u8(..6) {
                0 => format!("reaction({source}) -> {sink} {{= =}}\n"),
                1..4 if is_wide(source) && !is_wide(&sink) => String::new(),
                1 => format!("{source} -> {sink} after 10 ms\n"),
                2 => format!("{source} ~> {sink}\n"),
                3 => format!("{source} -> {sink}\n"),
                _ => String::new(),
            };
        }
        let header = match class < classes {
            true => format!("reactor R{class}"),
            false => format!("{} reactor", if rng.bool() { "main" } else { "federated" }),
        };
        program += &format!("{header} {{\n{body}}}\n");
    }
    program
}

#[test]
fn nothing_overlaps_and_arrows_reach_their_pins() {
    for seed in 0..SEEDS {
        let program = random_program(&mut Rng::with_seed(seed));
        let svg = draw(&program, 9);
        assert_eq!(check(&svg), Ok(()), "seed {seed}:\n{program}");
        assert!(seed > 5 || svg == draw(&program, 9), "seed {seed} gives two pictures");
    }
}

#[test]
fn long_chains_wrap_into_rows_where_the_library_can_route_them() {
    let mut wrapped = 0;
    for seed in 0..SEEDS / 10 {
        let mut rng = Rng::with_seed(seed);
        let mut body = "c0 = new Link()\n".to_owned();
        for link in 1..rng.usize(24..40) {
            body += &format!("c{link} = new Link()  c{}.out -> c{link}.in\n", link - 1);
            if rng.u8(..8) == 0 {
                let other = link.saturating_sub(rng.usize(..4));
                let (from, to) = if rng.bool() { (link, other) } else { (other, link) };
                body += &format!("(c{from}.out)+ -> c{to}.side{} after 1 ms\n", link % 4);
            }
        }
        let program = format!(
            "target C
            reactor Link {{
              input in: int  output out: int
              input side0: int  input side1: int  input side2: int  input side3: int
            }}
            federated reactor {{ {body} }}"
        );
        let svg = draw(&program, 0);
        assert_eq!(check(&svg), Ok(()), "seed {seed}:\n{program}");
        let svg = Document::parse(&svg).unwrap();
        let page = Area::of(children(svg.root_element(), "rect").next().unwrap());
        wrapped += u64::from(page.right < 8.0 * page.bottom);
    }
    assert!(wrapped >= SEEDS / 10 * 3 / 4, "{wrapped}");
}
