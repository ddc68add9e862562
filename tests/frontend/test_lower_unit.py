"""What a unit says about declarations, types and damage."""

import gc

import pytest

from gridcheck.errors import GridcheckError
from gridcheck.frontend.clang.unit import parse
from gridcheck.frontend.lower.attributes import attribute_value
from gridcheck.ir.nodes import Call, Declare, GlobalRef, Lambda, Local, Location, Member, Unsupported
from gridcheck.ir.printer import format_expression, format_function, format_type
from gridcheck.ir.types import IntType
from gridcheck.ir.walk import children, walk

FLAGS = ["-target", "x86_64-apple-macos14", "-nostdinc", "-fblocks", "-fobjc-runtime=macosx-14.0", "-w", "-I/p"]


def unit_of(source, name="a.cpp", **headers):
    files = {f"/p/{name}": source} | {f"/p/{stem}.h": text for stem, text in headers.items()}
    return parse(f"/p/{name}", FLAGS + ["-std=c++17"] * name.endswith((".cpp", ".mm")), files)


def function(unit, name="f"):
    (found,) = [item for item in unit.functions() if item.short_name == name]
    return found


def nodes(unit, kind, name="f"):
    return [node for node in walk(function(unit, name).body.block) if isinstance(node, kind)]


def layout(record):
    return [(field.name, field.offset) for field in record.fields]


def test_lists_definitions_and_templates():
    unit = unit_of(
        """#include "h.h"
        namespace n { inline namespace v1 { namespace { void hidden() {} }
        struct S { S() {} S(const S&) = default; void out() const; friend void pal() {} private: virtual void own() {}};
        void S::out() const {
        } } }
        template <class T> void generic(T) {
        }
        template <> void generic(int) {}
        template <class T> struct Box { void in() {} void later(); };
        template <class T> void Box<T>::later() {}
        extern "C" { void plain() {} void declared(); }""",
        h="inline void shared() {}",
    )
    assert [(item.name, item.internal) for item in unit.functions()] == [
        ("shared", False),
        ("n::hidden", True),
        ("n::S::S", False),
        ("n::pal", False),
        ("n::S::own", True),
        ("n::S::out", False),
        ("generic", False),
        ("plain", False),
    ]
    out = function(unit, "out")
    assert (out.at, out.last_line, out.const, out.owner.name) == (Location("/p/a.cpp", 4), 5, True, "n::S")
    assert function(unit, "own").virtual and function(unit, "S").constructor
    assert [(name, at.line, last) for name, at, last in unit.templates()] == [
        ("generic", 6, 7),
        ("Box::in", 9, 9),
        ("Box::later", 10, 10),
    ]
    assert unit.includes == ["/p/h.h"]


def test_keys_match_across_languages():
    caller = unit_of('extern "C" void g(int); extern "C" int n; static void s() {} void f() { g(n); s(); }')
    callee = unit_of("extern int n; int n; void g(int x) {} static void s(void) {}", "b.m")
    declared, static = (call.function for call in nodes(caller, Call))
    assert declared.body is None
    assert declared.key == function(callee, "g").key
    assert static.key != function(callee, "s").key
    (used,) = (node.variable for node in nodes(caller, GlobalRef))
    assert [(item.key, item.defined) for item in callee.globals()] == [(used.key, True)]
    assert not used.defined


def test_method_keys_match_across_units():
    header = "@interface C\n@property int n;\n- (void)run:(int)x;\n+ (void)run:(int)x;\n@end"
    caller = unit_of('#import "c.h"\nvoid f(C* c) { [c run:c.n]; [C run:1]; }', "a.mm", c=header)
    callee = unit_of(
        '#import "c.h"\n@implementation C {long own;}\n- (void)run:(int)x { [self helper]; }\n'
        "+ (void)run:(int)x {}\n- (void)helper {}\n@end",
        "b.m",
        c=header,
    )
    run, getter, class_run = (call.function for call in nodes(caller, Call))
    assert [run.key, class_run.key] == [item.key for item in callee.functions()[:2]]
    assert run.key != class_run.key
    assert getter.name == "C::n"  # its implementation is not visible, and may be written by hand
    helper = function(callee, "helper")
    assert helper.internal and not callee.functions()[0].internal
    assert {field.name for field in helper.owner.fields} == {"_n", "own"}


