"""What is known of an engine's state at a launch: set-ups, overrides, skipped calls and loops."""

from gridcheck.records.launch import PIPELINE_LIMIT
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Solver

PRELUDE = """
    #include <Metal/Metal.hpp>
    #include <stdexcept>
    using Encoder = MTL::ComputeCommandEncoder*;
    using State = MTL::ComputePipelineState*;
    extern MTL::Library* library;
    static State make(const char* name) {
      auto function = library->newFunction(NS::String::string(name, NS::UTF8StringEncoding));
      return library->device()->newComputePipelineState(function, (NS::Error**)nullptr);
    }
    #define GO(state, x, threads) \\
      enc->setComputePipelineState(state); enc->dispatchThreadgroups(MTL::Size(x, 1, 1), MTL::Size(threads, 1, 1))
"""


def values_of(site, term, most=6):
    solver, found = Solver(), []
    while len(found) < most and (
        model := solver.solve(site.launch.condition, *(t.negate(t.equal(term, v)) for v in found))
    ):
        found.append(model(term))
    return sorted(found)


def test_each_subclass_brings_its_own_pipeline_and_tile(sites):
    source = """
        struct Layer {
          State state;
          explicit Layer(const char* name) : state(make(name)) {}
          virtual int tile() const = 0;
          void encode(Encoder enc) { GO(state, tile(), 32); }
        };
        struct Add : Layer { Add() : Layer("add") {} int tile() const override { return 4; } };
        struct Mul : Layer { Mul() : Layer("mul") {} int tile() const override { return 8; } };
        struct Wide : Mul { int tile() const override { return 16; } };"""
    (site,) = sites({"a.cpp": PRELUDE + source})
    assert site.names == ["add", "mul"]
    assert values_of(site, site.launch.grid[0]) == [4, 8, 16]
    assert len(site.run.premises) == 2


def test_every_writer_of_a_setting_counts_with_its_checks(sites):
    source = """
        struct Engine {
          int tile;
          explicit Engine(int wanted) : tile(wanted) { if (wanted != 8 && wanted != 16) throw std::range_error(""); }
          void widen() { tile = 64; }
          void encode(Encoder enc) { GO(make("a"), tile, 32); }
        };"""
    (site,) = sites({"a.cpp": PRELUDE + source})
    assert values_of(site, site.launch.grid[0]) == [8, 16, 64]


def test_a_set_up_that_only_grows_has_run(sites):
    source = """
        struct Engine {
          int capacity = 0;
          State state;
          MTL::Buffer* scratch;
          void reserve(int n) {
            if (capacity >= n) return;
            capacity = n;
            state = make("a");
            scratch = library->device()->newBuffer(256, 0);
          }
          void encode(Encoder enc) { enc->setBuffer(scratch, 0, 0); GO(state, 1, 32); }
        };"""
    (site,) = sites({"a.cpp": PRELUDE + source})
    made = site.run.allocations[site.launch.bindings.get(0).value.buffer]
    assert (site.names, made.length.value, made.kept) == (["a"], 256, True)


def test_a_copy_of_a_device_limit_is_that_limit(sites):
    source = """
        struct Limits { unsigned most, width, other; };
        void describe(State state, Limits* into, unsigned other) {
          const auto width = state->threadExecutionWidth();
          into->most = state->maxTotalThreadsPerThreadgroup();
          into->width = width;
          into->other = other;
        }
        void encode(Encoder enc, const Limits& limits) { GO(make("a"), limits.width + limits.other, limits.most); }"""
    (site,) = sites({"a.cpp": PRELUDE + source})
    assert site.launch.threads[0] is PIPELINE_LIMIT
    assert site.grid[0] == "limits.other + 32"


def test_a_number_that_a_skipped_call_may_change_is_not_kept(sites):
    source = """
        struct Clip { int frames, channels; };
        static int pages = 1;
        static void add_pages(int count) { for (int i = 0; i < count; ++i) pages += 2; }
        static void other(Encoder enc, Clip* clip) { clip->frames += 1; GO(make("b"), 1, 1); }
        void encode(Encoder enc, Clip* clip) {
          const int frames = clip->frames, channels = clip->channels, before = pages;
          other(enc, clip);
          add_pages(3);
          enc->setBytes(&frames, 4, 0);
          GO(make("a"), clip->frames - frames, (clip->channels - channels) + (pages - before));
        }"""
    site = next(each for each in sites({"a.cpp": PRELUDE + source}) if each.names == ["a"])
    assert site.launch.grid[0].kinds & t.LOST
    assert site.launch.threads[0].value == 6


def test_objects_made_in_a_loop_are_new_each_time(sites):
    source = """
        void encode(MTL::CommandBuffer* commands, const bool* wanted, unsigned n) {
          for (unsigned i = 0; i < n; ++i) {
            if (!wanted[i]) continue;
            Encoder enc = commands->computeCommandEncoder();
            enc->setBuffer(library->device()->newBuffer(&i, 4, 0), 0, 0);
            GO(make("a"), i + 1, 32);
          }
          commands->commit();
        }"""
    (site,) = sites({"a.cpp": PRELUDE + source})
    assert not site.launch.gaps
    assert site.launch.bindings.get(0).value.buffer in site.launch.memory


