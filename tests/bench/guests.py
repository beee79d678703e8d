"""The benchmarks of the guest languages and of FMI. `guests`, beside this file, runs it."""

import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import fmpy
import numpy as np
from hmmlearn.hmm import CategoricalHMM
from numpy.typing import NDArray

PROGRAMS = Path(__file__).resolve().parent / "programs"
ROUNDS = 5


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def build(file: str, folder: Path) -> None:
    run(os.environ["LFC_MULTI"], "build", "--device=cpu", "-o", folder, PROGRAMS / file)


def seconds(work: Callable[[], object]) -> Callable[[], float]:
    def measure() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return measure


def compare(name: str, ours: Callable[[], float], theirs: Callable[[], float], goal: float) -> None:
    """The two take turns, and the ratio is the median of the rounds' ratios."""
    rounds = [(ours(), theirs()) for _ in range(ROUNDS)]
    ratios = [other / own for own, other in rounds]
    own, other = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
    print(
        f"{name}: {own:.1f} ms against {other:.1f} ms, {statistics.median(ratios):.2f}x as fast"
        f" ({min(ratios):.2f}-{max(ratios):.2f}; the goal is {goal}x)"
    )


def trellis(folder: Path) -> None:
    build("register.trellis", folder)
    sys.path.insert(0, str(folder))
    rng, count = np.random.default_rng(1), 1024
    # Scaling is the faster of hmmlearn's two implementations.
    dense = CategoricalHMM(count, n_features=100, implementation="scaling")
    dense.startprob_ = rng.dirichlet(np.ones(count))
    dense.emissionprob_ = rng.dirichlet(np.ones(100), count)
    append, dense.transmat_ = rng.dirichlet(np.ones(4), count), np.zeros((count, count))
    for state in range(count):
        dense.transmat_[state, state * 4 % count :][:4] = append[state]
    tables = {"begin": dense.startprob_, "emit": dense.emissionprob_.T, "append": append}
    hmm = importlib.import_module("trellis").HMM({k: np.log(v) for k, v in tables.items()})
    signal = rng.integers(100, size=1000)
    column = signal[:, None]
    np.testing.assert_allclose(hmm.forward([signal])[0], dense.score(column), rtol=1e-12)
    np.testing.assert_array_equal(hmm.viterbi([signal])[0], dense.predict(column))
    for name, ours, theirs in [
        ("Forward", lambda: hmm.forward([signal]), lambda: dense.score(column)),
        ("Viterbi", lambda: hmm.viterbi([signal]), lambda: dense.decode(column)),
    ]:
        compare(f"{name} and hmmlearn", seconds(ours), seconds(theirs), 100)


def mlang(folder: Path) -> None:
    build("epochs.mlang", folder)
    rows = np.arange(1_000_000)
    data, labels = (np.outer(rows, 2 * np.arange(32) + 1) % 101 - 50) / 50, rows % 7 * 1.0

    def with_numpy() -> NDArray[np.float64]:
        weights = np.zeros(32)
        for _ in range(10):
            weights -= 0.1 / len(data) * (data.T @ (data @ weights - labels))
        return weights

    def until_line(number: int) -> float:
        command = ["stdbuf", "-oL", str(folder / "bin/epochs")]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as program:
            lines = [(time.perf_counter(), line) for line in program.stdout or []]
        np.testing.assert_allclose(json.loads(lines[number][1]), expected, atol=1e-12)
        return lines[number][0] - lines[number - 1][0]

    expected = with_numpy()
    compare("Ten built-in epochs and NumPy", lambda: until_line(1), seconds(with_numpy), 1.5)
    compare("Ten written epochs and NumPy", lambda: until_line(2), seconds(with_numpy), 1.5)


def minijava(folder: Path) -> None:
    for name in ["Sorting", "Trees", "Dispatch"]:
        source, own = PROGRAMS / f"{name}.java", folder / name
        printed = run(os.environ["LFC_MULTI"], "run", "-o", own, source)
        run("javac", "-d", own / "classes", source)
        ours, java = (
            partial(run, own / "bin" / name),
            partial(run, "java", "-cp", own / "classes", name),
        )
        np.testing.assert_equal(printed, java())
        compare(f"{name} and the JDK", seconds(ours), seconds(java), 1)
    build("Garbage.lf", folder / "garbage")
    print(
        "KiB resident after 100,000 and 10 million tags:",
        *run(folder / "garbage/bin/Garbage").split(),
    )


def fmi(folder: Path) -> None:
    command, steps = os.environ["LFC_MULTI"], 200_000
    for flag in ["--library", "--fmu"]:
        run(command, "build", PROGRAMS / "Spring.lf", flag, "Spring", "-o", folder)
    library, host = folder / "libSpring", folder / "host"
    linking = [f"-I{library}", f"-L{library}", "-lSpring", f"-Wl,-rpath,{library}"]
    run("cc", "-O2", PROGRAMS / "spring_host.c", "-o", host, *linking)
    times = sorted(float(run(host)) for _ in range(ROUNDS))
    print(f"A step of the C library: {times[ROUNDS // 2]:.0f} ns (the goal is 1,000)")

    (folder / "Loop.lf").write_text(f"""target C {{ fast: true, timeout: {steps} ms }}
        import Spring from "Spring.fmu"
        main reactor {{
          a = new Spring(step = 1 ms, rate = 1)  b = new Spring(step = 1 ms, rate = -1)
          a.y -> b.u  b.y -> a.u
          reaction(shutdown) a.y {{= lf_print("%.17g", a.y->value); =}}
        }}""")
    run(command, "build", folder / "Loop.lf", "-o", folder / "loop")
    description = fmpy.read_model_description(folder / "Spring.fmu")
    unpacked = fmpy.extract(folder / "Spring.fmu", folder / "unpacked")
    references = {it.name: [it.valueReference] for it in description.modelVariables}
    u, y = references["u"], references["y"]

    def with_fmpy() -> float:
        a, b = (fmpy.instantiate_fmu(unpacked, description) for _ in range(2))
        for instance, rate in [(a, 1), (b, -1)]:
            instance.setFloat64(references["rate"], [rate])
            instance.enterInitializationMode()
            instance.exitInitializationMode()
        for step in range(steps):
            b.setFloat64(u, a.getFloat64(y))
            a.setFloat64(u, b.getFloat64(y))
            a.doStep(step / 1000, 0.001)
            b.doStep(step / 1000, 0.001)
        return float(a.getFloat64(y)[0])

    ours = partial(run, folder / "loop/bin/Loop")
    np.testing.assert_equal(float(ours()), with_fmpy())
    compare("A loop of two FMUs and FMPy", seconds(ours), seconds(with_fmpy), 10)


BENCHMARKS = {"trellis": trellis, "mlang": mlang, "minijava": minijava, "fmi": fmi}

for chosen in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as temporary:
        BENCHMARKS[chosen](Path(temporary))
