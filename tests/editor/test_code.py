"""The language server inside target code, with each language's real server, and across files."""

import os
import time
from pathlib import Path

import pytest
from client import LIMIT, Editor

PYRIGHT = Path(__file__).parents[2] / "codegen/editor/vscode/node_modules/.bin/pyright-langserver"
MAIN = "Main.lf"

# A preamble, a body, a place in it to complete at, and what should be offered there.
CASES = {
    "C": (
        "static int twice(int n) { return 2 * n; }",
        "/* é𝒰 */ self->total += twice(sensed->value.x);\n    lf_set(out, self->total);",
        "sensed->|value",
        "is_present",
    ),
    "Cpp": (
        "inline int twice(int n) { return 2 * n; }",
        "total += twice(sensed.get()->x);\n    out.set(total);",
        "sensed.|get",
        "is_present",
    ),
    "Python": (
        "def twice(n): return 2 * n",
        "self.total += twice(sensed.value.x)\n    out.set(self.total)",
        "sensed.|value",
        "is_present",
    ),
    "Rust": (
        "pub fn twice(n: i32) -> i32 { 2 * n }",
        "self.total += twice(ctx.get_ref(sensed).unwrap().x);\n    ctx.set(out, self.total);",
        "ctx.|get_ref",
        "is_present",
    ),
    "TypeScript": (
        "function twice(n: number): number { return 2 * n; }",
        "total += twice(sensed!.x);\n    out = total;",
        "sensed!.|x",
        "y",
    ),
}
CASES["CUDA"] = CASES["C"]


def program(language):
    """It has no main reactor, as a library has none."""
    preamble, body, _, _ = CASES[language]
    return f"""target {language}
struct Point {{ x: i32, y: i32 }}
preamble {{=
  {preamble}
=}}
reactor Adder {{
  // From the camera.
  input sensed: Point
  output out: i32
  state total: i32 = 0
  reaction(sensed) -> out {{=
    {body}
  =}}
}}
"""


@pytest.fixture
def editor(tmp_path):
    with Editor(tmp_path, {"PYRIGHT": str(PYRIGHT)}) as started:
        yield started


def eventually(attempt):
    """A server answers with nothing while it is still loading."""
    end = time.monotonic() + LIMIT
    while not (result := attempt()):
        assert time.monotonic() < end
        time.sleep(0.2)
    return result


@pytest.mark.parametrize("language", CASES)
def test_code_has_errors_completion_hover_and_definitions(editor, language):
    text, (_, _, place, offered) = program(language), CASES[language]
    editor.open(MAIN, text.replace("+= twice", "+= twise"))
    found = editor.diagnostics(MAIN, lambda all: any("twise" in it["message"] for it in all))
    assert {str(it["range"]["start"]) for it in found} == {str(editor.position(MAIN, "+= |twise"))}
    editor.change(MAIN, "\n" + editor.texts[MAIN])
    moved = editor.diagnostics(MAIN, bool)
    assert moved[0]["range"]["start"] == editor.position(MAIN, "+= |twise")
    editor.change(MAIN, text)
    editor.save(MAIN)
    editor.diagnostics(MAIN, lambda all: not all)

    def completion():
        answer = editor.ask("completion", MAIN, place)
        items = answer["items"] if answer else []
        return [it for it in items if it["label"].split("(")[0] == offered]

    edit = eventually(completion)[0].get("textEdit")
    assert not edit or edit["range"]["start"] == editor.position(MAIN, place)

    use = text[text.rindex("sensed") - 1 :].replace("sensed", "sen|sed")
    hover = eventually(
        lambda: "---" in (it := editor.ask("hover", MAIN, use)["contents"]["value"]) and it
    )
    assert "From the camera" in hover and "input sensed: Point" in hover
    for marked, declared in [
        (use, "input |sensed"),
        ("to|tal +=", "state |total"),
        ("+= tw|ice", "|twice("),
    ]:
        target = eventually(lambda marked=marked: editor.ask("definition", MAIN, marked))
        start, expected = target["range"]["start"], editor.position(MAIN, declared)
        assert (target["uri"], start["line"]) == (editor.uri(MAIN), expected["line"])
        # CUDA rewrites the lines of a preamble, so their columns are lost.
        assert start == expected or (language, declared) == ("CUDA", "|twice(")
    assert not editor.shown


def test_a_library_that_cmake_finds_is_known(editor):
    (editor.folder / "eigen.cmake").write_text(
        "find_package(Eigen3 REQUIRED NO_MODULE)\n"
        "target_link_libraries(${LF_MAIN_TARGET} Eigen3::Eigen)"
    )
    editor.open(
        MAIN,
        """target Cpp { cmake-include: "eigen.cmake" }
        public preamble {= #include <Eigen/Core> =}
        main reactor { state v: Eigen::Vector2d reaction(startup) {= v.norm(); v.nrom(); =} }""",
    )
    found = editor.diagnostics(MAIN, bool)
    assert [it["range"]["start"] for it in found] == [editor.position(MAIN, "v.|nrom")]


def test_a_missing_server_is_named_once_and_the_rest_works(tmp_path):
    with Editor(tmp_path, {"CLANGD": "/no/clangd", "PYRIGHT": os.devnull + "/x"}) as editor:
        editor.open(MAIN, program("C"))
        for _ in range(2):
            editor.save(MAIN)
            assert editor.ask("completion", MAIN, "sensed->|value") == []
        assert "input sensed" in editor.ask("hover", MAIN, "(sen|sed->")["contents"]["value"]
        assert editor.ask("definition", MAIN, "to|tal +=")["range"]["start"] == editor.position(
            MAIN, "state |total"
        )
        assert len(editor.shown) == 1 and "clangd" in editor.shown[0]


