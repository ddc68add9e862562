"""Seeded random C++ functions of three integers, free of undefined behaviour under -fwrapv."""

import random

TYPES = ["signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long", "unsigned long"]


class Program:
    """With `tame`, values stay small, so that few of them wrap."""

    def __init__(self, seed, tame=False):
        self.random = random.Random(seed)
        self.tame = tame
        self.readable = ["a", "b", "c"]
        self.writable = []
        self.serial = 0

    def type(self):
        return self.random.choice(["int", "int", "long", "unsigned", "short"] if self.tame else TYPES)

    def number(self):
        small = [0, 1, 2, 3, 4, 7, 8, 16, 31, 32, 33, 100]
        return str(self.random.choice(small if self.tame else [*small, 255, 32768, 65535, 2147483647, "4000000000u"]))

    def expression(self, depth):
        if depth == 0:
            return self.random.choice(self.readable) if self.random.random() < 0.7 else self.number()
        x, y = self.expression(depth - 1), self.expression(self.random.randrange(depth))
        divisor = self.random.choice(["3", "4", "32", "7u", "-5", f"(({y} & 15) + 1)"])
        return self.random.choice(
            [
                f"({x} + {y})",
                f"({x} - {y})",
                f"({x} * {self.number() if self.tame else y})",
                f"({x} / {divisor})",
                f"({x} % {divisor})",
                f"(({x} + 15) / 16)",
                f"({x} >> ({y} & 7))",
                f"({x} << {self.random.randrange(5)})",
                f"({x} {self.random.choice('&|^')} {self.number() if self.tame else y})",
                f"({x} & ~7)",
                f"(({self.type()}){x})",
                f"(-{x})",
                f"({self.condition(depth - 1)} ? {x} : {y})",
                f"({x} < {y} ? {x} : {y})",
                self.condition(depth - 1),
            ]
        )

    def condition(self, depth):
        test = f"({self.expression(depth)} {self.random.choice(['<', '<=', '==', '!=', '>'])} {self.expression(0)})"
        other = f"({test} {self.random.choice(['&&', '||'])} !{self.expression(0)})"
        return self.random.choice([test, test, other])

    def block(self, depth, in_loop=False):
        readable, writable = list(self.readable), list(self.writable)
        text = " ".join(self.statement(depth, in_loop) for _ in range(self.random.randint(1, 2)))
        self.readable, self.writable = readable, writable
        return "{ " + text + " }"

    def declaration(self):
        self.serial += 1
        name, value = f"v{self.serial}", self.expression(2)
        self.readable.append(name)
        self.writable.append(name)
        return f"{self.type()} {name} = {value};"

    def statement(self, depth, in_loop=False):
        kind = self.random.choice(
            ["assign", "assign", "declare", *["if", "for", "while", "switch", "leave"] * bool(depth)]
        )
        target = self.random.choice(self.writable)
        self.serial += 1
        index = f"i{self.serial}"
        if kind == "declare":
            return self.declaration()
        if kind == "if":
            return f"if {self.condition(1)} {self.block(depth - 1, in_loop)} else {self.block(depth - 1, in_loop)}"
        if kind == "for":
            bound = self.random.choice(["3", f"({self.expression(0)} & 3)"])
            self.readable.append(index)
            body = self.block(depth - 1, in_loop=True)
            self.readable.remove(index)
            return f"for (int {index} = 0, n{index} = {bound}; {index} < n{index}; ++{index}) {body}"
        if kind == "while":
            doubling = f"while ({index} < ({self.expression(0)} & 63)) {index} *= 2;"
            return f"{{ int {index} = 1; {doubling} {target} += {index}; }}"
        if kind == "switch":
            cases = f"case 0: {target}++; case 1: {self.block(0)} break; default: {self.block(0)}"
            return f"switch ({self.expression(1)} & 3) {{ {cases} }}"
        if kind == "leave":
            leave = self.random.choice(["break", "continue"]) if in_loop else f"return {self.expression(1)}"
            return f"if {self.condition(1)} {leave};"
        return f"{target} {self.random.choice(['=', '+=', '-=', '^=' if not self.tame else '='])} {self.expression(2)};"

    def function(self, name):
        body = [self.declaration(), self.declaration(), *(self.statement(2) for _ in range(3))]
        result = " + ".join(f"(long){variable}" for variable in self.writable)
        return f"long {name}(int a, unsigned b, long c) {{\n  " + "\n  ".join(body) + f"\n  return {result};\n}}\n"
