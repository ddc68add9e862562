"""Ways to pick, name, keep and queue a kernel. Each must give the kernel's names and the grid that goes with them."""

import pytest

from gridcheck.records.launch import BufferSlice, Pipeline
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.text import expansions, pattern
from gridcheck.symbolic.values import alternatives

CPP = """
    #include <Metal/Metal.hpp>
    using Encoder = MTL::ComputeCommandEncoder*;
    using State = MTL::ComputePipelineState*;
    extern MTL::Library* library;
    static State load(const std::string& name) {
      NS::Error* error;
      auto function = library->newFunction(NS::String::string(name.c_str(), NS::UTF8StringEncoding));
      return library->device()->newComputePipelineState(function, &error);
    }
    static State tiled(int tile) { return load("k" + std::to_string(tile)); }
    #define GO(state, x) \\
      do { enc->setComputePipelineState(state); \\
          enc->dispatchThreadgroups(MTL::Size(x, 1, 1), MTL::Size(32, 1, 1)); } while (0)
    #define PLAY(state, grid) \\
      do { enc->setComputePipelineState(state); enc->dispatchThreadgroups(grid, MTL::Size(32, 1, 1)); } while (0)
    #define RUN void run(Encoder enc, int n)
    #define PICK (n < 9 ? 8 : 32)
"""
OBJC = """
    #import <Metal/Metal.h>
    typedef id<MTLComputeCommandEncoder> Encoder;
    typedef id<MTLComputePipelineState> State;
    extern id<MTLLibrary> library;
    static State load(NSString *name) {
      return [library.device newComputePipelineStateWithFunction:[library newFunctionWithName:name] error:nil];
    }
    static State tiled(int tile) { return load([NSString stringWithFormat:@"k%d", tile]); }
    #define GO(state, x) do { [enc setComputePipelineState:state]; \\
      [enc dispatchThreadgroups:MTLSizeMake(x, 1, 1) threadsPerThreadgroup:MTLSizeMake(32, 1, 1)]; } while (0)
    #define RUN void run(Encoder enc, int n)
    #define PICK (n < 9 ? 8 : 32)
"""