LIBRARY = """target C
reactor Gain(scale: int = 2) {
  input[2] @level: int
  output out: int
  reaction(@level) -> out {=
    // The level is in "level".
    Settings own = current();
    int scale = @level_width + own.level;
    lf_set(out, @level[0]->value * self->scale * scale);
  =}
}
reactor Other { input level: int reaction(level) {= (void)level; =} }
"""
USERS = """target Polyglot
import Gain as Amplifier from "lib/Gain.lf"
@language(Rust) reactor InRust {
  gain = new Amplifier()
  reaction(startup) -> gain.@level {= ctx.set(&mut gain__@level[0], 1); =}
}
@language(Python) reactor InPython {
  gains = new[2] Amplifier(scale = 3)
  reaction(startup) -> gains.@level {= level = 1; print(f"{gains[0].@level} level") =}
}
"""


def applied(text, edits):
    lines = text.split("\n")
    for edit in sorted(edits, key=lambda it: it["range"]["start"]["character"], reverse=True):
        (start, end), line = edit["range"].values(), lines[edit["range"]["start"]["line"]]
        lines[start["line"]] = (
            line[: start["character"]] + edit["newText"] + line[end["character"] :]
        )
    return "\n".join(lines)


def test_a_name_is_found_and_changed_in_code_and_in_files_that_are_not_open(editor):
    name, users = "src/lib/Gain.lf", "src/Users.lf"
    library, using = (it.replace("@level", "level") for it in (LIBRARY, USERS))
    (editor.folder / "src/lib").mkdir(parents=True)
    (editor.folder / users).write_text(using)
    editor.open(name, library)
    changes = editor.ask("rename", name, "(out, le|vel[0]", newName="volume")["changes"]
    assert applied(library, changes[editor.uri(name)]) == LIBRARY.replace("@level", "volume")
    assert applied(using, changes[editor.uri(users)]) == USERS.replace("@level", "volume")
    uses = editor.ask("references", name, "Gain(sc|ale", context={"includeDeclaration": False})
    assert [(it["uri"], it["range"]["start"]["line"]) for it in uses] == [
        (editor.uri(users), 7),
        (editor.uri(name), 8),
    ]

    editor.open(users, using)
    changes = editor.ask("rename", users, "new Ampl|ifier", newName="Loud")["changes"]
    assert [applied(using, it) for it in changes.values()] == [using.replace("Amplifier", "Loud")]
    assert "letters" in editor.ask("rename", users, "new Ampl|ifier", newName="a b")
    assert "no name" in editor.ask("prepareRename", users, "@lang|uage")
    editor.open(MAIN, "target C import Merge from <std/Signals.lf>")
    assert "not yours" in editor.ask("prepareRename", MAIN, "Me|rge")


def test_the_outline_the_fixes_and_the_diagram_lead_to_their_places(editor):
    right = """target C
reactor A { input in: int  output out: int  timer t(0, 5 ms)  reaction(t, in) -> out {= =} }
main reactor { a = new A()  b = new A()
  a.out -> b.in }"""
    for old, new in [
        ("b.in", "b.inn"),
        ("5 ms", "5 millis"),
        ("a.out ->", "a.out →"),
        ("t(0", "t(0x0"),
    ]:
        wrong = right.replace(old, new)
        editor.open(MAIN, wrong)
        found = editor.diagnostics(MAIN, bool)
        [fix] = editor.ask("codeAction", MAIN, context={"diagnostics": found})
        mended = applied(wrong, fix["edit"]["changes"][editor.uri(MAIN)])
        assert mended == (right.replace("t(0", "t({= 0x0 =}") if "0x" in new else right)

    editor.change(MAIN, right)
    outline = {
        it["name"]: [child["name"] for child in it["children"]]
        for it in editor.ask("documentSymbol", MAIN)
    }
    assert outline == {"A": ["in", "out", "t", "reaction(t, in) -> out"], "main": ["a", "b"]}
    starts = {str(it["range"]["start"]) for it in editor.ask("lfDiagram", MAIN)["places"].values()}
    assert starts == {
        str(editor.position(MAIN, it)) for it in ["|a = ", "|b = ", "t |in", "t |out", "|a.out"]
    }


def test_a_save_while_the_server_is_still_reading_loses_no_error(editor):
    editor.open(MAIN, program("Cpp").replace("+= twice", "+= twise"))
    editor.save(MAIN)
    editor.diagnostics(MAIN, lambda all: any("twise" in it["message"] for it in all))


def test_each_language_answers_for_its_own_code(editor):
    editor.open(
        MAIN,
        """target Polyglot
@language(C) reactor A { state in_c: i32  reaction(startup) {= self->in_c++; =} }
@language(Python) reactor B { state in_py: i32  reaction(startup) {= self.in_py += 1 =} }""",
    )
    for place, offered in [("self->|in_c", "in_c"), ("self.|in_py", "in_py")]:
        assert eventually(
            lambda place=place, offered=offered: any(
                it["label"] == offered
                for it in (editor.ask("completion", MAIN, place) or {"items": []})["items"]
            )
        )
