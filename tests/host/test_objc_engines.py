"""Engines that make their pipelines in one place and launch them in another, with no profile."""

import pytest

from gridcheck.symbolic import terms as t
from gridcheck.symbolic.values import terms_in

MAKE = """
    #import <Metal/Metal.h>
    static id<MTLComputePipelineState> make(id<MTLLibrary> library, NSString *name) {
      NSError *error = nil;
      id<MTLFunction> function = [library newFunctionWithName:name];
      if (!function) { NSLog(@"no %@", name); return nil; }
      return [library.device newComputePipelineStateWithFunction:function error:&error];
    }
    #define GO(enc, pipeline, n) \\
      [enc setComputePipelineState:pipeline]; \\
      [enc dispatchThreadgroups:MTLSizeMake((n + 63) / 64, 1, 1) threadsPerThreadgroup:MTLSizeMake(64, 1, 1)]
    typedef id<MTLComputeCommandEncoder> Encoder;
    typedef id<MTLComputePipelineState> State;
"""

ENGINES = {
    "globals": """
        static State g_add, g_mul;
        int setup(id<MTLLibrary> library) {
          g_add = make(library, @"add");
          if (!g_add) return 0;
          g_mul = make(library, @"mul");
          return g_mul != nil;
        }
        void teardown(void) { g_add = nil; g_mul = nil; }
        void add(Encoder enc, int n) { if (!g_add) return; GO(enc, g_add, n); }
        void mul(Encoder enc, int n) { GO(enc, g_mul, n); }
    """,
    "struct fields": """
        typedef struct { State add, mul; int ready; } context;
        context *create(id<MTLLibrary> library) {
          context *c = (context *)calloc(1, sizeof *c);
          if (!c) return NULL;
          c->add = make(library, @"add");
          c->mul = make(library, @"mul");
          c->ready = 1;
          return c;
        }
        void add(context *c, Encoder enc, int n) { GO(enc, c->add, n); }
        void mul(context *c, Encoder enc, int n) { GO(enc, c->mul, n); }
        void both(context *c, Encoder enc) { add(c, enc, 1); add(c, enc, 2); }
    """,
    "a global struct": """
        static struct { id<MTLLibrary> library; struct { State add, mul; } kernels; } g;
        void setup(void) { g.kernels.add = make(g.library, @"add"); g.kernels.mul = make(g.library, @"mul"); }
        void add(Encoder enc, int n) { GO(enc, g.kernels.add, n); }
        void mul(Encoder enc, int n) { GO(enc, g.kernels.mul, n); }
    """,
    "an array indexed by an enum": """
        enum { ADD, MUL, COUNT };
        static const char *const names[COUNT] = {[ADD] = "add", [MUL] = "mul"};
        struct context { State states[COUNT]; };
        bool setup(struct context *c, id<MTLLibrary> library) {
          for (int i = 0; i < COUNT; i++) {
            c->states[i] = make(library, [NSString stringWithUTF8String:names[i]]);
            if (!c->states[i]) return false;
          }
          return true;
        }
        void add(struct context *c, Encoder enc, int n) { GO(enc, c->states[ADD], n); }
        void mul(struct context *c, Encoder enc, int n) { GO(enc, c->states[MUL], n); }
    """,
    "a setter that is told the slot": """
        static State states[2];
        static void load(id<MTLLibrary> library, int slot, const char *name) {
          states[slot] = make(library, [NSString stringWithFormat:@"%s", name]);
        }
        void setup(id<MTLLibrary> library) { load(library, 0, "add"); load(library, 1, "mul"); }
        void add(Encoder enc, int n) { GO(enc, states[0], n); }
        void mul(Encoder enc, int n) { GO(enc, states[1], n); }
    """,
    "an out parameter and a table": """
        static State g_add, g_mul;
        static BOOL load(id<MTLLibrary> library, NSString *name, State __strong *out) {
          *out = make(library, name);
          return *out != nil;
        }
        BOOL setup(id<MTLLibrary> library) {
          struct { NSString *name; State __strong *slot; } table[] = {{@"add", &g_add}, {@"mul", &g_mul}};
          for (size_t i = 0; i < sizeof table / sizeof *table; i++)
            if (!load(library, table[i].name, table[i].slot)) return NO;
          return YES;
        }
        void add(Encoder enc, int n) { GO(enc, g_add, n); }
        void mul(Encoder enc, int n) { GO(enc, g_mul, n); }
    """,
    "a dictionary filled from a list": """
        @interface Engine : NSObject
        @property (nonatomic, strong) NSMutableDictionary<NSString *, State> *states;
        @end
        @implementation Engine
        - (instancetype)initWithLibrary:(id<MTLLibrary>)library {
          if ((self = [super init])) {
            _states = [NSMutableDictionary dictionary];
            for (NSString *name in @[@"add", @"mul"]) _states[name] = make(library, name);
          }
          return self;
        }
        - (void)add:(Encoder)enc count:(int)n { GO(enc, self.states[@"add"], n); }
        - (void)mul:(Encoder)enc count:(int)n { GO(enc, [_states objectForKey:@"mul"], n); }
        @end
    """,
    "a dictionary of every function": """
        static NSMutableDictionary *states;
        void setup(id<MTLLibrary> library) {
          states = [NSMutableDictionary new];
          for (NSString *name in library.functionNames) states[name] = make(library, name);
        }
        void add(Encoder enc, int n) { GO(enc, states[@"add"], n); }
        void mul(Encoder enc, int n) { GO(enc, states[@"mul"], n); }
    """,
    "a cache": """
        @interface Engine : NSObject { NSMutableDictionary *_cache; id<MTLLibrary> _library; }
        @end
        @implementation Engine
        - (State)stateNamed:(NSString *)name {
          @synchronized (self) {
            State state = _cache[name];
            if (state == nil) { state = make(_library, name); _cache[name] = state; }
            return state;
          }
        }
        - (void)add:(Encoder)enc count:(int)n { GO(enc, [self stateNamed:@"add"], n); }
        - (void)mul:(Encoder)enc count:(int)n { GO(enc, [self stateNamed:@"mul"], n); }
        @end
    """,
    "properties behind a C API": """
        @interface Engine : NSObject
        @property (strong) State add;
        @property (strong) State mul;
        @end
        @implementation Engine
        @end
        void *create(id<MTLLibrary> library) {
          Engine *engine = [[Engine alloc] init];
          engine.add = make(library, @"add");
          engine.mul = make(library, @"mul");
          return (__bridge_retained void *)engine;
        }
        void add(void *handle, Encoder enc, int n) { Engine *e = (__bridge Engine *)handle; GO(enc, e.add, n); }
        void mul(void *handle, Encoder enc, int n) { GO(enc, ((__bridge Engine *)handle).mul, n); }
    """,
    "dispatch_once and lazy statics": """
        void add(id<MTLLibrary> library, Encoder enc, int n) {
          static State state;
          static dispatch_once_t once;
          dispatch_once(&once, ^{ state = make(library, @"add"); });
          GO(enc, state, n);
        }
        void mul(id<MTLLibrary> library, Encoder enc, int n) {
          static State state = nil;
          if (!state) state = make(library, @"mul");
          GO(enc, state, n);
        }
    """,
    "blocks": """
        static void submit(id<MTLCommandQueue> queue, void (^body)(Encoder)) {
          id<MTLCommandBuffer> commands = [queue commandBuffer];
          Encoder enc = [commands computeCommandEncoder];
          body(enc);
          [enc endEncoding];
          [commands commit];
        }
        void add(id<MTLLibrary> library, id<MTLCommandQueue> queue, int n) {
          submit(queue, ^(Encoder enc) { GO(enc, make(library, @"add"), n); });
        }
        void mul(id<MTLLibrary> library, dispatch_queue_t serial, Encoder enc, int n) {
          dispatch_sync(serial, ^{ @autoreleasepool { GO(enc, make(library, @"mul"), n); } });
        }
    """,
    "a block that is kept for later": """
        struct context { void (^work)(Encoder, int); State add, mul; };
        void setup(struct context *c, id<MTLLibrary> l) { c->add = make(l, @"add"); c->mul = make(l, @"mul"); }
        void add(struct context *c) { c->work = Block_copy(^(Encoder enc, int n) { GO(enc, c->add, n); }); }
        void mul(struct context *c, dispatch_queue_t queue, Encoder enc, int n) {
          dispatch_apply(4, queue, ^(size_t i) { GO(enc, c->mul, n); });
        }
    """,
    "a wrapper that takes the name": """
        static id<MTLLibrary> library;
        static void run(Encoder enc, const char *name, int n) { GO(enc, make(library, @(name)), n); }
        void add(Encoder enc, int n) { run(enc, "add", n); }
        void mul(Encoder enc, int n) { run(enc, "mul", n); }
    """,
    "a wrapper that takes a slot": """
        enum kernel { ADD, MUL };
        static State states[2];
        void setup(id<MTLLibrary> l) { states[ADD] = make(l, @"add"); states[MUL] = make(l, @"mul"); }
        static void run(Encoder enc, enum kernel which, MTLSize groups) {
          [enc setComputePipelineState:states[which]];
          [enc dispatchThreadgroups:groups threadsPerThreadgroup:MTLSizeMake(64, 1, 1)];
        }
        void add(Encoder enc, int n) { run(enc, ADD, MTLSizeMake((n + 63) / 64, 1, 1)); }
        void mul(Encoder enc, int n) { run(enc, MUL, MTLSizeMake((n + 63) / 64, 1, 1)); }
    """,
    "a wrapper over a dictionary": """
        static NSDictionary *states;
        void setup(id<MTLLibrary> l) { states = @{@"plus": make(l, @"add"), @"times": make(l, @"mul")}; }
        static void run(Encoder enc, NSString *key, int n) { GO(enc, states[key], n); }
        void add(Encoder enc, int n) { run(enc, @"plus", n); }
        void mul(Encoder enc, int n) { run(enc, @"times", n); }
    """,
    "one object for each kernel": """
        @interface Kernel : NSObject
        @property (strong) State state;
        @end
        @implementation Kernel
        - (instancetype)initWithLibrary:(id<MTLLibrary>)library name:(NSString *)name {
          self = [super init];
          if (self) _state = make(library, name);
          return self;
        }
        - (void)encode:(Encoder)enc count:(int)n { GO(enc, _state, n); }
        @end
        static Kernel *g_add, *g_mul;
        void setup(id<MTLLibrary> library) {
          g_add = [[Kernel alloc] initWithLibrary:library name:@"add"];
          g_mul = [[Kernel alloc] initWithLibrary:library name:@"mul"];
        }
        void add(Encoder enc, int n) { [g_add encode:enc count:n]; }
        void mul(Encoder enc, int n) { [g_mul encode:enc count:n]; }
    """,
    "a shared instance": """
        @interface Engine : NSObject
        @property (readonly) State add;
        @property (readonly) State mul;
        @end
        @implementation Engine
        + (instancetype)shared {
          static Engine *engine;
          static dispatch_once_t once;
          dispatch_once(&once, ^{ engine = [Engine new]; });
          return engine;
        }
        - (instancetype)init {
          if (!(self = [super init])) return nil;
          id<MTLLibrary> library = [MTLCreateSystemDefaultDevice() newDefaultLibrary];
          if (!library) return nil;
          _add = make(library, @"add");
          _mul = make(library, @"mul");
          return self;
        }
        @end
        void add(Encoder enc, int n) { GO(enc, [Engine shared].add, n); }
        void mul(Encoder enc, int n) { GO(enc, Engine.shared.mul, n); }
    """,
    "a list of every function": """
        static State states[64];
        static const char *names[64];
        void setup(id<MTLLibrary> library) {
          NSArray<NSString *> *all = library.functionNames;
          for (size_t i = 0; i < all.count; i++) { states[i] = make(library, all[i]); names[i] = all[i].UTF8String; }
        }
        static State get(const char *name) {
          for (int i = 0; states[i]; i++) if (!strcmp(names[i], name)) return states[i];
          abort();
        }
        void add(Encoder enc, int n) { GO(enc, get("add"), n); }
        void mul(Encoder enc, int n) { GO(enc, get("mul"), n); }
    """,
    "a completion handler": """
        static State later(id<MTLLibrary> library, NSString *name) {
          __block State made = nil;
          [library.device newComputePipelineStateWithFunction:[library newFunctionWithName:name]
                                            completionHandler:^(State state, NSError *error) { made = state; }];
          return made;
        }
        void add(id<MTLLibrary> library, Encoder enc, int n) { GO(enc, later(library, @"add"), n); }
        void mul(id<MTLLibrary> library, Encoder enc, int n) { GO(enc, later(library, @"mul"), n); }
    """,
    "a cache in a C array": """
        static struct { char name[64]; State state; } cache[32];
        static int cached;
        static id<MTLLibrary> library;
        static State get(const char *name) {
          for (int i = 0; i < cached; i++) if (strcmp(cache[i].name, name) == 0) return cache[i].state;
          State state = make(library, [NSString stringWithUTF8String:name]);
          strncpy(cache[cached].name, name, 63);
          cache[cached++].state = state;
          return state;
        }
        void add(Encoder enc, int n) { GO(enc, get("add"), n); }
        void mul(Encoder enc, int n) { GO(enc, get("mul"), n); }
    """,
}

