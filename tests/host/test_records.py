"""What a launch records of its buffers, textures, encoder and loops."""

from gridcheck.ir.types import UINT
from gridcheck.records.launch import BufferSlice
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.show import show

PRELUDE = """
    #import <Metal/Metal.h>
    static id<MTLComputePipelineState> load(id<MTLLibrary> lib, NSString *name) {
      return [lib.device newComputePipelineStateWithFunction:[lib newFunctionWithName:name] error:nil];
    }
    #define USE(enc, name) [enc setComputePipelineState:load(lib, @name)]
    #define GO(enc, x) [enc dispatchThreadgroups:MTLSizeMake(x, 1, 1) threadsPerThreadgroup:MTLSizeMake(32, 1, 1)]
    #define RUN(...) void run(id<MTLLibrary> lib, id<MTLCommandBuffer> commands, __VA_ARGS__)
"""


def test_buffers_keep_their_allocation_and_say_who_filled_them(sites):
    source = """
        static id<MTLBuffer> scratch;
        RUN(id<MTLBuffer> given, const float *data, uint32_t n) {
          id<MTLBuffer> zeros = [lib.device newBufferWithLength:n * 4ul options:0];
          id<MTLBuffer> copy = [lib.device newBufferWithLength:64 options:0];
          memcpy(copy.contents, data, 64);
          scratch = [lib.device newBufferWithLength:128 options:0];
          id<MTLComputeCommandEncoder> enc = [commands computeCommandEncoder];
          USE(enc, "a");
          [enc setBuffer:zeros offset:16 atIndex:0];
          [enc setBuffer:copy offset:0 atIndex:1];
          [enc setBuffer:scratch offset:0 atIndex:2];
          [enc setBuffer:given offset:0 atIndex:3];
          for (uint32_t done = 0; done < n; done += 8) GO(enc, done + 1);
        }"""
    (site,) = sites({"a.m": PRELUDE + source})
    run, launch = site.run, site.launch
    bound = [launch.bindings.get(index).value for index in range(4)]
    buffers = [each.buffer for each in bound]
    assert bound[0].offset.value == 16
    assert [show(run.length_of(each)) for each in buffers] == ["4 * n", "64", "128", "given.length"]
    assert [run.allocations[each].kept for each in buffers[:3]] == [False, False, True]
    assert [run.allocations[each].name for each in buffers[:3]] == ["zeros", "copy", "scratch"]
    assert [each in launch.filled for each in buffers] == [False, True, False, False]
    (loop,) = launch.loops
    assert launch.grid[0] is loop.counter * 8 + 1
    assert show(loop.count) == "(n + 7) / 8"


def test_encoders_have_their_own_state_and_barriers(sites):
    source = """
        RUN(id<MTLCommandBuffer> others, id<MTLBuffer> x, id<MTLBuffer> y, int again) {
          id<MTLComputeCommandEncoder> a = [commands computeCommandEncoderWithDispatchType:MTLDispatchTypeConcurrent];
          id<MTLComputeCommandEncoder> b = [others computeCommandEncoder];
          USE(a, "a");
          USE(b, "b");
          [a setBuffer:x offset:0 atIndex:0];
          [b setBuffer:y offset:0 atIndex:0];
          GO(a, 1);
          id<MTLResource> fenced[] = {x};
          [a memoryBarrierWithResources:fenced count:1];
          GO(a, 2);
          GO(b, 3);
          if (again) { [b endEncoding]; b = [others computeCommandEncoder]; USE(b, "b"); }
          GO(b, 4);
        }"""
    found = sites({"a.m": PRELUDE + source})
    assert [site.names for site in found] == [["a"], ["a"], ["b"], ["b"]]
    assert [show(site.launch.bindings.get(0).value.buffer) for site in found[:3]] == ["x", "x", "y"]
    assert [site.launch.concurrent for site in found] == [t.TRUE, t.TRUE, t.FALSE, t.FALSE]
    assert found[0].launch.encoder is found[1].launch.encoder is not found[2].launch.encoder
    (barrier,) = found[1].launch.barriers
    assert ([show(each) for each in barrier.resources], barrier.buffers) == (["x"], False)
    assert found[3].launch.bindings.get(0).then is t.ZERO


def test_textures_constants_and_promises(sites):
    source = """
        RUN(id<MTLTexture> given, id<MTLBuffer> x, id<MTLBuffer> table, uint32_t w, uint32_t h) {
          MTLFunctionConstantValues *values = [MTLFunctionConstantValues new];
          [values setConstantValue:&w type:MTLDataTypeUInt atIndex:3];
          MTLComputePipelineDescriptor *wanted = [MTLComputePipelineDescriptor new];
          wanted.computeFunction = [lib newFunctionWithName:@"a" constantValues:values error:nil];
          wanted.maxTotalThreadsPerThreadgroup = 64;
          wanted.threadGroupSizeIsMultipleOfThreadExecutionWidth = YES;
          id<MTLComputePipelineState> state =
              [lib.device newComputePipelineStateWithDescriptor:wanted options:0 reflection:nil error:nil];
          MTLTextureDescriptor *flat = [MTLTextureDescriptor texture2DDescriptorWithPixelFormat:0 width:w height:9
                                                                                      mipmapped:NO];
          flat.height = h;
          id<MTLComputeCommandEncoder> enc = [commands computeCommandEncoder];
          id<MTLArgumentEncoder> arguments = [wanted.computeFunction newArgumentEncoderWithBufferIndex:0];
          [arguments setArgumentBuffer:table offset:0];
          [arguments setBuffer:x offset:8 atIndex:5];
          [enc setComputePipelineState:state];
          [enc setTexture:[lib.device newTextureWithDescriptor:flat] atIndex:0];
          [enc setTexture:given atIndex:1];
          GO(enc, given.width + state.maxTotalThreadsPerThreadgroup);
        }"""
    (site,) = sites({"a.m": PRELUDE + source})
    launch = site.launch
    made, given = (launch.textures.get(index).value for index in range(2))
    assert [show(size) for size in (made.width, made.height, made.depth, made.levels)] == ["w", "h", "1", "1"]
    assert launch.grid[0] is given.width + 64
    assert launch.pipeline.constants.get(3).data_type == UINT
    assert (launch.pipeline.promises.max_threads.value, launch.pipeline.promises.whole_simd_groups) == (64, t.TRUE)
    assert not launch.bindings.items
    (table,) = launch.encoded.values()
    assert isinstance(table.get(5).value, BufferSlice)
