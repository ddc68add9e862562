"""The lazy index of host code."""

import textwrap
from pathlib import Path

import pytest

from gridcheck.frontend.host.program import HostProgram
from gridcheck.ir.nodes import Call, Construct, GlobalRef, Location
from gridcheck.ir.walk import walk
from gridcheck.project.discovery import discover


@pytest.fixture
def build(tmp_path):
    def make(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        return HostProgram(discover(tmp_path))

    return make


def names(items):
    return [item.name for item in items]


def files(paths):
    return sorted(Path(path).name for path in paths)


def nodes(function, kind):
    return [node for node in walk(function.body.block) if isinstance(node, kind)]


def test_uses_are_found_through_macros_and_not_in_comments(build):
    program = build(
        {
            "a.h": "void go(int);\nvoid go_fast();\n#define INNER(n) \\\n  go(n)\n"
            "#define OUTER INNER(2)\n#define GO(x) go_##x()",
            "a.cpp": """
                #include "a.h"
                void go(int) {}
                void direct() { go(1); }
                void nested() { OUTER; }
                void pasted() { GO(fast); }
                void talks() { /* go(1) */ const char* s = "go(1)"; int going = 1'000; }
                #define DEFINE(name, ...) void name() { __VA_ARGS__ }
                DEFINE(generated,
                  int n = 1;
                  go(n);)
                auto closure = [] { go(3); };
            """,
        }
    )
    assert [f.short_name for f in program.functions_calling("go")] == ["direct", "nested", "generated", "operator()"]
    assert names(program.callers(*program.functions_calling("go")[:1])) == []
    assert names(program.functions_calling("go_fast")) == ["pasted"]


def test_a_template_stands_for_its_instantiations(build):
    program = build(
        {
            "a.h": """
                void go(int);
                template <int N> void inner() { go(N); }
                template <int N> void outer() { inner<N * 2>(); }
                template <int N> struct Op { Op() { go(N); } void operator()() { go(N); } void run(); };
                template <int N> void Op<N>::run() { go(N); }
                template <class F> void each(F f) { f(1); }
            """,
            "a.cpp": '#include "a.h"\nvoid a() { outer<1>(); inner<2>(); Op<1> op; op(); op.run(); }',
            "b.cpp": '#include "a.h"\nvoid b() { each([](auto) { inner<8>(); }); }',
        }
    )
    found = program.functions_calling("go")
    assert sorted(names(found)) == ["Op::Op", "Op::operator()", "Op::run", "inner", "inner"]
    inner = {nodes(f, Call)[0].arguments[0].value: f for f in found if f.name == "inner"}
    assert names(program.callers(inner[2])) == ["a", "outer"]
    assert names(program.callers(inner[8])) == ["b"]


def test_templates_that_call_each_other_by_many_paths_are_each_visited_once(build):
    """There are 2^40 paths from `top` down to `go`."""
    layer = "template <int N> void {0}{1}() {{ left{2}<N>(); right{2}<N>(); }}"
    lines = ["void go(int);", "template <int N> void left0() { go(N); }", "template <int N> void right0() {}"]
    lines += [layer.format(side, depth + 1, depth) for depth in range(40) for side in ("left", "right")]
    program = build({"a.cpp": "\n".join([*lines, "void top() { left40<7>(); }"])})
    (found,) = program.functions_calling("go")
    assert (found.name, nodes(found, Call)[0].arguments[0].value) == ("left0", 7)


def test_a_use_in_a_template_without_instantiations_is_not_lost(build):
    program = build({"a.cpp": "void go(int);\ntemplate <int N> void run(int) { go(N); }\nvoid b() { go(1); }"})
    assert names(program.functions_calling("go")) == ["b"]
    assert [(at.line, name) for at, name in program.unread_uses("go")] == [(2, "run")]


def test_fragments_and_lone_headers_are_reached(build):
    program = build(
        {
            "a.cpp": 'void go();\nvoid host() {\n#include "steps.inc"\n}\n#ifdef EXTRA\n#include "extra.h"\n#endif',
            "steps.inc": "go();",
            "extra.h": "void go();\ninline void extra() { go(); }",
            "lone.h": "void go();\ninline void lone() { go(); }",
            "shader.h": "#include <metal_stdlib>\nvoid shader() { go(); }",
        }
    )
    assert names(program.functions_calling("go")) == ["host", "extra", "lone"]


def test_callers_of_a_common_name_parse_only_files_that_see_it(build):
    program = build(
        {
            "gpu.h": "struct Base { virtual void run(); };\nstruct Gpu : Base { Gpu(int); void run() override; };",
            "gpu.cpp": '#include "gpu.h"\nGpu::Gpu(int) {}\nvoid Gpu::run() {}',
            "use.cpp": """
                #include "gpu.h"
                void direct(Gpu& gpu) { gpu.run(); }
                void in_lambda(Gpu& gpu) { auto f = [&] { gpu.run(); }; }
                void through_base(Base& base) { base.run(); }
                void makes() { auto gpu = std::make_unique<Gpu>(1); }
            """,
            "cpu.cpp": "struct Cpu { void run(); };\nvoid other(Cpu& cpu) { cpu.run(); }",
        }
    )
    assert names(program.callers(*program.named("Gpu::run"))) == ["direct", "in_lambda"]
    assert names(program.callers(*program.named("Gpu::Gpu"))) == ["makes"]
    assert "cpu.cpp" not in files(program._problems)


def test_definitions_cross_files_and_languages_without_parsing_callers(build):
    program = build(
        {
            "a.h": '#ifdef __cplusplus\nextern "C"\n#endif\nint tile(int);\nextern const int width;',
            "main.cpp": '#include "a.h"\nint main() { return tile(width); }',
            "jit.m": '#include "a.h"\nint\ntile(int n)\n{ return 1; }',
            "plain.c": '#include "a.h"\nint tile(int n) { return 2; }',
            "width.cpp": '#include "a.h"\nconst int width = 640;',
            "caller.cpp": '#include "a.h"\nint other() { if (tile(1)) { return 1; } return 0; }',
        }
    )
    (main,) = program.named("main")
    assert files(f.at.path for f in program.definitions(nodes(main, Call)[0].function)) == ["jit.m", "plain.c"]
    assert program.global_definition(nodes(main, GlobalRef)[0].variable).initializer.value == 640
    assert "caller.cpp" not in files(program._problems)


def test_a_stub_body_that_only_serves_clang_is_no_definition(build):
    program = build({"a.cpp": 'void f() { std::string_view name("a"); std::min(1, 2); }'})
    (function,) = program.named("f")
    assert program.definitions(nodes(function, Construct)[0].constructor) == []
    assert names(program.definitions(nodes(function, Call)[0].function)) == ["std::min"]


def test_two_engines_in_one_tree_do_not_mix(build):
    engine = {"include/e.h": "int tile();", "src/e.cpp": '#include "e.h"\nint tile() { return 1; }'}
    engine["src/use.cpp"] = '#include "e.h"\nint use() { return tile(); }'
    program = build({f"{side}/{name}": text for side in ("one", "two") for name, text in engine.items()})
    for use, tile in zip(program.named("use"), program.named("tile"), strict=True):
        assert program.definitions(nodes(use, Call)[0].function) == [tile]
        assert program.callers(tile) == [use]


def test_objective_c_methods(build):
    program = build(
        {
            "e.h": "@interface Engine : NSObject\n- (void)run:(int)a with:(int)b;\n@end",
            "e.m": '#import "e.h"\n@implementation Engine\n- (void)run:(int)a\n  with:(int)b {\n}\n@end',
            "use.m": '#import "e.h"\nvoid use(Engine *e) { [e run:1 with:2]; }',
        }
    )
    (run,) = program.named("Engine::run:with:")
    (use,) = program.functions_calling("run:with:")
    assert program.callers(run) == [use]
    assert program.definitions(nodes(use, Call)[0].function) == [run]
    assert program.function_at(Location(run.at.path, 5)) == [run]


def test_a_table_of_handlers_refers_to_a_function(build):
    program = build({"a.c": "static void step(void) {}\nvoid (*table[])(void) = {\n  step,\n};"})
    (step,) = program.named("step")
    assert program.callers(step) == []
    assert names(program.referring_globals(step)) == ["table"]
    assert [at.line for at in program.mentions("step")] == [3]


def test_problems_say_which_are_fatal(build):
    program = build(
        {
            "merged.cpp": "void go();\n<<<<<<< HEAD\nvoid a() { go(); }\n=======\n>>>>>>> theirs\n",
            "binary.cpp": "void go();\nvoid b() { go(); }\n\0",
            "typo.cpp": '#include "gone.h"\nvoid go();\nvoid c() { go(); }',
            "unrelated.cpp": "<<<<<<< HEAD\n",
        }
    )
    program.functions_calling("go")
    found = {(Path(problem.at.path).name, problem.at.line, problem.fatal) for problem in program.problems}
    assert {entry for entry in found if entry[2]} == {("merged.cpp", 2, True), ("binary.cpp", 3, True)}
    assert ("typo.cpp", 1, False) in found


def test_a_remembered_answer_is_recorded_again(build):
    program = build({"a.h": "void go();", "a.cpp": '#include "a.h"\nvoid a() { go(); }', "b.cpp": "void b() {}"})
    (function,) = program.functions_calling("go")
    with program.recording() as asked:
        program.functions_calling("go")
    with program.recording() as held:
        program.depend_on(function)
    assert files(asked.files) == files(held.files) == files(program.touched) == ["a.cpp", "a.h"]


def test_subclasses_and_the_methods_that_they_override(build):
    program = build(
        {
            "a.cpp": """
                namespace op { struct Base { virtual void run(int) {} void run(float) {} }; }
                template <class T> struct Shared : op::Base {};
                struct Other {};
                #define API
                class API Add final : public Other, public virtual op::Base { void run(int) override {} };
                struct Mul : Shared<op::Base> {};
                // struct Gone : Base {};
            """,
            "b.m": "@interface Base\n- (void)run:(int)n with:(int)m;\n@end\n@interface Blur : Base\n@end\n"
            "@implementation Blur\n- (void)run:(int)n with:(int)m {}\n@end\n",
        }
    )
    assert program.subclasses("Base") == ["Add", "Blur", "Shared"]
    assert program.subclasses("Shared") == ["Mul"]
    overload, virtual = sorted(program.named("Base::run"), key=lambda function: function.virtual)
    (override,) = program.named("Add::run")
    assert virtual.slot == override.slot != overload.slot
    (method,) = program.named("Blur::run:with:")
    assert (method.message, override.message) == (True, False)
    assert (method.id.word, method.id.slot, override.id.word) == ("run", "run:with:", "run")


def test_a_header_is_read_once_for_each_way_that_its_includers_set_it_up(build):
    user = '#define STRIP {}\n#include "a.h"\nint {}() {{ return tiles(); }}'
    sources = {f"{name}.cpp": user.format(strip, name) for name, strip in [("one", 16), ("two", 32), ("same", 16)]}
    program = build({"a.h": "static inline int tiles() { return STRIP; }", **sources})
    readings = program.function_at(Location(program.tree.headers[0], 1))
    found = {each.body.block.statements[0].value.value: names(program.callers(each)) for each in readings}
    assert found == {16: ["one", "same"], 32: ["two"]}


def test_an_explicit_instantiation_is_in_view(build):
    source = """void go(int);
        template <class T> void run(const T* x, unsigned n) { go(sizeof(T)); }
        template void run<float>(const float*,
                                 unsigned);
        #define MAKE(T) template void run<T>(const T*, unsigned);
        MAKE(short) MAKE(double)"""
    program = build({"a.cpp": source})
    found = program.functions_calling("go")
    assert sorted(nodes(each, Call)[0].arguments[0].value for each in found) == [2, 4, 8]
    assert program.callers(found[0]) == []


def test_properties_bases_and_direct_calls_across_files(build):
    program = build(
        {
            "base.h": "@interface Base : NSObject\n@property int rows;\n- (int)tile;\n@end",
            "base.m": '#import "base.h"\n@implementation Base\n@synthesize rows = height;\n@end',
            "blur.m": '#import "base.h"\n@interface Blur : Base\n@end\n@implementation Blur\n'
            "- (int)tile { return [super tile] + self.rows; }\n@end",
            "c.cpp": "struct A { virtual int f(); }; struct B : A { int g() { return A::f() + f(); } };",
        }
    )
    (tile,), (g,) = program.named("Blur::tile"), program.named("B::g")
    assert [call.direct for each in (tile, g) for call in nodes(each, Call)] == [True, False, True, False]
    assert names((*tile.owner.bases, *g.owner.bases)) == ["Base", "A"]
    (getter,) = program.definitions(nodes(tile, Call)[1].function)
    assert getter.body.block.statements[0].value.name == "height"