CXX_ENGINES = {
    "members set by a constructor": """
        class Engine {
         public:
          explicit Engine(id<MTLLibrary> library) : add_(make(library, @"add")) { mul_ = make(library, @"mul"); }
          void add(Encoder enc, int n) { GO(enc, add_, n); }
          void mul(Encoder enc, int n) { GO(enc, mul_, n); }
         private:
          State add_, mul_;
        };
    """,
    "a private implementation": """
        #include <memory>
        class Engine {
         public:
          explicit Engine(id<MTLLibrary> library);
          void add(Encoder enc, int n);
          void mul(Encoder enc, int n);
         private:
          struct Impl;
          std::unique_ptr<Impl> impl_;
        };
        struct Engine::Impl { State add, mul; };
        Engine::Engine(id<MTLLibrary> library) : impl_(std::make_unique<Impl>()) {
          impl_->add = make(library, @"add");
          impl_->mul = make(library, @"mul");
        }
        void Engine::add(Encoder enc, int n) { GO(enc, impl_->add, n); }
        void Engine::mul(Encoder enc, int n) { GO(enc, impl_->mul, n); }
    """,
    "a map filled at start-up": """
        #include <string>
        #include <unordered_map>
        struct Engine {
          std::unordered_map<std::string, State> states;
          void load(id<MTLLibrary> library) {
            for (const char *name : {"add", "mul"}) states[name] = make(library, @(name));
          }
          void add(Encoder enc, int n) { GO(enc, states.at("add"), n); }
          void mul(Encoder enc, int n) { GO(enc, states["mul"], n); }
        };
    """,
    "kernel objects as members": """
        struct Kernel {
          State state;
          Kernel(id<MTLLibrary> library, NSString *name) : state(make(library, name)) {}
          void run(Encoder enc, int n) const { GO(enc, state, n); }
        };
        struct Engine {
          Kernel add_, mul_;
          explicit Engine(id<MTLLibrary> library) : add_(library, @"add"), mul_(library, @"mul") {}
          void add(Encoder enc, int n) { add_.run(enc, n); }
          void mul(Encoder enc, int n) { mul_.run(enc, n); }
        };
    """,
    "a record returned by value": """
        struct Kernels { State add, mul; };
        Kernels load(id<MTLLibrary> library) { return {make(library, @"add"), make(library, @"mul")}; }
        void add(const Kernels &k, Encoder enc, int n) { GO(enc, k.add, n); }
        void mul(const Kernels &k, Encoder enc, int n) { GO(enc, k.mul, n); }
    """,
    "a function-local singleton": """
        struct Engine {
          State add, mul;
          Engine() {
            id<MTLLibrary> library = [MTLCreateSystemDefaultDevice() newDefaultLibrary];
            add = make(library, @"add");
            mul = make(library, @"mul");
          }
          static Engine &get() { static Engine engine; return engine; }
        };
        void add(Encoder enc, int n) { GO(enc, Engine::get().add, n); }
        void mul(Encoder enc, int n) { static State state = Engine::get().mul; GO(enc, state, n); }
    """,
    "a virtual interface": """
        struct Backend {
          virtual void select(const char *name) = 0;
          virtual void launch(int x, int y, int z) = 0;
        };
        struct MetalBackend : Backend {
          id<MTLLibrary> library;
          Encoder enc;
          void select(const char *name) override { [enc setComputePipelineState:make(library, @(name))]; }
          void launch(int x, int y, int z) override {
            [enc dispatchThreadgroups:MTLSizeMake(x, y, z) threadsPerThreadgroup:MTLSizeMake(64, 1, 1)];
          }
        };
        void add(Backend &gpu, int n) { gpu.select("add"); gpu.launch((n + 63) / 64, 1, 1); }
        void mul(Backend *gpu, int n) { gpu->select("mul"); gpu->launch((n + 63) / 64, 1, 1); }
    """,
    "a lambda that launches": """
        void add_mul(id<MTLLibrary> library, Encoder enc, int n) {
          auto run = [&](NSString *name) { GO(enc, make(library, name), n); };
          run(@"add");
          run(@"mul");
        }
    """,
    "a queue in a member": """
        #include <vector>
        struct Job { State state; int groups; };
        struct Stream {
          std::vector<Job> jobs;
          void push(State state, int groups) { jobs.push_back({state, groups}); }
          void flush(Encoder enc) {
            for (const Job &job : jobs) {
              [enc setComputePipelineState:job.state];
              [enc dispatchThreadgroups:MTLSizeMake(job.groups, 1, 1) threadsPerThreadgroup:MTLSizeMake(64, 1, 1)];
            }
            jobs.clear();
          }
        };
        void add(Stream &stream, id<MTLLibrary> l, int n) { stream.push(make(l, @"add"), (n + 63) / 64); }
        void mul(Stream &stream, id<MTLLibrary> l, int n) { stream.push(make(l, @"mul"), (n + 63) / 64); }
    """,
}


