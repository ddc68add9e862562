import time

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from gridcheck.frontend.metal.declaration import Declaration, parse_declaration
from gridcheck.frontend.metal.embedded import lay_out, snippets
from gridcheck.frontend.metal.rewrite import rewrite
from gridcheck.frontend.metal.sources import declared_names

WORDS = """[[ ]] [ ] ( ) { } < > , ; : = * & -> . ## " ' / // /* */ \\ é 1.0h 2bf x T R"( )" vertex coherent(device)
template host_name buffer(0) function_constant(1) kernel void constant device thread const struct"""
TOKENS = [*WORDS.split(), "\n", "\\\n", " ", "#define M(a) ", "#include <metal_stdlib>", "#if A\n"]
soup = st.lists(st.sampled_from(TOKENS), max_size=60).map(" ".join) | st.lists(st.sampled_from(TOKENS)).map("".join)


@seed(1)
@settings(max_examples=400, deadline=None, database=None)
@given(soup | st.text())
def test_any_text_keeps_its_lines(text):
    assert rewrite(text).count("\n") == text.count("\n")


@seed(2)
@settings(max_examples=200, deadline=None, database=None)
@given(soup)
def test_a_declaration_after_any_text_stays_on_its_line(text):
    lines = rewrite(text + "\n;\nint marker;\n").split("\n")
    assert lines[text.count("\n") + 2] == "int marker;"


@seed(3)
@settings(max_examples=200, deadline=None, database=None)
@given(soup)
def test_the_text_readers_accept_any_text(text):
    assert lay_out(snippets(text)).endswith("\n")
    assert all(name in text for name in declared_names(text))
    declaration = parse_declaration(text)
    assert declaration is None or declaration.name in text


@pytest.mark.parametrize(
    "piece",
    [
        *[
            "[[a ",
            "[[a(",
            "[[a[b]",
            "template ",
            ") const ",
            ") constant {",
            "struct S<",
            "f(device ",
            "{",
            "1",
            "1.",
            "a",
        ],
        *[" ", "\n", "\\\n", "/* ", '"', "constant bool b [[function_constant(0)]] ", "#define A(x) [[x]]\n", ". "],
        *["void f(device T* p) {} void f(thread T* p) {", "[[x]] ", "coherent ", "__has_include(", "A ", "vertex \n"],
    ],
)
def test_time_is_linear(piece):
    def seconds(size):
        text = "#define LONG(x) " + piece * (size // len(piece))
        started = time.process_time()
        rewrite(text)
        return time.process_time() - started

    # Eight times the text would take 64 times as long if the time were quadratic.
    assert seconds(160_000) < 24 * seconds(20_000) + 0.1


def test_comments_and_strings_are_left_alone():
    text = '// [[kernel]] 1.0h template x;\nauto s = "[[buffer(0)]] ) thread {";\n/* #include <metal_stdlib> */\n'
    assert rewrite(text) == text


@pytest.mark.parametrize(
    "text",
    ["x.template get<0>();", "p->template f<T>();", "T::template g<1>();", "a[b[0]] = 1;", "auto x = 0x1bf + y1h;"],
)
def test_plain_cpp_is_left_alone(text):
    assert rewrite(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("decltype(f<a, 1>) f<a, 1>", Declaration("", "f", ("a", "1"), None)),
        ("f_t ns::f<Op<a, b>, (1 > 2), 1 << 4>", Declaration("f_t", "ns::f", ("Op<a, b>", "(1 > 2)", "1 << 4"), None)),
        ("void f(device vec<T, 2>* p)", Declaration("void", "f", None, "device vec<T, 2>* p")),
        ("void f<>(int)", Declaration("void", "f", (), "int")),
        ("f>", None),
    ],
)
def test_declarations(text, expected):
    assert parse_declaration(text) == expected
