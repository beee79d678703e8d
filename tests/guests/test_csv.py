"""CSV files, which the runtime's reader and that of the emitted Python must read alike."""

import contextlib
import ctypes
import io
import random

import pytest
from conftest import Folder, seeds
from numbers_api import Numbers, load_runtime

CLEAN = [[1.5, -2.0], [3.0, 1200.0]]

# Each gives the clean file's numbers, with no warning.
SAME = [
    "1.5,-2\n3,1200\n",
    "\ufeff1.5,-2\r\n3,1.2E+03",
    'size,"cost; net"\r\r"1.5", "-2"\r \r 3 , +1200.0 \r,\r,\r',
    b"Gr\xf6\xdfe;Preis, netto\n1,5;-2\n3;1200\n",
    b"\xb3\xa4;\xbf\xed\n1.5;-2\n3;1200\n",
    "a\tb\r\n1,5\t\u22122\r\n3\t1200".encode("utf-16"),
    "My study,\na,b\n1.5,-2\n3,1200\n",
    "My study\n1.5,-2\n3,1200\n",
    'Run 7, in March\n\n"a\n(m)",b\n1.5,-2\n3,1200\n',
    "# Saved: 2024-03-26\n# 1,2\nNa,Mg\n1.5,-2\n3,1200\n",
    "sep=;\n1,5;-2\n3;1200\n",
    "a,b,\n1.5,-2,\n3,1200,\n",
    ",,\n,a,b\n,1.5,-2\n,3,1200\n",
    'a,b\n1.5,-2\n3,"1,200.00"\n',
    'a,b\n"1,5",-2\n3,1200\n',
    "a;b\n1,5;-2\n3;1.200,0\n",
    "a;b\n1,5;-2\n3;1\u00a0200\n",
    "a;b\n1.5;-2\n3;1'200\n",
]

# These do too, and say what was left out.
WARNED = [
    (",a,b\n0,1.5,-2\n1,3,1200\n", "1: Column 1 has no name and counts the rows"),
    (",0,1\n0,1.5,-2\n1,3,1200\n", "1: Column 1 has no name and counts the rows"),
    ("Unnamed: 0,a,b\n0,1.5,-2\n1,3,1200\n", "1: Column 1 has no name and counts the rows"),
    ('"","a","b"\n"1",1.5,-2\n"2",3,1200\n', "1: Column 1 has no name and counts the rows"),
    ("1.5,-2,\n3,1200,\n", "1: Empty columns are left out"),
    ("1.5,-2\n,\n3,1200\n", "2: Rows of empty cells are left out"),
]

OTHER_VALUES = [
    ("1.200,2\n", [[1.2, 2]]),
    ("1,200;2\n", [[1.2, 2]]),
    ("1.200;2.5\n", [[1.2, 2.5]]),
    ("1.200;2.500,5\n", [[1200, 2500.5]]),
    ('"1,200","2,000,000"\n', [[1200, 2e6]]),
    ("a,b\n0,1\n0.5,0.25\n", [[0, 1], [0.5, 0.25]]),
]

