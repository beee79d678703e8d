"""`lfc-multi info` and `lfc-multi export`, with what they write read back by other libraries."""

import csv
import importlib
import json
import os
import re
import resource
import stat
import subprocess
from pathlib import Path

import numpy as np
import pandas
import pyarrow.parquet
import pytest
from conftest import COMPILER, ROOT, Folder
from foxglove.messages import RawImage
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from mcap.reader import NonSeekingReader, make_reader
from portable import PORTS, STEPS, Items, Struct, declarations, plain, program, sent
from readers import READERS

HERE = Path(__file__).parent
STORED = ROOT / "tests/programs/replay/stored"
TYPES = {f"a.{name}": ty for name, ty in PORTS.items()}
READING = Struct("Reading", {"place": "string", "level": "f64"})
MS = 1_000_000
each_format = pytest.mark.parametrize("extension", READERS)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("every"))
    folder.lfc("build", folder.write("Every.lf", program()), "-o", "out")
    path = os.pathsep.join([str(HERE), os.environ.get("PYTHONPATH", "")])
    folder.run("out/bin/Every", "--record", "a.rec", PYTHONPATH=path)
    return folder.path / "a.rec"


@pytest.fixture(scope="module")
def inner(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("inner"))
    folder.lfc("build", HERE / "Inner.lf", "-o", "out")
    folder.run("out/bin/Inner", "--record", "a.rec")
    folder.run("out/bin/Inner", "--record", "whole.rec", "--record-port", "*", "--record-compress")
    return folder.path / "a.rec"


@pytest.fixture
def wheel(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "release/python")
    monkeypatch.setenv("PATH", str(COMPILER.parent))
    return importlib.import_module("lfc_multi")


def flags(ports):
    return [word for port in ports for word in ("--port", port)]


def read(path, types):
    events = list(READERS[path.suffix[1:]](path, types))
    assert [event[:2] for event in events] == sorted(event[:2] for event in events)
    found = {event[:3]: plain(types[event[2]], event[3]) for event in events}
    assert len(found) == len(events)
    return found


def export(folder, file, extension, types, *more, status=0):
    out = folder.path / f"out.{extension}"
    ran = folder.lfc("export", file, out, "--force", *flags(types), *more, status=status)
    return read(out, types), ran.stderr


def expected(ports, steps=range(STEPS), delay=0):
    values = ((step, port, sent(port[2:], step)) for step in steps for port in ports)
    return {((step + delay) * MS, 0, port): plain(PORTS[port[2:]], it) for step, port, it in values}


@each_format
def test_every_type_is_read_back_as_it_was_sent(folder, recording, extension):
    ran = folder.lfc("export", recording, f"all.{extension}")
    assert ran.stderr == f"Wrote all.{extension}\n"
    assert read(folder.path / f"all.{extension}", TYPES) == expected(TYPES)
    for port in ["a.one_u64", "a.pose", "a.clash", "a.maybe_pose", "a.matrix", "a.image"]:
        assert export(folder, recording, extension, {port: TYPES[port]})[0] == expected([port])


@each_format
def test_a_receiver_has_the_tags_of_arrival_and_a_range_has_both_its_ends(
    folder, recording, extension
):
    types = dict.fromkeys(["a.pose", "c.pose"], PORTS["pose"])
    found, _ = export(folder, recording, extension, types, "--from", "3ms", "--to", "5 ms")
    assert found == expected(["a.pose"], [3, 4, 5]) | expected(["c.pose"], [1, 2, 3], delay=2)
    found, said = export(folder, recording, extension, types, "--from", "1s")
    assert found == {} and "has no events" in said


def test_no_cell_is_a_formula(folder, recording):
    folder.lfc("export", recording, "a.csv")
    csv.field_size_limit(1 << 30)
    with (folder.path / "a.csv").open(newline="", encoding="utf-8") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    active = [cell for cell in cells if re.match(r"[\t\r\n]|\s*[-+=@＝]", cell)]
    assert active and all(re.fullmatch(r"-\d+(\.\d+)?(e[-+]?\d+)?", cell) for cell in active)
    assert {"'=1+1", "'-5", "' @x", "''a", "'\t+1"} < cells


