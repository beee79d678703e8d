"""Random MLang programs that are well typed, end, and mostly do not fail."""

import random

# A type is an element and a shape. Its sizes are 2 or 3, so that products exist.
SHAPES = [(), (), (), (2,), (3,), (2, 3), (3, 2), (2, 2), (3, 3)]
INT = ("Int", ())
# Some are taken in C or in Python.
NAMES = ["a", "b", "c", "int", "np", "_wrap", "lambda", "depth", "t1", "v_a", "a_2", "range"]


def written(kind):
    element, shape = kind
    return [element, f"Vector<{element}>", f"Matrix<{element}>"][len(shape)]


class Program:
    def __init__(self, seed, functions=8):
        self.random, self.functions, self.text = random.Random(seed), [], ""
        calls = ""
        for number in range(functions):
            self.function(f"f{number}")
            self.scopes = [{}]
            calls += f"  print({self.call(self.functions[-1], 1)});\n"
        self.text += f"fn main() {{\n{calls}}}\n"

    def kind(self):
        return self.random.choice(["Int", "Float"]), self.random.choice(SHAPES)

    def function(self, name):
        parameters = {it: self.kind() for it in self.random.sample(NAMES, 3)}
        self.result, self.scopes, self.counters = self.kind(), [dict(parameters)], []
        body = "".join(self.statement(2) for _ in range(7))
        body += "".join(f"print({it});\n" for it in self.visible() if self.random.random() < 0.6)
        listed = ", ".join(f"{it}: {written(kind)}" for it, kind in parameters.items())
        self.text += f"fn {name}({listed}) -> {written(self.result)} {{\n{body}"
        self.text += f"return {self.value(self.result, 2)};\n}}\n"
        self.functions.append((name, list(parameters.values()), self.result))

    def visible(self):
        return {name: kind for scope in self.scopes for name, kind in scope.items()}

    def block(self, depth, counter=None):
        self.scopes.append({counter: INT} if counter else {})
        body = "".join(self.statement(depth - 1) for _ in range(self.random.randint(0, 4)))
        if self.random.random() < 0.08:
            body += f"return {self.value(self.result, 1)};\n"
        self.scopes.pop()
        return body

    def statement(self, depth):
        name, kind = self.random.choice([it for it in self.visible().items() if it[0] in NAMES])
        unused = [it for it in NAMES if it not in self.scopes[-1]]
        match self.random.randrange(10 if depth else 7):
            case 0 | 1 | 2 if unused:
                name, kind = self.random.choice(unused), self.kind()
                value = self.value(kind, 2)
                self.scopes[-1][name] = kind
                return f"{name}: {written(kind)} = {value};\n"
            case 3 if kind[1]:
                sizes = kind[1][: self.random.randint(1, len(kind[1]))]
                item = self.value((kind[0], kind[1][len(sizes) :]), 2)
                return f"{name}[{', '.join(map(self.index, sizes))}] = {item};\n"
            case 4:
                return f"print({self.value(self.kind(), 3)});\n"
            case 7:
                condition, then = self.value(INT, 2), self.block(depth)
                return f"if {condition} {{\n{then}}} else {{\n{self.block(depth)}}}\n"
            case 8:
                bounds = f"{self.random.randint(-1, 1)} to {self.index(3)} + 0"
                return f"for i{depth} in {bounds} {{\n{self.block(depth, f'i{depth}')}}}\n"
            case 9:
                turn = f"turn{depth}"
                body = f"{self.block(depth)}{turn} = {turn} + 1;\n"
                return f"{turn} = 0;\nwhile {turn} < 2 {{\n{body}}}\n"
            case _:
                return f"{name} = {self.value(kind, 2)};\n"

    def index(self, size):
        if self.random.random() < 0.7:
            return str(self.random.randrange(size))
        return f"({self.value(INT, 0)} % {size} + {size}) % {size}"

    def call(self, function, depth):
        return f"{function[0]}({', '.join(self.value(kind, depth) for kind in function[1])})"

    def literal(self, kind):
        element, shape = kind
        if shape:
            return f"[{', '.join(self.value((element, shape[1:]), 0) for _ in range(shape[0]))}]"
        if element == "Float":
            return self.random.choice(["0.0", "1.", "0.5", "2.25", "-1.5"])
        return self.random.choice(["0", "1", "2", "-7", "5", "9223372036854775807"])

    def value(self, kind, depth):
        element, shape = kind
        if depth <= 0:
            names = [name for name, own in self.visible().items() if own == kind]
            is_named = names and self.random.random() < 0.8
            return self.random.choice(names) if is_named else self.literal(kind)

        def of(*shape):
            return self.value((element, shape), depth - self.random.randint(1, 2))

        inner, pick = self.random.choice([2, 3]), self.random.choice
        options = [
            lambda: f"({of(*shape)} {pick('+-')} {of(*shape)})",
            lambda: f"({of()} * {of(*shape)})",
            lambda: f"({of(*shape)} * {pick('01')})",
            lambda: f"({of(*shape)} / {pick(['2', '-4', '1', '-1'])})",
            lambda: f"(-{of(*shape)})",
            lambda: f"({of(*shape[:1], inner)} * {of(inner, *shape[1:])})",
            lambda: of(*shape),
        ]
        if len(shape) == 2:
            options.append(lambda: f"({of(*shape[::-1])}).transpose()")
        else:
            options.append(lambda: f"({of(inner, *shape)})[{self.index(inner)}]")
        if len(shape) == 1:
            options.append(lambda: f"({of(inner)} * {of(inner, *shape)})")
            options.append(lambda: f"(({of(inner, *shape)}).transpose() * {of(inner)})")
        if element == "Float":
            options.append(
                lambda: f"(({self.value(('Int', shape), 1)} / 4611686018427387904) * 1.0)"
            )
        if kind == INT:
            options.append(lambda: f"({of()} {pick(['<', '>=', '==', '!='])} {of()})")
            options.append(lambda: f"({of()} {pick('/%')} ({self.index(3)} * 2 - 3))")
            options.append(lambda: f"({of(inner, 2)}).{pick(['rows', 'columns'])}")
        for function in self.functions[:4]:
            if function[2] == kind:
                options.append(lambda function=function: self.call(function, 0))
        return pick(options)()
