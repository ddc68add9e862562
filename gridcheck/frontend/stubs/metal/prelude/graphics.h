// What drawing code needs, since it shares files with kernels, and the records that kernels fill in for Metal itself.
namespace metal {

enum class primitive_type { point, line, line_strip, triangle, triangle_strip };
struct render_pipeline_state { ulong handle; };
#define __GC_COMMAND(name) template <class... A> void name(A... arguments);
struct render_command {
  template <class Buffer> render_command(Buffer buffer, uint index);
  __GC_COMMAND(set_render_pipeline_state) __GC_COMMAND(set_vertex_buffer) __GC_COMMAND(set_fragment_buffer)
  __GC_COMMAND(draw_primitives) __GC_COMMAND(draw_indexed_primitives) __GC_COMMAND(draw_patches) __GC_COMMAND(reset)
};

struct rasterization_rate_map_data {};
struct rasterization_rate_map_decoder {
  rasterization_rate_map_decoder(const rasterization_rate_map_data& data);
  template <class V> V map_screen_to_physical_coordinates(V point, uint layer = 0) const;
  template <class V> V map_physical_to_screen_coordinates(V point, uint layer = 0) const;
};
template <class T> struct patch_control_point {
  T operator[](size_t index) const;
  size_t size() const;
};

#define __GC_PIXEL(name, Bits) \
  template <class T> struct name { \
    Bits bits; \
    name() = default; \
    name(T value); \
    operator T() const; \
  };
__GC_PIXEL(r8unorm, uchar) __GC_PIXEL(r8snorm, uchar) __GC_PIXEL(r16unorm, ushort) __GC_PIXEL(r16snorm, ushort)
__GC_PIXEL(rg8unorm, ushort) __GC_PIXEL(rg8snorm, ushort) __GC_PIXEL(rg16unorm, uint) __GC_PIXEL(rg16snorm, uint)
__GC_PIXEL(rgba8unorm, uint) __GC_PIXEL(srgba8unorm, uint) __GC_PIXEL(rgba8snorm, uint) __GC_PIXEL(rgba16unorm, ulong)
__GC_PIXEL(rgba16snorm, ulong)

}

struct MTLDispatchThreadgroupsIndirectArguments { uint threadgroupsPerGrid[3]; };
struct MTLDispatchThreadsIndirectArguments { uint threadsPerGrid[3], threadsPerThreadgroup[3]; };
struct MTLDrawPrimitivesIndirectArguments { uint vertexCount, instanceCount, vertexStart, baseInstance; };
struct MTLDrawIndexedPrimitivesIndirectArguments { uint indexCount, instanceCount, indexStart; int baseVertex; uint baseInstance; };
struct MTLIndirectCommandBufferExecutionRange { uint location, length; };
struct MTLQuadTessellationFactorsHalf { half edgeTessellationFactor[4], insideTessellationFactor[2]; };
struct MTLTriangleTessellationFactorsHalf { half edgeTessellationFactor[3], insideTessellationFactor; };
struct MTLAccelerationStructureInstanceDescriptor {
  packed_float3 transformationMatrix[4];
  uint options, mask, intersectionFunctionTableOffset, accelerationStructureIndex;
};