def test_a_tensor_knows_its_shape_and_its_allocation(sites):
    source = """
        #include <torch/extension.h>
        #import <Metal/Metal.h>
        #include <unistd.h>
        void encode(id<MTLComputeCommandEncoder> enc, id<MTLLibrary> lib, const torch::Tensor& x, int file) {
          TORCH_CHECK(x.dim() == 2 && x.is_contiguous());
          int header[4];
          read(file, header, sizeof header);
          torch::Tensor y = torch::empty({x.size(0), 3}, x.options().dtype(torch::kHalf));
          id<MTLFunction> function = [lib newFunctionWithName:@"a"];
          [enc setComputePipelineState:[lib.device newComputePipelineStateWithFunction:function error:nil]];
          [enc setBuffer:(id<MTLBuffer>)y.storage().data() offset:y.storage_offset() atIndex:0];
          [enc dispatchThreads:MTLSizeMake(x.numel() - x.size(0) * x.stride(0) + 1, y.view({-1}).size(-1), header[2])
              threadsPerThreadgroup:MTLSizeMake(1, 1, 1)];
        }"""
    (site,) = sites({"a.mm": source})
    assert site.grid[:2] == ["1", "3 * x.shape[0]"]
    assert [symbol.kinds for symbol in symbols(site.launch.grid[2])] == [t.INPUT]
    assert show(site.run.length_of(site.launch.bindings.get(0).value.buffer)) == "6 * x.shape[0]"


def test_a_subclass_that_a_macro_declares_overrides_too(sites):
    source = """
        struct Layer {
          virtual int tile() const { return 4; }
          void encode(Encoder enc) { GO(make("a"), tile(), 32); }
        };
        #define DECLARE(name) struct name##Layer : Layer { int tile() const override; }
        DECLARE(Wide);
        int WideLayer::tile() const { return 2 * Layer::tile(); }"""
    (site,) = sites({"a.cpp": PRELUDE + source})
    assert values_of(site, site.launch.grid[0]) == [4, 8]


def test_a_zeroed_record_that_an_unknown_call_is_given_is_forgotten(sites):
    source = """
        struct Plan { int groups; };
        void fill(Plan& plan);
        void encode(Encoder enc) { Plan plan{}; fill(plan); GO(make("a"), plan.groups, 32); }"""
    (site,) = sites({"a.cpp": PRELUDE + source})
    assert site.launch.grid[0].kinds & t.LOST


def test_a_way_out_of_a_loop_loses_only_the_fields_that_it_sets(sites):
    source = """
        struct Job { int rows, status; };
        bool fails(int);
        void encode(Encoder enc, Job* job, int n) {
          for (int i = 0; i < n; i++) if (fails(i)) { job->status = 1; break; }
          GO(make("a"), job->rows, job->status);
        }"""
    (site,) = sites({"a.cpp": PRELUDE + source})
    assert site.grid[0] == "job.rows"
    assert site.launch.threads[0].kinds & t.LOST


def test_a_member_of_an_absent_type_is_an_input_until_its_object_is_changed(sites):
    source = """
        #include <imaging/core.hpp>
        void read(Encoder enc, const im::Picture& in) { if (!in.empty()) { GO(make("a"), in.cols, in.size(1)); } }
        void grow(Encoder enc, im::Picture& in) { int before = in.cols; in.grow(2); GO(make("b"), before, in.cols); }"""
    read, grow = sites({"a.cpp": PRELUDE + source}, broken=True)
    assert (read.grid[0], read.threads[0], grow.grid[0]) == ("in.cols", "in.size(1)", "in.cols")
    assert grow.launch.threads[0].kinds & t.LOST


def test_a_launcher_that_is_given_a_context_leaves_its_pipelines(sites):
    source = """
        struct Context { State first, second; };
        static void warm(Encoder enc, Context& c) { GO(c.first, 1, 32); }
        void run(Encoder enc) { Context c{make("a"), make("b")}; warm(enc, c); GO(c.second, 2, 32); }"""
    assert sorted(name for site in sites({"a.cpp": PRELUDE + source}) for name in site.names) == ["a", "b"]


def test_a_flag_that_a_kernel_may_set_is_data_when_it_is_read_back(sites):
    source = """
        void run(MTL::CommandBuffer* commands, Encoder enc) {
          auto* flag = library->device()->newBuffer(4, 0);
          *(int*)flag->contents() = 1;
          enc->setBuffer(flag, 0, 0);
          GO(make("a"), 1, 32);
          commands->commit();
          if (*(int*)flag->contents() != 1) { GO(make("b"), 1, 32); }
        }"""
    assert [site.names for site in sites({"a.cpp": PRELUDE + source})] == [["a"], ["b"]]


def test_a_field_that_a_set_up_leaves_zero_is_unknown_if_another_function_sets_it(sites):
    source = """
        struct Context { State state; MTL::Buffer* weights; };
        static Context* context;
        void open() { context = (Context*)calloc(1, sizeof(Context)); Context made{make("a")}; *context = made; }
        void attach(Context* c, MTL::Buffer* weights) { c->weights = weights; }
        void run(Encoder enc) { if (context->weights) { GO(context->state, 1, 32); } }"""
    assert [site.names for site in sites({"a.cpp": PRELUDE + source})] == [["a"]]