def test_pandas_gets_numbers_and_arrays(folder, recording):
    for extension in ["csv", "parquet"]:
        for port in ["one_f64", "one_i64", "one_bool"]:
            out = folder.path / f"{port}.{extension}"
            folder.lfc("export", recording, out, "--port", f"a.{port}")
            is_text = extension == "csv"
            frame = pandas.read_csv(out) if is_text else pandas.read_parquet(out)
            assert list(frame) == ["time_ns", "microstep", "value"]
            values = np.array([sent(port, step) for step in range(STEPS)])
            np.testing.assert_array_equal(frame["value"].to_numpy(), values, strict=True)
    folder.lfc("export", recording, "all.parquet")
    frame = pandas.read_parquet(folder.path / "all.parquet")
    image, vector = (frame[port].dropna().iloc[3] for port in ["a.image", "a.vector"])
    assert np.array_equal(
        np.frombuffer(image["data"], np.uint8).reshape(image["shape"]), sent("image", 3)
    )
    np.testing.assert_array_equal(vector, sent("vector", 3), strict=True)
    schema = pyarrow.parquet.read_schema(folder.path / "all.parquet")
    types = [
        str(schema.field(f"a.{it}").type) for it in ["one_u16", "one_i8", "pose.at.y", "many_u8"]
    ]
    assert types == ["uint16", "int8", "float", "binary"]