# Each launches `k8` over 8 threadgroups, or `k32` over 32.
IN_CPP = {
    "a search in a range": """
        constexpr std::array<int, 2> tiles{8, 32};
        RUN { if (n > 32) return; int tile = *std::ranges::find_if(tiles, [&](int x) { return n <= x; });
            GO(tiled(tile), tile); }
    """,
    "a bound in an array": """
        constexpr int tiles[] = {8, 32};
        RUN { int tile = *std::lower_bound(tiles, tiles + 1, n); GO(tiled(tile), tile); }
    """,
    "a search from the end": """
        static const std::vector<int> tiles{8, 32};
        RUN {
          auto found = std::find_if(tiles.rbegin(), tiles.rend(), [&](int x) { return x <= n; });
          if (found != tiles.rend()) GO(tiled(*found), *found);
        }
    """,
    "a bound in a map": """
        static const std::map<int, int> tiles{{4096, 32}, {8, 8}};
        RUN { if (n > 4096) return; int tile = tiles.lower_bound(n)->second; GO(tiled(tile), tile); }
    """,
    "a map in the order of its keys": """
        static const std::map<int, int> tiles{{4096, 32}, {8, 8}};
        RUN { for (auto& [most, tile] : tiles) if (n <= most) { GO(tiled(tile), tile); return; } }
    """,
    "a map keyed by pairs": """
        static const std::map<std::pair<int, int>, int> tiles{{{0, 1}, 8}, {{1, 1}, 32}};
        RUN { int tile = tiles.at({n > 8, 1}); GO(tiled(tile), tile); }
    """,
    "a set of what is allowed": """
        static const std::set<int> allowed{32, 8};
        RUN { if (allowed.count(n)) GO(tiled(n == 8 ? 8 : 32), n); }
    """,
    "a variant": """
        RUN {
          std::variant<const char*, int> choice = "none";
          if (n > 8) choice = 32;
          int tile = std::holds_alternative<int>(choice) ? std::get<int>(choice) : 8;
          GO(tiled(tile), tile);
        }
    """,
    "a name written in pieces": """
        RUN { char name[16]; int at = snprintf(name, 16, "k"); snprintf(name + at, 16 - at, "%d", PICK);
            GO(load(name), PICK); }
    """,
    "a name with a part replaced": """
        RUN { std::string name = "kT"; name.replace(1, 1, std::to_string(PICK)); GO(load(name), PICK); }
    """,
    "a name formatted into a string": """
        RUN { std::string name; std::format_to(std::back_inserter(name), "k{}", PICK); GO(load(name), PICK); }
    """,
    "a tile read out of its name": """
        RUN { const char* name = n < 9 ? "k8" : "k32"; int tile = 1; sscanf(name, "k%d", &tile); GO(load(name), tile); }
    """,
    "an overridden tile": """
        struct Op { virtual int tile() const { return 8; } RUN { GO(tiled(tile()), tile()); } };
        struct Wide : Op { int tile() const override { return 32; } };
    """,
    "a table filled through references": """
        struct Row { int tile; State state; };
        struct Engine {
          std::vector<Row> rows;
          Engine() { rows = {{8}, {32}}; for (auto& row : rows) row.state = tiled(row.tile); }
          RUN {
            const Row* pick = &rows[0];
            for (const auto& row : rows) if (row.tile <= n) pick = &row;
            GO(pick->state, pick->tile);
          }
        };
    """,
    "a context from malloc, made on first use": """
        struct Context { State states[2]; };
        static Context* context() {
          static Context* made = nullptr;
          if (!made) { made = (Context*)malloc(sizeof(Context)); made->states[0] = tiled(8);
              made->states[1] = tiled(32); }
          return made;
        }
        RUN { GO(context()->states[n < 9 ? 0 : 1], PICK); }
    """,
    "an array filled on first use": """
        struct Engine {
          State states[2][2];
          RUN { State& state = states[n < 9][n > 99]; if (!state) state = tiled(PICK); GO(state, PICK); }
        };
    """,
    "a set-up that refuses other tiles": """
        struct Engine {
          State state; int tile;
          bool open(int wanted) { if (wanted != 8 && wanted != 32) return false; tile = wanted;
              state = tiled(tile == 8 ? 8 : 32); return true; }
          RUN { GO(state, tile); }
        };
    """,
    "a kernel that is called like a function": """
        struct Kernel {
          State state;
          explicit Kernel(const char* name) : state(load(name)) {}
          void operator()(Encoder enc, MTL::Size grid) const { PLAY(state, grid); }
        };
        RUN { Kernel kernel(n < 9 ? "k8" : "k32"); kernel(enc, MTL::Size(PICK, 1, 1)); }
    """,
    "a table of buffers that must have an entry": """
        struct Engine {
          std::unordered_map<void*, MTL::Buffer*> buffers;
          bool owns(void* data) { return buffers.find(data) != buffers.end(); }
          void run(Encoder enc, void* data, int n) { if (owns(data)) GO(tiled(PICK), PICK); }
        };
    """,
    "a queue in an array": """
        struct Job { State state; MTL::Size grid; };
        struct Queue { Job jobs[64]; int count; };
        void add(Queue* queue, int n) { Job* job = &queue->jobs[queue->count++]; job->state = tiled(PICK);
            job->grid = MTL::Size(PICK, 1, 1); }
        void play(Queue* queue, Encoder enc) { for (int i = 0; i < queue->count;
            i++) PLAY(queue->jobs[i].state, queue->jobs[i].grid); }
    """,
    "a queue of pointers": """
        struct Job { State state; MTL::Size grid; };
        struct Queue {
          std::vector<std::unique_ptr<Job>> jobs;
          void add(int n) { jobs.push_back(std::make_unique<Job>(Job{tiled(PICK), MTL::Size(PICK, 1, 1)})); }
          void play(Encoder enc) { for (auto& job : jobs) PLAY(job->state, job->grid); }
        };
    """,
    "a queue of names that is drained": """
        struct Job { std::string name; MTL::Size grid; };
        struct Queue {
          std::deque<Job> jobs;
          void add(int n) { auto& job = jobs.emplace_back(); job.name = n < 9 ? "k8" : "k32";
              job.grid = MTL::Size(PICK, 1, 1); }
          void play(Encoder enc) { while (!jobs.empty()) { Job job = jobs.front(); jobs.pop_front();
              PLAY(load(job.name), job.grid); } }
        };
    """,
}
IN_OBJC = {
    "a loop over an array": """
        RUN { int tile = 8;
            for (NSNumber *each in @[ @8, @32 ]) if (each.intValue <= n) tile = each.intValue; GO(tiled(tile), tile); }
    """,
    "a block over an array": """
        RUN {
          __block int tile = 8;
          [@[ @32, @8 ] enumerateObjectsUsingBlock:^(NSNumber *each, NSUInteger index, BOOL *stop) {
            if (each.intValue <= n) { tile = each.intValue; *stop = YES; }
          }];
          GO(tiled(tile), tile);
        }
    """,
    "a name joined from parts": """
        RUN { GO(load([@[ @"K".lowercaseString, @(PICK).stringValue ] componentsJoinedByString:@""]), PICK); }
    """,
    "a name from a variadic function": """
        static State named(const char *format, ...) {
          char name[32]; va_list rest;
          va_start(rest, format); vsnprintf(name, sizeof name, format, rest); va_end(rest);
          return load(@(name));
        }
        RUN { GO(named("%s%d", "k", PICK), PICK); }
    """,
    "a tile among variadic arguments": """
        static int last(int count, ...) {
          va_list rest; va_start(rest, count);
          int found = 0;
          while (count--) found = va_arg(rest, int);
          return found;
        }
        RUN { GO(tiled(PICK), last(2, 5, PICK)); }
    """,
    "a name that the table lacks": """
        static NSMutableDictionary<NSString *, State> *states;
        void setup(void) { states = [NSMutableDictionary new];
            for (NSString *name in @[ @"k8" ]) states[name] = load(name); }
        RUN { GO(states[n < 9 ? @"k8" : @"k32"], PICK); }
    """,
    "an overridden method": """
        @interface Op : NSObject @end
        @implementation Op
        - (int)tile { return 8; }
        - (void)run:(Encoder)enc { GO(tiled([self tile]), [self tile]); }
        @end
        @interface Wide : Op @end
        @implementation Wide
        - (int)tile { return 32; }
        @end
    """,
    "a Metal 4 compiler": """
        void run(id<MTL4Compiler> compiler, id<MTL4ComputeCommandEncoder> enc, int n) {
          MTL4LibraryFunctionDescriptor *function = [MTL4LibraryFunctionDescriptor new];
          function.name = n < 9 ? @"k8" : @"k32";
          MTL4ComputePipelineDescriptor *whole = [MTL4ComputePipelineDescriptor new];
          whole.computeFunctionDescriptor = function;
          GO([compiler newComputePipelineStateWithDescriptor:whole compilerTaskOptions:nil error:nil], PICK);
        }
    """,
}
SOURCES = {name: {"engine.cpp": CPP + code} for name, code in IN_CPP.items()}
SOURCES |= {name: {"engine.m": OBJC + code} for name, code in IN_OBJC.items()}