@pytest.mark.parametrize("idiom", [*ENGINES, *CXX_ENGINES])
def test_each_launch_finds_its_own_kernel(sites, idiom):
    name, source = ("engine.m", ENGINES[idiom]) if idiom in ENGINES else ("engine.mm", CXX_ENGINES[idiom])
    found = sites({name: MAKE + source})
    assert [launch.kernels for launch in sites.report.launches] == [["add"], ["mul"]]
    for site in found:
        assert site.names[0] in site.function
        assert site.grid[0].endswith("n + 63) / 64")
        assert site.threads == ["64", "1", "1"]


def test_one_object_of_a_reusable_class_does_not_stand_for_the_others(sites):
    source = """
        struct Kernel {
          State state;
          Kernel(id<MTLLibrary> library, NSString *name) : state(make(library, name)) {}
        };
        void warm_up(id<MTLLibrary> library) { Kernel kernel(library, @"add"); }
        void launch(const Kernel &kernel, Encoder enc, int n) { GO(enc, kernel.state, n); }
    """
    assert sites({"engine.mm": MAKE + source}) == []
    assert [(launch.function, launch.kernels) for launch in sites.report.launches] == [("launch", [])]


def test_a_launch_over_two_of_its_arguments_is_no_wrapper(sites):
    source = """
        struct context { State add; };
        void setup(struct context *c, id<MTLLibrary> library) { c->add = make(library, @"add"); }
        void add(struct context *c, Encoder enc, int x, int y, int z) {
          [enc setComputePipelineState:c->add];
          [enc dispatchThreads:MTLSizeMake(x, y, z) threadsPerThreadgroup:MTLSizeMake(64, 1, 1)];
        }
        void twice(struct context *c, Encoder enc) { add(c, enc, 1, 1, 1); add(c, enc, 2, 2, 2); }
    """
    assert [(site.function, site.names, site.grid) for site in sites({"engine.m": MAKE + source})] == [
        ("add", ["add"], ["x", "y", "z"])
    ]


