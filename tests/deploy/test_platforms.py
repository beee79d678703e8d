"""Builds for Arm, and runs that in qemu. An emulator has this computer's order of memory."""

import json
import struct
import zipfile
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ARM = "--platform=aarch64-linux"
pytestmark = pytest.mark.arm


def is_arm(path):
    return struct.unpack_from("<H", path.read_bytes(), 18) == (183,)


def test_a_recording_of_either_platform_replays_on_the_other_and_on_both(folder):
    folder.write("both.toml", "[process.arm]\nfederates = ['sensor']\nplatform = 'aarch64-linux'")
    placements = {"x86": [], "arm": [ARM], "both": ["--deploy=both.toml"]}

    def run(name, *flags):
        ran = folder.lfc("run", HERE / "Mixed.lf", "-o", name, *placements[name], "--", *flags)
        return ran.stdout

    for recorder in placements:
        printed = run(recorder, "--record", "first")
        assert printed.count("sign -56 rest 0 sum") == 11
        for replayer in placements.keys() - {recorder}:
            assert run(replayer, "--replay", "first", "--record", "second") == printed
            folder.lfc("diff", "first", "second")
    assert is_arm(folder.path / "both/aarch64-linux/bin/process__arm")
    assert not is_arm(folder.path / "both/bin/federate__filter")
    assert not (folder.path / "both/aarch64-linux/src-gen/federate__filter").exists()


def test_one_folder_changes_its_platform_whole(folder):
    for flags in [[], [ARM], []]:
        folder.lfc("build", HERE / "Mixed.lf", "-o", "out", *flags)
        files = [*(folder.path / "out/bin").iterdir(), folder.path / "out/lib/liblfrt.so"]
        assert {is_arm(it) for it in files} == {bool(flags)}


@pytest.mark.parametrize("size", [16384, 65536])
def test_large_messages_pass_with_larger_pages(folder, size):
    folder.write(
        "Main.lf",
        """target C { timeout: 30 ms }
        preamble {= #include <unistd.h> =}
        reactor Source {
          output out: u8[]  timer t(0, 1 ms)  state n: i32 = 0
          reaction(t) -> out {=
            size_t size = 300001 + 4096 * self->n++;
            lf_set_array(out, memset(malloc(size), 1, size), size);
          =}
        }
        reactor Sink {
          input in: u8[]  state sum: i64 = 0
          reaction(in) {= for (size_t i = 0; i < in->length; i++) self->sum += in->value[i]; =}
          reaction(shutdown) {= lf_print("%ld %ld", sysconf(_SC_PAGESIZE), (long)self->sum); =}
        }
        federated reactor { a = new Source()  @restart(exact) b = new Sink()  a.out -> b.in }""",
    )
    ran = folder.lfc("run", "Main.lf", ARM, "--", "--record", "it", QEMU_PAGESIZE=str(size))
    assert f"{size} {sum(300001 + 4096 * n for n in range(31))}" in ran.stdout


def test_guests_and_kernels_run_on_arm(folder):
    programs = [HERE.parent / f"programs/guests/{it}.lf" for it in ["MLang", "MiniJava", "Trellis"]]
    folder.lfc("test", ARM, "--time-limit=300", *programs)
    folder.write(
        "A.java", "class A { public static void main(String[] a) { System.out.println(42); } }"
    )
    assert folder.lfc("run", "A.java", ARM).stdout == "42\n"
    assert is_arm(folder.path / "build/A/bin/A")


def test_a_sysroot_gives_libraries_to_cmake_and_to_a_bundle(folder, arm_root):
    folder.write(
        "z.cmake",
        "find_package(ZLIB REQUIRED)\ntarget_link_libraries(${LF_MAIN_TARGET} ZLIB::ZLIB)",
    )
    folder.write(
        "Main.lf",
        """target C { cmake-include: "z.cmake" }
        preamble {= #include <zlib.h> =}
        main reactor { reaction(startup) {= lf_print("%lx", crc32(0, (Bytef*)"a", 1)); =} }""",
    )
    assert "ZLIB" in folder.lfc("build", "Main.lf", ARM, status=1).stderr
    assert folder.lfc("run", "Main.lf", ARM, "--sysroot", arm_root).stdout == "e8b7be43\n"
    folder.lfc("package", "--bundle", "Main.lf", ARM, "--sysroot", arm_root)
    folder.run("tar", "xf", "build/Main/Main-aarch64-linux.tar.gz")
    assert is_arm(folder.path / "Main/lib/system/libz.so.1")
    assert (
        "not that of aarch64" in folder.lfc("build", "Main.lf", ARM, "--sysroot=/", status=1).stderr
    )


