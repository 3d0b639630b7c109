// The part of measuring an id image that visits every pixel. scenebench.tours.visibility does the
// rest, on the runs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace raster {

// The end of the run of equal ids that starts at `x`.
inline int run_end(const int32_t* row, int x, int width) {
  constexpr int kLeap = 16;
  const int32_t id = row[x];
  for (; x + kLeap <= width; x += kLeap) {
    int32_t differences = 0;
#pragma GCC unroll 1  // so that it becomes vectors
    for (int i = 0; i < kLeap; ++i) differences |= row[x + i] ^ id;
    if (differences) break;
  }
  while (x < width && row[x] == id) ++x;
  return x;
}

inline uint8_t one_further(uint8_t inset) { return std::min<uint8_t>(inset, 254) + 1; }

// Returns the first pixel of each horizontal run of equal ids, counted from the image's corner.
// `insets` receives each pixel's steps to the edge of its region or the image, up to 255.
inline std::vector<int64_t> find_runs(const int32_t* __restrict ids, uint8_t* __restrict insets,
                                      int width, int height) {
  std::vector<int64_t> starts;
  std::vector<uint8_t> rising(width), falling(width);
  for (int x = 0; x < width; ++x) rising[x] = falling[width - 1 - x] = std::min(x, 255);
  for (int y = 0; y < height; ++y) {
    const int32_t* row = ids + int64_t{y} * width;
    uint8_t* inset = insets + int64_t{y} * width;
    for (int x = 0, end; x < width; x = end) {
      starts.push_back(int64_t{y} * width + x);
      end = run_end(row, x, width);
      const int half = (end - x) / 2;
      std::copy_n(rising.begin(), end - x - half, inset + x);
      std::copy_n(falling.end() - half, half, inset + end - half);
    }
    if (y == 0 || y == height - 1) {
      std::fill_n(inset, width, 0);
      continue;
    }
    for (int x = 0; x < width; ++x) {
      const uint8_t is_inner = -((row[x] == row[x - width]) & (row[x] == row[x + width]));
      inset[x] = is_inner & std::min(inset[x], one_further(inset[x - width]));
    }
  }
  for (int y = height - 2; y > 0; --y) {
    uint8_t* inset = insets + int64_t{y} * width;
    for (int x = 0; x < width; ++x) inset[x] = std::min(inset[x], one_further(inset[x + width]));
  }
  return starts;
}

}  // namespace raster
