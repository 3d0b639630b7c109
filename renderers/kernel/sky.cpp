#include "sky.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

namespace raster {
namespace {

// No sky starts below the first transmittance, and all of it above the second.
constexpr float kClosed = 0.6f, kWideOpen = 0.9f;
constexpr float kGridCells = 160 * 120;  // openings are found on a grid about this fine
constexpr int kSpreadCells = 24;         // how far the sky reaches into a soft edge
constexpr int kSpan = 32;                // pixels of a row that are painted or skipped together

using Bytes = uint8_t __attribute__((vector_size(16)));

Bytes load(const uint8_t* source) {
  Bytes bytes;
  std::memcpy(&bytes, source, sizeof bytes);
  return bytes;
}
Bytes max(Bytes a, Bytes b) { return a > b ? a : b; }
Bytes min(Bytes a, Bytes b) { return a < b ? a : b; }

// NaN becomes 0.
float within_0_1(float x) {
  x = x > 0 ? x : 0;
  return x < 1 ? x : 1;
}

// Square cells over a picture, with a border of one cell.
struct Grid {
  Grid(int width, int height)
      : step(std::max(1l, std::lround(std::sqrt(float(width) * height / kGridCells)))),
        across((width + step - 1) / step),
        down((height + step - 1) / step) {}

  int place(int column, int row) const { return (row + 1) * (across + 2) + column + 1; }
  int end() const { return place(across, down - 1); }
  int size() const { return (across + 2) * (down + 2) + sizeof(Bytes); }  // room for a last vector

  const int step, across, down;  // the first is in pixels
};

using Shares = std::vector<uint8_t>;  // of each cell, out of 255

std::vector<float> mean_transmittance(const Grid& grid, const float* alpha, int width, int height) {
  std::vector<float> means(grid.size()), clear(grid.across * grid.step);
  for (int row = 0; row < grid.down; ++row) {
    const int top = row * grid.step, rows = std::min(grid.step, height - top);
    std::fill(clear.begin(), clear.end(), 0.f);
    for (int y = top; y < top + rows; ++y) {
      for (int x = 0; x < width; ++x) clear[x] += 1 - alpha[size_t(y) * width + x];
    }
    std::fill(clear.begin() + width, clear.end(), clear[width - 1]);
    float* __restrict cells = &means[grid.place(0, row)];
    const float weight = 1.f / (rows * grid.step);
    for (int x = 0; x < grid.step; ++x) {
      for (int i = 0; i < grid.across; ++i) cells[i] += weight * clear[i * grid.step + x];
    }
  }
  return means;
}

// Each cell takes its largest neighbour's share less `fading`, up to its limit, if that is more.
Shares spread(const Grid& grid, const Shares& shares, const Shares& limits, uint8_t fading) {
  Shares result(shares.size());
  const uint8_t *in = shares.data(), *limit = limits.data();
  uint8_t* out = result.data();
  const int stride = grid.across + 2;
  const auto of_three = [in](int i) {
    return max(max(load(in + i - 1), load(in + i)), load(in + i + 1));
  };
  for (int i = grid.place(0, 0), end = grid.end(); i < end; i += sizeof(Bytes)) {
    const Bytes most = max(max(of_three(i - stride), of_three(i)), of_three(i + stride));
    const Bytes faded = max(most, Bytes{} + fading) - fading;
    const Bytes share = max(load(in + i), min(faded, load(limit + i)));
    std::memcpy(out + i, &share, sizeof share);
  }
  return result;
}

// The most of each cell that may be sky, or nothing if none may. It never crosses an opaque cell,
// and is continuous in the transmittance, so it does not flicker from frame to frame.
Shares allowed_shares(const Grid& grid, const std::vector<float>& transmittance) {
  Shares shares(grid.size()), limits(grid.size());
  uint8_t* __restrict share = shares.data(), * __restrict limit = limits.data(), any = 0;
  for (int i = 0, size = grid.size(); i < size; ++i) {
    const float clear = within_0_1(transmittance[i]);
    const float opening = within_0_1((clear - kClosed) / (kWideOpen - kClosed));
    limit[i] = int(255 * clear + 0.5f);
    any |= share[i] = int(255 * clear * opening + 0.5f);
  }
  if (!any) return {};
  for (int round = 0; round < kSpreadCells; ++round) {
    Shares wider = spread(grid, shares, limits, 255 / kSpreadCells + 1);
    if (wider == shares) break;
    shares = std::move(wider);
  }
  // A sharp edge lies inside its cell, and the pixels' own alpha will draw it.
  return spread(grid, shares, Shares(grid.size(), 255), 0);
}

// Where a pixel's centre lies between the centres of two cells.
struct Between {
  Between(int pixel, int step, int cells) {
    const float position = std::clamp((pixel + 0.5f) / step - 0.5f, 0.f, cells - 1.f);
    first = position, along = position - first;
  }

  float of(float first_value, float next_value) const {
    return first_value + along * (next_value - first_value);
  }

  int first;
  float along;
};

// Paints pixels [left, left + count) of row `y`. `most` is their allowed share.
void paint_span(const Sky& sky, int left, int count, int y, const float* most, const float* alpha,
                uint8_t* rgb) {
  int shares[kSpan], colours[kSpan];  // the shares are out of 256
  const float down = (y + 0.5f - sky.centre[1]) / sky.focal[1];
  for (int i = 0; i < count; ++i) {
    const float aside = (left + i + 0.5f - sky.centre[0]) / sky.focal[0];
    const float sine = (aside * sky.up[0] + down * sky.up[1] + sky.up[2]) /
                       std::sqrt(aside * aside + down * down + 1);
    colours[i] = within_0_1((sine + 1) / 2) * (sky.colour_count - 1) + 0.5f;
    shares[i] = 256 * std::min(within_0_1(1 - alpha[i]), float(most[i])) + 0.5f;
  }
  for (int i = 0; i < count; ++i) {
    const uint8_t* colour = sky.colours + 3 * colours[i];
    for (int c = 0; c < 3; ++c, ++rgb) {
      *rgb = std::min(255, *rgb + ((colour[c] * shares[i] + 128) >> 8));
    }
  }
}

}  // namespace

void paint_sky(const Sky& sky, const float* alpha, uint8_t* rgb, int width, int height) {
  const Grid grid(width, height);
  const Shares allowed = allowed_shares(grid, mean_transmittance(grid, alpha, width, height));
  if (allowed.empty()) return;

  std::vector<Between> columns;
  for (int x = 0; x < width; ++x) columns.emplace_back(x, grid.step, grid.across);
  for (int y = 0; y < height; ++y, alpha += width, rgb += 3 * width) {
    const Between row(y, grid.step, grid.down);
    const uint8_t* above = &allowed[grid.place(0, row.first)];
    const uint8_t* below = &allowed[grid.place(0, row.first + 1)];
    for (int left = 0; left < width; left += kSpan) {
      const int count = std::min(kSpan, width - left);
      const int first = columns[left].first, end = columns[left + count - 1].first + 2;
      int any = 0;
      for (int i = first; i < end; ++i) any |= above[i] | below[i];
      if (!any) continue;

      float cells[kSpan + 2], most[kSpan];
      for (int i = first; i < end; ++i) cells[i - first] = row.of(above[i], below[i]) * (1.f / 255);
      for (int i = 0; i < count; ++i) {
        const Between column = columns[left + i];
        most[i] = column.of(cells[column.first - first], cells[column.first - first + 1]);
      }
      paint_span(sky, left, count, y, most, alpha + left, rgb + 3 * left);
    }
  }
}

}  // namespace raster
