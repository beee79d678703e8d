"""`<std/Sources.lf>`: tags, placements, checkpoints and mistakes."""

import pytest
from conftest import Folder

PLAYER = """target Python { checkpoints: true, fast: true }
import RecordingSource, CsvSource from <std/Sources.lf>
reactor Printer(name: string = "") {
  input value: f64
  input done
  reaction(value, done) {=
    time = lf.time.logical_elapsed() // 1000000
    print(self.name, time, lf.tag().microstep, value.value, done.is_present)
  =}
}
federated reactor(recording: string = "a.rec", port: string = "table.out",
    csv: string = "a.csv", start: time = 0) {
  recorded = new RecordingSource<f64>(file=recording, port=port, start=start)
  table = new CsvSource<f64>(file=csv, start=start)
  one = new Printer(name="r")
  other = new Printer(name="c")
  recorded.out, recorded.done -> one.value, one.done
  table.out, table.done -> other.value, other.done
}
"""
FIRST = """target C { fast: true }
import CsvSource from <std/Sources.lf>
reactor Others {
  output words: string
  output large: f64[100]
  reaction(startup) -> words, large {= lf_set(words, "a"); lf_set_present(large); =}
}
main reactor {
  table = new CsvSource<i32>(file="a.csv")
  others = new Others()
}
"""
TABLE = "time_ms,microstep,value\n0,0,1\n0,2,2\n10,1,3\n20,0,4\n30,0,5\n"
LINES = ["0 0 1.0 False", "0 2 2.0 False", "10 1 3.0 False", "20 0 4.0 False", "30 0 5.0 True"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("sources"))
    folder.write("a.csv", TABLE)
    folder.lfc("run", folder.write("First.lf", FIRST), "--", "--record", "a.rec")
    folder.lfc("build", folder.write("Player.lf", PLAYER), "-o", "many")
    folder.lfc("build", "Player.lf", "-o", "one", "--one-process")
    return folder


def printed(ran):
    lines = [line.split("] ")[-1].split(" ", 1) for line in ran.stdout.splitlines()]
    recorded, table = ([line for name, line in lines if name == it] for it in "rc")
    assert recorded == table
    return table


def test_each_value_comes_at_its_tag_in_any_placement_and_in_a_replay(built):
    assert printed(built.run("many/bin/Player", "--record", "many.rec")) == LINES
    assert printed(built.run("one/bin/Player")) == LINES
    assert printed(built.run("one/bin/Player", "--replay", "many.rec")) == LINES
    later = ["0 1 3.0 False", "10 0 4.0 False", "20 0 5.0 True"]
    assert printed(built.run("one/bin/Player", "--start", "10 ms")) == later


def test_a_run_that_resumes_goes_on_where_it_was(built):
    assert (
        printed(built.run("many/bin/Player", "--timeout", "20 ms", "--checkpoint", "saved"))
        == LINES[:4]
    )
    assert printed(built.run("many/bin/Player", "--resume", "saved")) == LINES[3:]


def test_a_damaged_recording_plays_what_it_has_and_fails(built):
    built.run("many/bin/Player", "--record", "whole.rec")
    built.write("cut.rec", (built.path / "whole.rec").read_bytes()[:-1])
    ran = built.run("one/bin/Player", "--recording", "cut.rec", status=1)
    assert printed(ran) == LINES and "cut.rec is incomplete" in ran.stderr


def test_a_mistake_ends_the_run_before_any_value(built):
    built.write("late.csv", TABLE + "40,0,five\n")
    built.write("dates.csv", "time_s,value\n1790000000.5,1\n")
    for flags, message in [
        ("--recording none.rec", "cannot read none.rec"),
        ("--recording a.csv", "it is not a recording"),
        ("--port table.uot", "has no port `table.uot`; it has `others.large`"),
        ("--port others.words", "is of type `string`, which does not connect to `f64`"),
        ("--csv none.csv", "cannot read none.csv"),
        ("--csv late.csv", "late.csv:7: `value`: `five` is not a value of type `f64`"),
        ("--csv dates.csv", "to begin there, give `start=1790000000500 ms`"),
    ]:
        ran = built.run("one/bin/Player", *flags.split(), status=1)
        assert message in ran.stderr
        assert ("c 0 0" if "--csv" in flags else "r 0 0") not in ran.stdout


def test_digests_are_not_played(folder, built):
    call = f'new RecordingSource<f64[100]>(file="{built.path}/a.rec", port="others.large")'
    text = f"target C import RecordingSource from <std/Sources.lf> main reactor {{ s = {call} }}"
    said = folder.lfc("run", folder.write("A.lf", text), status=1).stderr
    assert "record with `--record-port others.large`" in said
    said = folder.lfc(
        "check", folder.write("B.lf", text.replace("Sources.lf", "Source.lf")), status=1
    ).stderr
    assert "did you mean `std/Sources.lf`?" in said


MODAL = """target C { fast: true, checkpoints: true }
import CsvSource from <std/Sources.lf>
struct T { value: i32 }
reactor Modal {
  timer off(5 ms)
  timer on(17 ms)
  initial mode On {
    s = new CsvSource<T>(file="a.csv")
    reaction(s.out, s.done) {=
      lf_print("%d:%d:%d", (int)(lf_time_logical_elapsed() / MSEC(1)), s.out->value.value,
               s.done->is_present);
    =}
    reaction(off) -> history(Off) {= lf_set_mode(Off); =}
  }
  mode Off { reaction(on) -> ENTRY(On) {= lf_set_mode(On); =} }
}
main reactor { m = new Modal() }
"""


@pytest.mark.parametrize(
    ("entry", "rest"), [("history", "22:3:0 32:4:0 42:5:1"), ("reset", "20:4:0 30:5:1")]
)
def test_a_mode_pauses_a_source_or_makes_it_skip(folder, entry, rest):
    folder.write("a.csv", TABLE)
    folder.lfc("build", folder.write("M.lf", MODAL.replace("ENTRY", entry)), "-o", "out")
    whole = folder.run("out/bin/M").stdout
    assert whole.split() == f"0:1:0 0:2:0 {rest}".split()
    first = folder.run("out/bin/M", "--timeout", "19 ms", "--checkpoint", "saved").stdout
    assert first + folder.run("out/bin/M", "--resume", "saved").stdout == whole


@pytest.mark.parametrize(
    ("target", "body"),
    [
        ("Rust", 'print!("{} ", ctx.get(s__out).unwrap());'),
        ("TypeScript", "console.log(s.out);"),
        ("CUDA", 'lf_print("%d", s.out->value);'),
    ],
)
def test_every_language_can_hold_a_source(folder, target, body):
    folder.write("a.csv", TABLE)
    text = f"""target {target} {{ fast: true }}
    import CsvSource from <std/Sources.lf>
    main reactor {{ s = new CsvSource<i32>(file="a.csv")  reaction(s.out) {{= {body} =}} }}"""
    ran = folder.lfc("run", folder.write("M.lf", text), "--device=cpu")
    assert ran.stdout.split() == ["1", "2", "3", "4", "5"]
