"""Random Trellis models, each with its dense matrices, worked out without the compiler."""

import itertools
import operator
import random

import numpy as np

# The text of a type, its values, and how they are written.
COMPONENTS = [
    ("Bool", [0, 1], ["false", "true"]),
    ("Colour", [0, 1, 2], ["Red", "Green", "Blue"]),
    ("Step", [1, 2, 3], ["1", "2", "3"]),
    ("Bit", [0, 1], ["0", "1"]),
    ("Only", [7], ["7"]),
]
DECLARATIONS = """type Colour = { Red, Green, Blue }
let top = 1 + 2
alias Step = 1 .. top   alias Bit = 0 .. 1   alias Only = 7 .. 7   alias Seen = 2 .. 4
"""
ORDERS = {"<": operator.lt, ">=": operator.ge, "!=": operator.ne}


class Model:
    """With `is_derivable`, every condition is one that the predecessor analysis takes."""

    def __init__(self, seed, is_derivable):
        self.random, self.is_derivable = random.Random(seed), is_derivable
        self.parts = self.random.choices(COMPONENTS, k=self.random.randint(2, 3))
        self.states = list(itertools.product(*(part[1] for part in self.parts)))
        count, rng = len(self.states), np.random.default_rng(seed)
        self.values = {
            "begin": rng.random(count) * (rng.random(count) < 0.8),
            "emit": rng.random((3, count)),
            "move": rng.random((count, len(self.parts[-1][1]))),
            "leak": rng.random(),
        }
        self.initial, self.emission = self.values["begin"], self.values["emit"].T * 0.5
        self.transition, self.covered = np.zeros((count, count)), np.zeros((count, count), bool)
        cases = "".join(self.case() for _ in range(40))
        self.text = f"""{DECLARATIONS}
alias State = ({", ".join(part[0] for part in self.parts)})
model {{
  state = State   output = Seen
  table begin(State)   table emit(Seen, State)   table move(State, {self.parts[-1][0]})
  table leak()
  P(initial s) = begin(s)
  P(output o | s) = emit(o, s) / 2.0
  P(transition s t) = {{
{cases}  }}
}}
"""

    def tables(self):
        with np.errstate(divide="ignore"):
            return {name: np.log(values) for name, values in self.values.items()}

    def case(self):
        """Nothing, if it would be empty or meet an earlier one."""
        conditions = [self.condition() for _ in range(self.random.randint(1, 4))]
        pairs = np.array(
            [[all(it[1](x, y) for it in conditions) for y in self.states] for x in self.states]
        )
        if not pairs.any() or (pairs & self.covered).any():
            return ""
        move = self.values["move"][:, np.arange(len(pairs)) % len(self.parts[-1][1])]
        leak, read = self.values["leak"], f"move(s, t[{len(self.parts) - 1}])"
        body, weights = self.random.choice(
            [
                ("0.25", 0.25),
                ("1.0 - leak()", 1 - leak),
                (read, move),
                (f"{read} * leak() + begin(t)", move * leak + self.initial),
                (f"(1.0 - {read}) / 3.0", (1 - move) / 3),
            ]
        )
        self.covered |= pairs
        self.transition += pairs * weights
        x, y = (", ".join(f"{side}{i}" for i in range(len(self.parts))) for side in "xy")
        return f"    | {{ ({x}) -> ({y}) | {', '.join(it[0] for it in conditions)} }} => {body}\n"

    def condition(self):
        i = self.random.randrange(len(self.parts))
        name, values, spellings = self.parts[i]
        j = self.random.choice([k for k, part in enumerate(self.parts) if part[0] == name])
        value, spelling = self.random.choice(list(zip(values, spellings, strict=True)))
        options = [
            (f"x{i} == {spelling}", lambda x, y: x[i] == value),
            (f"{spelling} != y{i}", lambda x, y: y[i] != value),
            (f"y{i} == {spelling}", lambda x, y: y[i] == value),
            (f"x{i} != {spelling}", lambda x, y: x[i] != value),
            (f"x{i} == y{j}", lambda x, y: x[i] == y[j]),
        ]
        if name != "Bool":
            options.append((f"y{j} == x{i} + 1", lambda x, y: y[j] == x[i] + 1))
            options.append((f"y{j} + 2 == x{i} + 1", lambda x, y: y[j] + 1 == x[i]))
        if not self.is_derivable:
            symbol = "!=" if name == "Bool" else self.random.choice(list(ORDERS))
            options.append((f"x{i} {symbol} y{j}", lambda x, y: ORDERS[symbol](x[i], y[j])))
            (one, first), (other, second) = self.random.sample(options, 2)
            options.append((f"{one} || {other}", lambda x, y: first(x, y) or second(x, y)))
        return self.random.choice(options)

    def every_path(self, signal):
        """The probability of each path, with an axis for each step."""
        paths = self.initial * self.emission[:, signal[0]]
        for observation in signal[1:]:
            paths = paths[..., None] * (self.transition * self.emission[:, observation])
        return paths