def test_mcap_has_a_summary_and_the_image_of_foxglove(folder, recording):
    folder.lfc("export", recording, "a.mcap")
    with (folder.path / "a.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        summary = reader.get_summary()
        start = summary.statistics.message_start_time
        found = reader.iter_messages(
            "/a/image", starting_at=start + 2 * MS, ending_before=start + 4 * MS
        )
        assert [message.log_time - start for *_, message in found] == [2 * MS, 3 * MS]
        file.seek(0)
        in_order = list(NonSeekingReader(file, validate_crcs=True).iter_messages())
    assert summary.statistics.message_count == len(in_order)
    assert summary.statistics.message_end_time == start + (STEPS - 1) * MS
    assert summary.statistics.chunk_count == len(summary.chunk_indexes)
    schemas = {it.topic: summary.schemas[it.schema_id] for it in summary.channels.values()}
    images = {topic for topic, schema in schemas.items() if schema.name == "foxglove.RawImage"}
    assert images == {"/a/image", "/a/gray", "/a/depth", "/a/seen/patch"}

    def files(schema):
        files = FileDescriptorSet.FromString(schema.data).file
        for file in files:
            file.ClearField("options")
            for field in file.message_type[0].field:
                field.ClearField("json_name")
        return schema.name, schema.encoding, list(files)

    assert files(schemas["/a/image"]) == files(RawImage.get_schema())


@each_format
def test_a_damaged_recording_gives_what_it_has_and_fails(folder, recording, extension):
    whole, types = recording.read_bytes(), {port: TYPES[port] for port in ["a.image", "a.one_i32"]}
    middle = whole.index(sent("image", 6).tobytes())
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    found, said = export(folder, folder.write("b.rec", flipped), extension, types, status=1)
    assert found == {
        key: it for key, it in expected(types).items() if key != (6 * MS, 0, "a.image")
    }
    assert "are damaged: 1 of `a.image`" in said
    assert re.search(r"b.rec is incomplete: .*`b` breaks off at \(6 ms, 0\)", said)

    found, said = export(folder, folder.write("c.rec", whole[:-1]), extension, types, status=1)
    assert found == expected(types) and "incomplete: `c` breaks off at" in said
    assert "`c` breaks off at" in folder.lfc("info", "c.rec", status=1).stderr


@each_format
def test_a_recording_of_format_1_exports(folder, extension):
    info = json.loads(folder.lfc("info", "--json", STORED / "1.recording").stdout)
    assert info["version"] == 1
    folder.lfc("export", STORED / "1.recording", f"all.{extension}")
    found, _ = export(folder, STORED / "1.recording", extension, {"sensor.out": READING})
    printed = re.findall(r"\[display\] ([\d.]+) at", (STORED / "1.output").read_text())
    assert printed and {plain("f64", it) for it in printed} <= {
        it["level"] for it in found.values()
    }


@each_format
def test_inner_ports_and_actions_give_their_last_values(folder, inner, extension):
    types = {"sink.now": "i32", "source.again": "i32", "source.text": "string"}
    found, _ = export(folder, inner, extension, types, "--to", "3ms")

    def events(step):
        return {
            (step * MS, 0, "sink.now"): 10 * step,
            (step * MS, 0, "source.text"): "=hi",
            (step * MS, 1, "source.again"): step,
        }

    assert found == {key: value for step in range(4) for key, value in events(step).items()}


def test_what_was_not_stored_is_never_passed_off_as_data(folder, inner):
    types = {"source.growing": Items("u8")}
    values = {(step * MS, 0, "source.growing"): [7] * 100 * step for step in range(5)}
    found, said = export(folder, inner, "parquet", types, status=1)
    assert found == dict(list(values.items())[:3])
    assert "only digests of their values: 2 of `source.growing`" in said and "--record-port" in said
    assert export(folder, inner.with_name("whole.rec"), "parquet", types)[0] == values

    said = folder.lfc("export", inner, "b.csv", "--port", "source.unstorable", status=1).stderr
    assert "cannot be stored: 5 of `source.unstorable`" in said
    assert not (folder.path / "b.csv").exists()

    said = folder.lfc("export", inner, "b.jsonl", "--from", "4ms").stderr
    assert said.count("warning:") == 3 and "written as bytes: `source.own`" in said
    lines = [json.loads(line) for line in (folder.path / "b.jsonl").read_text().splitlines()]
    assert {line["port"]: line.get("value", "-") for line in lines} == {
        "source.own": [1, 2],
        "source.text": "=hi",
        "source.tick": "-",
        "source.twice": 40,
    }


def test_info_lists_ports_types_counts_and_span(folder, recording, inner):
    rows = [re.split(r"\s\s+", line) for line in folder.lfc("info", inner).stdout.splitlines()]
    assert ["Span", "0 to 4.00 ms"] in rows
    assert ["source.twice", "i32", "5", "0", "4.00 ms", "also sink.now"] in rows
    assert ["source.growing", "u8[]", "5", "0", "4.00 ms", "2 only as digests"] in rows
    assert ["source.unstorable", "(not portable)", "5", "0", "4.00 ms", "5 not stored"] in rows
    info = json.loads(folder.lfc("info", "--json", recording).stdout)
    ports = {port["name"]: port for port in info["ports"]}
    assert {name: (ports[name]["type"], ports[name]["events"]) for name in TYPES} == {
        name: (str(ty), STEPS) for name, ty in TYPES.items()
    }
    assert (ports["c.pose"]["senders"], ports["c.pose"]["first_ns"]) == (["a.pose"], 2 * MS)
    assert (info["last_ns"], info["incomplete"]) == ((STEPS - 1) * MS, None)
    assert "struct Point { x: f64, y: f32, label: string? }" in info["types"]


def test_a_mistake_is_named_and_costs_no_file(folder, inner):
    folder.write("a.rec", inner.read_bytes())
    folder.write("mine.csv", "mine")
    (folder.path / "link.csv").symlink_to("a.rec")
    (folder.path / "folder.csv").mkdir()
    before = sorted(folder.path.iterdir())
    for arguments, message in [
        ("a.rec mine.csv", "mine.csv exists"),
        ("a.rec link.csv --force", "link.csv is a recording"),
        ("a.rec folder.csv --force", "folder.csv is not a file"),
        ("a.rec a.rec", "names no format"),
        ("a.rec no/b.csv", "cannot write no/b.csv"),
        ("mine.csv b.csv", "mine.csv: it is not a recording"),
        ("b.rec mine.csv --force", "cannot read b.rec"),
        ("a.rec b.csv --port source.twise", "did you mean `source.twice`?"),
        ("a.rec b.csv --port sink.later", "from `source.twice` after 1 ms"),
        ("a.rec b.csv --from 2s --to 1s", "--from 2 s is later than --to 1 s"),
    ]:
        assert message in folder.lfc("export", *arguments.split(), status=1).stderr
    assert sorted(folder.path.iterdir()) == before
    assert (folder.path / "mine.csv").read_text() == "mine"
    assert (folder.path / "a.rec").read_bytes() == inner.read_bytes()

    (folder.path / "a.rec").chmod(0o600)
    folder.lfc("export", "a.rec", "b.CSV")
    assert stat.S_IMODE((folder.path / "b.CSV").stat().st_mode) == 0o600


@each_format
def test_a_write_that_fails_leaves_the_old_file(folder, recording, extension):
    out = folder.write(f"a.{extension}", "old")
    ran = subprocess.run(
        [COMPILER, "export", recording, out, "--force"],
        cwd=folder.path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
        # Python ignores SIGXFSZ, so the write fails as on a full disk.
        restore_signals=False,
        capture_output=True,
        text=True,
    )
    assert (
        ran.returncode == 1 and f"cannot write {out}: " in ran.stderr and "too large" in ran.stderr
    )
    assert [it.read_text() for it in folder.path.iterdir()] == ["old"]


def test_a_recording_and_its_csv_play_back_every_type(folder, recording):
    folder.lfc("export", recording, "all.csv")
    folder.lfc("export", recording, "pose.csv", "--port", "a.pose")
    sources = {
        f"r_{name}": (ty, f'RecordingSource<{ty}>(file="{recording}", port="a.{name}")')
        for name, ty in PORTS.items()
    }
    sources |= {
        f"c_{name}": (ty, f'CsvSource<{ty}>(file="all.csv", column="a.{name}")')
        for name, ty in PORTS.items()
    }
    sources["p_pose"] = (PORTS["pose"], 'CsvSource<Pose>(file="pose.csv")')
    instances = "\n".join(f"{name} = new {call}" for name, (_, call) in sources.items())
    text = f"""target C {{ fast: true }}
import RecordingSource, CsvSource from <std/Sources.lf>
{declarations()}
main reactor {{ {instances} }}"""
    folder.lfc(
        "run", folder.write("Back.lf", text), "--", "--record", "b.rec", "--record-port", "*"
    )
    found, _ = export(
        folder, "b.rec", "parquet", {f"{name}.out": ty for name, (ty, _) in sources.items()}
    )
    assert found == {
        (step * MS, 0, f"{name}.out"): plain(ty, sent(name[2:], step))
        for name, (ty, _) in sources.items()
        for step in range(STEPS)
    }


def test_the_wheel_reads_into_pandas_and_numpy(folder, recording, wheel):
    frame = wheel.read_pandas(recording, "a.pose", start="2 ms", end="4 ms")
    assert list(frame["time_ns"]) == [2 * MS, 3 * MS, 4 * MS]
    for field in ["x", "y"]:
        np.testing.assert_array_equal(
            frame[f"at.{field}"], [sent("pose", it)["at"][field] for it in [2, 3, 4]]
        )
    frame = wheel.read_pandas(recording)
    assert list(frame["a.one_u64"].dropna()) == [sent("one_u64", step) for step in range(STEPS)]
    np.testing.assert_array_equal(frame["a.image"].dropna().iloc[3], sent("image", 3), strict=True)

    for name in ["one_i8", "one_f64", "one_bool", "wide", "matrix", "image"]:
        found = wheel.read_numpy(recording, f"a.{name}")
        values = np.array([sent(name, step) for step in range(STEPS)], found["value"].dtype)
        np.testing.assert_array_equal(found["value"], values, strict=True)
    assert (found["value"].dtype, list(found["time_ns"][:2])) == (np.uint8, [0, MS])
    for name in ["maybe", "one_string", "ragged", "gaps", "cube", "points", "sights", "maybe_pose"]:
        values = unmasked(wheel.read_numpy(recording, f"a.{name}")["value"])
        assert [plain(PORTS[name], it) for it in values] == list(expected([f"a.{name}"]).values())

    with pytest.raises(wheel.RecordingError, match="did you mean `a.pose`"):
        wheel.read_pandas(recording, "a.psoe")
    cut = folder.path / folder.write("cut.rec", recording.read_bytes()[:-1])
    with pytest.raises(wheel.RecordingError, match="(?s)incomplete.*partial=True"):
        wheel.read_numpy(cut, "a.one_i32")
    with pytest.warns(match="incomplete"):
        assert len(wheel.read_numpy(cut, "a.one_i32", partial=True)["value"]) == STEPS


def unmasked(value):
    if isinstance(value, dict):
        return {name: unmasked(field) for name, field in value.items()}
    if isinstance(value, np.ndarray):
        return [unmasked(it) for it in value] if value.dtype == object else value.tolist()
    return value
