//! Reactions that await.

use super::built;

const PIPELINE: &str = r#"target Polyglot { timeout: 3 ms, fast: true }
@language(TypeScript) reactor Slow(fails_at: i32 = -1) {
  output out: i32
  output frame: u8[_]
  timer t(0, 1 ms)
  logical action later: i32
  state count: i32 = 0
  reaction(t) -> out, frame, later {=
    const lent = Tensor.lend(Uint8Array, [100000]);
    await new Promise((done) => setTimeout(done, 20 - 5 * count));
    if (count === fails_at) await Promise.reject(new Error("no model"));
    out = ++count;
    lent.data.fill(count);
    frame = lent;
    actions.later.schedule(0, count);
  =}
  reaction(t) {= console.log(`after ${count}`); =}
  reaction(later) {= console.log(`later ${later} ${util.getCurrentTag().microstep}`); =}
}
@language(TypeScript) reactor Reader {
  input frame: u8[_]
  reaction(frame) {=
    await new Promise((done) => setImmediate(done));
    console.log(`pixel ${frame!.data[99999]}`);
  =}
  reaction(shutdown) {= await new Promise((done) => setTimeout(done, 5)); console.log("closed"); =}
}
@language(Python) reactor Twice(fails_at: i32 = -1) {
  preamble {= import asyncio =}
  input value: i32
  output out: i32
  reaction(value) -> out {=
    await self.asyncio.sleep(0.005)
    if value.value == self.fails_at:
      await self.asyncio.wait_for(self.asyncio.sleep(9), 0.001)
    out.set(await self.asyncio.to_thread(lambda: 2 * value.value))
  =}
}
@language(C) reactor Show {
  input value: i32
  reaction(value) {= lf_print("got %d at %d", value->value, (int)(lf_time_logical_elapsed() / MSEC(1))); =}
}
federated reactor {
  slow = new Slow()
  reader = new Reader()
  twice = new Twice()
  show = new Show()
  slow.out -> twice.value
  slow.frame -> reader.frame
  twice.out -> show.value
}"#;

#[test]
fn a_reaction_holds_its_tag_and_fails_at_its_line_in_any_placement() {
    let project = built(PIPELINE);
    for placement in ["apart", "together"] {
        let ran = project.main(&format!("--record {placement}.rec"));
        let said = |word: &str| {
            let lines = ran.assert_success().stdout.lines();
            Vec::from_iter(lines.filter_map(|line| Some(line.split_once(word)?.1))).join(",")
        };
        assert_eq!(said("got "), "2 at 0,4 at 1,6 at 2,8 at 3");
        assert_eq!([said("after "), said("pixel ")], ["1,2,3,4"; 2]);
        assert_eq!(said("later "), "1 1,2 1,3 1");
        ran.assert_prints("closed");
        project.main(&format!("--replay {placement}.rec --record again.rec")).assert_success();
        project.tool(&format!("diff {placement}.rec again.rec")).assert_success();

        let rejected = project.main("--set slow.fails_at=2");
        rejected.assert_failure().assert_prints("no model").assert_prints("Main.lf:11");
        rejected.assert_omits("after 3");
        let raised = project.main("--set twice.fails_at=2");
        raised.assert_failure().assert_prints("TimeoutError").assert_prints("Main.lf\", line 35");
        raised.assert_omits("got 4");
        project.build_with(&["--one-process"]).assert_success();
    }
    project.tool("diff apart.rec together.rec").assert_success();
}

#[test]
fn a_callback_meanwhile_is_not_taken_for_the_reaction() {
    let project = built(
        r#"target TypeScript { keepalive: true }
        main reactor {
          physical action ping
          logical action next
          state wake: {= (() => void) | undefined =}
          reaction(startup) -> ping {=
            const poll = setInterval(() => {
              if (wake === undefined) return;
              clearInterval(poll);
              actions.ping.schedule(0, null);
              wake();
            }, 1);
          =}
          reaction(startup) -> next {=
            await new Promise<void>((done) => { wake = done; });
            actions.next.schedule(0, null);
          =}
          reaction(next) {= console.log("next at", util.getElapsedLogicalTime().isZero()); =}
          reaction(ping) {= console.log("ping at", util.getElapsedLogicalTime().isZero()); util.requestStop(); =}
        }"#,
    );
    assert_eq!(project.main("").assert_success().stdout, "next at true\nping at false\n");
}

#[test]
fn a_promise_that_never_settles_is_a_hang() {
    let project = built(
        "target TypeScript
        reactor Stuck { reaction(startup) {= await new Promise(() => {}); =} }
        main reactor { @hang_limit(200 ms) stuck = new Stuck() }",
    );
    project.main("").assert_failure().assert_prints("hang_limit");
}
