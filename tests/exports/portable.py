"""A port for every portable type, and the values that the test's program sends on each."""

import random
from dataclasses import dataclass

import numpy as np

STEPS = 12
VARIANTS = ["Idle", "Seeking", "Variant"]
NUMBERS = {f"{kind}{8 * size}": f"{kind}{size}" for kind in "iuf" for size in (1, 2, 4, 8)}
del NUMBERS["f8"]
TEXTS = ["", "=1+1", "-5", " @x", "'a", "\t+1", 'a,"b"\r\n', "é✓\x1b[2J", "x" * 300, "＝1", "NaN"]


@dataclass
class Items:
    item: object
    length: int | None = None

    def __str__(self):
        return f"{self.item}[{self.length or ''}]"


@dataclass
class Optional:
    item: object

    def __str__(self):
        return f"{self.item}?"


@dataclass
class Tensor:
    item: str
    shape: tuple

    def __str__(self):
        return f"{self.item}[{', '.join(str(size or '_') for size in self.shape)}]"


@dataclass
class Struct:
    name: str
    fields: dict

    def __str__(self):
        return self.name


POINT = Struct("Point", {"x": "f64", "y": "f32", "label": Optional("string")})
POSE = Struct("Pose", {"at": POINT, "phase": "Phase", "wheels": Items("i16", 2), "age": "time"})
SEEN = Struct("Seen", {"range": Optional("f64"), "patch": Tensor("u8", (None, None, 3))})
CLASH = Struct("Clash", {"time_ns": "i32", "port": "bool"})
STRUCTS = [POINT, POSE, SEEN, CLASH]
PORTS = (
    {f"one_{name}": name for name in [*NUMBERS, "bool", "time", "string", "Phase"]}
    | {f"many_{name}": Items(name) for name in [*NUMBERS, "bool", "time", "string", "Phase"]}
    | {
        "pose": POSE,
        "seen": SEEN,
        "clash": CLASH,
        "maybe": Optional("i64"),
        "maybe_pose": Optional(POSE),
        "maybe_list": Optional(Items("f32")),
        "points": Items(POINT),
        "pair": Items(POINT, 2),
        "gaps": Items(Optional("u16")),
        "ragged": Items(Items("i32")),
        "triples": Items(Items("f32", 3)),
        "sights": Items(SEEN),
        "wide": Items("u32", 1500),
        "vector": Tensor("f64", (None,)),
        "matrix": Tensor("f32", (2, 3)),
        "cube": Tensor("i16", (None, 2, None)),
        "halves": Tensor("f16", (None, None)),
        "image": Tensor("u8", (90, 80, 3)),
        "gray": Tensor("u8", (None, None)),
        "depth": Tensor("u16", (16, 20)),
    }
)


def number(name, rng):
    dtype = np.dtype(NUMBERS[name])
    if dtype.kind == "f":
        edges = [0.1, -0.0, np.nan, np.inf, -np.inf, np.finfo(dtype).max]
    else:
        edges = [np.iinfo(dtype).min, np.iinfo(dtype).max]
    any_bits = np.frombuffer(rng.randbytes(dtype.itemsize), dtype)[0]
    return dtype.type(rng.choice([*edges, *[any_bits] * len(edges)])).item()


def make(ty, rng, variant):
    match ty:
        case Items(item, length):
            return [make(item, rng, variant) for _ in range(length or rng.randrange(4))]
        case Optional(item):
            return make(item, rng, variant) if rng.randrange(3) else None
        case Struct(_, fields):
            return {name: make(field, rng, variant) for name, field in fields.items()}
        case Tensor(item, shape):
            shape = [size or rng.randrange(4) for size in shape]
            numbers = [number(item, rng) for _ in range(min(np.prod(shape), 101))]
            return np.resize(np.array(numbers, NUMBERS[item]), shape)
        case "bool":
            return rng.random() < 0.5
        case "time":
            return number("i64", rng)
        case "string":
            return rng.choice(TEXTS)
        case "Phase":
            return variant(rng.choice(VARIANTS))
    return number(ty, rng)


def sent(port, step, variant=str):
    if port == "one_string":
        return TEXTS[step % len(TEXTS)]
    return make(PORTS[port], random.Random(f"{port} {step}"), variant)


def plain(ty, value):
    """A form in which `==` tells -0.0 from 0.0, and finds NaN equal to itself."""
    match ty:
        case Items(item):
            return [plain(item, it) for it in value]
        case Optional(item):
            return None if value is None else plain(item, value)
        case Struct(_, fields):
            assert list(value) == list(fields)
            return {name: plain(field, value[name]) for name, field in fields.items()}
        case Tensor(item):
            array = np.array(value, NUMBERS[item])
            return (array.shape, repr(array.tolist())) if array.size else ()
        case "f16" | "f32" | "f64":
            return repr(np.dtype(NUMBERS[ty]).type(value))
    assert type(value) is {"bool": bool, "string": str, "Phase": str}.get(ty, int)
    return value


def declarations():
    structs = (
        f"struct {it} {{ {', '.join(f'{name}: {ty}' for name, ty in it.fields.items())} }}"
        for it in STRUCTS
    )
    return "\n".join([f"enum Phase {{ {', '.join(VARIANTS)} }}", *structs])


def program():
    """At each millisecond, `a` sends a value on every port to `b`, and `pose` also to `c`."""
    lines = "\n".join
    return f"""target Python {{ timeout: {STEPS - 1} ms, fast: true }}
{declarations()}
preamble {{= from portable import sent =}}
reactor Sender {{
  timer t(0, 1 ms)
  state step: int = 0
{lines(f"  output {name}: {ty}" for name, ty in PORTS.items())}
  reaction(t) -> {", ".join(PORTS)} {{=
{lines(f"    {name}.set(sent({name!r}, self.step, lambda it: Phase[it]))" for name in PORTS)}
    self.step += 1
  =}}
}}
reactor Receiver {{
{lines(f"  input {name}: {ty}" for name, ty in PORTS.items())}
}}
reactor Follower {{
  input pose: Pose
}}
federated reactor {{
  a = new Sender()
  b = new Receiver()
  c = new Follower()
{lines(f"  a.{name} -> b.{name}" for name in PORTS)}
  a.pose -> c.pose after 2 ms
}}
"""
