// The kernels as C++, run one thread after another. They share no memory, so the order is free.
#include "threads.h"

typedef unsigned uint;
struct uint3 { uint x, y, z; };
namespace metal {
inline uint min(uint a, uint b) { return a < b ? a : b; }
}

static Output* current;
static const long BASE = 1L << 40;

struct Word {
  int unused;
  void operator=(const Word&) {
    const long index = (reinterpret_cast<long>(this) - BASE) / 4;
    if (index < 0 || index >= current->length) current->overrun = true;
    else current->written[index] = 1;
  }
};

template <int N>
struct Words {
  Word lanes[N];
  explicit Words(const Word&) {}
};
typedef Words<2> packed_float2;
typedef Words<4> packed_float4;

#define float Word
#define kernel static
#define device
#define constant const
#include "pairs.metal"

#define PAIR(name, ...) fill_##name,
static void (*const KERNELS[])(const Word*, Word*, const Args&, uint3, uint3, uint3, uint3, uint3) = {
#include "pairs.inc"
};

void run_threads(int pair, Output& output, long offset, const void* arguments, const unsigned grid[3],
                 const unsigned threads[3]) {
  current = &output;
  Word* out = reinterpret_cast<Word*>(BASE + offset);
  const uint3 all{grid[0], grid[1], grid[2]};
  for (uint z = 0; z < all.z; ++z)
    for (uint y = 0; y < all.y; ++y)
      for (uint x = 0; x < all.x && !output.overrun; ++x) {
        const uint3 g{x / threads[0], y / threads[1], z / threads[2]};
        const uint3 l{x % threads[0], y % threads[1], z % threads[2]};
        // The last threadgroup of `dispatchThreads` is as small as what is left.
        const uint3 size{metal::min(threads[0], all.x - x + l.x), metal::min(threads[1], all.y - y + l.y),
                         metal::min(threads[2], all.z - z + l.z)};
        KERNELS[pair](out, out, *static_cast<const Args*>(arguments), {x, y, z}, g, l, size, all);
      }
}

bool is_covered(const Output& output, long pitch, long width, bool& padding) {
  for (long row = 0; row < output.length; row += pitch)
    for (long column = 0; column < pitch && row + column < output.length; ++column) {
      if (column >= width) padding |= output.written[row + column];
      else if (!output.written[row + column]) return false;
    }
  return true;
}
