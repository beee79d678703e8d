"""A guest's names work whatever they mean to the languages that it is compiled through."""

import builtins
import keyword
import random
import re
import sys

import numpy as np
import pytest
from conftest import ROOT, seeds

CPU = "--device=cpu"

# Keywords, macros and library names of C, C++, CUDA, LLVM and Lingua Franca, and some of our own.
LIKELY = """auto char const default double enum extern float goto long register signed sizeof struct
    switch typedef typeof union unsigned volatile asm _Bool _Pragma and class delete namespace new
    operator template this using nullptr EOF NULL NAN INFINITY EINVAL SIGINT PATH_MAX INT64_MAX M_PI
    I errno linux unix stdin stdout assert offsetof free malloc memcpy printf exit abs exp log y0
    index signal size_t int32_t int64_t uint8_t std threadIdx dim3 cudaSuccess __device__ __LINE__
    define declare entry label i32 llvm ret phi null undef ptr reactor reaction input output state
    timer time mode initial target never forever ms startup shutdown reset bank_index self base
    result path belief observation batch_size cuda_device value length is_present lf_print lf_call
    lf_value lf_java lf_model lf_result lf_f64_list_t lfrt_fail tag_t MSEC MLANG MlangValue mlang
    lf_set _lf_result INT64_MIN UINT32_MAX PRId64 PRIu32 interval_t self_base_t watchdog_t
    HMM MiniJava MiniJavaArray minijava_keep Array OWNED t1 v_x f_main np _run _ __ __init__"""

KEYWORDS = {
    "mlang": "fn return if else while for in to dataset Int Float Void Vector Matrix Dataset print "
    "predict load_data load_labels linear_regression_train main",
    "minijava": "boolean class else extends false if int interface length main new public return "
    "static String this true void while",
    "trellis": "type let alias model state output table initial transition true false",
}


def names_for(language, seed, folder):
    """The likely ones, and a sample of Python's, of the library's macros and of our own words."""
    headers = "#include <bits/stdc++.h>\n#include <unistd.h>\n"
    macros = folder.run("c++", "-dM", "-E", folder.write("all.cpp", headers)).stdout
    files = [*ROOT.glob(f"targets/{language}/runtime/*.*"), *ROOT.glob("targets/c/support/*/*.h")]
    ours = re.findall(r"\b[A-Za-z_]\w*", "".join(file.read_text() for file in files), re.A)
    api = "".join(file.read_text() for file in ROOT.glob("targets/c/support/include/*.h"))
    rng, names = random.Random(seed), LIKELY.split() + keyword.kwlist
    names += re.findall(r"#define (?!LF_|lf_)(\w+)\s", api)
    for pool in dir(builtins), re.findall(r"#define ([A-Za-z]\w*)", macros), ours:
        names += rng.sample(sorted(set(pool)), 40)
    names = [name for name in dict.fromkeys(names) if name not in KEYWORDS[language].split()]
    return [name for name in names if language != "trellis" or not name[0].isupper()]


def run_as_reactor(folder, program, values):
    """`program` has `ARGUMENTS` for `values`. Each name gets a `_` for as long as it is refused."""
    names = [re.sub("^(?=__|_lf_|lf_v?print)", "x", name) for name in values]
    for _ in range(4):
        arguments = ",\n".join(map("{}={}".format, names, values.values()))
        folder.write("Main.lf", program.replace("ARGUMENTS", arguments))
        errors = folder.lfc("check", "Main.lf", status=None).stderr
        refused = re.findall(r"has no parameter `(\w+)`", errors)
        if not refused:
            break
        names = [f"{name}_" if name in refused else name for name in names]
    ran = folder.lfc("run", "Main.lf", CPU)
    assert ran.stderr == ""
    return ran.stdout


def without_twins(names):
    """Which of `class` and `class_` gets which name has a test of its own."""
    return list({name.rstrip("_"): name for name in names}.values())


@pytest.mark.parametrize("seed", seeds(1))
def test_mlang(folder, seed):
    names = without_twins(names_for("mlang", seed, folder))
    names.remove("cuda_device")
    total, arguments = sum(range(len(names))), ", ".join(map(str, range(len(names))))
    text = "".join(f"fn {name}(n: Int) -> Int {{ return n; }}\n" for name in names)
    text += f"fn all_({', '.join(f'{name}: Int' for name in names)}) -> Matrix<Float> {{\n"
    text += "sum__ = [0];\n" + "".join(f"sum__ = sum__ + [{it}({it})];\n" for it in names[::5])
    text += "".join(f"sum__[0] = sum__[0] + {name};\n" for name in names)
    text += "return [sum__ * 1.0]; }\n"
    text += f'fn main() {{ print(all_({arguments}) * load_data("one.csv")); }}'
    total += sum(range(0, len(names), 5))
    file = folder.write("names.mlang", text)
    folder.write("one.csv", "x\n1\n")
    python = folder.write("names.py", folder.lfc("build", file, "--emit", "python").stdout)
    assert folder.run(sys.executable, python).stdout == f"[[{total}.0]]\n"
    assert folder.lfc("run", file, CPU).stdout == f"[[{total}.0]]\n"

    program = """target CUDA
      import all_ as All from "names.mlang"
      main reactor {
        with_inputs = new All()
        bound = new All(ARGUMENTS)
        reaction(bound.result) {= printf("%.0f", bound.result->value[0].value[0]); =}
      }"""
    values = {name: number for number, name in enumerate(names)}
    assert run_as_reactor(folder, program, values) == str(total)


