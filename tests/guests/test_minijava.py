import re

import pytest
from conftest import ROOT, seeds
from random_minijava import Program

EXCEPTIONS = {
    "ArrayIndexOutOfBoundsException": "Out of bounds\n",
    "NegativeArraySizeException": "Out of bounds\n",
    "NullPointerException": "Null pointer\n",
}


def with_main(statements, classes=""):
    return f"class Main {{ public static void main(String[] a) {{ {statements} }} }}\n{classes}"


@pytest.mark.parametrize("seed", seeds(7))
def test_random_programs_print_what_the_jdk_prints(folder, seed):
    file = folder.write("Main.java", Program(seed).text)
    java = folder.run("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", file, status=None)
    assert java.stdout.count("\n") > 20, java.stderr
    thrown = re.search(r"java\.lang\.(\w+)", java.stderr)
    expected = java.stdout + (EXCEPTIONS[thrown[1]] if thrown else "")
    assert folder.lfc("run", file, status=java.returncode).stdout == expected
    # With no optimiser, and with memory that is filled with rubbish when it is freed or given.
    folder.lfc("build", file)
    folder.run("clang", "-Wno-override-module", "Main.ll")
    assert folder.run("./a.out", status=java.returncode, MALLOC_PERTURB_="165").stdout == expected


def test_what_java_refuses_has_its_own_meaning(folder):
    statements = """
      int unset; boolean no; Größe $é;
      System.out.println(unset + new int[4][1]);
      if (no) System.out.println(1); else System.out.println(new int[0].length);
      $é = new llvm();
      System.out.println($é.memcpy(7));
    """
    classes = """
      class Größe extends Main { public int memcpy(int entry) { return entry; } }
      class llvm extends Größe { public int memcpy(int frame) { return frame * 6; } } // The end"""
    ran = folder.lfc("run", folder.write("a b.java", with_main(statements, classes)))
    assert ran.stdout == "0\n0\n42\n"
    assert "warning: `unset` may be read before it is set, and is then 0" in ran.stderr


def test_output_that_cannot_be_written_fails_the_run(folder):
    folder.lfc("run", folder.write("Main.java", with_main("System.out.println(1);")))
    ran = folder.run("sh", "-c", "build/Main/bin/Main >/dev/full", status=1)
    assert ran.stderr == "Cannot write to standard output\n"


def test_a_class_may_be_public(folder):
    text = "public " + with_main("System.out.println(1);", "public class Other {}")
    ran = folder.lfc("run", folder.write("Main.java", text))
    assert (ran.stdout, ran.stderr) == ("1\n", "")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("System.out.println(new Deep().forever(1));", "Stack overflow"),
        ("System.out.println(new int[2147483647].length);", "Out of memory"),
        ("System.out.println(new Deep().hoard());", "Out of memory"),
    ],
)
def test_exhaustion_is_reported_after_earlier_output(folder, statement, message):
    deep = """class Deep {
      Deep rest; int[] load;
      public int forever(int n) { return this.forever(n); }
      public Deep link(Deep next) { rest = next; load = new int[1000]; return this; }
      public int hoard() { while (true) rest = new Deep().link(rest); return 0; }
    }"""
    file = folder.write("Main.java", with_main(f"System.out.println(1); {statement}", deep))
    folder.lfc("build", file)
    folder.run("clang", "-O2", "-Wno-override-module", "Main.ll")
    ran = folder.run("sh", "-c", "ulimit -v 200000 && exec ./a.out", status=1)
    assert ran.stdout == f"1\n{message}\n"


def test_build_goes_on_past_a_file_that_fails(folder):
    (folder.path / "my.java").mkdir()
    good = folder.write("my.java/Good.java", with_main("System.out.println(1);"))
    wrong = folder.write("Wrong.java", with_main("x = 1;"))
    broken = folder.write("Broken.java", with_main("x = ;"))
    ran = folder.lfc("build", wrong, "Absent.java", broken, good, status=1)
    banners = "".join(f"\nFile: {it}\n{'-' * 35}\n" for it in (wrong, broken, good))
    assert ran.stdout == banners + "LLVM IR file: 'my.java/Good.ll' has been produced.\n"
    assert [it for it in ran.stderr.splitlines() if it[:1].isalpha()] == [
        "Program parsed successfully.",
        "Semantic Error: Line 1: Identifier 'x' is undefined.",
        "error: cannot read `Absent.java`: there is no such file",
        "error: could not build `Absent.java` because of 1 error",
        "Syntax Error: Line 1, column 56: Expected an expression but found ';'.",
        "Program parsed successfully.",
    ]
    assert [it.name for it in folder.path.rglob("*.ll")] == ["Good.ll"]


def test_a_source_is_never_overwritten(folder):
    text = with_main("")
    folder.lfc("build", "--language=minijava", folder.write("Bare", text))
    refused = folder.lfc("build", "--language=minijava", folder.write("Odd.ll", text), status=1)
    assert "would overwrite `Odd.ll`" in refused.stderr
    assert [(folder.path / it).read_text() for it in ("Bare", "Odd.ll")] == [text, text]
    assert "define i32 @main()" in (folder.path / "Bare.ll").read_text()


def test_a_file_with_no_main_class_can_only_be_checked_or_listed(folder):
    file = folder.write("Lone.java", "class Lone { int x; }")
    folder.lfc("check", file)
    assert "Lone.x : 0" in folder.lfc("build", file, "--emit", "offsets").stdout
    assert "does not begin with a main class" in folder.lfc("run", file, status=1).stderr


def test_a_failed_check_in_a_reactor_names_its_line(folder):
    folder.write(
        "Table.java", "class Table {\n  public int at(int i) {\n return new int[3][i]; } }"
    )
    program = """target C { fast: true }
      import Table from "Table.java"
      main reactor {
        table = new Table()
        timer t(0, 1 ms)
        reaction(t) -> table.at_i {= lf_set(table.at_i, lf_time_logical_elapsed() / MSEC(1)); =}
      }"""
    ran = folder.lfc("run", folder.write("Main.lf", program), status=1)
    assert "Table.java:3: Out of bounds" in ran.stderr and "3 ms" in ran.stderr


def test_a_reactor_can_be_in_cpp_and_in_a_mode_that_is_reset(folder):
    program = f"""target CCpp {{ fast: true, timeout: 3 ms }}
      import Ledger from "{ROOT}/tests/programs/guests/models/Ledger.java"
      main reactor {{
        initial mode Only {{
          ledger = new Ledger(sum=10)
          timer t(0, 1 ms)
          reaction(t) -> ledger.add_n {{= lf_set(ledger.add_n, 1); =}}
          reaction(ledger.add_result) -> reset(Only) {{=
            lf_print("%d", ledger.add_result->value);
            if (ledger.add_result->value == 13) lf_set_mode(Only);
          =}}
        }}
      }}"""
    ran = folder.lfc("run", folder.write("Main.lf", program))
    assert (ran.stdout.split(), ran.stderr) == (["11", "12", "13", "11", "12"], "")


def test_the_memory_of_a_reactor_stays_flat(folder):
    ran = folder.lfc("run", ROOT / "tests/bench/programs/Garbage.lf", "--", "--timeout", "300 ms")
    early, late = (int(re.search(f"{it}=(\\d+)", ran.stdout)[1]) for it in ("early", "late"))
    # In KiB. The garbage of these tags is over 100 MB.
    assert late - early < 1000
