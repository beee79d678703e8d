"""`--metrics`, read by Prometheus's own parser."""

import os
import signal
import socket
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

HERE = Path(__file__).resolve().parent


@pytest.fixture
def start(folder):
    started = []

    def start(name, *flags):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [f"out/bin/{name}", "--metrics", str(port), *flags]
        started.append(subprocess.Popen(command, cwd=folder.path, stdout=subprocess.DEVNULL))

        def get(path):
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            try:
                with opener.open(f"http://127.0.0.1:{port}{path}") as answer:
                    return answer.status, answer.read().decode()
            except urllib.error.HTTPError as error:
                return error.code, error.read().decode()
            except OSError:
                return None, ""

        return started[-1], get

    yield start
    for process in started:
        process.kill()
        process.wait()


def samples(get):
    families = text_string_to_metric_families(get("/metrics")[1])
    return {(it.name, *it.labels.values()): it.value for one in families for it in one.samples}


def test_the_launcher_tells_of_every_process(folder, start, eventually):
    folder.lfc("build", HERE / "Count.lf", "-o", "out")
    launcher, get = start("Count", "--silence-limit=forever")
    eventually(lambda: get("/readyz")[0] == 200)
    eventually(lambda: samples(get)["lf_messages_total", "source.n", "sum.n"] > 10)
    seen = samples(get)
    assert (
        seen["lf_message_bytes_total", "source.n", "sum.n"]
        == 8 * seen["lf_messages_total", "source.n", "sum.n"]
    )
    assert seen["lf_logical_time_seconds", "printer"] > 0.09
    assert seen["lf_process_memory_bytes", "sum"] > 1e6

    child = int(folder.run("pgrep", "-P", str(launcher.pid), "federate__sum").stdout)
    os.kill(child, signal.SIGSTOP)
    eventually(lambda: get("/healthz") == (503, "`sum` does not answer\n"))
    assert samples(get)["lf_process_up", "sum"] == 0
    os.kill(child, signal.SIGKILL)
    eventually(lambda: samples(get).get(("lf_restarts_total", "sum")) == 1)
    assert get("/healthz") == get("/readyz") == (200, "ok\n")


def test_a_process_that_waits_for_the_others_is_healthy_and_not_ready(folder, start, eventually):
    folder.lfc("build", HERE / "Count.lf", "-o", "out")
    names = ["RTI", "federate__source", "federate__sum", "federate__printer"]
    waiting = [start(name, "--run-dir=run")[1] for name in names[:3]]
    for get in waiting:
        eventually(lambda get=get: get("/healthz")[0] == 200)
        assert get("/readyz")[0] == 503
    for get in [*waiting, start(names[3], "--run-dir=run")[1]]:
        eventually(lambda get=get: get("/readyz")[0] == 200)
    assert [it[1] for it in samples(waiting[2]) if it[0] == "lf_failed"] == ["sum"]


def test_what_cannot_be_served_is_refused(folder):
    folder.lfc("build", HERE / "Count.lf", "-o", "out", "--one-process")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for flags, message in [
            ([str(taken.getsockname()[1])], "cannot listen on 127.0.0.1"),
            (["robot"], "write a port"),
            (["9464", "--inspection=off"], "`--inspection off` forbids"),
        ]:
            ran = folder.run("out/bin/Count", "--metrics", *flags, status=None)
            assert ran.returncode != 0 and message in ran.stderr