def launched(site):
    """Each name that can be launched, with each size that grid x can have beside it."""
    solver, launch, pairs = Solver(), site.launch, set()
    for chosen, pipeline in alternatives(launch.pipeline):
        assert isinstance(pipeline, Pipeline)
        for spelled, name in expansions(pipeline.name, 100):
            held = t.all_of([launch.condition, chosen, spelled])
            while len(pairs) < 8 and (model := solver.solve(held)) is not None:
                pairs.add((pattern(name), model(launch.grid[0])))
                held = t.both(held, t.negate(t.equal(launch.grid[0], model(launch.grid[0]))))
    return pairs


@pytest.mark.parametrize("idiom", SOURCES)
def test_a_name_keeps_its_grid(sites, idiom):
    assert {pair for site in sites(SOURCES[idiom]) for pair in launched(site)} == {("k8", 8), ("k32", 32)}


@pytest.mark.parametrize(
    "change",
    [
        'sscanf(getenv("TILE"), "%i", &tile);',
        "each_layer([&] { tile *= 2; });",
    ],
)
def test_a_local_that_unseen_code_may_change_is_lost(sites, change):
    code = "template <class F> void each_layer(F); RUN { int tile = 8; " + change + " GO(tiled(8), tile); }"
    (site,) = sites({"engine.cpp": CPP + code})
    assert site.launch.grid[0].kinds & t.LOST


@pytest.mark.parametrize("unseen", ["bind_weights(enc);", "missing_function(enc);", "callback(enc);"])
def test_unseen_code_may_have_bound_a_slot(sites, unseen):
    code = "void bind_weights(Encoder); extern void (*callback)(Encoder); RUN { " + unseen + " GO(tiled(8), n); }"
    (site,) = sites({"engine.cpp": CPP + code}, broken="missing" in unseen)
    assert site.launch.bindings.get(1).kinds & t.LOST


def test_the_rounds_of_a_shrinking_loop_are_exact(sites):
    found = sites({"engine.cpp": CPP + "RUN { while (n > 1) { n = (n + 255) / 256; GO(tiled(8), n); } }"})
    assert [site.grid[0] for site in found if not site.launch.grid[0].kinds & t.LOST][:2] == [
        "(n + 255) / 256",
        "(((n + 255) / 256) + 255) / 256",
    ]


@pytest.mark.parametrize(
    ("cache", "key"),
    [
        ("static std::map<std::pair<int, bool>, State> made; State& state = made[{n, true}];", "{n}, 1"),
        ("static State made[64]; State& state = made[n];", "[{n}]"),
        ("static State state;", ""),
    ],
)
def test_numbers_and_slots_are_cache_keys(sites, cache, key):
    (site,) = sites({"engine.cpp": CPP + "RUN { " + cache + " if (!state) state = tiled(PICK); GO(state, n); }"})
    assert pattern(site.launch.pipeline.key) == key


def test_an_argument_table_is_read_when_the_dispatch_is_made(sites):
    code = """
        void run(id<MTL4ComputeCommandEncoder> enc, id<MTL4ArgumentTable> table, id<MTL4ArgumentTable> other,
            id<MTLBuffer> x) {
          [enc setArgumentTable:table];
          [table setAddress:x.gpuAddress + 64 atIndex:2];
          [other setAddress:x.gpuAddress atIndex:2];
          GO(tiled(8), 1);
        }
    """
    (site,) = sites({"engine.m": OBJC + code})
    bound = site.launch.bindings.get(2).value
    assert isinstance(bound, BufferSlice)
    assert (show(bound.buffer), bound.offset.value) == ("x", 64)
