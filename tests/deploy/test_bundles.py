"""`package --bundle`. What it makes is run with its sources gone."""

import re
import shutil
import subprocess
import tarfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def in_empty_root(folder, *command):
    """It has what the README states: a shell, the C and C++ libraries, /proc, /dev and /tmp."""
    root = folder.path / "root"
    listed = folder.run("ldd", "/bin/sh", *(root / "any where").glob("*/bin/*")).stdout
    names = r"/\S*/(?:ld-linux\S*|libc|libm|libmvec|libgcc_s|libstdc\+\+)\.so\S*"
    for path in {"/bin/sh", *re.findall(names, listed)}:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    script = """cd root && mkdir -p proc dev tmp &&
        mount -t proc none proc && mount --rbind /dev dev &&
        exec unshare --root . --wd /tmp "$@\""""
    spaces = ["unshare", "--map-root-user", "--mount", "--pid", "--fork"]
    return folder.run(*spaces, "sh", "-c", script, "sh", *command, TMPDIR="/tmp")


def test_a_bundle_runs_in_an_empty_root_as_the_program_did(folder, project):
    expected = project("run", "src/Data.lf").stdout
    assert sorted(expected.splitlines()) == (HERE / "project/expected.txt").read_text().splitlines()
    warnings = project("package", "--bundle", "src/Data.lf").stderr
    assert "will lack `key.pem`" in warnings and warnings.count("warning") == 1
    with tarfile.open(folder.path / "project/build/Data/Data-x86_64-linux.tar.gz") as archive:
        assert not [it for it in archive.getnames() if it.endswith((".pem", ".lf", ".ticket"))]
        archive.extractall(folder.path / "root/any where", filter="data")
    shutil.rmtree(folder.path / "project")

    ran = in_empty_root(folder, "/any where/Data/start", "--record", "it.rec")
    assert sorted(ran.stdout.splitlines()) == sorted(expected.splitlines())
    folder.lfc("info", "root/tmp/it.rec")
    readme = (folder.path / "root/any where/Data/README.md").read_text()
    assert "libstdc++" in readme and "python" not in readme


def test_a_bundle_takes_its_libraries_and_data_to_another_host(folder, project, other_host):
    folder.write(
        "project/d.toml", "[process.far]\nfederates = ['reader', 'decoder']\nhost = 'board'"
    )
    project("package", "--bundle", "src/Data.lf", "--deploy=d.toml", "--", "--rti=127.0.0.1:0")
    folder.run("tar", "xf", "project/build/Data/Data-x86_64-linux.tar.gz")
    shutil.rmtree(folder.path / "project")
    assert "[far] note: hello 42" in folder.run("Data/start", **other_host).stdout


def test_interpreters_find_their_packages_and_files(folder):
    (folder.path / "src/mine").mkdir(parents=True)
    folder.write("src/mine/package.json", '{ "name": "mine", "version": "1.0.0" }')
    folder.write("src/mine/index.js", "exports.word = 'npm';")
    folder.write("src/mine/index.d.ts", "export const word: string;")
    folder.write("src/note.txt", "hello")
    folder.write(
        "src/Main.lf",
        """target Polyglot {
          python-dependencies: "markupsafe==3.0.2", npm-dependencies: { mine: "file:mine" }
        }
        @language(Python) reactor Snake(@file note: string = "note.txt") {
          preamble {= import markupsafe =}
          reaction(startup) {=
            print(self.markupsafe.escape("<"), open(f"{lf.source_directory()}/{self.note}").read())
          =}
        }
        @language(TypeScript) reactor Script {
          preamble {= import { word } from "mine"; =}
          reaction(startup) {= console.log(word); =}
        }
        federated reactor { a = new Snake()  b = new Script() }""",
    )
    folder.lfc("package", "--bundle", "src/Main.lf")
    folder.run("tar", "xf", "build/Main/Main-x86_64-linux.tar.gz")
    folder.run("rm", "-r", "src", "build")
    ran = folder.run("Main/start", PYTHONPATH="")
    assert sorted(ran.stdout.splitlines()) == ["[a] &lt; hello", "[b] npm"]
    assert re.search(
        r"- node \d+\n- python3 3\.\d+\n", (folder.path / "Main/README.md").read_text()
    )


def test_systemd_accepts_the_units(folder):
    folder.write(
        "My $Robot.lf",
        "target C reactor A {} main reactor { @enclave @realtime(priority = 9) a = new A() }",
    )
    folder.lfc("package", "--bundle", "My $Robot.lf", "-o", "out")
    folder.run("tar", "xf", "out/My--Robot-x86_64-linux.tar.gz")
    folder.run("My--Robot/start", "--realtime=off")
    for kind in ["system", "user"]:
        unit = f"My--Robot/systemd/{kind}/My--Robot.service"
        command = ["systemd-analyze", f"--{kind}", "verify", unit]
        ran = folder.run(*command, XDG_RUNTIME_DIR=str(folder.path))
        assert "My--Robot" not in ran.stderr
        assert "LimitRTPRIO" in (folder.path / unit).read_text()


def test_a_bundle_replaces_only_a_bundle_and_holds_no_secret(folder):
    folder.write(
        "Main.lf", 'target C { docker: { env-file: "a.env" }, files: "a.env" } main reactor {}'
    )
    folder.write("a.env", "PASSWORD=correct-horse-battery")
    for _ in range(2):
        folder.lfc("package", "--bundle", "Main.lf", "-o", "out")
    archive = "out/Main-x86_64-linux.tar.gz"
    assert b"correct-horse" not in subprocess.check_output(["zcat", folder.path / archive])
    folder.write(archive, "mine")
    folder.lfc("package", "--bundle", "Main.lf", "-o", "out", status=1)
    assert (folder.path / archive).read_text() == "mine"
