use std::sync::Arc;

use lfc_program::{Field, Struct, parse_value};

use super::*;

const MS: i64 = 1_000_000;

fn named(name: &str) -> Portable {
    Portable::named(name).unwrap()
}

fn pose() -> Portable {
    let fields = [("x", "f64"), ("count", "i32")];
    let fields = fields.map(|(name, ty)| Field::new(name, named(ty))).into();
    Portable::Struct(Arc::new(Struct { ros: None, name: "Pose".into(), fields }))
}

fn events(bytes: &[u8], wanted: Wanted) -> Result<Vec<(i64, u32, Vec<u8>)>, String> {
    let (mut table, mut events) = (parse("a.csv", bytes, wanted)?, vec![]);
    while let Some(tag) = table.next()? {
        events.push((tag.time, tag.microstep, table.value()?.unwrap()));
    }
    Ok(events)
}

#[track_caller]
fn check(bytes: impl AsRef<[u8]>, wanted: Wanted, expected: &[(i64, u32, &str)]) {
    let value = |&(time, microstep, text)| (time, microstep, parse_value(wanted.ty, text).unwrap());
    assert_eq!(events(bytes.as_ref(), wanted), Ok(expected.iter().map(value).collect()));
}

fn timed(ty: &Portable) -> Wanted<'_> {
    Wanted { ty, column: "", period: 0 }
}

#[test]
fn a_file_as_people_save_it_gives_the_clean_result() {
    let clean = "time_s,x,count\n0,1.5,1\n0.25,-2,2\n";
    let utf16 = "\u{feff}".to_owned() + &clean.replace(',', "\t");
    let files: [Vec<u8>; 13] = [
        clean.into(),
        clean.trim_end().replace('-', "−").into(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        clean.replace('\n', "\r").into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("sep=;\n{}", clean.replace(',', ";").replace('.', ",")).into(),
        format!("Monday, \"first\" run\n\n# a comment\n{clean}\n,,\n").into(),
        clean.replace(',', " , ").into(),
        clean.replace('\n', ",\n").into(),
        ",Count,X,Time_ms\n0,1.0,1.5,0.0\n1,,,100.0\n2,2.0,-2.0,250.0\n".into(),
        "# time_s,x,count\n0.000000000000000000e+00,1.5e+00,1\n2.500000000000000000e-01,-2,2\n"
            .into(),
        "\"time_us\",\"x\",\"count\"\n\"0\",\"1.5\",\"1\"\n\"250000\",\"-2\",\"2\"\n".into(),
        b"time_s,x,count,\xb0C\n0,1.5,1,\"a\nb\"\n0.25,-2,2,\xe9\n".into(),
    ];
    for file in files {
        check(file, timed(&pose()), &[(0, 0, "{1.5, 1}"), (250 * MS, 0, "{-2, 2}")]);
    }
}

#[test]
fn rows_get_their_tags_from_times_microsteps_or_a_period() {
    let ty = named("i32");
    check(
        "time_ms,value\n1,1\n1,2\n2,3\n",
        timed(&ty),
        &[(MS, 0, "1"), (MS, 1, "2"), (2 * MS, 0, "3")],
    );
    check("time_ns,microstep,time_ms,value\n5,3,9,1\n", timed(&ty), &[(5, 3, "1")]);
    check("time_s,value\n31536000.000000001,1\n", timed(&ty), &[(31_536_000_000_000_001, 0, "1")]);
    check("time_s,value\n0.30000000000000004,1\n", timed(&ty), &[(300 * MS, 0, "1")]);
    let periodic = Wanted { ty: &ty, column: "load", period: MS };
    check("load\r\n7\r\n\"\"\r\n9\r\n\r\n", periodic, &[(0, 0, "7"), (2 * MS, 0, "9")]);
    let error = events(b"load\n7\n\n9\n", periodic).unwrap_err();
    assert!(error.starts_with("a.csv:4: the line above is blank"), "{error}");
}

#[test]
fn an_empty_cell_is_none_or_empty_text_where_the_type_has_those() {
    let (file, text) = ("time_ns,value\n1,\n2,'\n3,'=1\n4,'tis\n", named("string"));
    check(file, timed(&text), &[(1, 0, ""), (2, 0, ""), (3, 0, "=1"), (4, 0, "'tis")]);
    check("time_ns, value\n1, a b \n2, \"c\"\n", timed(&text), &[(1, 0, "a b"), (2, 0, "c")]);
    let optional = Portable::Optional(text.into());
    check(file, timed(&optional), &[(1, 0, "none"), (2, 0, ""), (3, 0, "=1"), (4, 0, "'tis")]);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (file, expected) in [
        ("", "1: the file is empty"),
        ("Title\ntime_s,x\n0,1\n", "2: the header has no column `count`, but `time_s`, `x`"),
        ("time;x;count\n0;1;1\n", "1: the header has no column `time_s`, `time_ms`,"),
        ("time_s,time_ms,x,count\n", "1: the header has more than one column of times"),
        ("time_s,x,x,count\n", "1: several columns are called `x`"),
        ("time_s,x,count\r\n\r\n2,1,1\r\n1,1,1\r\n", "4: rows must go forward in time"),
        ("time_s,x,count\n-1,1,1\n", "2: `-1` is not a time"),
        ("time_s,x,count\n1e30,1,1\n", "2: `1e30` is not a time"),
        ("time_s,x,count\n,1,1\n", "2: `` is not a time"),
        ("time_s,microstep,x,count\n1,1000001,1,1\n", "2: `1000001` is not a microstep"),
        ("time_s,x,count\n0,1,5,1\n", "2: the header has 3 columns, and this row has 4"),
        ("time_s,x,count\n0,1,1\n1", "3: the header has 3 columns, and this row has 1"),
        ("time_s,x,count\n0,,1\n", "2: `x`: the cell is empty"),
        ("time_s,x,count\n0,1,1.5\n", "2: `count`: `1.5` is not a value of type `i32`"),
        ("time_s,x,count\n0,\"1,200\",1\n", "2: `x`: `1,200` has a comma"),
        ("time_s;x;count\n0;1.200;1\n1;2,5;1\n", "3: `x`: the file's numbers have both"),
        ("time_s,x,count,note\n0,1,1,\"a\n1,1,1,b\n", "2: a quote in this row is never closed"),
    ] {
        let error = events(file.as_bytes(), timed(&pose())).unwrap_err();
        assert!(error.starts_with(&format!("a.csv:{expected}")), "{file:?}: {error}");
    }
    let error = events(b"time_s,value\n0,caf\xe9\n", timed(&named("string"))).unwrap_err();
    assert!(error.contains("2: `value`: the cell is not UTF-8"), "{error}");
}
