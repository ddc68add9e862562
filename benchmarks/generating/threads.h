// One output, and the threads that write it. Nothing is stored: each store only marks its element.
#pragma once

struct Output {
  unsigned char* written;
  long length;  // in elements
  bool overrun;
};

void run_threads(int pair, Output& output, long offset, const void* arguments, const unsigned grid[3],
                 const unsigned threads[3]);
bool is_covered(const Output& output, long pitch, long width, bool& padding);