def test_selector_with_unnamed_parts_is_the_short_name():
    (call,) = nodes(unit_of("void f(id o) { [o at:1 :2 :3]; }", "a.m"), Call)
    assert call.function.short_name == "at:::"


def test_instantiations_and_overloads_are_distinct():
    unit = unit_of(
        """template <int N, class... T> int g(T... a) { return (N + ... + a); }
        void h(int); void h(long);
        void f() { g<1>(1, 2); g<2>(1, 2); g<1>(3, 4); h(1); h(1L); }"""
    )
    callees = [call.function for call in nodes(unit, Call)]
    assert callees[0] is callees[2]
    assert len({callee.key for callee in callees}) == 4
    assert callees[0].at.line == 1
    body = callees[0].body
    assert [node.variable for node in walk(body.block) if isinstance(node, Local)] == list(body.parameters)
    assert len(set(body.parameters)) == 2


def test_closures_share_the_enclosing_variables():
    unit = unit_of("void f(int a) { auto l = [a](auto b) { return a; }; l(1); ^{ return a; }; }", "a.mm")
    (parameter,) = function(unit).body.parameters
    generic, block = nodes(unit, Lambda)
    (call,) = nodes(unit, Call)
    assert generic.function is None
    assert generic.copies == block.copies == (parameter,)
    assert [node.variable for node in walk(call.function.body.block) if isinstance(node, Local)] == [parameter]
    assert list(children(block)) == [block.function.body.block]


def test_record_layout_includes_bases_and_anonymous_members():
    unit = unit_of(
        """struct A { int a = 3; }; struct Empty {};
        template <class B> struct D : Empty, B { char c; union { long u; struct { short lo, hi; }; }; int& r; };
        struct V : A { virtual void m(); int v; };
        enum class E : unsigned long { Top = ~0ul };
        void f(D<A> d, V v, E e, int rows[4], const float* const p) { d.r; }"""
    )
    derived, virtual, enum, *pointers = function(unit).parameter_types
    assert layout(derived) == [("a", 0), ("c", 4), ("u", 8), ("lo", 8), ("hi", 10), ("r", 16)]
    assert (derived.name, derived.spelling, derived.size, derived.arguments[0].name) == ("D", "D<A>", 24, "A")
    assert format_expression(derived.fields[0].default()) == "3"
    assert layout(virtual) == [("a", None), ("v", 12)]
    assert (enum, enum.enumerators) == (IntType(64, False, "E"), (("Top", 2**64 - 1),))
    assert list(map(format_type, pointers)) == ["i32*", "const f32*"]
    assert nodes(unit, Member)[0].reference


def test_globals_and_their_initializers():
    unit = unit_of(
        """struct T { int m, n; }; constexpr T tiles[] = {{1, 2}}; int counter; extern int elsewhere;
        template <int N> struct S { static constexpr float half = N / 2.0f; };
        float f() { static int calls = 4; return S<3>::half + calls; }"""
    )
    tiles, counter = unit.globals()
    assert (tiles.const, counter.const, counter.initializer) == (True, False, None)
    assert format_expression(tiles.initializer) == "T[1]{0: T{m: 1, n: 2}}"
    initializers = [format_expression(node.variable.initializer) for node in nodes(unit, GlobalRef)]
    assert initializers == ["(cast<f32>(3) / 2.0)", "4"]


def test_annotations_become_attributes():
    unit = unit_of(
        """#define A(text) __attribute__((annotate(text)))
        extern const bool masked A("function_constant:(100 + 1)");
        const bool derived = !masked;
        A("kernel") void f(A("device") float* out A("buffer:3") A("function_constant:masked")) {
          A("threadgroup") float tile[4];
          if (derived) out[0] = masked;
        }"""
    )
    kernel = function(unit)
    assert kernel.attributes == {"kernel": ""}
    assert kernel.body.parameters[0].attributes == {"device": "", "buffer": "3", "function_constant": "masked"}
    assert nodes(unit, Declare)[0].variable.attributes == {"threadgroup": ""}
    assert [node.variable.attributes for node in nodes(unit, GlobalRef)] == [{}, {"function_constant": "101"}]


@pytest.mark.parametrize(
    ("text", "value"), [("0x10u + 2 * 3", "22"), ("7 / 2", "3"), ("BASE + 1", "BASE + 1"), ("1 / 0", "1 / 0")]
)
def test_attribute_arithmetic(text, value):
    assert attribute_value(text) == value


