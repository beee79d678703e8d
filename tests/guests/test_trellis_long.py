"""Trellis is exact on long signals, in memory that grows with the square root of their length."""

import itertools
import math
import sys

import numpy as np
import pytest
from conftest import ROOT, Folder, seeds
from hmmlearn.hmm import CategoricalHMM
from random_trellis import Model
from trellis_module import CPU, build

# No state is ever left, so the last observations can decide the first state.
STAYING = """model {
  state = 0 .. 1   output = 0 .. 2   table emit(0 .. 1, 0 .. 2)
  P(initial s) = 0.5   P(output o | s) = emit(s, o)
  P(transition s t) = { | { a -> b | a == b } => 1.0 }
}"""
EMIT = np.log([[0.3, 0.5, 0.2], [0.2, 0.5, 0.3]])

# Two rings of 1,000 places. A walker stays on its ring, and steps on or waits.
RINGS = """alias Place = (0 .. 1, 0 .. 999)
model {
  state = Place   output = 0 .. 2   table emit(0 .. 2, Place)
  P(initial s) = 0.0005   P(output o | s) = emit(o, s)
  P(transition s t) = { | { a -> b | a == b } => 0.25
                        | { (r, i) -> (q, j) | r == q, j == i + 1 } => 0.75
                        | { (r, 999) -> (q, 0) | r == q } => 0.75 }
}"""


@pytest.fixture(scope="module")
def staying(tmp_path_factory):
    return build(Folder(tmp_path_factory.mktemp("staying")), STAYING, CPU)


def runs(*counts):
    """That many of observation 0, then of 1, and so on."""
    return np.arange(len(counts), dtype=np.uint8).repeat(counts)


def test_late_evidence_decides_the_whole_path(staying):
    signals = [runs(1, middle, 10) for middle in (500, 3000, 2_000_000)]
    for path in staying({"emit": EMIT}).viterbi(signals, 2):
        assert path.all()


def test_a_state_that_is_far_behind_wins_by_a_hair(staying):
    # State 1 falls 1,200,000 behind. In one double, each step would then round by up to 1e-10.
    steps = 3_000_000
    signal = runs(steps, 1, steps)
    for winner in 0, 1:
        emit = EMIT.copy()
        emit[winner, 1] += 1e-8
        hmm = staying({"emit": emit})
        assert (hmm.viterbi([signal])[0] == winner).all()
        # Either state explains it about as well, and each has half of the initial probability.
        expected = steps * math.log(0.3 * 0.2) + math.log(0.5) + 0.5e-8
        assert hmm.forward([signal])[0] == pytest.approx(expected, abs=1e-8, rel=0)


def test_a_huge_weight_in_place_of_zero_spoils_no_later_step(staying):
    for zero in -1e30, np.finfo(float).min:
        hmm = staying({"emit": [[-1, zero, -2], [-2, zero, -1]]})
        assert hmm.viterbi([runs(0, 1, 5)])[0].all()
        assert hmm.forward([runs(0, 1, 5)])[0] == zero


def test_the_motor_does_not_drift(folder):
    example = ROOT / "examples/trellis"
    model = build(folder, (example / "motor.trellis").read_text(), CPU)
    hmm = model({"levels": np.load(example / "levels.npy")})
    assert hmm.forward([[3] * 5000 + [0] * 25000])[0] == pytest.approx(-35104.515, abs=5e-4)


class Dense(CategoricalHMM):
    def _check(self):
        """Its rows need not sum to 1."""


def with_cycles(seed):
    """A random model in which a long signal is possible."""
    for attempt in itertools.count(1000 * seed):
        model = Model(attempt, is_derivable=seed % 2 == 0)
        reach = model.initial @ np.linalg.matrix_power(model.transition > 0, len(model.states))
        if 8 <= len(model.states) <= 12 and reach.any():
            return model


@pytest.mark.parametrize("seed", seeds(3))
def test_random_models_match_hmmlearn(folder, seed):
    model, rng = with_cycles(seed), np.random.default_rng(seed)
    hmm = build(folder, model.text, CPU)(model.tables())
    dense = Dense(len(model.states), n_features=3, implementation="log")
    dense.startprob_, dense.transmat_ = model.initial, model.transition
    dense.emissionprob_ = model.emission
    # Long stretches favour different states.
    stretches = [rng.choice(3, 100_000, p=rng.dirichlet([0.5] * 3)) for _ in range(6)]
    signal = np.concatenate(stretches)
    assert hmm.forward([signal])[0] == pytest.approx(dense.score(signal[:, None]), rel=1e-10)

    def score(path):
        steps = [model.transition[path[:-1], path[1:]], model.emission[path, signal]]
        return math.fsum(np.log(np.concatenate([model.initial[path[:1]], *steps])))

    assert score(hmm.viterbi([signal])[0]) >= score(dense.predict(signal[:, None])) - 1e-8


