"""Random MiniJava programs that are also Java. They make enough garbage to move their objects."""

import random

AND, LESS, SUM, PRODUCT, NOT, POSTFIX = range(6)
PLAIN = ["int", "int", "boolean", "int[]", "boolean[]"]
CLASSES, METHODS, CALLS = 5, 7, 400

HELPERS = """
  public int say(int n) { System.out.println(n); return n; }
  public int index(int n) { int i; if (n < 0) i = 3; else if (n < 9) i = 1; else i = 0; return i; }
  public int fail(int n) { int[] a; a = new int[2]; %s return n; }
"""
ENDINGS = [
    "",
    "a[this.say(2)] = this.say(3);",
    "n = a[this.say(0 - 1)];",
    "a = new int[this.say(0 - 1)];",
    "noArray[this.say(2)] = this.say(3);",
    "n = noArray.length;",
    "n = noObject.say(this.say(4));",
]


class Program:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.classes = [f"C{number}" for number in range(CLASSES)]
        self.lineage = {"C0": ["C0"]}
        for number, name in enumerate(self.classes[1:], 1):
            self.lineage[name] = [name, *self.lineage[rng.choice(self.classes[:number])]]
        types = PLAIN * 2 + self.classes
        results = ["int", "boolean", *rng.choices(types, k=METHODS - 2)]
        self.signatures = [(it, rng.choices(types, k=rng.randrange(4))) for it in results]
        # A method calls only earlier ones. This is the most calls that one of it leads to.
        self.cost = [1] * METHODS
        self.fields = {
            name: {
                field: rng.choice(PLAIN + self.lineage[name]) for field in rng.sample("fghijk", 4)
            }
            for name in self.classes
        }
        members = {name: [self.setup(name)] for name in self.classes}
        members["C0"].append(HELPERS % ENDINGS[seed % len(ENDINGS)])
        for number in range(METHODS):
            for name in self.classes:
                if name == "C0" or rng.random() < 0.5:
                    members[name].append(self.method(name, number))
        for name in self.classes:
            members[name].append(self.method(name, METHODS))

        runs = " ".join(f"System.out.println(new {it}().setup{it}().run());" for it in self.classes)
        self.text = f"class Main {{ public static void main(String[] s) {{ {runs * 2}\n"
        self.text += "  System.out.println(new C0().fail(5)); } }\n"
        for name, (_, *ancestors) in self.lineage.items():
            self.text += f"class {name}{''.join(f' extends {it}' for it in ancestors[:1])} {{\n"
            self.text += "".join(f"  {ty} {field};\n" for field, ty in self.fields[name].items())
            self.text += "  int[] noArray;\n  C0 noObject;\n" + "\n".join(members[name]) + "\n}\n"

    def setup(self, name):
        """Leaves no field of its own or of an ancestor null."""
        lines = [f"parent = this.setup{it}();" for it in self.lineage[name][1:2]]
        for field, ty in self.fields[name].items():
            if ty not in ("int", "boolean"):
                lines.append(f"{field} = {'this' if ty in self.classes else f'new {ty[:-1]}4]'};")
        return f"  public {name} setup{name}() {{ C0 parent; {' '.join(lines)} return this; }}"

    def method(self, name, number):
        """The one after the last is `run`."""
        result, parameters = self.signatures[number] if number < METHODS else ("int", [])
        self.this, self.number, self.calls, self.repeats = name, number, 1, 1
        self.scope = {}
        for ancestor in reversed(self.lineage[name]):
            self.scope |= self.fields[ancestor]
        names = self.rng.sample("abcdefg", len(parameters) + 3)
        parameters = dict(zip(names, parameters, strict=False))
        own = {it: self.rng.choice(PLAIN + self.classes) for it in names[-3:]}
        self.scope = {k: v for k, v in self.scope.items() if k not in own} | parameters
        lines = [f"{ty} {it};" for it, ty in own.items()] + ["int loop1; int loop2;"]
        for local, ty in own.items():
            lines.append(f"{local} = {self.value(ty, 1)};")
            self.scope[local] = ty
        lines += [self.statement(2) for _ in range(4 if number < METHODS else 12)]
        lines.append(f"return {self.value(result, 3)};")
        if number < METHODS:
            self.cost[number] = max(self.cost[number], self.calls)
        head = ", ".join(f"{ty} {it}" for it, ty in parameters.items())
        body = "".join(f"    {it}\n" for it in lines)
        called = f"m{number}" if number < METHODS else "run"
        return f"  public {result} {called}({head}) {{\n{body}  }}"

    def statement(self, depth):
        kind = self.rng.randrange(7 if depth else 5)
        name, ty = self.rng.choice(list(self.scope.items()))
        if kind < 2:
            return f"System.out.println({self.value('int', 3)});"
        if kind < 4 and ty.endswith("[]"):
            return f"{name}[{self.index(2)}] = {self.value(ty[:-2], 3)};"
        if kind < 5:
            return f"{name} = {self.value(ty, 3)};"
        if kind == 5:
            condition = self.value("boolean", 3)
            return f"if ({condition}) {self.statement(depth - 1)} else {self.statement(depth - 1)}"
        self.repeats *= 2
        counter, body = f"loop{depth}", self.statement(depth - 1) + self.statement(depth - 1)
        self.repeats //= 2
        return f"{{ {counter} = 0; while ({counter} < 2) {{ {body} {counter} = {counter} + 1; }} }}"

    def fits(self, value, place):
        return place in self.lineage.get(value, [value])

    def index(self, depth):
        return self.rng.choice(["2", f"this.index({self.value('int', depth)})"])

    def value(self, ty, depth, tightest=AND):
        text, level = self.expression(ty, max(depth, 0))
        return f"({text})" if level < tightest or self.rng.random() < 0.1 else text

    def binary(self, operator, level, ty, depth):
        left, right = self.value(ty, depth - 1, level), self.value(ty, depth - 1, level + 1)
        return f"{left} {operator} {right}", level

    def call(self, ty, depth):
        for number in self.rng.sample(range(self.number), self.number):
            result, parameters = self.signatures[number]
            cost = self.cost[number] * self.repeats
            if self.fits(result, ty) and self.calls + cost < CALLS * (
                1 + 4 * (self.number // METHODS)
            ):
                self.calls += cost
                receiver = self.value("C0", depth - 1, POSTFIX)
                arguments = ", ".join(self.value(it, depth - 1) for it in parameters)
                return f"{receiver}.m{number}({arguments})"
        return None

    def expression(self, ty, depth):
        rng, kind = self.rng, self.rng.randrange(8) if depth else 8
        if kind < 2 and (call := self.call(ty, depth)):
            return call, POSTFIX
        if kind == 2 and ty in ("int", "boolean"):
            array = self.value(f"{ty}[]", depth - 1, POSTFIX)
            return f"{array}[{self.index(depth - 1)}]", POSTFIX
        if kind < 8 and ty == "int":
            if kind == 3:
                array = self.value(rng.choice(["int[]", "boolean[]"]), depth - 1, POSTFIX)
                return rng.choice(
                    [f"{array}.length", f"this.say({self.value(ty, depth - 1)})"]
                ), POSTFIX
            return self.binary(*rng.choice([("+", SUM), ("-", SUM), ("*", PRODUCT)]), ty, depth)
        if kind < 8 and ty == "boolean":
            if kind == 3:
                return f"!{self.value(ty, depth - 1, NOT)}", NOT
            return self.binary(*rng.choice([("&&", AND, ty), ("<", LESS, "int")]), depth)

        known = [
            name for name, it in (self.scope | {"this": self.this}).items() if self.fits(it, ty)
        ]
        if known and rng.random() < 0.7:
            return rng.choice(known), POSTFIX
        if ty == "int":
            return str(rng.choice([rng.randrange(10), rng.randrange(2**31), 2**31 - 1])), POSTFIX
        if ty == "boolean":
            return rng.choice(["true", "false"]), POSTFIX
        if ty.endswith("[]"):
            # In Java, an index right after it would ask for a second dimension.
            return f"new {ty[:-1]}{rng.choice([4, 7, 13, 40_000, 300_000])}]", NOT
        name = rng.choice([it for it in self.classes if self.fits(it, ty)])
        return f"new {name}().setup{name}()", POSTFIX