@pytest.mark.parametrize(
    ("declaration", "name", "expected"),
    [
        ("[[noreturn]] void g();", "a.cpp", True),
        ("__attribute__((noreturn)) void g();", "a.cpp", True),
        ("_Noreturn void g(void);", "a.c", True),
        ("__attribute__((cold)) void g(void);", "a.c", False),
    ],
)
def test_noreturn(declaration, name, expected):
    (call,) = nodes(unit_of(declaration + "void f() { g(); }", name), Call)
    assert call.function.noreturn is expected


def test_builtins_are_library_functions():
    calls = nodes(unit_of("void g(); void f() { g(); __builtin_trap(); }"), Call)
    assert [call.function.library for call in calls] == [False, True]


def test_location_inside_a_macro_is_its_use():
    (call,) = nodes(unit_of("void g();\n#define INNER g()\n#define OUTER INNER\nvoid f() {\nOUTER; }"), Call)
    assert call.at == Location("/p/a.cpp", 5)


BROKEN = "Missing broken; struct Bad { Missing m; int n; }; void g(int); Missing k(int); typedef Missing T;\n"


@pytest.mark.parametrize(
    "body",
    [
        "x = broken;",
        "g(1); x = broken.size; g(2);",
        "if (x) x = broken;",
        "for (;;) { g(broken); }",
        "Bad bad; g(bad.m);",
        "Bad bad = {1, 2};",
        "int y = nowhere(); g(y);",
        "switch (x) { case 1: g(1); x = broken; }",
        "[&] { x = broken; }();",
        "\n#define STEP x = broken;\nSTEP\ng(1);",
        "do { x = broken; } while (0);",
        "while (broken) g(1);",
        "return g(broken);",
        "g(1); x = k(1); g(2);",
        "if (x) x = k(1);",
        "\n#if 1\nx = k(1);\n#endif\n",
        "\n#define CALL x = k(1)\n#define BOTH do { g(1); CALL; } while (0)\nBOTH;",
        "using U = T; const U narrow = x;",
        "\n#define BOTH do { g(1); x = broken; } while (0)\nBOTH;",
        "\n#if 1\nx = broken;\n#endif\n",
    ],
)
def test_dropped_code_is_damage_or_has_its_effects(body):
    unit = unit_of(BROKEN + "void f(int x) { " + body + " }")
    bodies = [function(unit).body, *(node.function.body for node in nodes(unit, Lambda))]
    printed = format_function(function(unit))
    effect = "x = code that did not compile()" if "x = broken" in body else "code that did not compile()"
    assert any(item.damage for item in bodies) or effect in printed, printed
    assert all(damage.at.path for item in bodies for damage in item.damage)


def test_errors_elsewhere_do_not_damage_a_whole_function():
    unit = unit_of(
        BROKEN
        + """#define NOTHING(x)
        #define TWICE(x) g(x); g(x)
        #define SAME(x) x
        #define SPECIFIER
        void f(int x) {
          // a comment; with words
          NOTHING(x);
          SPECIFIER int y;
          TWICE(x); x = SAME(
            x);
        #if 0
          never(x);
        #else
          g(x); /* more; */
        #endif
          if (x) ; else { }
        }"""
    )
    assert [error.at.line for error in unit.errors] == [1] * 4
    assert function(unit).body.damage == ()


def test_erased_instantiation_has_no_body():
    unit = unit_of("template <class T> void g() { typename T::missing m; } void f() { g<int>(); }")
    assert nodes(unit, Call)[0].function.body is None
    assert unit.errors[0].notes[0][1].startswith("in instantiation")


def test_goto_into_a_dead_branch_is_damage():
    unit = unit_of("void g(void); void f(void) { goto in; if (0) { in: g(); } }", "a.c")
    assert "`in`" in function(unit).body.damage[0].reason


def test_long_chains_are_lowered():
    unit = unit_of("int f(int x) { " + "".join(f"if (x == {i}) return x; else " for i in range(400)) + "return 0; }")
    assert nodes(unit, Unsupported) == []


def test_functions_outlive_their_unit():
    kept = function(unit_of("int f() { return 7; }"))
    gc.collect()
    assert "return 7;" in format_function(kept)


def test_missing_file_is_named(tmp_path):
    with pytest.raises(GridcheckError, match=r"absent\.cpp"):
        parse(str(tmp_path / "absent.cpp"), [])
