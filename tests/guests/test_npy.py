"""The reader of `.npy` files, on what NumPy writes."""

import ctypes
import io
import itertools
import random

import numpy as np
import pytest
from conftest import Folder
from numbers_api import Numbers, load_runtime


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Gives the values of a file with some content, or the message that refuses it."""
    folder = Folder(tmp_path_factory.mktemp("npy"))
    runtime = load_runtime(folder)

    def read(content):
        path, numbers = folder.path / folder.write("table.npy", content), Numbers()
        if failure := runtime.lfrt_read_npy(bytes(path), ctypes.byref(numbers)):
            return failure.decode()
        return [value for row in numbers.take(runtime) for value in row]

    return read


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def test_every_layout_gives_the_values_in_c_order(read):
    rng = np.random.default_rng(1)
    shapes = [(), (0,), (5,), (2, 3), (3, 0, 2), (2, 3, 4), (1,) * 30 + (2, 2)]
    for version, byte_order, kind, order, shape in itertools.product(
        [(1, 0), (2, 0), (3, 0)], "<>", ["f8", "f4", "i8", "i4"], "CF", shapes
    ):
        array = np.array(rng.normal(0, 1e6, shape), byte_order + kind, order=order)
        assert read(saved(array, version)) == array.ravel().tolist(), (version, array.dtype, shape)


def test_other_files_are_refused_with_the_cause(read):
    whole, archive = saved(np.ones((2, 3))), io.BytesIO()
    np.savez(archive, np.ones(2))
    for content, cause in [
        (saved(np.ones(2, complex)), "its type is '<c16', and not float64"),
        (saved(np.array([None])), "its type is '|O'"),
        (saved(np.ones(2, [("shape", "<f8"), ("é€", "<f8")]), (3, 0)), "its type is [('shape'"),
        (archive.getvalue(), "write it with `numpy.save`"),
        (b"1,2\n", "write it with `numpy.save`"),
        (whole[:-1], "it ends early"),
        (whole[:40], "it ends early"),
        (whole + whole, "there is more after its array"),
        (whole.replace(b"\x01\x00", b"\x04\x00", 1), "its version is 4.0"),
        (whole.replace(b"(2, 3)", b"(2,,3)"), "its header is damaged"),
        (whole.replace(b"(2, 3), }" + b" " * 19, b"(2, 9999999999999999999), } "), "is damaged"),
    ]:
        assert cause in read(content)


def test_a_damaged_header_never_gives_other_values(read):
    rng, array = random.Random(1), np.arange(6.0).reshape(2, 3)
    whole = saved(array)
    for _ in range(1000):
        damaged = bytearray(whole)
        damaged[rng.randrange(80)] = rng.choice(b"\0\xff(),:'{}[ 019L-")
        result = read(bytes(damaged))
        assert isinstance(result, str) or result == array.ravel().tolist(), damaged
