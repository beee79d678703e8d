//! A random program in four languages gives one recording in every placement. `LF_SEED` picks
//! another program, and other groupings.

use fastrand::Rng;

use super::vocabulary::{LANGUAGES, translate};
use crate::harness::Project;

const NODES: usize = 9;

/// Its state depends on every value that has come, and on their order. What it sends at once comes
/// from `early` alone, so that a cycle through `late` needs no delay.
const NODE: &str = "(key: i32 = 1, period: time = 1 ms, bank_index: i32 = 0) {
  input early: i32
  input[2] late: i32
  output out: i32
  timer t(0, period)
  logical action again: i32
  state sum: i32 = key
  state index: i32 = bank_index
  reaction(t, early, again) -> out, again {=
    $if($has(early)) { $my(sum) = ($my(sum) * 31 + $get(early)) % 10007; }
    $if($has(again)) { $my(sum) += $get(again); }
    $my(sum) += $my(index) + 1;
    $if($my(sum) % 7 < 5) { $set(out, $my(sum)); }
    $if($my(sum) % 11 == 0) { $schedule(again, 0, 1); }
    $if($my(sum) % 13 == 1) { $schedule(again, 3, 2); }
  =}
  reaction(late) {=
    $each(late) {
      $if($has($read_at(late))) { $my(sum) = ($my(sum) * 17 + $get($read_at(late))) % 10007; }
    }
  =}
  reaction(shutdown) {= $log(Random, sum, $my(sum)); =}
}";

/// With code of its own, and a child in another language.
const HOLDER: &str = "(key: i32 = 1, period: time = 1 ms) {
  input early: i32
  input[2] late: i32
  output out: i32
  inner = new Inner(key=key, period=period)
  late -> inner.late
  reaction(early) -> inner.early {= $set($child(inner, early), $get(early) + 1); =}
  reaction(inner.out) -> out {= $set(out, $get($child(inner, out)) + 2); =}
}";

/// Returns the program, and the names of its federates.
fn draw_program(rng: &mut Rng) -> (String, Vec<String>) {
    let mut text = String::from("target Polyglot { timeout: 200 ms, fast: true }\n");
    let mut classes = vec![];
    for (index, language) in LANGUAGES.into_iter().enumerate() {
        let inner = LANGUAGES[(index + rng.usize(1..LANGUAGES.len())) % LANGUAGES.len()];
        let holder = HOLDER.replace("Inner", &format!("Node{inner:?}"));
        for (kind, body) in [("Node", NODE), ("Holder", &holder)] {
            let body = translate(body, language);
            text += &format!("@language({language:?}) reactor {kind}{language:?}{body}\n");
            classes.push(format!("{kind}{language:?}"));
        }
    }
    rng.shuffle(&mut classes);

    text += "federated reactor {\n";
    let (mut federates, mut widths) = (vec![], vec![]);
    for node in 0..NODES {
        let (class, width) = (&classes[node % classes.len()], [1, 1, 2][rng.usize(..3)]);
        let arguments = format!("key={}, period={} ms", rng.u8(..), rng.u8(1..8));
        text += &format!("n{node} = new[{width}] {class}({arguments})\n");
        federates.extend((0..width).map(|member| format!("n{node}[{member}]")));
        widths.push(width);
    }
    for node in 0..NODES {
        let after = |rng: &mut Rng| *rng.choice(&["", "", " after 0", " after 2 ms"]).unwrap();
        let sources: Vec<_> = (0..node).filter(|&it| widths[it] <= widths[node]).collect();
        if let Some(from) = rng.choice(sources) {
            text += &format!("(n{from}.out)+ -> n{node}.early{}\n", after(rng));
        }
        text += &format!("(n{}.out)+ -> n{node}.late{}\n", rng.usize(..NODES), after(rng));
    }
    (text + "}\n", federates)
}

fn draw_deployment(rng: &mut Rng, federates: &[String]) -> String {
    let mut groups = vec![vec![]; 4];
    federates.iter().for_each(|name| groups[rng.usize(..4)].push(name));
    // Those of the first get a process each.
    let named = groups.iter().enumerate().skip(1).filter(|(_, group)| !group.is_empty());
    named.map(|(index, group)| format!("[process.p{index}]\nfederates = {group:?}\n")).collect()
}

#[test]
fn a_random_program_gives_one_recording_in_every_placement() {
    let seed = std::env::var("LF_SEED").map_or(1, |seed| seed.parse().unwrap());
    let rng = &mut Rng::with_seed(seed);
    let (text, federates) = draw_program(rng);
    let project = Project::with_main(&text);
    project.write("first.toml", draw_deployment(rng, &federates));
    project.write("second.toml", draw_deployment(rng, &federates));
    let sums = |flags: &[&str]| {
        let ran = project.execute("Main", flags);
        let mut sums = super::trace(&ran, "Random");
        sums.sort();
        sums
    };

    project.build_with(&[]).assert_success();
    let expected = sums(&["--record", "each"]);
    assert_eq!(expected.len(), federates.len());
    for placement in ["--one-process", "--deploy=first.toml", "--deploy=second.toml"] {
        project.build_with(&[placement]).assert_success();
        // Only a run that is not recorded passes values by pointer.
        assert_eq!(sums(&[]), expected, "{placement}");
        for flags in [&["--record", "other"][..], &["--replay", "each", "--record", "other"]] {
            assert_eq!(sums(flags), expected, "{placement}");
            project.lfc(&["diff", "each", "other"]).assert_success();
        }
    }
    project.build_with(&[]).assert_success();
    assert_eq!(sums(&["--replay", "other", "--transport", "quic"]), expected);
}
