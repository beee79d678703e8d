//! TypeScript's enums, optionals and tensors: what fails, flags, and a program's own names.

use crate::harness::{Project, run_text};

const MISTAKES: &str = r#"
    target TypeScript
    enum Phase { Idle, Seeking }
    struct Sight { phase: Phase, patch: u8[_, 3] }

    reactor Sender(mistake: string = "", size: u32 = 1) {
      output image: u8[_]
      output unconnected: Sight
      output list: u8[]
      logical action later: u8[2, 2]?
      state old: u8[_]
      state data: bytes
      reaction(startup) -> image, unconnected, later {=
        old = image = Tensor.lend(Uint8Array, [size]);
        data = old.data.fill(7);
        const patch = new Tensor(new Uint8Array(6), mistake === "shape" ? [3, 2] : [2, 3]);
        unconnected = { phase: mistake === "variant" ? ("Lost" as Phase) : Phase.Idle, patch };
        actions.later.schedule(0, mistake === "action" ? patch : null);
        if (mistake === "count") new Tensor(data, [2, 2]);
        if (mistake === "huge") Tensor.lend(Float32Array, [2 ** 28 + 1]);
      =}
      reaction(later) -> image, list {=
        if (mistake === "stale") image = old;
        if (mistake === "detached") list = data;
      =}
    }

    reactor Receiver(mistake: string = "") {
      input image: u8[_]
      reaction(image) {=
        console.log(`read ${image!.data[0]}`);
        if (mistake === "write") (image!.data as Uint8Array)[0] = 9;
      =}
    }

    main reactor(mistake: string = "", size: u32 = 1, phase: Phase = Idle, gain: f16? = 1,
        grid: i16[_, 2] = []) {
      sender = new Sender(mistake = mistake, size = size)
      receivers = new[2] Receiver(mistake = mistake)
      (sender.image)+ -> receivers.image
      reaction(shutdown) {= console.log(`given ${phase} ${gain} ${grid.shape} ${grid.data}`); =}
    }"#;

#[test]
fn mistakes_fail_the_reactor_that_makes_them_and_flags_are_read() {
    let project = Project::with_main(MISTAKES);
    project.build("Main.lf").assert_success();
    for (mistake, message) in [
        ("shape", "cannot set `unconnected`: in `Sight.patch`: a tensor of shape [3, 2] is not"),
        ("variant", "cannot set `unconnected`: in `Sight.phase`: 'Lost' is not a value of type"),
        (
            "action",
            "cannot set `later`: a tensor of shape [2, 3] is not a value of type `u8[2, 2]`",
        ),
        ("count", "the shape [2, 2] has 4 items, not 1"),
        ("huge", "the limit is 1 GiB"),
        ("stale", "call the tensor's `keep()`"),
        ("detached", "call the tensor's `keep()`"),
    ] {
        project.execute("Main", &["--mistake", mistake]).assert_failure().assert_prints(message);
    }
    for size in ["1", "100000"] {
        let ran = project.execute("Main", &["--mistake", "write", "--size", size]);
        ran.assert_prints("is read-only, but has been written").assert_omits("read 9");
        ran.assert_prints("in reaction 1 of `Main.receivers[0]`");
        assert_eq!(ran.status.and_then(|status| status.code()), Some(1), "{ran}");
    }
    let flags = ["--phase", "Seeking", "--gain", "none", "--grid", "[[1, -2], [3, 4]]"];
    project
        .execute("Main", &flags)
        .assert_success()
        .assert_prints("given Seeking null 2,2 1,-2,3,4");
}

#[test]
fn a_program_keeps_its_own_tensor_and_f16() {
    let program = r#"
        target TypeScript
        preamble {=
          import { Tensor as Shaped } from "@lf-lang/reactor-ts";
          class Tensor { rank = 2; }
          type f16 = string;
          const f16 = (text: f16) => text + "!";
        =}
        main reactor {
          logical action own: Tensor
          logical action text: f16
          logical action ours: u8[_]
          reaction(startup) -> own, text, ours {=
            actions.own.schedule(0, new Tensor());
            actions.text.schedule(0, f16("half"));
            actions.ours.schedule(0, new Shaped(Uint8Array.of(5)));
          =}
          reaction(own, text, ours) {= console.log("got", own!.rank, text, ours); =}
        }"#;
    run_text(program)
        .assert_success()
        .assert_prints("got 2 half! Tensor { shape: [ 1 ], data: Uint8Array(1) [ 5 ] }");
}
