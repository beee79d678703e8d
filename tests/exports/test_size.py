"""An export's memory does not grow with the recording. LF_FRAMES=10000 makes that 10 GB."""

import os
import pty
import subprocess
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet
from conftest import COMPILER
from mcap.reader import make_reader

FRAMES = int(os.environ.get("LF_FRAMES", 250))


def export(folder, *arguments):
    """Gives what it shows on a terminal."""
    screen, terminal = pty.openpty()
    # A child of this process would count this one's memory as its own peak.
    command = ["time", "--format=%M", "--output=peak", COMPILER, "export", "a.rec", *arguments]
    options = {"cwd": folder.path, "stderr": terminal, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen(command, **options) as process, open(screen, "rb", buffering=0) as file:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while more := file.read(4096):
                shown += more
    assert process.returncode == 0, shown
    peak = int((folder.path / "peak").read_text()) * 1024
    print(f"{arguments[0]}: {peak / 1e6:.0f} MB")
    assert peak < 200e6
    return shown


def test_a_large_recording_exports_in_little_memory(folder):
    flags = ["--timeout", f"{FRAMES * 1000 - 1} us", "--record", "a.rec", "--record-port", "*"]
    folder.lfc("run", Path(__file__).with_name("Camera.lf"), "-o", "out", "--", *flags)
    try:
        assert (folder.path / "a.rec").stat().st_size > FRAMES * 1e6
        shown = export(folder, "a.mcap")
        # Quick work shows no bar.
        assert FRAMES < 2000 or (b"Reading [=" in shown and b"Writing [=" in shown)
        with (folder.path / "a.mcap").open("rb") as file:
            assert make_reader(file).get_summary().statistics.message_count == 101 * FRAMES
        (folder.path / "a.mcap").unlink()
        export(folder, "a.parquet")
        assert pyarrow.parquet.read_metadata(folder.path / "a.parquet").num_rows == 101 * FRAMES
        for name, more in [("a.csv", 1), ("a.jsonl", 0)]:
            export(folder, name, "--port", "camera.count")
            assert (folder.path / name).read_bytes().count(b"\n") == 100 * FRAMES + more
    finally:
        for file in folder.path.glob("a.*"):
            file.unlink()