def test_the_name_of_the_device_is_an_input(sites):
    source = """
        void add(id<MTLLibrary> library, Encoder enc, int n) {
          GO(enc, make(library, [library.device.name containsString:@"M1"] ? @"add_16" : @"add_32"), n);
        }
    """
    (site,) = sites({"engine.m": MAKE + source})
    assert site.names == ["add_16", "add_32"]
    assert not any(term.kinds & t.LOST for term in terms_in(site.launch.pipeline))


def test_only_a_lookup_that_the_pipeline_is_stored_under_gives_its_key(sites):
    def key(source):
        site = sites({"engine.m": MAKE + source})[0]
        return site.launch.pipeline.key and site.launch.pipeline.key.literal

    unrelated = """
        void add(id<MTLLibrary> library, NSMutableDictionary *settings, Encoder enc, int n) {
          NSLog(@"%@ %@", settings[@"path"], NSProcessInfo.processInfo.environment[@"PATH"]);
          GO(enc, make(library, @"add"), n);
        }
    """
    assert key(ENGINES["a cache"]) == "add"
    assert key(unrelated) is None


@pytest.mark.parametrize(
    ("change", "kernels"),
    [
        ('void speed_up(id<MTLLibrary> library) { current = make(library, @"add_fast"); }', ["add", "add_fast"]),
        ("void choose(State other) { current = other; }", []),
    ],
)
def test_a_pipeline_that_something_else_replaces_is_not_taken_as_the_first(sites, change, kernels):
    source = """
        static State current;
        void setup(id<MTLLibrary> library) { current = make(library, @"add"); }
        void add(Encoder enc, int n) { GO(enc, current, n); }
    """
    sites({"engine.m": MAKE + source + change})
    assert [launch.kernels for launch in sites.report.launches] == [kernels]


@pytest.mark.parametrize(("change", "kept"), [("", True), ("void resize(int n) { *(int *)grid.contents = n; }", False)])
def test_an_indirect_grid_keeps_its_first_value_only_if_nothing_else_writes_it(sites, change, kept):
    source = """
        static id<MTLBuffer> grid;
        void setup(id<MTLDevice> device) {
          grid = [device newBufferWithLength:12 options:0];
          *(int *)grid.contents = 10;
        }
        void add(id<MTLLibrary> library, Encoder enc) {
          [enc setComputePipelineState:make(library, @"add")];
          [enc dispatchThreadgroupsWithIndirectBuffer:grid indirectBufferOffset:0
                                threadsPerThreadgroup:MTLSizeMake(64, 1, 1)];
        }
    """
    (site,) = sites({"engine.m": MAKE + source + change})
    assert (t.const(10) in terms_in(site.launch.memory)) == kept
