"""Runs what `package` writes on podman, whose every network is inside a namespace of this test's.

The base images are made from a small Debian, under a registry's names. It needs root.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


class Engine:
    def __init__(self, home, work):
        self.home, self.work = home, work
        self.variables = os.environ | {
            "PATH": f"{home}/bin:{os.environ['PATH']}",
            "CONTAINERS_CONF": str(work / "containers.conf"),
            "CONTAINERS_REGISTRIES_CONF": str(work / "registries.conf"),
            "DOCKER_HOST": f"unix://{work}/socket",
        }
        (work / "registries.conf").write_text("unqualified-search-registries = []")
        (work / "containers.conf").write_text(f"""
            [containers]
            default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
            log_driver = "k8s-file"
            [network]
            network_config_dir = "{work}/networks"
            [engine]
            runtime = "runc"
            cgroup_manager = "cgroupfs"
            events_logger = "file"
            helper_binaries_dir = ["{home}/lib/podman", "/usr/lib/podman", "/usr/libexec/podman"]
        """)
        script = """mount -t tmpfs none /run && mount -t tmpfs none /dev/shm && ip link set lo up &&
            "$@" system service --time 0 "$DOCKER_HOST" & wait"""
        self.podman = [
            f"{home}/bin/podman",
            "--root",
            f"{work}/storage",
            "--runroot",
            "/run/storage",
        ]
        spaces = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        command = [*spaces, "sh", "-c", script, "sh", *self.podman]
        self.service = subprocess.Popen(command, env=self.variables)

    def inside(self, *command, check=True, **options):
        first = (
            Path(f"/proc/{self.service.pid}/task/{self.service.pid}/children").read_text().strip()
        )
        command = ["nsenter", "--target", first, "--net", "--mount", "--pid", *map(str, command)]
        ran = subprocess.run(
            command, env=self.variables, capture_output=True, text=True, timeout=600, **options
        )
        assert not check or ran.returncode == 0, ran.stdout[-3000:] + ran.stderr[-3000:]
        return ran.stdout + ran.stderr

    def __call__(self, *arguments, **options):
        return self.inside(*self.podman, "--log-level=error", *arguments, **options)

    def build(self, package):
        """Returns Compose for that output folder."""
        dockerfile = (package / "Dockerfile").read_text()
        for base in re.findall(r"^FROM (\S+)", dockerfile, re.M):
            self("tag", "localhost/base", f"docker.io/library/{base}")
        image = re.search(r'image: "?([^"\n]+)', (package / "compose.yaml").read_text())[1]
        self("build", "--network=none", "--pull=never", "-t", f"docker.io/library/{image}", package)
        return lambda *it: self.inside("docker-compose", "-f", package / "compose.yaml", *it)

    def play(self, package):
        parts = [(package / f"kubernetes/{it}.yaml").read_text() for it in ["secrets", "workloads"]]
        # podman has no Services, but knows each pod by its name.
        text = re.sub(r"-rti:(\d+)", r"-rti-pod:\1", "---\n".join(parts))
        return self("kube", "play", "-", input=text)

    def state(self, name):
        return json.loads(self("inspect", name))[0]["State"]


@pytest.fixture(scope="module")
def shared_engine():
    home = Path(subprocess.check_output([HERE.parent / "install-engine"], text=True).strip())
    with tempfile.TemporaryDirectory() as work:
        engine = Engine(home, Path(work))
        try:
            subprocess.run(
                ["timeout", "60", "sh", "-c", f"until [ -S {work}/socket ]; do sleep 0.1; done"]
            )
            node = ["-C", Path(shutil.which("node")).resolve().parent, "node"]
            rename = "--transform=s,^node$,usr/local/bin/node,"
            subprocess.run(
                ["tar", "-cf", f"{work}/base.tar", rename, "-C", home / "debian", ".", *node],
                check=True,
            )
            path = "ENV PATH=/usr/local/bin:/usr/bin:/bin"
            engine("import", "--change", path, f"{work}/base.tar", "localhost/base")
            yield engine
        finally:
            engine.service.send_signal(signal.SIGKILL)
            engine.service.wait()


@pytest.fixture
def engine(shared_engine):
    yield shared_engine
    # pytest shows this after a failure.
    for name in shared_engine("ps", "--all", "--format={{.Names}}").split():
        print(name, shared_engine("logs", "--tail=10", name, check=False))
    shared_engine("pod", "rm", "--all", "--force", "--time=0")
    shared_engine("rm", "--all", "--force", "--time=0")
    shared_engine("secret", "rm", "--all")


def assert_sums(log, least):
    totals = [int(it) for it in re.findall(r"total (\d+)", log)]
    assert len(totals) >= least and totals == [n * (n + 1) // 2 for n in range(len(totals))]


def kill_and_await_return(engine, eventually, victim, printer):
    eventually(lambda: "total 55\n" in engine("logs", printer))
    # As the kernel would for lack of memory. An engine restarts nothing that it was told to kill.
    engine.inside("kill", "-KILL", engine.state(victim)["Pid"])
    before = engine("logs", printer).count("total")
    eventually(lambda: engine("logs", printer).count("total") > before + 100)
    assert json.loads(engine("inspect", victim))[0]["RestartCount"] == 1
    assert_sums(engine("logs", printer), before + 100)


def test_compose_brings_a_killed_container_back_with_no_value_changed(folder, engine, eventually):
    folder.lfc("package", HERE / "Count.lf", "-o", "out", "--", "--silence-limit=3s")
    compose = engine.build(folder.path / "out")
    compose("up", "--detach", "--no-build")
    kill_and_await_return(engine, eventually, "count-federate-sum-1", "count-federate-printer-1")
    for name in ["rti", "federate-sum"]:
        engine("healthcheck", "run", f"count-{name}-1")
        assert engine.state(f"count-{name}-1")["Health"]["Status"] == "healthy"
    compose("down")


def test_the_jobs_run_and_those_of_one_pod_share_memory(folder, engine, eventually):
    folder.write(
        "d.toml",
        "".join(
            f"[process.{it}_]\nfederates = ['{it}']\nhost = 'robot'\n"
            for it in ["source", "sum", "printer"]
        ),
    )
    text = (HERE / "Count.lf").read_text()
    folder.write("Count.lf", text.replace("@restart(exact) ", ""))
    folder.lfc("package", "Count.lf", "--deploy=d.toml", "-o", "out")
    engine.build(folder.path / "out")
    engine.play(folder.path / "out")
    pod = "count-process-source-pod"
    eventually(lambda: "total 55\n" in engine("logs", f"{pod}-process-printer"))
    process = engine.state(f"{pod}-process-sum")["Pid"]
    assert "memfd:lfc-multi" in engine.inside("cat", f"/proc/{process}/maps")


def test_a_job_brings_a_killed_container_back(folder, engine, eventually):
    folder.lfc("package", HERE / "Count.lf", "-o", "out", "--", "--silence-limit=3s")
    engine.build(folder.path / "out")
    engine.play(folder.path / "out")
    victim, printer = (f"count-federate-{it}-pod-federate-{it}" for it in ["sum", "printer"])
    kill_and_await_return(engine, eventually, victim, printer)


def test_the_warehouse_gives_its_usual_result(folder, engine):
    program, flags = (
        HERE.parents[1] / "examples/warehouse/Warehouse.lf",
        ["--fast", "--timeout=12s", "--port=0"],
    )
    folder.lfc("package", program, "-o", "out", "--device=cpu", "--", *flags)
    expected = folder.run("out/bin/Warehouse", *flags).stdout
    log = engine.build(folder.path / "out")("up", "--no-build")
    orders = re.findall(r"Order \d+ reached.*", expected)
    assert orders and re.findall(r"Order \d+ reached.*", log) == orders
    assert set(re.findall(r"exited with code (\d+)", log)) == {"0"}


def test_python_has_its_packages(folder, engine):
    folder.lfc("package", HERE.parent / "package/Arrays.lf", "-o", "out")
    assert "the sum is 49995000" in engine.build(folder.path / "out")("up", "--no-build")


def test_the_image_has_the_program_s_data_and_libraries(folder, engine, project):
    project("package", "src/Data.lf", "-o", "../out")
    engine.build(folder.path / "out")
    printed = engine("run", "--rm", "--network=none", "data:local")
    assert sorted(printed.splitlines()) == (HERE / "project/expected.txt").read_text().splitlines()
