// Ray tracing, as far as a kernel that casts rays needs it to parse.
namespace metal {
namespace raytracing {

struct instancing;
struct triangle_data;
struct curve_data;
struct world_space_data;
struct primitive_motion;
struct instance_motion;
struct extended_limits;
enum class intersection_type { none, triangle, bounding_box, curve };
enum class geometry_type { none = 0, triangle = 1, bounding_box = 2, curve = 4, all = 7 };
enum class forced_opacity { none, opaque, non_opaque };
enum class triangle_cull_mode { none, front, back };
enum class curve_type { round, flat, all };
enum class curve_basis { bspline, catmull_rom, linear, bezier, all };
enum class winding { clockwise, counterclockwise };

struct ray {
  float3 origin, direction;
  float min_distance, max_distance;
  ray(float3 origin = 0.0f, float3 direction = 0.0f, float min_distance = 0.0f, float max_distance = INFINITY);
};
template <class... Tags> struct acceleration_structure { ulong handle; };
typedef acceleration_structure<> primitive_acceleration_structure;
typedef acceleration_structure<instancing> instance_acceleration_structure;
template <class... Tags> struct intersection_function_table { ulong handle; };

template <class... Tags> struct intersection_result {
  intersection_type type;
  float distance, curve_parameter;
  uint primitive_id, geometry_id, instance_id, user_instance_id;
  const void* primitive_data;
  float2 triangle_barycentric_coord;
  bool triangle_front_facing;
  float4x3 world_to_object_transform, object_to_world_transform;
};
template <class... Tags> struct intersector {
  typedef intersection_result<Tags...> result_type;
  template <class... A> result_type intersect(ray r, A&&... rest);
  void assume_geometry_type(geometry_type type);
  void assume_identity_transforms(bool assume);
  void force_opacity(forced_opacity opacity);
  void accept_any_intersection(bool accept);
  void set_triangle_cull_mode(triangle_cull_mode mode);
  void set_triangle_front_facing_winding(winding order);
  template <class A> void set_geometry_cull_mode(A mode);
  template <class A> void set_opacity_cull_mode(A mode);
  void assume_curve_type(curve_type type), assume_curve_basis(curve_basis basis), assume_curve_control_point_count(uint count);
};

struct intersection_params {
  void assume_geometry_type(geometry_type type), assume_identity_transforms(bool assume), force_opacity(forced_opacity opacity);
  void accept_any_intersection(bool accept), set_triangle_cull_mode(triangle_cull_mode mode);
  void set_triangle_front_facing_winding(winding order);
};
#define __GC_HIT(T, name) T get_candidate_##name() const, get_committed_##name() const;
template <class... Tags> struct intersection_query {
  intersection_query();
  template <class... A> intersection_query(ray r, A... rest);
  template <class... A> void reset(ray r, A... rest);
  bool next(), is_candidate_triangle_front_facing() const, is_committed_triangle_front_facing() const;
  void abort(), commit_triangle_intersection(), commit_bounding_box_intersection(float distance);
  float get_committed_distance() const, get_candidate_triangle_distance() const, get_ray_min_distance() const;
  float3 get_world_space_ray_origin() const, get_world_space_ray_direction() const;
  __GC_HIT(intersection_type, intersection_type) __GC_HIT(uint, primitive_id) __GC_HIT(uint, geometry_id)
  __GC_HIT(uint, instance_id) __GC_HIT(uint, user_instance_id) __GC_HIT(float2, triangle_barycentric_coord)
  __GC_HIT(float3, ray_origin) __GC_HIT(float3, ray_direction)
  __GC_HIT(float4x3, object_to_world_transform) __GC_HIT(float4x3, world_to_object_transform)
  const void *get_candidate_primitive_data() const, *get_committed_primitive_data() const;
};

}
}
