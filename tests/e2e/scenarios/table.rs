//! The scenarios. Each runs for 30 ms.

pub struct Scenario {
    /// Also its outermost reactor.
    pub name: &'static str,
    pub reactors: &'static str,
    /// `<milliseconds>.<microstep> <label> <value>` for each `$log(label, value)`.
    pub expected: &'static [&'static str],
}

#[rustfmt::skip]
pub const SCENARIOS: &[Scenario] = &[
    Scenario {
        name: "Timers",
        reactors: "
        reactor Count(first: i32 = 1, period: time = 10 ms) {
          output out: i32
          timer t(0, period)
          state next: i32 = first
          reaction(t) -> out {= $set(out, $my(next)); $my(next) += 1; =}
        }
        reactor Timers {
          timer once(15 ms)
          timer often(5 ms, 10 ms)
          state count: i32 = 0
          reaction(startup) {= $log(startup, $my(count)); =}
          reaction(often) {= $my(count) += 1; =}
          reaction(once, often) {= $log(tick, $my(count)); =}
        }",
        expected: &["0.0 startup 0", "5.0 tick 1", "15.0 tick 2", "25.0 tick 3"],
    },
    Scenario {
        name: "Ending",
        reactors: "
        reactor Ending(stop_at: time = 1 h) {
          timer stop(stop_at)
          count = new Count()
          state last: i32 = 0
          reaction(stop) {= $log(stop, 0); $stop(); =}
          reaction(count.out) {= $my(last) = $get($child(count, out)); =}
          reaction(shutdown) {= $log(shutdown, $my(last)); =}
        }",
        expected: &["30.0 shutdown 4"],
    },
    Scenario {
        name: "Microsteps",
        reactors: "
        reactor Microsteps {
          logical action again: i32
          logical action later(3 ms): i32
          reaction(startup) -> again {= $schedule(again, 0, 1); =}
          reaction(again) -> again, later {=
            $log(again, $get(again));
            $if($get(again) < 3) { $schedule(again, 0, $get(again) + 1); }
            else { $schedule(later, 2, 9); }
          =}
          reaction(later) {= $log(later, $get(later)); =}
        }",
        expected: &["0.1 again 1", "0.2 again 2", "0.3 again 3", "5.0 later 9"],
    },
    Scenario {
        name: "Spacing",
        reactors: r#"
        reactor Spacing {
          logical action deferred(1 ms, 10 ms, "defer"): i32
          logical action dropped(2 ms, 10 ms, "drop"): i32
          logical action replaced(3 ms, 10 ms, "replace"): i32
          reaction(startup) -> deferred, dropped, replaced {=
            $schedule(deferred, 0, 1); $schedule(deferred, 4, 2);
            $schedule(dropped, 0, 1); $schedule(dropped, 4, 2); $schedule(dropped, 12, 3);
            $schedule(replaced, 0, 1); $schedule(replaced, 4, 2);
          =}
          reaction(deferred) {= $log(deferred, $get(deferred)); =}
          reaction(dropped) {= $log(dropped, $get(dropped)); =}
          reaction(replaced) {= $log(replaced, $get(replaced)); =}
        }"#,
        expected: &[
            "1.0 deferred 1", "2.0 dropped 1", "3.0 replaced 2", "11.0 deferred 2", "14.0 dropped 3",
        ],
    },
    Scenario {
        name: "Delays",
        reactors: "
        reactor Pair {
          input left: i32
          input right: i32
          reaction(left, right) {=
            $if($has(left)) { $log(left, $get(left)); }
            $if($has(right)) { $log(right, $get(right)); }
          =}
        }
        reactor Delays {
          count = new Count(period = 15 ms)
          pair = new Pair()
          count.out -> pair.left after 0
          count.out -> pair.right after 15 ms
        }",
        expected: &["0.1 left 1", "15.0 right 1", "15.1 left 2", "30.0 right 2"],
    },
    Scenario {
        name: "Feedback",
        reactors: "
        reactor Double {
          input given: i32
          output out: i32
          reaction(given) -> out {= $set(out, 2 * $get(given)); =}
        }
        reactor Quadruple {
          input given: i32
          output out: i32
          first = new Double()
          second = new Double()
          given, first.out, second.out -> first.given, second.given, out
        }
        reactor Feedback {
          timer t(0, 15 ms)
          state value: i32 = 1
          inner = new Quadruple()
          reaction(t) -> inner.given {= $set($child(inner, given), 0); =}
          reaction(t) -> inner.given {= $set($child(inner, given), $my(value)); =}
          reaction(inner.out) {= $my(value) = $get($child(inner, out)); $log(back, $my(value)); =}
        }",
        expected: &["0.0 back 4", "15.0 back 16", "30.0 back 64"],
    },
    Scenario {
        name: "Banks",
        reactors: "
        reactor Row(bank_index: i32 = 0) {
          output[3] out: i32
          state row: i32 = bank_index
          reaction(startup) -> out {=
            $each(out) { $if(i != 1) { $set($write_at(out), 10 * $my(row) + i); } }
          =}
        }
        reactor Gather(width: i32 = 1) {
          input[width] all: i32
          reaction(all) {=
            $each(all) { $if($has($read_at(all))) { $log(at, 100 * i + $get($read_at(all))); } }
          =}
        }
        reactor Banks {
          rows = new[2] Row()
          plain = new Gather(width = 6)
          woven = new Gather(width = 6)
          rows.out -> plain.all
          interleaved(rows.out) -> woven.all after 1 ms
        }",
        expected: &[
            "0.0 at 0", "0.0 at 202", "0.0 at 310", "0.0 at 512",
            "1.0 at 0", "1.0 at 110", "1.0 at 402", "1.0 at 512",
        ],
    },
    Scenario {
        name: "Broadcast",
        reactors: "
        reactor Sum {
          input[4] all: i32
          state sum: i32 = 0
          reaction(all) {=
            $each(all) { $my(sum) = 100 * $my(sum) + $get($read_at(all)); }
            $log(digits, $my(sum));
          =}
        }
        reactor Broadcast {
          a = new Count(first = 3, period = 1 h)
          b = new Count(first = 7, period = 1 h)
          sum = new Sum()
          doubles = new[widthof(sum.all)] Double()
          (a.out, b.out)+ -> doubles.given
          doubles.out -> sum.all
        }",
        expected: &["0.0 digits 6140614"],
    },
    Scenario {
        name: "Inheritance",
        reactors: "
        reactor Ledger {
          timer t(0, 20 ms)
          state total: i32 = 0
          method add(amount: i32): i32 {= $my(total) += amount; return $my(total); =}
          reaction(t) {= $call(add, 1); =}
        }
        reactor Inheritance extends Ledger {
          reaction(t) {= $log(total, $call(add, 10)); =}
        }",
        expected: &["0.0 total 11", "20.0 total 22"],
    },
    Scenario {
        name: "Generics",
        reactors: "
        reactor Lag<T>(by: time = 0) {
          input given: T
          output out: T
          given -> out after by
        }
        reactor Generics {
          number = new Lag<i32>(by = 2 ms)
          flag = new Lag<bool>(by = 4 ms)
          reaction(startup) -> number.given, flag.given {=
            $set($child(number, given), 5);
            $set($child(flag, given), true);
          =}
          reaction(number.out) {= $log(number, $get($child(number, out))); =}
          reaction(flag.out) {= $if($get($child(flag, out))) { $log(flag, 1); } =}
        }",
        expected: &["2.0 number 5", "4.0 flag 1"],
    },
    Scenario {
        name: "Modes",
        reactors: "
        reactor Modes {
          timer flip(5 ms, 7 ms)
          initial mode Kept {
            state kept: i32 = 0
            timer slow(0, 4 ms)
            reaction(slow) {= $my(kept) += 1; $log(kept, $my(kept)); =}
            reaction(flip) -> reset(Fresh) {= $enter(Fresh); =}
          }
          mode Fresh {
            reset state fresh: i32 = 0
            timer fast(0, 5 ms)
            reaction(startup) {= $log(startup, 0); =}
            reaction(fast) {= $my(fresh) += 1; $log(fresh, $my(fresh)); =}
            reaction(flip) -> history(Kept) {= $enter(Kept); =}
          }
        }",
        expected: &[
            "0.0 kept 1", "4.0 kept 2", "5.1 startup 0", "5.1 fresh 1", "10.0 fresh 2",
            "15.0 kept 3", "19.0 kept 4", "19.1 fresh 1", "24.0 fresh 2", "30.0 kept 5",
        ],
    },
    Scenario {
        name: "Computing",
        reactors: "
        reactor Scale(by: i32 = 1, delay: time = 0) {
          timer t(delay)
          reaction(t) {= $log(by, $my(by)); =}
        }
        reactor Computing(step: time = 0.002 s, gains: i32[] = [3, 5], base: i32 = 4) {
          bank = new[2] Scale(by = gains[bank_index] * 10, delay = step * (bank_index + 1))
          single = new Scale(by = base * base - 1, delay = 5 * step + 1 ms)
        }",
        expected: &["2.0 by 30", "4.0 by 50", "11.0 by 15"],
    },
    Scenario {
        name: "Holding",
        reactors: "
        reactor Later {
          output out: i32
          timer t(10 ms, 15 ms)
          state next: i32 = 1
          reaction(t) -> out {= $set(out, $my(next)); $my(next) += 1; =}
        }
        reactor Sampler {
          @hold(7) input level: i32
          @hold(-1) input unused: i32
          timer t(0, 10 ms)
          reaction(t) level, unused {= $log(level, $get(level) * $get(unused)); =}
          reaction(level) {= $log(fresh, $get(level)); =}
        }
        reactor Holding {
          later = new Later()
          sampler = new Sampler()
          later.out -> sampler.level
        }",
        expected: &[
            "0.0 level -7", "10.0 level -1", "10.0 fresh 1", "20.0 level -1", "25.0 fresh 2",
            "30.0 level -2",
        ],
    },
    Scenario {
        name: "Settling",
        reactors: "
        reactor Iterate {
          output out: i32
          timer t(0, 20 ms)
          logical action again: i32
          state count: i32 = 0
          reaction(t, again) -> out, again {=
            $my(count) += 1;
            $set(out, $my(count));
            $if($my(count) % 3 != 0) { $schedule(again, 0, 0); }
          =}
        }
        reactor Conclude {
          @hold(0) input guess: i32
          @settled reaction(guess) {= $log(final, $get(guess)); =}
        }
        reactor Settling {
          iterate = new Iterate()
          conclude = new Conclude()
          iterate.out -> conclude.guess
        }",
        expected: &["0.1000000 final 3", "20.1000000 final 6"],
    },
    Scenario {
        name: "Deadlines",
        reactors: "
        reactor Deadlines {
          timer t(1 ms)
          reaction(t) {= $log(body, 1); =} deadline(1 h) {= $log(handler, 1); =}
          reaction(t) {= $log(body, 2); =} deadline(1 ns) {= $log(handler, 2); =}
        }",
        expected: &["1.0 body 1", "1.0 handler 2"],
    },
];
