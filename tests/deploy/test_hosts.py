"""What the launcher does with another host. A script stands in for ssh, and runs all here."""

import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
COUNT = (HERE / "Count.lf").read_text()
RUN = ["run", "Count.lf", "--deploy=d.toml", "--", "--fast", "--timeout=1s", "--rti=127.0.0.1:0"]


def deploy(folder, more=""):
    folder.write("Count.lf", COUNT)
    folder.write("d.toml", f"[process.far]\nfederates = ['sum']\nhost = 'board'\n{more}")


def test_a_second_run_sends_only_what_has_changed(folder, other_host):
    def sent(total):
        folder.write("sent", "")
        assert f"total {total}\n" in folder.lfc(*RUN, **other_host).stdout
        return (folder.path / "sent").stat().st_size

    deploy(folder)
    first, second = sent(5050), sent(5050)
    folder.write("Count.lf", COUNT.replace("+= n->value", "+= 2 * n->value"))
    edited = sent(10100)
    assert second < 20_000 < edited < first / 5

    cache = folder.path / "home/cache/lfc-multi/sent"
    assert cache.stat().st_mode & 0o077 == 0
    largest = max(cache.iterdir(), key=lambda it: it.stat().st_size)
    largest.write_bytes(bytes(10240))
    folder.lfc(*RUN, status=1, **other_host)
    assert sent(10100) > first / 2


def test_a_host_that_cannot_keep_files_still_runs(folder, other_host):
    deploy(folder)
    folder.write("home/cache", "")
    ran = folder.lfc(*RUN, **other_host)
    assert "total 5050\n" in ran.stdout and "[board]" not in ran.stderr


@pytest.mark.arm
def test_a_host_of_the_wrong_kind_is_named_before_anything_starts(folder, other_host):
    deploy(folder, "platform = 'aarch64-linux'")
    folder.lfc("build", "Count.lf", "--deploy=d.toml")
    folder.write("build/Count/bin/federate__source", "#!/bin/sh\ntouch started")
    ran = folder.run("build/Count/bin/Count", status=1, **other_host)
    assert "board is Linux x86_64, but `far` is built for aarch64-linux" in ran.stderr
    assert not (folder.path / "started").exists() and not (folder.path / "sent").read_bytes()


@pytest.mark.arm
def test_an_arm_host_gets_its_own_launcher_and_runtime(folder, other_host):
    """This kernel cannot start Arm code, so that host's `mv` puts qemu before each executable."""
    deploy(folder, "platform = 'aarch64-linux'")
    move = f"""#!/bin/sh
        case $2 in */bin/*) ;; *) exec {shutil.which("mv")} "$@" ;; esac
        real=${{2%/bin/*}}/real; mkdir -p "$real"; cp "$1" "$real/${{2##*/}}"
        echo "#!/bin/sh
          exec qemu-aarch64 -L /usr/aarch64-linux-gnu '$real/${{2##*/}}' \\"\\$@\\"" >"$2"
        chmod +x "$2"; rm "$1"
    """
    for name, script in [("uname", "#!/bin/sh\necho Linux aarch64"), ("mv", move)]:
        (folder.path / folder.write(f"far/{name}", script)).chmod(0o755)
    assert "total 5050\n" in folder.lfc(*RUN, **other_host).stdout


def test_every_socket_has_its_fixed_port(folder, eventually):
    folder.write(
        "d.toml",
        """rti.port = 20000
        process.two = { federates = ['source', 'printer'], port = 20010 }
        process.one = { federates = ['sum'], port = 20020 }""",
    )
    folder.lfc("build", HERE / "Count.lf", "--deploy=d.toml", "-o", "out")
    script = "ip link set lo up && exec out/bin/Count --transport quic >log"
    with subprocess.Popen(["unshare", "-rn", "sh", "-c", script], cwd=folder.path) as launcher:
        try:
            eventually(lambda: (folder.path / "log").exists() and (folder.path / "log").read_text())
            table = Path(f"/proc/{launcher.pid}/net/udp").read_text()
        finally:
            launcher.terminate()
    ports = [int(it, 16) for it in re.findall(r"^ *\d+: \w+:(\w+)", table, re.M)]
    assert sorted(ports) == [20000, 20010, 20011, 20020]


def test_a_taken_port_is_named(folder):
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        folder.write("d.toml", f"process.one = {{ federates = ['source'], port = {port} }}")
        assert str(port) in folder.lfc("run", HERE / "Count.lf", "--deploy=d.toml", status=1).stderr


@pytest.mark.parametrize(
    "one, other, message",
    [
        ("platform = 'arm64'", "", "expected `x86_64-linux` or `aarch64-linux`"),
        ("port = 65535", "", "expected a port from 1 to 65534"),
        ("port = 2000", "port = 2001", "`b` and `a` would both have port 2001"),
        ("port = 2000\n[rti]\nport = 2001", "", "`a` and the RTI would both have port 2001"),
        (
            "host = 'pi'\nplatform = 'x86_64-linux'",
            "host = 'me@pi'\nplatform = 'aarch64-linux'",
            "pi is x86_64-linux for `a`, and aarch64-linux for `b`",
        ),
    ],
)
def test_mistakes_in_the_file_are_explained(folder, one, other, message):
    text = f"[process.a]\nfederates = ['source', 'printer']\n{one}\n"
    folder.write("d.toml", text + f"[process.b]\nfederates = ['sum']\n{other}")
    assert message in folder.lfc("build", HERE / "Count.lf", "--deploy=d.toml", status=1).stderr
