"""Reads CSV files. It has the steps of `federates/numeric/src/csv`, which gives their reasons."""

import codecs
import csv
import io
import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from prelude import _Array, _fail, _warn

_MISSING = ("nan", "na", "n/a", "null", "none", "inf", "infinity")
_SPACES = " \t\n\xa0"
_PLAIN = re.compile(r"[-+]?(?=[.,]?\d)\d*(?:([.,])\d*)?(?:[eE][-+]?\d+)?", re.A)
_GROUPED = re.compile(
    r"[-+]?[1-9]\d{0,2}([.,'\u2019\xa0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d*)?", re.A
)


class _Fault(Exception):
    """Has a line, or 0, and a message."""


class _Reading(NamedTuple):
    value: float
    decimal_mark: str | None
    thousands_mark: str | None


class _Row:
    def __init__(self, line: int, cells: list[str]) -> None:
        self.line, self.cells = line, cells
        filled = [column for column, cell in enumerate(cells) if cell]
        self.filled = len(filled)
        self.indent, self.width = (filled[0], filled[-1] + 1) if filled else (len(cells), 0)

    def counts_from(self, first: int) -> bool:
        return all(cell == str(number) for number, cell in enumerate(self.cells[first:]))

    def joined(self) -> "_Row":
        return _Row(self.line, [",".join(self.cells[: self.width])])


def _trim(cell: str) -> str:
    cell = cell.strip(_SPACES)
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _readings(cell: str) -> list[_Reading]:
    cell, readings = cell.replace("\u2212", "-"), []
    if plain := _PLAIN.fullmatch(cell):
        readings.append(_Reading(float(cell.replace(",", ".")), plain[1], None))
    if grouped := _GROUPED.fullmatch(cell):
        value = float(cell.replace(grouped[1], "").replace(",", "."))
        readings.append(_Reading(value, grouped[2], grouped[1]))
    return [reading for reading in readings if math.isfinite(reading.value)]


def _is_letter(character: str) -> bool:
    return character.isalpha() or character == "\ufffd"


def _has_digit(text: str) -> bool:
    return re.search("[0-9]", text) is not None


def _is_data(cells: list[str]) -> bool:
    def is_figure(cell: str) -> bool:
        return bool(_readings(cell)) or (_has_digit(cell) and not any(map(_is_letter, cell)))

    def is_name(cell: str) -> bool:
        first = next((it for it in cell if _is_letter(it) or _has_digit(it)), "")
        is_formula_error = cell.startswith("#") and not re.search("[a-z]", cell)
        is_missing = cell.lstrip("+-").lower() in _MISSING
        return _is_letter(first) and not is_formula_error and not is_missing

    return any(map(is_figure, cells)) or not any(map(is_name, cells))


def _not_a_number(cell: str, line: int, column: int) -> _Fault:
    if not cell:
        return _Fault(line, f"Cell {column + 1} is empty; fill it in, or remove this line")
    fix = "write a plain number, or remove this line"
    if all(_readings(part) for part in re.split("[ |]", cell) if part):
        fix = "part cells with commas, semicolons or tabs, and put no space in a number"
    return _Fault(line, f"Cell {column + 1} is not a number: '{cell:.40}'; {fix}")


class _Values:
    def __init__(self) -> None:
        self.values: list[float] = []
        self.decimal_marks: set[str | None] = set()
        self.thousands_marks: set[str | None] = set()
        self.unclear: dict[str | None, list[tuple[int, float]]] = {".": [], ",": []}
        self.doubts: dict[str | None, _Fault] = {}

    def push(self, cell: str, line: int, column: int) -> bool:
        readings = _readings(cell)
        if not readings:
            raise _not_a_number(cell, line, column)
        value, mark, thousands_mark = readings[0]
        if len(readings) == 1:
            self.decimal_marks.add(mark)
            self.thousands_marks.add(thousands_mark)
        else:
            self.unclear[mark].append((len(self.values), readings[1].value))
            if mark not in self.doubts:
                self.doubts[mark] = _Fault(
                    line,
                    f"Cell {column + 1} may have decimals or thousands: '{cell}'; save the file "
                    "with no thousands marks, and with commas between cells and decimal points",
                )
        self.values.append(value)
        return mark is not None

    def finish(self, separator: str) -> list[float]:
        for mark, other, is_usual in (".", ",", separator != ";"), (",", ".", separator == ";"):
            for_decimals, for_thousands = mark in self.decimal_marks, mark in self.thousands_marks
            is_decimal = (for_decimals or is_usual) and not for_thousands
            if for_thousands and not for_decimals:
                for position, value in self.unclear[mark]:
                    self.values[position] = value
            elif mark in self.doubts and (not is_decimal or other in self.decimal_marks):
                raise self.doubts[mark]
        return self.values


def _separator(text: str) -> str:
    def has_no_word(line: str) -> bool:
        return not any(_is_letter(it) and it not in "eE" for it in line)

    lines = [line for line in reversed(text.split("\n")) if _has_digit(line)]
    numbers = next(filter(has_no_word, lines), lines[0] if lines else "")
    is_stated = text.startswith("sep=") and text[4:5].isascii()
    sample = text[4:5] if is_stated else numbers.rstrip(" \t")
    return next((it for it in ";\t" if it in sample), ",")


def _rows(text: str, separator: str) -> Iterator[_Row]:
    csv.field_size_limit(len(text) + 1)
    reader, line = csv.reader(io.StringIO(text), delimiter=separator), 1
    for cells in reader:
        if len(cells) > 1 or (cells and (not cells[0] or _trim(cells[0]))):
            yield _Row(line, [_trim(cell) for cell in cells])
        line = reader.line_num + 1


