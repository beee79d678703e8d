"""`lfc-multi build --library`, from C, Python and Rust."""

import sys
import textwrap

import pytest
from products import HERE, build


def run_python(folder, reactors, code):
    for reactor in reactors:
        build(folder, "--library", reactor)
    paths = [f"out/lib{reactor}" for reactor in reactors]
    head = f"import sys, pytest\nsys.path += {paths}\n"
    folder.run(sys.executable, "-c", head + textwrap.dedent(code))


def test_c_runs_many_instances_and_leaks_nothing(folder):
    flags = []
    for name in ["Lag", "Lists"]:
        build(folder, "--library", name)
        place = (folder.path / f"out/lib{name}").rename(folder.path / f"moved {name}")
        flags += [f"-I{place}", f"-L{place}", f"-l{name}", f"-Wl,-rpath,{place}"]
        source = folder.write("use.cpp", f'#include "{name}.h"')
        folder.run("c++", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{place}", source)
    folder.run("cc", "-Wall", "-Wextra", "-Werror", HERE / "host.c", *flags, "-lm", "-pthread")
    # The allocator would count what it caches as used.
    ran = folder.run("./a.out", GLIBC_TUNABLES="glibc.malloc.tcache_count=0")
    assert ran.stdout == "0 files, 0 threads, 0 mappings, 0 bytes\n"


def test_python_passes_every_kind_of_value(folder):
    code = """
        import echo, lists, numpy
        with echo.Echo() as it:
            pose = echo.Pose(1.5, [1, -2, 3], echo.Gear.Drive)
            it.set_pose(pose), it.set_name("é")
            it.set_grid([[1, 2], [3, 4]]), it.set_flags(1, True)
            assert it.get_name_out() is None
            it.advance_to(5)
            assert (it.get_pose_out(), it.get_name_out()) == (pose, "é")
            assert it.get_grid_out().tolist() == [[1, 2], [3, 4]]
            assert [it.get_flags_out(at) for at in (0, 1)] == [None, True]
            it.set_name("again"), it.advance_to(5)
            assert it.has_new_name_out() and not it.has_new_pose_out() and it.get_pose_out() == pose
            with pytest.raises(echo.Error, match="`pose` cannot have this value"):
                it.set_pose(echo.Pose(1, [1, 2, 70000], echo.Gear.Park))
            with pytest.raises(echo.Error, match="not a"):
                it.set_grid(numpy.zeros((3, 2)))
        it = lists.Lists()
        it.set_limit(7), it.advance_to(1_000_000)
        assert (it.get_limit_out(), it.next_event()) == (None, 6_000_000)
        it.advance_to(6_000_000)
        assert (it.get_limit_out(), it.next_event()) == (7, None)
    """
    run_python(folder, ["Echo", "Lists"], code)


def test_a_failure_or_a_stop_ends_one_instance_alone(folder):
    code = """
        from datetime import timedelta
        from fragile import Error, Fragile
        failing, stopping, stopped = Fragile(), Fragile(until=timedelta(seconds=2)), Fragile()
        failing.set_code(7)
        for _ in range(2):
            with pytest.raises(Error, match="code 7"):
                failing.advance_to(1)
        assert failing.has_ended() and not stopping.has_ended()
        stopping.advance_to(timedelta(seconds=9))
        assert stopping.has_ended() and stopping.get_ended() == 2_000_000_000
        stopped.advance_to(123), stopped.stop()
        assert stopped.get_ended() == 123
    """
    run_python(folder, ["Fragile"], code)


def test_a_library_can_mix_languages(folder):
    code = """
        from mixed import Mixed
        one, other = Mixed(), Mixed(**{"lag.gain": 5})
        for it in one, other:
            it.set_u(1), it.advance_to(0), it.advance_to(10_000_000)
        assert (one.get_y(), other.get_y()) == pytest.approx((0.4, 1.0))
    """
    run_python(folder, ["Mixed"], code)


def test_rust_calls_the_crate(folder):
    build(folder, "--library", "Echo")
    build(folder, "--library", "RustLag")
    (folder.path / "src").mkdir()
    folder.write(
        "Cargo.toml",
        """[package]
        name = "host"
        edition = "2024"
        [dependencies]
        echo.path = "out/libEcho/rust"
        rust_lag.path = "out/libRustLag/rust"
        """,
    )
    folder.write(
        "src/main.rs",
        """use std::time::Duration;
        fn main() -> Result<(), Box<dyn std::error::Error>> {
            let mut it = echo::Echo::new(&[])?;
            let pose = echo::Pose { x: 1.5, joints: [1, 2, 3], gear: echo::Gear::Reverse };
            it.set_pose(&pose)?;
            it.advance_to(Duration::ZERO)?;
            assert_eq!((it.get_pose_out(), it.get_name_out()), (Some(pose), None));
            let mut lag = rust_lag::RustLag::new(&[("gain", "10")])?;
            lag.set_u(1.0)?;
            lag.advance_to(Duration::ZERO)?;
            let step = move || lag.advance_to(Duration::from_millis(10)).map(|()| lag.get_y());
            println!("{:?}", std::thread::spawn(step).join().unwrap()?);
            assert!(rust_lag::RustLag::new(&[("gain", "x")]).is_err());
            Ok(())
        }""",
    )
    ran = folder.run("cargo", "run", "--offline", CARGO_TARGET_DIR="target", RUSTFLAGS="-Dwarnings")
    assert ran.stdout == "Some(1.0)\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--library Lagg", "`Lag`"),
        ("--library Native", "has no portable type"),
        ("--library Scripted", "TypeScript reactors cannot be embedded"),
        ("--fmu Mixed", "an FMU cannot hold Python reactors"),
        ("--fmu Lists", "the input `path` cannot be in an FMU"),
    ],
)
def test_what_cannot_be_embedded_is_refused_with_the_reason(folder, flags, message):
    assert message in build(folder, *flags.split(), status=1).stderr


def test_files_of_the_user_are_left_alone(folder):
    (folder.path / "out/libLag").mkdir(parents=True)
    for flag, file in [("--library", "out/libLag/Lag.h"), ("--fmu", "out/Lag.fmu")]:
        folder.write(file, "mine")
        assert "in the way" in build(folder, flag, "Lag", status=1).stderr
        assert (folder.path / file).read_text() == "mine"


def test_two_libraries_cannot_have_different_python_modules_of_one_name(folder):
    for name in ["One", "Two"]:
        (folder.path / name).mkdir()
        folder.write(f"{name}/helper.py", f"NAME = {name!r}")
        text = 'target Python { files: "helper.py" } preamble {= import helper =}'
        text += f" reactor {name} {{}}"
        folder.lfc("build", folder.write(f"{name}/Main.lf", text), "--library", name, "-o", ".")
    code = "import one, two; one.One(); two.Two()"
    ran = folder.run(sys.executable, "-c", code, status=1, PYTHONPATH="libOne:libTwo")
    assert "helper.py differs from" in ran.stderr
