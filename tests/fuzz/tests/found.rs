//! Inputs that once failed.

use lfc_protocol::{FromRti, codec};

fn is_accepted(name: &str, input: &[u8]) -> bool {
    let target = lfc_fuzz::TARGETS.iter().find(|target| target.name == name).unwrap();
    (target.check)(input)
}

fn sizes(head: u32, body: u32) -> Vec<u8> {
    [head, body].map(u32::to_le_bytes).concat()
}

#[test]
fn the_sizes_of_a_frame_reserve_no_memory() {
    assert!(!is_accepted("frames", &sizes(16 << 20, 0)));
    assert!(!is_accepted("frames", &[sizes(0, 1 << 30), vec![7]].concat()));
}

#[test]
fn the_length_of_a_string_reserves_no_memory() {
    let mut head = codec::encode(&FromRti::Finish(Some(String::new())));
    head.pop();
    codec::encode_into(&1_000_000_000usize, &mut head);
    head.extend(b"far less");
    assert!(!is_accepted("frames", &[sizes(head.len() as u32, 0), head].concat()));
}
