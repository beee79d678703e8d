//! Rust's tensors and its other portable values, where a program cannot check itself. The rest is in
//! `tests/programs/rust`.

use crate::harness::Project;

/// One that is portable is the runtime's, and the compiler can tell that its shape is wrong.
#[test]
fn a_tensor_is_the_programs_own_only_where_a_preamble_may_define_it() {
    for (target, preamble, ty, is_portable) in [
        ("Rust", "use std::io::*;", "{= Tensor<u8, 2> =}", true),
        ("Rust", "use ours::*;", "{= Tensor<u8, 2> =}", false),
        ("Rust", "use ours::*;", "{= reactor_rt::Tensor<u8, 2> =}", true),
        ("Rust", "use ours::*;", "Tensor", true),
        ("Polyglot", "use ours::Tensor;", "{= Tensor<u8, 2> =}", false),
    ] {
        let language = if target == "Rust" { "" } else { "@language(Rust)" };
        let project = Project::with_main(&format!(
            "target {target}
            struct Tensor {{ x: u8 }}
            {language} reactor From {{ preamble {{= {preamble} =}} output out: {ty} }}
            {language} reactor To {{ input given: u8[_] }}
            main reactor {{ a = new From(); b = new To(); a.out -> b.given }}"
        ));
        let checked = project.lfc(&["check", "Main.lf"]);
        assert_eq!(checked.output().contains("cannot connect"), is_portable, "{ty}: {checked}");
        assert_eq!(checked.succeeded(), !is_portable, "{ty}: {checked}");
    }
}

#[test]
fn a_wrong_shape_fails_the_sender_and_flags_set_every_type() {
    let project = Project::with_main(
        r#"target Rust
        enum Mistake { Nothing, Set, Lend, Field, Change, Schedule, Thread, Count, Index, Huge }
        struct Seen { patches: u8[_, 3]?[] }
        reactor Eye(mistake: Mistake = Nothing) {
          output image: u8[2, 3]
          output seen: Seen
          logical action later: u8[2, 3]
          physical action outside: u8[2, 3]
          reaction(startup) -> image, seen, later, outside {=
            let wrong = Tensor::zeros([3, 2]);
            ctx.lend(image, [2, 3]).fill(0);
            match self.mistake {
              Mistake::Nothing => {}
              Mistake::Set => ctx.set(image, wrong),
              Mistake::Lend => _ = ctx.lend(image, [3, 2]),
              Mistake::Field => ctx.set(seen, Seen { patches: vec![None, Some(wrong)] }),
              Mistake::Change => *ctx.get_mut(image).unwrap() = wrong,
              Mistake::Schedule => ctx.schedule_with_v(later, Some(wrong), Asap),
              Mistake::Thread => {
                let outside = outside.clone();
                let send = move |link: &mut AsyncCtx| link.schedule_physical_with_v(&outside, Some(wrong), Asap);
                ctx.spawn_physical_thread(send).join().ok();
              }
              Mistake::Count => _ = Tensor::new([2, 3], [1u8; 5]),
              Mistake::Index => _ = wrong[[0, 2]],
              Mistake::Huge => _ = Tensor::<u16, 2>::lend([1 << 15, 1 << 15]),
            }
          =}
        }
        main reactor(mistake: Mistake = Nothing, gain: f16? = none, grid: i8[_, 2] = []) {
          eye = new Eye(mistake = mistake)
          reaction(eye.image, eye.seen) {= println!("received {:?} {:?}", self.gain, self.grid); =}
        }"#,
    );
    project.build("Main.lf").assert_success();
    let ran = project.execute("Main", &["--gain=0.5", "--grid=[[1, -2]]"]);
    ran.assert_success()
        .assert_prints("received Some(0.5) Tensor { shape: [1, 2], elements: [1, -2] }");
    let misfit =
        |port| format!("eye.{port}` this value: the shape is [3, 2], but its type has [2, 3]");
    for (mistake, message) in [
        ("Set", &*misfit("image")),
        ("Lend", &misfit("image")),
        ("Change", &misfit("image")),
        ("Schedule", &misfit("later")),
        ("Thread", &misfit("outside")),
        (
            "Field",
            "eye.seen` this value: in `patches`, the shape is [3, 2], but its type has [_, 3]",
        ),
        ("Count", "5 elements do not have the shape [2, 3]"),
        ("Index", "the index [0, 2] is outside the shape [3, 2]"),
        ("Huge", "the shape [32768, 32768] is too large"),
    ] {
        let ran = project.execute("Main", &["--mistake", mistake]);
        ran.assert_failure().assert_prints(message).assert_omits("received");
    }
}
