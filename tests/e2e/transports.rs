//! How frames travel between federates: through shared memory or over QUIC, and in batches.

use crate::harness::run_on_each_transport;

#[test]
fn memory_is_shared_unless_quic_is_asked_for() {
    let [auto, quic] = run_on_each_transport(
        r#"target C
        reactor Node {
          input in: int
          output out: int
          reaction(startup) {=
            FILE* maps = fopen("/proc/self/maps", "r");
            for (char line[4096]; fgets(line, sizeof line, maps);) {
              if (strstr(line, "memfd:lfc-multi")) lf_print("PASS");
            }
            fclose(maps);
          =}
        }
        federated reactor {
          a = new Node()
          b = new Node()
          a.out -> b.in
        }"#,
    );
    auto.assert_passes(2);
    quic.assert_passes(0);
}

#[test]
fn a_long_reaction_holds_back_neither_a_batch_nor_a_message_larger_than_any_buffer() {
    // Each long reaction lasts until the receiver has what was sent before it.
    let runs = run_on_each_transport(
        r#"target C { fast: true, timeout: 1999 ms }
        reactor Sender {
          output out: uint8_t[]
          timer t(0, 1 ms)
          state sent: int = 0
          reaction(t) -> out {=
            size_t size = ++self->sent == 1000 ? 130 << 20 : 1;
            uint8_t* bytes = calloc(1, size);
            bytes[size - 1] = (uint8_t)self->sent;
            lf_set_array(out, bytes, size);
          =}
          reaction(t) {=
            while (self->sent % 500 == 0 && remove("arrived") != 0) lf_sleep(MSEC(1));
          =}
        }
        reactor Receiver {
          input in: uint8_t[]
          state received: int = 0
          reaction(in) {=
            LF_TEST(in->value[in->length - 1] == (uint8_t)++self->received, "a wrong byte");
            if (self->received % 500 == 0) fclose(fopen("arrived", "w")), lf_print("PASS");
          =}
        }
        federated reactor {
          sender = new Sender()
          receiver = new Receiver()
          sender.out -> receiver.in
        }"#,
    );
    runs.iter().for_each(|ran| _ = ran.assert_passes(4));
}

#[test]
fn large_messages_that_a_delay_keeps_in_flight_outgrow_shared_memory_unharmed() {
    let runs = run_on_each_transport(
        r#"target C { fast: true }
        reactor Sender {
          output out: uint8_t[]
          logical action again(1 ms)
          state sent: int = 0
          reaction(startup, again) -> out, again {=
            lf_set_array(out, memset(malloc(4 << 20), ++self->sent, 4 << 20), 4 << 20);
            if (self->sent < 40) lf_schedule(again, 0);
          =}
        }
        reactor Receiver {
          input in: uint8_t[]
          input gate: int
          state received: int = 0
          reaction(in) {=
            LF_TEST(in->length == 4 << 20 && in->value[0] == ++self->received, "a wrong message");
            LF_TEST(memcmp(in->value, in->value + 1, in->length - 1) == 0, "a wrong byte");
          =}
          reaction(shutdown) {= if (self->received == 40) lf_print("PASS"); =}
        }
        reactor Gate {
          input in: uint8_t[]
          output out: int
          reaction(in) -> out {= lf_set(out, 1); =}
        }
        federated reactor {
          sender = new Sender()
          receiver = new Receiver()
          gate = new Gate()
          sender.out -> receiver.in after 1 s
          sender.out -> gate.in
          gate.out -> receiver.gate
        }"#,
    );
    runs.iter().for_each(|ran| _ = ran.assert_passes(1));
}
