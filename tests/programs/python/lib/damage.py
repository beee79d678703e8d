"""Random values of random types, and damaged forms of their messages."""

import pickle
from random import Random
from typing import Any

from lingua_franca.types import Types
from lingua_franca.untyped import Pickled
from lingua_franca.wire import Codec

TYPES = Types(
    __name__,
    {"Side": ["Left", "Right"]},
    {"Pair": {"side": "Side?", "names": "string[]", "grid": "i16[_, 2]", "last": "u8"}},
)
PLAIN = {"bool": True, "i8": -128, "u64": 2**64 - 1, "time": -1, "string": "é€"}


def draw(random: Random, depth: int = 0) -> tuple[str, Any]:
    """A type, and a value of it."""
    if depth == 2 or random.random() < 0.3:
        side = TYPES.classes["Side"].Right
        pair = TYPES.classes["Pair"](side, ["a", ""], [[1, 2]] * random.randrange(3), 9)
        return random.choice([*PLAIN.items(), ("Side", side), ("Pair", pair)])
    ty, value = draw(random, depth + 1)
    forms = [(f"{ty}[]", [value] * random.randrange(3)), (f"{ty}[2]", [value] * 2)]
    if not ty.endswith("?"):
        forms.append((f"{ty}?", random.choice([None, value])))
    return random.choice(forms)


def encode(codec: Codec, value: Any) -> bytes:
    return b"".join(bytes(piece) for piece in codec.encode(value))


def damage(random: Random, message: bytes) -> bytes:
    at = random.randrange(len(message))
    byte = bytes([random.choice([0, 1, 2, 0x80, 0xFF])])
    return message[:at] + random.choice([b"", byte + message[at:], byte + message[at + 1 :]])


def decodes_exactly_or_refuses(seed: int) -> bool:
    """Returns whether the damaged message was refused."""
    random = Random(seed)
    ty, value = draw(random)
    codec = TYPES.codec(ty)
    message = encode(codec, value)
    assert encode(codec, codec.decode([message])) == message, (seed, ty)
    damaged = damage(random, message)
    cut = random.choice([len(damaged), random.randrange(len(damaged) + 1)])
    try:
        value = codec.decode([damaged[:cut], memoryview(damaged[cut:])])
    except ValueError:
        return True
    assert encode(codec, value) == damaged, (seed, ty)
    return False


def cuts_of_a_pickle_that_are_accepted() -> list[int]:
    codec = Pickled(TYPES, object)
    message = encode(codec, ["text", pickle.PickleBuffer(bytearray(16_384))]) + b"\0"
    accepted = []
    for size in [*range(100), *range(len(message) - 9, len(message) + 1)]:
        try:
            codec.decode([message[:size]])
        except ValueError:
            continue
        accepted.append(len(message) - 1 - size)
    return accepted
