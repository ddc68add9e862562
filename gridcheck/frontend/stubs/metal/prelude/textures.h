// Textures, samplers and image blocks. Each handle takes 8 bytes, as it does in an argument buffer.
namespace metal {

enum class access { sample, read, write, read_write };
enum class coord { normalized, pixel };
enum class filter { nearest, linear, bicubic };
enum class min_filter { nearest, linear, bicubic };
enum class mag_filter { nearest, linear, bicubic };
enum class mip_filter { none, nearest, linear };
#define __GC_ADDRESS(name) enum class name { clamp_to_zero, clamp_to_edge, repeat, mirrored_repeat, clamp_to_border };
__GC_ADDRESS(address) __GC_ADDRESS(s_address) __GC_ADDRESS(t_address) __GC_ADDRESS(r_address)
enum class compare_func { none, less, less_equal, greater, greater_equal, equal, not_equal, always, never };
enum class border_color { transparent_black, opaque_black, opaque_white };
enum class component { x, y, z, w };
enum memory_coherence { memory_coherence_threadgroup, memory_coherence_device };

#define __GC_OPTION(name) struct name { template <class... A> constexpr explicit name(A...) {} };
__GC_OPTION(bias) __GC_OPTION(level) __GC_OPTION(min_lod_clamp) __GC_OPTION(lod_clamp) __GC_OPTION(max_anisotropy)
__GC_OPTION(gradient2d) __GC_OPTION(gradient3d) __GC_OPTION(gradientcube)

struct sampler {
  ulong handle;
  template <class... A> constexpr sampler(A...) : handle(0) {}
};

template <class T> struct sparse_color {
  T value() const;
  bool resident() const;
};

#define __GC_TEXTURE(name, Texel, Coordinate) \
  template <class T, access Access = access::sample, memory_coherence = memory_coherence_threadgroup> struct name { \
    ulong handle; \
    template <class... A> Texel read(Coordinate coord, A... rest) const; \
    template <class... A> Texel sample(sampler s, A... rest) const; \
    template <class... A> sparse_color<Texel> sparse_sample(sampler s, A... rest) const; \
    template <class... A> sparse_color<Texel> sparse_read(A... arguments) const; \
    template <class... A> float calculate_clamped_lod(sampler s, A... rest) const; \
    template <class... A> float calculate_unclamped_lod(sampler s, A... rest) const; \
    template <class... A> vec<T, 4> gather(sampler s, A... rest) const; \
    template <class... A> T sample_compare(sampler s, A... rest) const; \
    template <class... A> vec<T, 4> gather_compare(sampler s, A... rest) const; \
    template <class... A> void write(Texel color, Coordinate coord, A... rest) const; \
    template <class C, class... A> enable_if_t<__gc::number<C>, Texel> read(C coord, A... rest) const; \
    template <class C, class... A> enable_if_t<__gc::number<C>> write(Texel color, C coord, A... rest) const; \
    __GC_TEXEL_ATOMIC(compare_exchange_weak) __GC_TEXEL_ATOMIC(min) __GC_TEXEL_ATOMIC(max) \
    __GC_TEXEL_ATOMIC(load) __GC_TEXEL_ATOMIC(store) __GC_TEXEL_ATOMIC(exchange) __GC_TEXEL_ATOMIC(fetch_add) \
    __GC_TEXEL_ATOMIC(fetch_sub) __GC_TEXEL_ATOMIC(fetch_min) __GC_TEXEL_ATOMIC(fetch_max) \
    __GC_TEXEL_ATOMIC(fetch_and) __GC_TEXEL_ATOMIC(fetch_or) __GC_TEXEL_ATOMIC(fetch_xor) \
    uint get_width(uint lod = 0) const; \
    uint get_height(uint lod = 0) const; \
    uint get_depth(uint lod = 0) const; \
    uint get_array_size() const; \
    uint get_num_mip_levels() const; \
    uint get_num_samples() const; \
    void fence() const; \
  }; \
  template <class T, access A, memory_coherence C> bool is_null_texture(name<T, A, C> texture);
#define __GC_TEXEL_ATOMIC(name) template <class... A> vec<T, 4> atomic_##name(A... arguments) const;

namespace __gc {
template <class T> using color = vec<T, 4>;
}
#define __GC_COLOR(name, Coordinate) __GC_TEXTURE(name, __gc::color<T>, Coordinate)
__GC_COLOR(texture1d, uint) __GC_COLOR(texture1d_array, uint) __GC_COLOR(texture_buffer, uint)
__GC_COLOR(texture2d, uint2) __GC_COLOR(texture2d_array, uint2) __GC_COLOR(texture3d, uint3)
__GC_COLOR(texturecube, uint2) __GC_COLOR(texturecube_array, uint2)
__GC_COLOR(texture2d_ms, uint2) __GC_COLOR(texture2d_ms_array, uint2)
__GC_TEXTURE(depth2d, T, uint2) __GC_TEXTURE(depth2d_array, T, uint2) __GC_TEXTURE(depth2d_ms, T, uint2)
__GC_TEXTURE(depthcube, T, uint2) __GC_TEXTURE(depthcube_array, T, uint2)

struct imageblock_layout_explicit;
struct imageblock_layout_implicit;
template <class T, class Layout = imageblock_layout_explicit> struct imageblock {
  template <class... A> T* data(ushort2 coord, A... rest) const;
  template <class E, class... A> E slice(const E& member, A... size) const;
  T read(ushort2 coord) const;
  void write(T value, ushort2 coord) const;
  ushort get_width() const;
  ushort get_height() const;
};

template <class F> struct visible_function_table {
  ulong handle;
  F* operator[](uint index) const;
  uint size() const;
  bool empty() const;
};

// Indirect command buffers.
struct command_buffer { ulong handle; size_t size() const; };
struct compute_pipeline_state { ulong handle; };
struct compute_command {
  compute_command(command_buffer buffer, uint index);
  void set_compute_pipeline_state(compute_pipeline_state state);
  template <class T> void set_kernel_buffer(T* buffer, uint index);
  void set_threadgroup_memory_length(uint length, uint index);
  void concurrent_dispatch_threadgroups(uint3 threadgroups_per_grid, uint3 threads_per_threadgroup);
  void concurrent_dispatch_threads(uint3 threads_per_grid, uint3 threads_per_threadgroup);
  void set_barrier();
  void clear_barrier();
  void reset();
};

}