REFUSED = [
    ("", " There is no row of numbers"),
    ("a,b\n", " There is no row of numbers"),
    ("a,b\r\n\r\n1,2\r\n\r\n3\r\n", "5: Expected 2 cells in this row, found 1"),
    ("1,2\n3,4,5\n", "2: Expected 2 cells in this row, found 3"),
    ("1,2\n3,n/a\n", "2: Cell 2 is not a number: 'n/a'"),
    ("1,2\n3,1e999\n", "2: Cell 2 is not a number: '1e999'"),
    ("1,2\n3,\n", "2: Cell 2 is empty"),
    ("1,\n3,4\n", "1: Cell 2 is empty"),
    (",2\n3,4\n", "1: Cell 1 is empty"),
    ("a,b\n1,\n3,\n", "2: Cell 2 is empty"),
    ("1,2o\n3,4\n", "1: Cell 2 is not a number: '2o'"),
    ("NaN,NaN\n3,4\n", "1: Cell 1 is not a number: 'NaN'"),
    ("1kg,2kg\n3,4\n", "1: Cell 1 is not a number: '1kg'"),
    ("a,b\nlow,high\n3,4\n", "2: Cell 1 is not a number: 'low'"),
    ("1;2\nTotal, of all\n", "2: Expected 2 cells in this row, found 1"),
    ("1 200\n3 400\n", "1: Cell 1 is not a number: '1 200'; part cells with commas"),
    ('1, "2,5"\n', "1: Cell 2 is not a number: '\"2'"),
    ("a;b\n1.200;30,25\n2;1,5\n", "2: Cell 1 may have decimals or thousands: '1.200'"),
    ("a;b\n1.200;30\n", "2: Cell 1 may have decimals or thousands: '1.200'"),
    ('a,b\n1.5,"1,200"\n', "2: Cell 2 may have decimals or thousands: '1,200'"),
    ("0,1\n0.5,0.25\n0.75,0.125\n", "1: This line may be the column numbers that pandas writes"),
    ("0,1\n5,7\n", "1: This line may be the column numbers that pandas writes"),
    (",a\n7,0.5\n2,0.25\n", "2: Column 1 has no name, and does not count the rows"),
    ("a,b\n1,5,2,5\n", "1: This header has 2 names, but line 2 has 4 cells"),
    ("ziel\n1,5\n2,25\n", "2: The header has one name, so the commas may be within numbers"),
]

