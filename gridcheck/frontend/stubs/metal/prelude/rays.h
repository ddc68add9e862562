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
  float distance;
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
};

}
}