@pytest.mark.parametrize("seed", seeds(1))
def test_minijava(folder, seed):
    names = without_twins(it for it in names_for("minijava", seed, folder) if it != "lf")
    total = sum(range(len(names)))
    calls = "".join(
        f"sum$ = sum$ + new {name}().f$({number}) + new All$().{name}({number});\n"
        for number, name in enumerate(names)
    )
    text = f"""class Main$ {{ public static void main(String[] a) {{
      int sum$; sum$ = 0; {calls} System.out.println(sum$); }} }}
      class All$ {{ {"".join(f"public int {it}(int {it}) {{ return {it}; }}" for it in names)} }}
      class Fields extends All$ {{ {"".join(f"int {name};" for name in names)}
        public int total$() {{ int sum$; sum$ = 0;
          {"".join(f"sum$ = sum$ + {name};" for name in names)} return sum$; }}
        public int[] lf(int[] set, int java, int print) {{ return set; }}
        public int[] int32(int[] t) {{ return t; }} }}"""
    for name in names:
        body = f"int {name}; {name} = n$; return {name};"
        text += f"class {name} {{ public int f$(int n$) {{ {body} }} }}\n"
    assert folder.lfc("run", folder.write("Names.java", text)).stdout == f"{2 * total}\n"

    program = """target CUDA
      import Fields from "Names.java"
      main reactor {
        fields = new Fields(ARGUMENTS)
        reaction(startup) -> fields.total__call {= lf_set(fields.total__call, true); =}
        reaction(fields.total__result) {= printf("%d", fields.total__result->value); =}
      }"""
    values = {name: number for number, name in enumerate(names)}
    assert run_as_reactor(folder, program, values) == str(total)


@pytest.mark.parametrize("seed", seeds(1))
def test_trellis(folder, seed):
    names = without_twins(name for name in names_for("trellis", seed, folder) if name != "_")
    constructors = ["None", "True", "NULL", "EOF", "HMM", "Real", "State", "STATES"]
    text = f"type Index = {{ {', '.join(constructors)} }}\nmodel {{ state = Index output = Bool\n"
    text += "".join(f"table {name}(Bool)\n" for name in names)
    groups = [" * ".join(f"{name}(class_)" for name in names[first::9]) for first in range(9)]
    text += f"""P(initial self) = 1.0
      P(output class_ | np_) = {" * ".join(f"({group})" for group in groups)}
      P(transition x y) = {{ | {{ double -> float | double == float }} => 1.0 }} }}"""
    file = folder.write("names.trellis", text)
    expected = np.log(len(constructors)) - len(names) / 64
    folder.lfc("build", file, CPU)
    script = f"""from trellis import HMM
print(HMM(dict.fromkeys({names}, [0, -1 / 64])).forward([[1]])[0], HMM.decode_state(0))"""
    score, first = folder.run(sys.executable, folder.write("use.py", script)).stdout.split()
    assert (float(score), first) == (pytest.approx(expected, abs=1e-4), "None")

    np.save(folder.path / "table", [0, -1 / 64])
    program = """target CUDA
      import Decoder from "names.trellis"
      main reactor {
        decoder = new Decoder(ARGUMENTS)
        reaction(startup) -> decoder.observations {=
          int64_t* seen = (int64_t*)malloc(sizeof(int64_t));
          *seen = 1;
          lf_set_array(decoder.observations, seen, 1);
        =}
        reaction(decoder.log_likelihood) {= printf("%f", decoder.log_likelihood->value); =}
      }"""
    own = {name: f"{name}_" for name in ("batch_size", "batch_overlap", "cuda_device")}
    values = {own.get(name, name): '"table.npy"' for name in names}
    assert float(run_as_reactor(folder, program, values)) == pytest.approx(expected, abs=1e-4)


def test_names_that_would_meet_get_more_underscores(folder):
    folder.write("Greek.java", "class Greek { int \u03b1; int \u03b2; int \u03b3; }")
    arguments = "class: Int, class_: Int, result: Int, result_: Int, cuda_device: Float"
    folder.write("twins.mlang", f"fn twins({arguments}) {{}}")
    program = """target CUDA
      import twins from "twins.mlang"
      import Greek from "Greek.java"
      main reactor {
        function = new twins(class_=1, class__=2, result_=3, result__=4, cuda_device_=0.5)
        object = new Greek(_=1, x__=2, x___=3)
      }"""
    folder.lfc("check", folder.write("Main.lf", program))


def test_an_extension_may_be_in_any_case(folder):
    java = "class A { public static void main(String[] a) { System.out.println(1); } }"
    assert folder.lfc("run", folder.write("A.JAVA", java)).stdout == "1\n"
    folder.lfc("build", "A.JAVA")
    assert (folder.path / "A.ll").exists()
    for name in "one.Mlang", "one.TXT":
        folder.lfc("check", folder.write(name, "fn one() -> Int { return 1; }"))
    model = (ROOT / "examples/trellis/motor.trellis").read_text()
    folder.lfc("check", folder.write("MOTOR.TRELLIS", model))
    program = 'target Polyglot import one from "one.Mlang" federated reactor { a = new one() }'
    folder.lfc("check", folder.write("Main.lf", program))
