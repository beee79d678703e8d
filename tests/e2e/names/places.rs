//! The places that take a name, each as LF text for a group of words.
//!
//! A line with `WORD`, `NUMBER` or `INDEX` is written once for each case, with its word, its number
//! and its position in the group, from 1. Each case must report its number as its value. The main
//! reactor instantiates `ProbeGROUP`. All other names contain `probe`, so that no word is one of them.

pub const MAIN_PARAMETER: &str = "main parameter";
pub const FILE: &str = "file";
/// In one program, a word can be in only one of these.
pub const GLOBAL: [&str; 3] = ["struct", "enum", "constant"];

/// The file that a case of [`FILE`] imports.
pub const IMPORTED: &str =
    "reactor ProbeFileNUMBER { reaction(startup) {= $report[NUMBER|NUMBER] =} }";

/// `IMPORTS` and `INSTANCES` are those of the groups.
pub const MAIN: &str = "
    IMPORTS
    main reactor(
      WORD: i32 = NUMBER,
    ) {
      INSTANCES
      reaction(startup) {=
        $report[NUMBER|$my[WORD]]
      =}
    }";

#[rustfmt::skip]
pub const PLACES: &[(&str, &str)] = &[
    (MAIN_PARAMETER, MAIN),
    (FILE, r#"
        import ProbeFileNUMBER from "files/WORD.lf"
        reactor ProbeGROUP {
          probe_NUMBER = new ProbeFileNUMBER()
        }"#),
    ("reactor", "
        reactor WORD { reaction(startup) {= $report[NUMBER|NUMBER] =} }
        reactor ProbeGROUP {
          probe_NUMBER = new WORD()
        }"),
    ("parameter", "
        reactor ProbeInnerGROUP(
          WORD: i32 = 0,
        ) {
          reaction(startup) {=
            $report[NUMBER|$my[WORD]]
          =}
        }
        reactor ProbeGROUP {
          probe_inner = new ProbeInnerGROUP(
            WORD = NUMBER,
          )
        }"),
    ("state", "
        reactor ProbeGROUP {
          state WORD: i32 = NUMBER;
          reaction(startup) {=
            $report[NUMBER|$my[WORD]]
          =}
        }"),
    ("input", "
        reactor ProbeInnerGROUP {
          input probe_spare: i32;
          input WORD: i32;
          reaction(
            WORD,
          ) {=
            $report[NUMBER|$get[$variable[WORD]]]
          =}
        }
        reactor ProbeGROUP {
          probe_inner = new ProbeInnerGROUP()
          reaction(startup) -> probe_inner.probe_spare
            , probe_inner.WORD
          {=
            $set[$child[probe_inner|probe_spare]|0]
            $set[$child[probe_inner|WORD]|NUMBER]
          =}
        }"),
    ("output", "
        reactor ProbeInnerGROUP {
          output probe_spare: i32;
          output WORD: i32;
          reaction(startup) -> probe_spare
            , WORD
          {=
            $set[probe_spare|0]
            $set[$variable[WORD]|NUMBER]
          =}
        }
        reactor ProbeGROUP {
          probe_inner = new ProbeInnerGROUP()
          reaction(
            probe_inner.WORD,
          ) {=
            $report[NUMBER|$get[$child[probe_inner|WORD]]]
          =}
        }"),
    ("action", "
        reactor ProbeGROUP {
          logical action probe_spare: i32;
          logical action WORD: i32;
          reaction(startup) -> probe_spare
            , WORD
          {=
            $schedule[probe_spare|0]
            $schedule[WORD|NUMBER]
          =}
          reaction(
            WORD,
          ) {=
            $report[NUMBER|$get[$variable[WORD]]]
          =}
        }"),
    ("timer", "
        reactor ProbeGROUP {
          timer WORD(0);
          reaction(
            WORD,
          ) {=
            $if[$fired[WORD]] { $report[NUMBER|NUMBER] }
          =}
        }"),
    ("instance", "
        reactor ProbeInnerGROUP(probe_value: i32 = 0) {
          output probe_out: i32
          reaction(startup) -> probe_out {= $set[probe_out|$my[probe_value]] =}
        }
        reactor ProbeGROUP {
          WORD = new ProbeInnerGROUP(probe_value = NUMBER);
          reaction(
            WORD.probe_out,
          ) {=
            $report[NUMBER|$get[$child[WORD|probe_out]]]
          =}
        }"),
    ("alias", "
        reactor ProbeGROUP {
          logical action probe_action: i32;
          reaction(startup) -> probe_action {= $schedule[probe_action|0] =}
          reaction(probe_action as WORD) {= $report[NUMBER|NUMBER + $get[$variable[WORD]]] =}
        }"),
    ("mode", "
        reactor ProbeGROUP {
          state probe_step: i32 = 0
          initial mode probe_hub {
            reaction(startup, reset) -> reset(probe_hub)
              , reset(WORD)
            {=
              $my[probe_step] += 1;
              $if[$my[probe_step] == 0] { $enter[probe_hub] }
              $if[$my[probe_step] == INDEX] { $enter[WORD] }
            =}
          }
          mode WORD { reaction(reset) -> reset(probe_hub) {= $report[NUMBER|NUMBER] $enter[probe_hub] =} }
        }"),
    ("method", "
        reactor ProbeGROUP {
          method WORD(): i32 {= return NUMBER; =}
          reaction(startup) {=
            $report[NUMBER|$method[WORD]()]
          =}
        }"),
    ("method argument", "
        reactor ProbeGROUP {
          method probe_NUMBER(WORD: i32): i32 {= return $variable[WORD]; =}
          reaction(startup) {=
            $report[NUMBER|$method[probe_NUMBER](NUMBER)]
          =}
        }"),
    ("reaction", "
        reactor ProbeGROUP {
          reaction WORD(startup) {= $report[NUMBER|NUMBER] =}
        }"),
    ("watchdog", "
        reactor ProbeGROUP {
          watchdog probe_spare(1 h) {= =}
          watchdog WORD(1 h) {= $report[NUMBER|0] =}
          reaction(startup) -> probe_spare
            , WORD
          {=
            $start_and_stop[probe_spare]
            $start_and_stop[WORD] $report[NUMBER|NUMBER]
          =}
        }"),
    ("type parameter", "
        reactor ProbeInnerGROUP<ProbeSpare
          , WORD
        > {
          input probe_spare: ProbeSpare;
          input probe_in_NUMBER: WORD; output probe_out_NUMBER: WORD;
          probe_in_NUMBER -> probe_out_NUMBER;
          reaction(
            probe_in_NUMBER,
          ) {=
            $has_type[$get[probe_in_NUMBER]|WORD]
          =}
        }
        reactor ProbeGROUP {
          probe_inner = new ProbeInnerGROUP<i32
            , i32 // NUMBER
          >()
          reaction(startup) -> probe_inner.probe_spare
            , probe_inner.probe_in_NUMBER
          {=
            $set[$child[probe_inner|probe_spare]|0]
            $set[$child[probe_inner|probe_in_NUMBER]|NUMBER]
          =}
          reaction(
            probe_inner.probe_out_NUMBER,
          ) {=
            $report[NUMBER|$get[$child[probe_inner|probe_out_NUMBER]]]
          =}
        }"),
    ("struct", "
        struct WORD { probe_field: i32 }
        reactor ProbeGROUP {
          output probe_out_NUMBER: WORD;
          state probe_NUMBER: WORD = {NUMBER};
          reaction(startup) {=
            $has_type[$my[probe_NUMBER]|WORD] $report[NUMBER|$my[probe_NUMBER].probe_field]
          =}
        }"),
    ("enum", "
        enum WORD { ProbeFirst, ProbeSecond }
        reactor ProbeGROUP {
          output probe_out_NUMBER: WORD?;
          state probe_NUMBER: WORD = ProbeSecond;
          reaction(startup) {=
            $has_type[$my[probe_NUMBER]|WORD] $report[NUMBER|NUMBER]
          =}
        }"),
    ("variant", "
        enum ProbeVariantsGROUP {
          ProbeSpare,
          WORD,
        }
        reactor ProbeGROUP {
          output probe_out: ProbeVariantsGROUP;
          state probe_NUMBER: ProbeVariantsGROUP = ProbeVariantsGROUP.WORD;
          reaction(startup) {=
            $if[$my[probe_NUMBER] == $variant[ProbeVariantsGROUP|WORD]] { $report[NUMBER|NUMBER] }
          =}
        }"),
    ("constant", "
        const WORD: i32 = NUMBER;
        reactor ProbeGROUP {
          output probe_out: i32;
          reaction(startup) {=
            $report[NUMBER|$variable[WORD]]
          =}
        }"),
    ("field", "
        struct ProbeFieldsGROUP {
          WORD: i32,
        }
        reactor ProbeGROUP {
          output probe_out: ProbeFieldsGROUP;
          state probe_fields: ProbeFieldsGROUP = {
            NUMBER,
          }
          reaction(startup) {=
            $report[NUMBER|$my[probe_fields].$variable[WORD]]
          =}
        }"),
];
