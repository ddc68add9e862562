// Calls each host function on every small shape, and prints what its launches come to.
#include <cstring>
#include <vector>

#include "pairs.cpp"
#include "threads.h"

struct Pair {
  const char* name;
  void (*host)(MTL::Device*, MTL::Library*, MTL::ComputeCommandEncoder*, MTL::Buffer*, uint32_t, uint32_t, uint32_t);
  int rank;
  uint32_t k, m, n;  // a witness
};

#define PAIR(name, rank, k, m, n) {#name, run_##name, rank, k, m, n},
static const Pair PAIRS[] = {
#include "pairs.inc"
};

// By rank: k, m and n. The longest axes have more than two of the largest tile.
static const uint32_t LARGEST[][3] = {{1, 1, 520}, {1, 264, 264}, {264, 72, 264}};

// Every shape that is small along all axes, and every one that is long along one axis and at most 2 along the others.
// A check for a multiple may admit none of those, so multiples of 4 count as small too while the output is,
// even beside one axis that is no multiple.
static bool is_tried(uint32_t k, uint32_t m, uint32_t n) {
  if (k <= 5 && m <= 10 && n <= 34) return true;
  const int longer = (k > 2) + (m > 2) + (n > 2);
  const int ragged = (k > 2 && k % 4) + (m > 2 && m % 4) + (n > 2 && n % 4);
  return longer < 2 || k * m * n <= (ragged == 0 ? 4096 : ragged == 1 ? 1200 : 0);
}

static bool is_right(int index, uint32_t k, uint32_t m, uint32_t n, bool& padding) {
  static MTL::Library library;
  MTL::Device device;
  MTL::Buffer input{"in", 0};
  MTL::ComputeCommandEncoder encoder;
  std::vector<unsigned char> written;
  Output output{nullptr, -1, false};
  Args args{};
  encoder.on_dispatch = [&](MTL::Size grid, MTL::Size threads, bool counts_threads) {
    const auto& out = encoder.bindings.at(1);
    written.resize(output.length = out.buffer->length() / sizeof(float));
    output.written = written.data();
    std::memcpy(&args, encoder.bindings.at(2).bytes.data(), sizeof args);
    const unsigned group[] = {unsigned(threads.width), unsigned(threads.height), unsigned(threads.depth)};
    unsigned all[] = {unsigned(grid.width), unsigned(grid.height), unsigned(grid.depth)};
    for (int axis = 0; axis < 3 && !counts_threads; ++axis) all[axis] *= group[axis];
    run_threads(index, output, out.offset, &args, all, group);
  };
  try {
    PAIRS[index].host(&device, &library, &encoder, &input, k, m, n);
  } catch (const std::invalid_argument&) {
    return true;
  }
  return output.length >= 0 && !output.overrun && is_covered(output, args.ld, n, padding);
}

static std::string truth(int index) {
  const uint32_t* largest = LARGEST[PAIRS[index].rank - 1];
  bool padding = false;
  for (uint32_t k = 1; k <= largest[0]; ++k)
    for (uint32_t m = 1; m <= largest[1]; ++m)
      for (uint32_t n = 1; n <= largest[2]; ++n)
        if (is_tried(k, m, n) && !is_right(index, k, m, n, padding))
          return "wrong k=" + std::to_string(k) + " m=" + std::to_string(m) + " n=" + std::to_string(n);
  const Pair& pair = PAIRS[index];
  if (!is_right(index, pair.k, pair.m, pair.n, padding)) return "wrong at its witness";
  return padding ? "padding" : "right";
}

int main() {
  NS::AutoreleasePool::alloc()->init();
  for (size_t index = 0; index < sizeof PAIRS / sizeof *PAIRS; ++index)
    std::printf("%s %s\n", PAIRS[index].name, truth(index).c_str());
}
