"""Engines written with metal-cpp and the standard library, with no profile."""

import pytest

from gridcheck.symbolic.show import show

PRELUDE = """
    #include <Metal/Metal.hpp>
    #include <array>
    #include <format>
    #include <functional>
    #include <map>
    #include <memory>
    #include <mutex>
    #include <optional>
    #include <string>
    #include <string_view>
    #include <unordered_map>
    #include <vector>
    using Encoder = MTL::ComputeCommandEncoder*;
    using State = MTL::ComputePipelineState*;
    static State make(MTL::Library* library, std::string_view name) {
      auto text = NS::String::string(std::string(name).c_str(), NS::UTF8StringEncoding);
      auto function = NS::TransferPtr(library->newFunction(text));
      NS::Error* error = nullptr;
      return library->device()->newComputePipelineState(function.get(), &error);
    }
    #define GO(enc, pipeline, n) \\
      enc->setComputePipelineState(pipeline); \\
      enc->dispatchThreadgroups(MTL::Size::Make((n + 63) / 64, 1, 1), MTL::Size{64, 1, 1})
"""
BOTH = """
    void add(Engine& e, Encoder enc, int n) { GO(enc, %s, n); }
    void mul(Engine& e, Encoder enc, int n) { GO(enc, %s, n); }
"""

ENGINES = {
    "shared pointers": (
        """struct Engine {
          NS::SharedPtr<MTL::ComputePipelineState> a, m;
          void init(MTL::Library* l) { a = NS::TransferPtr(make(l, "add")); m = NS::TransferPtr(make(l, "mul")); }
        };""",
        "e.a.get()",
        "e.m.get()",
    ),
    "unique pointers": (
        """struct Release { void operator()(NS::Object* o) const { o->release(); } };
        struct Engine {
          std::unique_ptr<MTL::ComputePipelineState, Release> a, m;
          void init(MTL::Library* l) { a.reset(make(l, "add")); m.reset(make(l, "mul")); }
        };""",
        "e.a.get()",
        "e.m.get()",
    ),
    "an array indexed by an enum class": (
        """enum class Op { add, mul };
        constexpr std::array<const char*, 2> names{"add", "mul"};
        struct Engine {
          std::array<State, 2> states{};
          Engine(MTL::Library* l) { for (size_t i = 0; i < names.size(); ++i) states[i] = make(l, names[i]); }
          State get(Op op) const { return states[static_cast<size_t>(op)]; }
        };""",
        "e.get(Op::add)",
        "e.get(Op::mul)",
    ),
    "a vector filled in order": (
        """struct Engine {
          std::vector<State> states;
          Engine(MTL::Library* l) { for (auto name : {"add", "mul"}) states.push_back(make(l, name)); }
        };""",
        "e.states[0]",
        "e.states.at(1)",
    ),
    "a vector of named records": (
        """struct Entry { std::string name; int tile; State state; };
        struct Engine {
          std::vector<Entry> entries;
          Engine(MTL::Library* l) { for (auto name : {"add", "mul"}) entries.push_back({name, 64, make(l, name)}); }
          State get(const std::string& name) const {
            for (const auto& entry : entries) if (entry.name == name) return entry.state;
            throw 1;
          }
        };""",
        'e.get("add")',
        'e.get("mul")',
    ),
    "a map keyed by an enum": (
        """enum Op { ADD, MUL };
        struct Engine {
          std::map<Op, State> states;
          Engine(MTL::Library* l) { states.emplace(ADD, make(l, "add")); states.insert({MUL, make(l, "mul")}); }
        };""",
        "e.states.at(ADD)",
        "e.states.find(MUL)->second",
    ),
    "a cache with a lock and try_emplace": (
        """struct Engine {
          MTL::Library* library;
          std::mutex lock;
          std::unordered_map<std::string, State> cache;
          State get(std::string_view name) {
            std::lock_guard<std::mutex> guard(lock);
            auto [it, fresh] = cache.try_emplace(std::string(name), nullptr);
            if (fresh) it->second = make(library, name);
            return it->second;
          }
        };""",
        'e.get("add")',
        'e.get(std::format("{}{}", "m", "ul"))',
    ),
    "a cache keyed by a record": (
        """struct Key { int op, tile; auto operator<=>(const Key&) const = default; };
        struct Engine {
          MTL::Library* library;
          std::map<Key, State> cache;
          State get(Key key) {
            if (auto it = cache.find(key); it != cache.end()) return it->second;
            return cache[key] = make(library, key.op ? "mul" : "add");
          }
        };""",
        "e.get({0, 64})",
        "e.get({1, 64})",
    ),
    "call_once and optional": (
        """struct Engine {
          MTL::Library* library;
          std::once_flag once;
          State a = nullptr;
          std::optional<State> m;
          State first() { std::call_once(once, [this] { a = make(library, "add"); }); return a; }
          State second() { if (!m) m = make(library, "mul"); return *m; }
        };""",
        "e.first()",
        "e.second()",
    ),
    "default member initializers": (
        """struct Engine {
          MTL::Library* library;
          State a = make(library, "add"), m = make(library, "mul");
          explicit Engine(MTL::Library* l) : library(l) {}
        };""",
        "e.a",
        "e.m",
    ),
    "a base class that loads": (
        """struct Base { MTL::Library* library; State load(const char* name) { return make(library, name); } };
        struct Engine : Base {
          State a, m;
          bool init() { return (a = load("add")) && (m = load("mul")); }
        };""",
        "e.a",
        "e.m",
    ),
    "an X macro": (
        """#define KERNELS(X) X(add) X(mul)
        #define FIELD(name) State name##_state;
        #define LOAD(name) name##_state = make(l, #name);
        struct Engine {
          KERNELS(FIELD)
          void init(MTL::Library* l) { KERNELS(LOAD) }
        };""",
        "e.add_state",
        "e.mul_state",
    ),
}


