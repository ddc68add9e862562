"""Ordinary engine code parses against the stub headers, and the stubs compute what the real libraries do."""

from pathlib import Path

import pytest

from gridcheck.frontend.host.options import invocation
from gridcheck.frontend.host.stub_headers import STUBS
from gridcheck.frontend.host.unit import HostUnit
from gridcheck.ir.nodes import Function
from gridcheck.project.discovery import discover

FIXTURES = Path(__file__).parents[2] / "fixtures" / "core"

MODERN_CPP = r"""
#include <Metal/Metal.hpp>
#include <fmt/format.h>
#include <simd/simd.h>
#include <unistd.h>
using namespace std::literals;
enum class Quant : uint8_t { q4, q8 };
struct Tile { std::string_view name; int rows, columns; auto operator<=>(const Tile&) const = default; };
constexpr std::array tiles{Tile{"a"sv, 16, 32}, Tile{"b", 32, 64}};
struct NoDefault { explicit NoDefault(int); const int size; };
struct Base { virtual ~Base() = default; };
struct Layer : Base { std::unique_ptr<int[]> data; std::vector<Layer> children; };
template <std::integral T> constexpr T ceil_div(T a, T b) { return (a + b - 1) / b; }
template <class... F> struct Overloaded : F... { using F::operator()...; };
std::expected<int, std::string> checked(int n) { if (n < 0) return std::unexpected("negative"); return n; }
std::optional<Tile> pick(Quant quant) {
  static const std::map<Quant, Tile> table{{Quant::q4, tiles[0]}, {Quant::q8, {"c", 8, 8}}};
  if (auto found = table.find(quant); found != table.end()) return found->second;
  return {};
}
int sum(std::span<const int> values) { return std::accumulate(values.begin(), values.end(), 0); }
void run(MTL::Device* device, MTL::ComputeCommandEncoder* encoder, std::vector<int> shape) {
  std::unordered_map<std::string, NS::SharedPtr<MTL::ComputePipelineState>> cache;
  std::map<std::tuple<int, bool>, std::function<int(int)>> makers;
  makers[{1, true}] = [&](int n) { return n + sum(shape); };
  std::ostringstream name;
  name << "mm_" << tiles[0].name << '_' << std::setw(2) << shape.size() << "x"s << std::endl;
  std::string full = fmt::format("{}_{}", name.str(), 4) + std::to_string(3u) + std::format("{}", 1);
  full += tiles[1].name;
  full = {};
  full.append("x").append(2, 'y');
  NS::Error* error = nullptr;
  auto library = NS::TransferPtr(device->newDefaultLibrary());
  auto* function = library->newFunction(NS::String::string(full.c_str(), NS::UTF8StringEncoding))->autorelease();
  auto [entry, fresh] = cache.try_emplace(full, NS::TransferPtr(device->newComputePipelineState(function, &error)));
  for (const auto& [key, state] : cache)
    if (key == "x" || tiles[0].name != key) encoder->setComputePipelineState(state.get());
  int rows, columns;
  std::tie(rows, columns, std::ignore) = std::make_tuple(1, 2L, "x");
  std::tie(rows, columns) = std::pair{3, 4};
  std::swap(rows, columns);
  std::optional<NoDefault> late;
  late.emplace(3);
  std::optional<std::unique_ptr<Base>> owner = std::make_unique<Layer>();
  std::shared_ptr<Base> shared = std::move(*owner);
  auto bytes = std::make_shared<char[]>(4);
  std::variant<int, std::string> choice = "x";
  rows += std::visit(Overloaded{[](int n) { return n; }, [](const std::string&) { return 0; }}, choice);
  std::ranges::sort(shape, std::greater<>());
  shape.erase(std::remove_if(shape.begin(), shape.end(), [](int n) { return n == 1; }), shape.end());
  std::ifstream file(std::filesystem::path("a") / "b.metal", std::ios::binary | std::ios::ate);
  std::string source((std::istreambuf_iterator<char>(file)), std::istreambuf_iterator<char>());
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  static std::once_flag once;
  std::call_once(once, [&] { rows = std::max({rows, checked(2).value_or(1), pick(Quant::q4)->rows}); });
  auto start = std::chrono::steady_clock::now();
  std::this_thread::sleep_for(2ms);
  std::printf("%f", std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  simd::uint2 size = {1, 2};
  if (__builtin_available(macOS 15, iOS 18, visionOS 2, *)) size.x = std::ceil(rows / 2.0) + std::pow(2, rows);
  assert(std::is_same_v<int, int> && size.y);
  MTL::Size grid{ceil_div<size_t>(shape.back(), 32), size.x, 1};
  encoder->dispatchThreadgroups(grid, {32, 1, 1});
}
"""