def _top(rows: Iterator[_Row]) -> tuple[list[_Row], _Row]:
    texts: list[_Row] = []
    empty_cell = None
    for row in rows:
        is_pandas_header = not texts and not row.cells[0] and row.width > 1 and row.counts_from(1)
        if row.width == 0:
            empty_cell = row if len(row.cells) == 1 else None
        elif row.cells[0].startswith(("# ", "sep=")):
            empty_cell = None
        elif is_pandas_header or not _is_data(row.cells):
            texts.append(row)
            empty_cell = None
        elif empty_cell and len(row.cells) == 1:
            raise _not_a_number("", empty_cell.line, 0)
        else:
            return texts, row
    raise _Fault(0, "There is no row of numbers")


class _Layout:
    def __init__(self, texts: list[_Row], first: _Row) -> None:
        for upper, lower in itertools.pairwise(texts):
            if upper.filled >= first.filled and lower.line == upper.line + 1:
                raise _not_a_number(lower.cells[lower.indent], lower.line, lower.indent)
        self.header, self.first = texts[-1] if texts else None, first
        self.columns, self.has_index = range(first.indent, first.width), False
        if header := self.header:
            if header.filled > 1 and len(header.cells) < first.width:
                raise _Fault(
                    header.line,
                    f"This header has {len(header.cells)} names, but line {first.line} has "
                    f"{first.width} cells; name each column, and write decimals with a point",
                )
            is_unnamed = header.cells[0] in ("", "Unnamed: 0") and header.width > 1
            self.has_index = is_unnamed and (first.indent == 0 or header.counts_from(1))
            start = 1 if self.has_index else min(first.indent, header.indent)
            self.columns = range(start, max(first.width, header.width))

    def warning(self) -> list[_Fault]:
        header, first = self.header, self.first
        if not header:
            has_margin = len(first.cells) > len(self.columns)
            return [_Fault(first.line, "Empty columns are left out")] if has_margin else []
        if self.has_index:
            message = "Column 1 has no name and counts the rows, so it is left out"
        elif len(self.columns) == 1 and any(map(_readings, header.cells[0].split(" "))):
            message = "This line has a number, but is taken as a header"
        else:
            return []
        return [_Fault(header.line, message)]

    def check(self, row: _Row, above: int) -> None:
        first, start, end = self.first, self.columns.start, self.columns.stop
        if self.has_index and row.cells[0] != str(above + (first.cells[0] == "1")):
            raise _Fault(
                row.line,
                "Column 1 has no name, and does not count the rows; "
                "name it if it is data, or else remove it (in pandas, with `index=False`)",
            )
        if not self.has_index and row.indent < start:
            raise _not_a_number("", first.line, row.indent)
        if end < row.width <= len(first.cells):
            raise _not_a_number("", first.line, end)
        if len(row.cells) < end or row.width > end:
            found = row.width if row.width > end else len(row.cells)
            raise _Fault(row.line, f"Expected {end} cells in this row, found {found}")


def _read(text: str, is_one_column: bool, warnings: list[_Fault]) -> _Array:
    separator = _separator(text)
    rows = _rows(text, separator)
    texts, first = _top(rows)
    has_one_name = separator == "," and bool(texts) and len(texts[-1].cells) == 1
    joins = has_one_name and is_one_column
    layout = _Layout(texts, first.joined() if joins else first)
    first, columns = layout.first, len(layout.columns)
    if is_one_column and columns != 1:
        raise _Fault(
            first.line,
            f"Expected 1 column of labels, found {columns}; "
            "remove the others, or add a header if the commas are decimal marks",
        )

    values, count = _Values(), 0
    may_be_one_column, has_only_decimals = has_one_name and columns > 1, True
    empty_row = skipped_row = 0
    for row in itertools.chain([first], rows):
        if row.width == 0 and (columns > 1 or len(row.cells) > 1):
            empty_row = empty_row or row.line
            continue
        row = row.joined() if joins else row
        layout.check(row, count)
        for column in layout.columns:
            has_only_decimals &= values.push(row.cells[column], row.line, column) or count == 0
        may_be_one_column = may_be_one_column and bool(_readings(row.joined().cells[0]))
        count, skipped_row = count + 1, empty_row

    if may_be_one_column:
        raise _Fault(
            first.line,
            "The header has one name, so the commas may be within numbers; "
            "name each column, or write decimals with a point",
        )
    may_be_header = not layout.header and count > 1 and first.counts_from(0)
    if may_be_header and (columns > 1 or has_only_decimals):
        raise _Fault(
            first.line,
            "This line may be the column numbers that pandas writes; "
            "remove it if so (`header=False`), or else add a header above it",
        )
    warnings += layout.warning()
    if skipped_row:
        warnings.append(_Fault(skipped_row, "Rows of empty cells are left out"))
    return np.array(values.finish(separator), np.float64).reshape(count, columns)


def _load_data(path: str, place: str, is_one_column: bool = False) -> _Array:
    def in_file(fault: _Fault) -> str:
        line, message = fault.args
        message = re.sub("[\x00-\x1f\x7f-\x9f]", "\ufffd", message)
        return f"{path}:{line}: {message}" if line else f"{path}: {message}"

    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError as error:
        _fail(f"Cannot read '{path}': {error.strerror} (os error {error.errno})", place)
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = re.sub("\r\n?", "\n", content.decode("utf-16" if is_wide else "utf-8", "replace"))
    warnings: list[_Fault] = []
    try:
        data = _read(text.lstrip("\ufeff"), is_one_column, warnings)
    except _Fault as fault:
        _fail(in_file(fault), place)
    if warnings:
        _warn("\n".join(map(in_file, warnings)), place)
    return data


def _load_labels(path: str, place: str) -> _Array:
    return _load_data(path, place, is_one_column=True)[:, 0]