@pytest.mark.parametrize("idiom", ENGINES)
def test_each_launch_finds_its_own_kernel(sites, idiom):
    engine, first, second = ENGINES[idiom]
    found = sites({"engine.cpp": PRELUDE + engine + BOTH % (first, second)})
    assert [(site.function, site.names, site.grid[0]) for site in found] == [
        (name, [name], "(n + 63) / 64") for name in ("add", "mul")
    ]


def test_a_variadic_helper_binds_its_arguments_in_order(sites):
    source = """
        static void bind(Encoder enc, int index, MTL::Buffer* buffer) { enc->setBuffer(buffer, 0, index); }
        template <class T> void bind(Encoder enc, int index, const T& v) { enc->setBytes(&v, sizeof v, index); }
        template <class... A> void launch(Encoder enc, State state, MTL::Size groups, A... arguments) {
          int index = 0;
          enc->setComputePipelineState(state);
          (bind(enc, index++, arguments), ...);
          enc->dispatchThreadgroups(groups, MTL::Size(64, 1, 1));
        }
        void add(MTL::Library* l, Encoder enc, MTL::Buffer* y, int n) { launch(enc, make(l, "add"), {1, 1, 1}, y, n); }
    """
    (site,) = sites({"engine.cpp": PRELUDE + source})
    assert site.function == "add"
    assert show(site.launch.bindings.get(0).value.buffer) == "y"
    assert show(site.launch.bindings.get(1).value.value) == "n"


def test_a_builder_that_chains_its_calls_is_a_wrapper(sites):
    source = """
        class Pass {
         public:
          Pass(Encoder enc, State state) : enc_(enc) { enc_->setComputePipelineState(state); }
          Pass& buffer(MTL::Buffer* b) { enc_->setBuffer(b, 0, next_++); return *this; }
          Pass& groups(size_t x) { groups_ = x; return *this; }
          void run() { enc_->dispatchThreadgroups(MTL::Size(groups_, 1, 1), MTL::Size(64, 1, 1)); }
         private:
          Encoder enc_;
          size_t next_ = 0, groups_ = 1;
        };
        void add(MTL::Library* l, Encoder enc, MTL::Buffer* x, MTL::Buffer* y, int n) {
          Pass(enc, make(l, "add")).buffer(x).buffer(y).groups(n).run();
        }
        void mul(MTL::Library* l, Encoder enc, int n) { Pass(enc, make(l, "mul")).groups(2 * n).run(); }
    """
    found = sites({"engine.cpp": PRELUDE + source})
    assert [(site.function, site.names, site.grid[0]) for site in found] == [
        ("add", ["add"], "n"),
        ("mul", ["mul"], "2 * n"),
    ]
    assert show(found[0].launch.bindings.get(1).value.buffer) == "y"


def test_a_launch_sees_the_bindings_that_an_earlier_one_left(sites):
    source = """
        void add(MTL::Library* l, Encoder enc, MTL::Buffer* x, int n) {
          enc->setBuffer(x, 0, 0);
          GO(enc, make(l, "add"), n);
        }
        void mul(MTL::Library* l, Encoder enc, MTL::Buffer* x, MTL::Buffer* y, int n) {
          add(l, enc, x, n);
          enc->setBuffer(y, 0, 1);
          GO(enc, make(l, "mul"), n);
        }
    """
    bindings = sites({"engine.cpp": PRELUDE + source})[1].launch.bindings
    assert [show(bindings.get(index).value.buffer) for index in (0, 1)] == ["x", "y"]


def test_a_queued_launch_is_listed_where_it_is_queued_whatever_the_replay_does_to_it(sites):
    source = """
        struct Step { State state; int groups; };
        static void replay(Encoder enc, const std::vector<Step>& steps) {
          for (const Step& step : steps) {
            enc->setComputePipelineState(step.state);
            enc->dispatchThreadgroups(MTL::Size(step.groups - 1, 1, 1), MTL::Size(64, 1, 1));
          }
        }
        void add(MTL::Library* l, Encoder enc, int n) {
          std::vector<Step> steps;
          steps.push_back({make(l, "add"), n});
          replay(enc, steps);
        }
    """
    assert [(site.function, site.grid[0]) for site in sites({"engine.cpp": PRELUDE + source})] == [("add", "n - 1")]