def walk_of(emit, signal):
    """The log-likelihood and the best path of `RINGS`, by the textbook."""
    before = np.roll(np.arange(2000).reshape(2, 1000), 1, axis=1).ravel()
    total = best = math.log(0.0005) + emit[signal[0]]
    wait, step, has_stepped = math.log(0.25), math.log(0.75), []
    for seen in signal[1:]:
        has_stepped.append(best[before] + step > best + wait)
        best = np.maximum(best[before] + step, best + wait) + emit[seen]
        total = np.logaddexp(total[before] + step, total + wait) + emit[seen]
    path = [best.argmax()]
    for row in reversed(has_stepped):
        path.append(before[path[-1]] if row[path[-1]] else path[-1])
    return np.logaddexp.reduce(total), path[::-1]


def test_both_forms_join_segments_into_the_best_path(folder):
    rng = np.random.default_rng(1)
    emit = EMIT.T.repeat(1000, axis=1) + rng.normal(0, 0.1, (3, 2000))
    # A segment has 1,047 steps. The first ring leads until near the end of each signal.
    signals = [runs(100, length - 400, 300) for length in (1047, 3300, 1048, 2094)]
    for signal in signals:
        rng.shuffle(signal[50:-250])
    totals, paths = zip(*(walk_of(emit, signal) for signal in signals), strict=True)
    assert all(path[0] >= 1000 for path in paths)
    model = build(folder, RINGS, "--kernels-on-cpu")
    for device, parallel in ("cpu", 1), ("cpu", 3), ("gpu", 4):
        hmm = model({"emit": emit}, device)
        assert hmm.forward(signals) == pytest.approx(totals, rel=1e-12)
        for found, expected in zip(hmm.viterbi(signals, parallel), paths, strict=True):
            np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("text", "states", "length"),
    [(RINGS, 2000, 100_000), (STAYING, 2, 10**7)],
    ids=["wide", "long"],
)
def test_memory_grows_with_the_square_root_of_the_length(folder, text, states, length):
    build(folder, text, CPU, name=".")
    script = f"""import numpy as np, trellis
def bytes_of(field): return 1024 * int(open("/proc/self/status").read().split(field)[1].split()[0])
hmm, signal = trellis.HMM({{"emit": np.zeros({states} * 3)}}), np.ones({length}, np.uint8)
before = bytes_of("VmRSS:")
path = hmm.viterbi([signal])[0]
print(bytes_of("VmHWM:") - before - path.nbytes)"""
    # For the wide model, a pointer for each state and step would take 400 MB.
    taken = int(folder.run(sys.executable, "-c", script).stdout)
    assert taken < 16 * states * math.sqrt(length) + (8 << 20)


def test_windows_apply_only_where_they_are_asked_for(folder):
    hmm = build(folder, STAYING, CPU, "--batch-overlap=10")({"emit": EMIT})
    short, long = hmm.viterbi([runs(1, 1013, 10), runs(1, 3000, 10)], 2)
    assert short.all() and not long.any()


def test_as_a_reactor(folder):
    folder.write("model.trellis", STAYING)
    np.save(folder.path / "emit", EMIT)
    program = """target CUDA { fast: true }
import Staying from "model.trellis"
main reactor {
  exact = new Staying(emit="emit.npy")
  windowed = new Staying(emit="emit.npy", batch_size=1024)
  logical action next
  state steps: int = 0
  reaction(startup) -> exact.observations, windowed.observations {=
    const auto signal = [] {
      int64_t* seen = (int64_t*)calloc(1000001, sizeof(int64_t));
      for (int i = 500000; i <= 1000000; i++) seen[i] = 2;
      return seen;
    };
    lf_set_array(exact.observations, signal(), 1000001);
    lf_set_array(windowed.observations, signal(), 1000001);
  =}
  reaction(startup, next) -> exact.observation, next {=
    lf_set(exact.observation, self->steps < 5000 ? 0 : 2);
    if (++self->steps <= 10000) lf_schedule(next, 1);
  =}
  reaction(exact.path, windowed.path, exact.log_likelihood) {=
    int ones[2] = {0, 0};
    for (size_t i = 0; i < exact.path->length; i++) {
      ones[0] += exact.path->value[i], ones[1] += windowed.path->value[i];
    }
    printf("%d %d %.9f ", ones[0], ones[1], exact.log_likelihood->value);
  =}
  reaction(exact.belief) {=
    if (self->steps > 10000) printf("%.15f\\n", exact.belief->value[1]);
  =}
}"""
    folder.lfc("build", folder.write("Main.lf", program), CPU)
    printed = folder.run("build/Main/bin/Main").stdout.split()[:4]
    expected = [1_000_001, 0, 500_000 * math.log(0.06) + math.log(0.25), 0.6]
    assert [float(it) for it in printed] == pytest.approx(expected, abs=1e-8, rel=0)