def test_packages_of_python_and_npm_are_those_for_arm(folder, arm_root):
    folder.write(
        "Main.lf",
        """target Polyglot {
          python-dependencies: "markupsafe==3.0.2", npm-dependencies: { "@node-rs/crc32": "1.10.6" }
        }
        @language(Python) reactor Snake {
          reaction(startup) {=
            import markupsafe._speedups as it
            print(it.__file__.rpartition("/")[2])
          =}
        }
        @language(TypeScript) reactor Script {
          preamble {= import { crc32 } from "@node-rs/crc32"; =}
          reaction(startup) {= console.log(process.arch, crc32("a").toString(16)); =}
        }
        federated reactor { a = new Snake()  b = new Script() }""",
    )
    assert "interpreters are not" in folder.lfc("run", "Main.lf", ARM, status=1, PYTHON=None).stderr
    ran = folder.run("build/Main/bin/Main", PYTHON=f"{arm_root}/python", NODE=f"{arm_root}/node")
    assert "aarch64-linux-gnu.so" in ran.stdout and "arm64 e8b7be43" in ran.stdout


def test_a_package_that_npm_would_compile_is_refused(folder):
    (folder.path / "native").mkdir()
    folder.write("native/package.json", '{ "name": "native", "version": "1.0.0" }')
    folder.write("native/binding.gyp", "{}")
    folder.write(
        "Main.lf",
        'target TypeScript { npm-dependencies: { native: "file:native" } } main reactor {}',
    )
    assert (
        "`native` has no native code for aarch64"
        in folder.lfc("build", "Main.lf", ARM, status=1).stderr
    )


def test_an_fmu_is_made_for_arm_and_imported_only_there(folder):
    folder.write(
        "Plant.lf",
        "target C reactor Plant { output y: f64  reaction(startup) -> y {= lf_set(y, 2.5); =} }",
    )
    folder.lfc("build", "Plant.lf", "--fmu", "Plant", "-o", ".", ARM)
    assert (
        "binaries/aarch64-linux/Plant.so" in zipfile.ZipFile(folder.path / "Plant.fmu").namelist()
    )
    folder.write(
        "Main.lf",
        """target C { timeout: 1 s, fast: true }
        import Plant from "Plant.fmu"
        main reactor { p = new Plant()  reaction(p.y) {= lf_print("%g", p.y->value); =} }""",
    )
    assert "2.5" in folder.lfc("run", "Main.lf", ARM).stdout
    assert "for Linux on x86_64" in folder.lfc("build", "Main.lf", status=1).stderr


def test_a_type_that_differs_between_the_platforms_cannot_cross(folder):
    folder.write(
        "Main.lf",
        """target C
        reactor A { output out: {= long double =} }
        reactor B { input in: {= long double =} }
        federated reactor { a = new A()  b = new B()  a.out -> b.in }""",
    )
    folder.write("d.toml", "[process.arm]\nfederates = ['b']\nplatform = 'aarch64-linux'")
    folder.lfc("build", "Main.lf")
    assert "Main.lf:4" in folder.lfc("build", "Main.lf", "--deploy=d.toml", status=1).stderr


def test_code_for_the_wrong_processor_is_never_a_product(folder):
    folder.write(
        "Main.lf",
        'target C { build: "cp /bin/true $LF_BIN_DIRECTORY/Main" } main reactor {}',
    )
    assert "not for aarch64-linux" in folder.lfc("build", "Main.lf", ARM, status=1).stderr
    assert not (folder.path / "build/Main/bin/Main").exists()


def test_doctor_and_builds_name_a_missing_cross_compiler(folder):
    def lacks(**variables):
        report = json.loads(folder.lfc("doctor", "--message-format=json", **variables).stdout)
        return [it["name"] for it in report["cross"]["lacks"]]

    assert (lacks(), lacks(CROSS_CC="absent")) == ([], ["aarch64-linux-gnu-gcc"])
    ran = folder.lfc("build", HERE / "Count.lf", ARM, status=1, CROSS_CC="absent")
    assert "apt install gcc-aarch64-linux-gnu" in ran.stderr
