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

Shares cell_means(const Grid& grid, const uint8_t* image, int width, int height) {
  Shares means(grid.size());
  std::vector<int> columns(grid.across * grid.step), cells(grid.across);
  for (int row = 0; row < grid.down; ++row) {
    const int top = row * grid.step, rows = std::min(grid.step, height - top);
    const uint8_t* band = image + size_t(top) * width;
    std::fill(columns.begin(), columns.end(), 0);
    for (int y = 0; y < rows; ++y) {
      for (int x = 0; x < width; ++x) columns[x] += band[y * width + x];
    }
    std::fill(columns.begin() + width, columns.end(), columns[width - 1]);
    std::fill(cells.begin(), cells.end(), 0);
    for (int x = 0; x < grid.step; ++x) {
      for (int i = 0, step = grid.step, end = grid.across; i < end; ++i)
        cells[i] += columns[i * step + x];
    }
    const float weight = 1.f / (rows * grid.step);
    std::transform(cells.begin(), cells.end(), &means[grid.place(0, row)],
                   [weight](int sum) { return int(weight * sum + 0.5f); });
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

// The most of each cell that may be sky, or nothing if none may. `limits` is the transmittance.
// The result never crosses an opaque cell, and is continuous in the transmittance, so it does not
// flicker from frame to frame.
Shares allowed_shares(const Grid& grid, const Shares& limits) {
  Shares shares(grid.size());
  uint8_t* __restrict share = shares.data(), any = 0;
  const uint8_t* limit = limits.data();
  for (int i = 0, size = grid.size(); i < size; ++i) {
    const float opening = (limit[i] - 255 * kClosed) * (1 / (255 * (kWideOpen - kClosed)));
    any |= share[i] = int(limit[i] * within_0_1(opening) + 0.5f);
  }
  if (!any) return {};
  for (int round = 0; round < kSpreadCells; ++round) {
    Shares wider = spread(grid, shares, limits, 255 / kSpreadCells + 1);
    if (wider == shares) break;
    shares = std::move(wider);
  }
  // A sharp edge lies inside its cell, and the pixels' own transmittance will draw it.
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

// A colour, one channel a byte, times share / 256.
uint32_t dimmed(uint32_t colour, uint32_t share) {
  const uint32_t red_blue = ((colour & 0xff00ff) * share + 0x800080) & 0xff00ff00;
  const uint32_t green = ((colour & 0x00ff00) * share + 0x008000) & 0x00ff0000;
  return (red_blue | green) >> 8;
}

// Paints pixels [left, left + count) of row `y`. `most` is their allowed share.
void paint_span(const Sky& sky, int left, int count, int y, const float* most,
                const uint8_t* transmittance, uint8_t* rgb) {
  int shares[kSpan], colours[kSpan];
  const float down = (y + 0.5f - sky.centre[1]) / sky.focal[1], per_pixel = 1 / sky.focal[0];
  for (int i = 0; i < count; ++i) {
    const float aside = (left + i + 0.5f - sky.centre[0]) * per_pixel;
    const float sine = (aside * sky.up[0] + down * sky.up[1] + sky.up[2]) /
                       std::sqrt(aside * aside + down * down + 1);
    colours[i] = within_0_1((sine + 1) / 2) * (sky.colour_count - 1) + 0.5f;
  }
  for (int i = 0; i < count; ++i) {
    shares[i] = std::min<float>(transmittance[i], most[i]) * (256.f / 255) + 0.5f;
  }
  uint8_t light[3 * kSpan + 1];
  for (int i = 0; i < count; ++i) {
    uint32_t colour;
    std::memcpy(&colour, sky.colours + 4 * colours[i], sizeof colour);
    colour = dimmed(colour, shares[i]);
    std::memcpy(light + 3 * i, &colour, sizeof colour);
  }
  for (int i = 0; i < 3 * count; ++i) rgb[i] += std::min<uint8_t>(light[i], ~rgb[i]);  // up to 255
}

}  // namespace

void paint_sky(const Sky& sky, const uint8_t* transmittance, uint8_t* rgb, int width, int height) {
  uint8_t clearest = 0;
  for (size_t i = 0; i < size_t(width) * height; ++i)
    clearest = std::max(clearest, transmittance[i]);
  if (clearest <= 255 * kClosed) return;  // as in most views indoors
  const Grid grid(width, height);
  const Shares allowed = allowed_shares(grid, cell_means(grid, transmittance, width, height));
  if (allowed.empty()) return;

  std::vector<Between> columns, rows;
  for (int x = 0; x < width; ++x) columns.emplace_back(x, grid.step, grid.across);
  for (int y = 0; y < height; ++y) rows.emplace_back(y, grid.step, grid.down);
  for (int top = 0, bottom = 0; top < height; top = bottom) {  // between two rows of cells
    while (bottom < height && rows[bottom].first == rows[top].first) ++bottom;
    const uint8_t* above = &allowed[grid.place(0, rows[top].first)];
    const uint8_t* below = &allowed[grid.place(0, rows[top].first + 1)];
    for (int left = 0; left < width; left += kSpan) {
      const int count = std::min(kSpan, width - left);
      const int first = columns[left].first, end = columns[left + count - 1].first + 2;
      int any = 0;
      for (int i = first; i < end; ++i) any |= above[i] | below[i];
      if (!any) continue;

      float upper[kSpan], lower[kSpan], most[kSpan];
      for (int i = 0; i < count; ++i) {
        const Between column = columns[left + i];
        upper[i] = column.of(above[column.first], above[column.first + 1]);
        lower[i] = column.of(below[column.first], below[column.first + 1]);
      }
      for (int y = top; y < bottom; ++y) {
        for (int i = 0; i < count; ++i) most[i] = rows[y].of(upper[i], lower[i]);
        const size_t pixel = size_t(y) * width + left;
        paint_span(sky, left, count, y, most, transmittance + pixel, rgb + 3 * pixel);
      }
    }
  }
}

}  // namespace raster
