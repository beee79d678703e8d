"""Reads a recording of lfc-multi into pandas or NumPy.

The command writes Parquet and pyarrow reads it, so the recording's format has only one reader.
"""

import os
import subprocess
import tempfile
import warnings
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

try:
    import numpy as np
    import pyarrow
    import pyarrow.parquet
except ImportError as error:
    error.msg += "; install the wheel with `[data]`, or run `pip install numpy pandas pyarrow`"
    raise

if TYPE_CHECKING:
    import pandas

__all__ = ["RecordingError", "read_numpy", "read_pandas"]

Array = np.ndarray[Any, Any]


class RecordingError(Exception):
    """The recording cannot be read, or lacks some of what was asked for."""


def read_pandas(
    file: str | os.PathLike[str],
    *ports: str,
    start: str | None = None,
    end: str | None = None,
    partial: bool = False,
) -> "pandas.DataFrame":
    """A row for each event of the ports, or of all, with its tag and a column for each field.

    `start` and `end` are times such as `"90 s"`. With `partial`, a recording that is damaged gives
    what it has, and a warning.
    """
    import pandas

    def column(values: pyarrow.ChunkedArray) -> Any:
        if _is_nested(values.type):
            return _objects([_to_numpy(value) for value in values])
        # As floats, large integers would be rounded. Nor would `none` differ from NaN.
        if values.null_count:
            return pandas.arrays.ArrowExtensionArray(values)
        return values.to_pandas()

    table = _read(file, ports, start, end, partial)
    return pandas.DataFrame({name: column(table[name]) for name in table.column_names})


def read_numpy(
    file: str | os.PathLike[str],
    port: str,
    *,
    start: str | None = None,
    end: str | None = None,
    partial: bool = False,
) -> dict[str, Array]:
    """An array for each column that `read_pandas` has, whose first axis is the port's events.

    Arrays and tensors of one shape are stacked. A number that is `none` is masked.
    """
    table = _read(file, (port,), start, end, partial)
    return {name: _stack(table[name]) for name in table.column_names}


def _command() -> str:
    """The one that came with this module, even where its environment is not active."""
    installed = (file for it in metadata.distributions(name="lfc-multi") for file in it.files or [])
    return next((str(file.locate()) for file in installed if file.name == "lfc-multi"), "lfc-multi")


def _read(
    file: str | os.PathLike[str],
    ports: tuple[str, ...],
    start: str | None,
    end: str | None,
    partial: bool,
) -> pyarrow.Table:
    flags = [f"--port={port}" for port in ports]
    flags += [f"{flag}={time}" for flag, time in [("--from", start), ("--to", end)] if time]
    with tempfile.TemporaryDirectory(prefix="lfc-multi-") as folder:
        out = Path(folder, "events.parquet")
        command = [_command(), "export", *flags, "--", os.fspath(file), str(out)]
        ran = subprocess.run(command, stderr=subprocess.PIPE, encoding="utf-8", errors="replace")
        said = ran.stderr.replace(f"Wrote {out}\n", "").replace(str(out), "the result").strip()
        if ran.returncode and not (partial and out.exists()):
            advice = "\nTo read what it has, pass `partial=True`." if out.exists() else ""
            raise RecordingError((said or f"lfc-multi ended with {ran.returncode}") + advice)
        if said:
            warnings.warn(said, stacklevel=3)
        return pyarrow.parquet.ParquetFile(out).read()


def _is_nested(kind: pyarrow.DataType) -> bool:
    return bool(pyarrow.types.is_nested(kind) or pyarrow.types.is_binary(kind))


def _objects(items: list[Any]) -> Array:
    return np.fromiter(items, object, len(items))


def _stack(values: pyarrow.Array | pyarrow.ChunkedArray) -> Array:
    if _is_nested(values.type):
        items = [_to_numpy(value) for value in values]
        forms = {(it.shape, it.dtype) if type(it) is np.ndarray else None for it in items}
        return np.stack(items) if len(forms) == 1 and None not in forms else _objects(items)
    if values.null_count and not pyarrow.types.is_string(values.type):
        filled = values.fill_null(pyarrow.scalar(0).cast(values.type))
        return np.ma.masked_array(np.array(filled), np.array(values.is_null()))
    return np.array(values)


def _to_numpy(value: pyarrow.Scalar) -> Any:
    if not value.is_valid:
        return None
    if pyarrow.types.is_binary(value.type):
        return np.frombuffer(value.as_buffer(), np.uint8).copy()
    if pyarrow.types.is_list(value.type):
        return _stack(value.values)
    if not pyarrow.types.is_struct(value.type):
        return value.as_py()
    fields = {name: _to_numpy(field) for name, field in value.items()}
    return fields["data"].reshape(fields["shape"]) if _is_tensor(fields) else fields


def _is_tensor(fields: dict[str, Any]) -> bool:
    if list(fields) != ["shape", "data"] or {type(it) for it in fields.values()} != {np.ndarray}:
        return False
    shape, data = fields.values()
    return bool(shape.dtype == np.int64 and shape.size > 1 and data.shape == (shape.prod(),))