LABELS = [
    ("ziel\n1,5\n2\n2,25\n", [[1.5], [2], [2.25]]),
    ('Report\n""\ny\n1.5\n\n2\n', [[1.5], [2]]),
    ("0\n1\n1\n", [[0], [1], [1]]),
    ("NaN\n4\n5\n", "1: Cell 1 is not a number: 'NaN'"),
    ("#DIV/0!\n4\n", "1: Cell 1 is not a number: '#DIV/0!'"),
    ("y\nunknown\n4\n", "2: Cell 1 is not a number: 'unknown'"),
    ('y\n""\n4\n', "2: Cell 1 is empty"),
    ('y\n3\n""\n4\n', "3: Cell 1 is empty"),
    ("y\n1,200\n", "2: Cell 1 may have decimals or thousands"),
    ("0\n0.5\n1.0\n", "1: This line may be the column numbers that pandas writes"),
    ("1,5\n2,25\n", "1: Expected 1 column of labels, found 2"),
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Gives a file's rows, or None, and the message about it after the file's name."""
    folder = Folder(tmp_path_factory.mktemp("csv"))
    runtime, path = load_runtime(folder), folder.path / "data.csv"
    program, python = folder.write("load.mlang", 'fn load() { print(load_data("")); }'), {}
    exec(folder.lfc("build", program, "--emit", "python").stdout, python)

    def compiled(is_labels):
        numbers = Numbers()
        function = runtime.lfrt_read_csv_column if is_labels else runtime.lfrt_read_csv
        if failure := function(bytes(path), ctypes.byref(numbers)):
            return None, failure.decode()
        return numbers.take(runtime), (numbers.warning or b"").decode()

    def emitted(is_labels):
        try:
            with contextlib.redirect_stderr(io.StringIO()) as warnings:
                rows = python["_load_data"](str(path), "1:1", is_labels).tolist()
        except python["_Failure"] as failure:
            return None, str(failure).partition(" error: ")[2]
        return rows, warnings.getvalue().partition(" warning: ")[2].removesuffix("\n")

    def read(content, is_labels=False):
        folder.write(path.name, content)
        rows, message = compiled(is_labels)
        assert (rows, message) == emitted(is_labels), content
        return rows, message.removeprefix(f"{path}:")

    return read


def test_files_as_people_save_them_give_the_clean_numbers(read):
    for content in SAME:
        assert read(content) == (CLEAN, ""), content
    for content, warning in WARNED:
        rows, message = read(content)
        assert rows == CLEAN and message.startswith(warning), content
    for content, rows in OTHER_VALUES:
        assert read(content) == (rows, ""), content


def test_a_refusal_has_its_line_and_cause(read):
    for content, cause in REFUSED:
        rows, message = read(content)
        assert rows is None and message.startswith(cause), (content, message)


def test_labels_are_one_column(read):
    for content, expected in LABELS:
        rows, message = read(content, is_labels=True)
        is_refused = isinstance(expected, str)
        assert message.startswith(expected) if is_refused else (rows, message) == (expected, "")


def test_a_header_with_a_number_in_it_gets_a_warning(read):
    assert read("about 3\n4\n") == ([[4]], "1: This line has a number, but is taken as a header")


def saved_somehow(rng, table):
    """The text of a table with a header, as a spreadsheet in some country saves it."""
    separator, decimal_mark = rng.choice([",.", ",,", ";,", ";.", "\t.", "\t,"])
    thousands_mark = rng.choice(["", "", "\u00a0", "'", ".,".replace(decimal_mark, "")])
    marks = str.maketrans({".": decimal_mark, ",": thousands_mark})
    rows = [[f"x{column}" for column in range(len(table[0]))]]
    rows += [[f"{value:,}".translate(marks) for value in row] for row in table]
    if rng.random() < 0.3:
        rows = [[str(number - 1) if number else "", *row] for number, row in enumerate(rows)]
    rows = rng.choice([[], [["# 2024"]], [["A title"], []]]) + rows
    quotes_all, end = rng.random() < 0.2, rng.choice(["", separator]) + rng.choice(["\n", "\r\n"])
    rows = [[f'"{it}"' if quotes_all or separator in it else it for it in row] for row in rows]
    return "".join(separator.join(row) + end for row in rows)


@pytest.mark.parametrize("seed", seeds(1))
def test_a_saved_table_is_read_rightly_or_called_ambiguous(read, seed):
    rng, refusals = random.Random(seed), 0
    for _ in range(1000):
        width, height = rng.randint(2, 4), rng.randint(2, 4)
        values = [rng.randint(-9999, 9999) for _ in range(width * height)]
        values = [it / rng.choice([10, 1000]) if rng.random() < 0.5 else it for it in values]
        # With no decimals at all, `1,200` and `1.200` are taken as the separator suggests.
        values[-1] = rng.choice([0.5, 1234.5])
        table = [values[row * width :][:width] for row in range(height)]
        text = saved_somehow(rng, table)
        rows, message = read(text)
        assert rows == table or "may have decimals or thousands" in message, (text, message)
        refusals += rows is None
    assert refusals < 200


@pytest.mark.parametrize("seed", seeds(1))
def test_the_two_readers_agree_on_any_text(read, seed):
    rng, accepted = random.Random(seed), 0
    numbers = ["0", "1", "2", "1.5", "1.200", "-3e2", '"1,200"', "2,5", ".5", "7.", " 4 "]
    others = ["", "", '""', "a", "é 1", "NaN", "# b", "#N/A", "sep=", "1.200,5", "1'000", "\u22121"]
    noise = [*'",;\t\n\r .-+e_0\0\u00a0\ufeff\x0c\u0663', '""']
    for _ in range(4000):
        separator, width, lines = rng.choice(",,;\t"), rng.randint(1, 3), []
        for line in range(rng.randint(1, 4)):
            words = others if rng.random() < (0.5, 0.2, 0.05, 0.05)[line] else numbers
            count = width if rng.random() < 0.9 else rng.randint(0, 4)
            lines.append(separator.join(rng.choices(words + numbers[:2], k=count)))
        text = "\n".join(lines)
        for _ in range(rng.choice([0, 0, 1, 3])):
            place = rng.randint(0, len(text))
            text = text[:place] + rng.choice(noise) + text[place:]
        accepted += read(text, is_labels=rng.random() < 0.3)[0] is not None
    assert 500 < accepted < 3500