OBJECTIVE_C = r"""
#import <Metal/Metal.h>
#include <stdatomic.h>
NS_ASSUME_NONNULL_BEGIN
typedef NS_ENUM(NSInteger, Quant) { QuantFour, QuantEight };
typedef NS_OPTIONS(NSUInteger, Flags) { FlagsNone = 0, FlagsFast = 1 };
@interface Engine : NSObject
@property(nonatomic, weak, nullable) id owner;
@property(nonatomic, strong) NSMutableDictionary<NSString *, id<MTLComputePipelineState>> *states;
- (instancetype)initWithDevice:(id<MTLDevice>)device NS_DESIGNATED_INITIALIZER;
@end
NS_ASSUME_NONNULL_END
@implementation Engine { id<MTLCommandQueue> _queue; void *_handle; }
- (instancetype)initWithDevice:(id<MTLDevice>)device {
  if ((self = [super init])) { _queue = [[device newCommandQueue] retain]; _handle = (__bridge_retained void *)device; }
  return self;
}
- (BOOL)run:(Quant)quant rows:(NSUInteger)rows error:(NSError *__autoreleasing *)error {
  NSParameterAssert(rows > 0);
  NSAssert(rows % 4 == 0, @"%lu rows", rows);
  static dispatch_once_t once;
  __block int tile = 0;
  dispatch_once(&once, ^{ tile = atoi(getenv("TILE") ?: "8"); });
  Flags flags = FlagsNone | FlagsFast;
  NSDictionary *macros = @{@"TILE" : @(tile), @"FAST" : @YES};
  for (NSNumber *size in @[ @1, @2u ]) tile += size.intValue + [macros[@"TILE"] intValue];
  @autoreleasepool {
    id<MTLDevice> device = (__bridge id<MTLDevice>)_handle;
    if (@available(macOS 15.0, *)) tile = MIN(tile, (int)device.maxThreadsPerThreadgroup.width);
    id<MTLComputeCommandEncoder> encoder = [_queue.commandBuffer computeCommandEncoder];
    [encoder setComputePipelineState:self.states[[NSString stringWithFormat:@"mm_%d", tile]]];
    @try {
      [encoder dispatchThreadgroups:MTLSizeMake(rows / tile, 1, 1) threadsPerThreadgroup:(MTLSize){32, 1, 1}];
    } @catch (NSException *exception) { NSLog(@"%@ %lu", exception.reason, flags); }
  }
  return YES;
}
@end
"""

PLAIN_C = r"""
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <simd/simd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysctl.h>
static atomic_int launches;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
bool load(const char *path, int64_t size) {
  struct stat status;
  if (fstat(open(path, O_RDONLY), &status) || mmap(NULL, size, PROT_READ, MAP_SHARED, 3, 0) == MAP_FAILED) return false;
  fprintf(stderr, "%" PRId64 " %s %f", size, strerror(errno), ceilf(1.5f) + simd_make_uint2(1, 2).y);
  return atomic_fetch_add(&launches, 1) && !pthread_mutex_lock(&lock);
}
"""

CONSTANTS = r"""
#include <Metal/Metal.hpp>
#include <simd/simd.h>
static_assert(std::min(3, 4) == 3 && std::max(3, 4) == 4 && std::max({1, 7, 2}) == 7 && std::min({4, 2, 9}) == 2);
static_assert(std::clamp(9, 1, 4) == 4 && std::clamp(0, 1, 4) == 1 && std::abs(-3L) == 3);
static_assert(std::gcd(12, 18) == 6 && std::lcm(4, 6) == 12 && std::div(-7, 2).rem == -1);
static_assert(std::bit_ceil(33u) == 64 && std::bit_ceil(32u) == 32 && std::bit_floor(33u) == 32);
static_assert(std::countl_zero(1u) == 31 && std::countr_zero(8u) == 3 && std::has_single_bit(8u));
static_assert(std::numeric_limits<int>::max() == 2147483647 && std::numeric_limits<short>::min() == -32768);
static_assert(std::numeric_limits<size_t>::max() == ~0UL && std::numeric_limits<int64_t>::lowest() == INT64_MIN);
static_assert(std::get<2>(std::make_tuple(1, 2, 3)) == 3 && std::get<1>(std::pair{4, 5}) == 5);
static_assert(std::apply([](int a, int b) { return a - b; }, std::tuple{5, 3}) == 2);
static_assert(std::optional<int>().value_or(2) == 2 && std::optional(3) == 3 && std::optional<int>() < 0);
static_assert(std::to_array({1, 2, 3}).back() == 3 && std::size(std::array{1, 2}) == 2);
static_assert(sizeof(simd::float3) == 16 && alignof(simd_uint2) == 8 && sizeof(MTL::Size) == 24);
static_assert(MTL::DataTypeBool == 53 && MTL::DataType::DataTypeUInt == 33 && MTL::GPUFamilyApple7 == 1007);
"""

