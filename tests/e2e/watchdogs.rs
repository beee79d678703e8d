//! What a watchdog's handler can name, and watchdogs in banks.

use crate::harness::run_text;

#[test]
fn a_handler_can_start_its_own_watchdog_again() {
    for (target, start, count) in [
        (
            "C",
            "lf_watchdog_start(dog, 0);",
            "if (++self->n == 3) { puts(\"PASS\"); lf_request_stop(); } else",
        ),
        (
            "Python",
            "dog.start(0)",
            "self.n += 1; (print('PASS'), lf.request_stop()) if self.n == 3 else",
        ),
        (
            "TypeScript",
            "dog.start();",
            "if (++n === 3) { console.log('PASS'); util.requestStop(); } else",
        ),
    ] {
        run_text(&format!(
            "target {target} {{ keepalive: true }}
            reactor Guard {{
              state n: i32 = 0
              watchdog dog(5 ms) {{= {count} {start} =}}
              reaction(startup) -> dog {{= {start} =}}
            }}
            main reactor {{ guard = new Guard() }}"
        ))
        .assert_passes(1);
    }
}

#[test]
fn in_a_bank_only_the_one_that_is_due_expires() {
    for (target, start, say) in [
        (
            "C",
            "lf_watchdog_start(dog, self->bank_index == 7 ? 0 : HOUR(1));",
            "lf_print(\"PASS %d\", self->bank_index); lf_request_stop();",
        ),
        (
            "TypeScript",
            "dog.start(TimeValue.secs(bank_index === 7 ? 0 : 3600));",
            "console.log('PASS', bank_index); util.requestStop();",
        ),
    ] {
        run_text(&format!(
            "target {target} {{ keepalive: true }}
            reactor Guard(bank_index: i32 = 0) {{
              watchdog dog(5 ms) {{= {say} =}}
              reaction(startup) -> dog {{= {start} =}}
            }}
            main reactor {{ guards = new[50] Guard() }}"
        ))
        .assert_passes(1)
        .assert_prints("PASS 7");
    }
}