GOOGLE_TEST = """
#include <gtest/gtest.h>
struct Kernels : testing::Test { int rows = 4; };
TEST(Plain, Runs) { EXPECT_EQ(1, 2) << "why"; }
TEST_F(Kernels, Runs) { ASSERT_TRUE(rows > 0); EXPECT_THROW(rows++, int); }
"""


def parsed(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return HostUnit(discover(root), str(root.resolve() / next(iter(files))))


def functions(unit):
    return [each for path in unit.files for each in unit.definitions_in(path) if isinstance(each, Function)]


def errors(unit):
    return [f"{problem.at.line}: {problem.message}" for problem in unit.problems()]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("modern.cpp", MODERN_CPP),
        ("modern.mm", MODERN_CPP),
        ("engine.m", OBJECTIVE_C),
        ("engine.mm", OBJECTIVE_C),
        ("built_as_objective_c.cpp", OBJECTIVE_C),
        ("plain.c", PLAIN_C),
        ("constants.cpp", CONSTANTS),
        ("google.cc", GOOGLE_TEST),
        ("doc.cpp", '#include "doctest/doctest.h"\nTEST_CASE("a") { CHECK(1 == 2); }\nTEST_CASE("b") {}'),
        ("place.cpp", 'const char* library() { return ENGINE_KERNEL_DIR "/a.metallib"; }'),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_ordinary_code_parses_undamaged(tmp_path, name, text):
    unit = parsed(tmp_path, {name: text})
    assert errors(unit) == []
    assert [damage for function in functions(unit) for damage in function.body.damage] == []


def test_a_wrong_constant_is_noticed(tmp_path):
    assert "static assertion failed" in errors(parsed(tmp_path, {"a.cpp": "static_assert(std::min(3, 4) == 4);"}))[0]


def test_every_system_header_parses_in_objective_cpp(tmp_path):
    tree = discover(tmp_path)
    (tmp_path / "all.mm").touch()
    names = [path.removeprefix(f"{STUBS}/system/") for path in invocation(tree, str(tmp_path / "all.mm")).unsaved]
    assert "vector" in names
    assert errors(parsed(tmp_path, {"all.mm": "".join(f"#include <{name}>\n" for name in names)})) == []


def test_fixtures_parse():
    tree = discover(FIXTURES, include=["*/fixed"])
    assert tree.host_files
    assert {path: found for path in tree.host_files if (found := errors(HostUnit(tree, path)))} == {}


@pytest.mark.parametrize(
    "spelling", ["<Metal/Metal.hpp>", '"Metal/Metal.hpp"', '"../cpp/Metal/Metal.hpp"', '"gone/Metal.hpp"']
)
def test_our_stub_replaces_a_copy_of_metal_cpp(tmp_path, spelling):
    files = {
        "src/a.cpp": f"#include {spelling}\nMTL::Size size(1, 2, 3);",
        "cpp/Metal/Metal.hpp": '#include "MTLDevice.hpp"\n#error the copy was read',
    }
    assert errors(parsed(tmp_path, files)) == []


def test_project_header_and_system_header_share_a_name(tmp_path):
    files = {
        "src/a.c": '#include <math.h>\n#include "math.h"\nint f(void) { return OURS + ceil(1.5); }',
        "include/math.h": "#define OURS 1",
    }
    assert errors(parsed(tmp_path, files)) == []


def test_missing_header_costs_only_what_needs_it(tmp_path):
    text = """#include <json.hpp>
        struct Engine { json config; int tile = 8; int load(const json& j) { return j.size(); }
                        int run() { return tile; } };
        int use(Engine& engine) { return std::max(engine.run(), 1); }"""
    damaged = {function.name: bool(function.body.damage) for function in functions(parsed(tmp_path, {"a.cpp": text}))}
    assert damaged == {"Engine::load": False, "Engine::run": False, "use": False}


def test_switches_for_metal_are_on_and_no_others(tmp_path):
    macros = ["APP_USE_METAL", "METAL_ENABLED", "APP_DONT_USE_METAL", "__METAL_VERSION__", "DECLARE_FOR_METAL"]
    text = "".join(f"#ifdef {macro}\nvoid f{index}() {{}}\n#endif\n" for index, macro in enumerate(macros))
    assert [function.name for function in functions(parsed(tmp_path, {"a.cpp": text}))] == ["f0", "f1"]


@pytest.mark.parametrize("codec", ["utf-16", "utf-8-sig", "latin-1"])
def test_any_encoding_keeps_its_lines(tmp_path, codec):
    unit = parsed(tmp_path, {"a.cpp": '// café\r\nconst char* s = "é";\r\nvoid f() {}\r\n'.encode(codec)})
    assert errors(unit) == []
    assert [function.at.line for function in functions(unit)] == [3]
