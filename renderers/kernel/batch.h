// Stage 6: take a run of one tile's splats, and find which of them reach each of its blocks.
#pragma once

namespace raster::RASTER_ISA {

constexpr int kBatchSize = 1024;

constexpr int kStride = kLanes == 16 ? 4 : 2;  // splats that are blended together

// Moving values about in a vector is cheap only with AVX-512.
constexpr bool kHitsHoldEntries = kLanes == 16;

// The splats that reach a block, front to back: entries of its row's list, or their places in it.
// The last stride is filled with a splat that draws nothing.
struct Hits {
  int count;
  int32_t items[kBatchSize + 16];
};

// Splats field by field. At (x, y) from the tile's corner,
//   log2(alpha) = log2_opacity - (x_rate * x + xy_rate * y + x_start)^2 - (y_rate * y + y_start)^2.
class alignas(64) Batch {
 public:
  Batch() : of{}, xy_rate{}, x_start{}, y_start{}, ratio_decay{} { of[kLog2Opacity][kBlank] = -50; }

  // The padding keeps one splat's fields out of each other's cache sets.
  using Column = float[kBatchSize + 16];
  Column of[kFieldCount], xy_rate, x_start, y_start, ratio_decay;

  // Takes the listed splats. The tile's corner is at (left, top).
  void fill(const Splats& splats, const int32_t* list, int count, float left, float top,
            bool fast) {
    count_ = count;
    for (int i = 0; i < count; i += kLanes) {
#pragma GCC unroll 3
      for (int field = 0; field < kFieldCount; field += 4) {
        Floats fields[4];
        for (int j = 0; j < 4; ++j) {
          Quad quads[kQuads];
          for (int q = 0; q < kQuads; ++q) {
            quads[q] = load<Quad>(splats[list[i + 4 * q + j]].of + field);
          }
          fields[j] = join(quads);
        }
        transpose(fields);
        for (int j = 0; j < 4; ++j) store(of[field + j] + i, fields[j]);
      }
    }
    for (int i = 0; i < count; i += kLanes) prepare(i, left, top, fast);
    store(half_width2_ + count, all(NAN));  // the rest of the last vector reaches nothing
  }

  size_t splat(const Hits& hits, int hit) const {
    return uint32_t(kHitsHoldEntries ? hits.items[hit] : row_[hits.items[hit]]) >> kTileSide;
  }
  int32_t instance(int i) const { return load<int32_t>(of[kInstance] + i); }

  // Finds the splats whose ellipses reach each block of a row, and returns a bit for each block
  // that has any.
  uint32_t enter_row(int row, Hits hits[kTileSide]) {
    const float top = row * kBlockSize + 0.5f, bottom = top + (kBlockSize - 1);
    int total = 0;
    for (int i = 0, count = count_; i < count; i += kLanes) {
      const Floats middle = load(middle_ + i), slant = load(slant_ + i), v = load(of[kV] + i);
      const Floats width2 = load(half_width2_ + i), taper = load(taper_ + i);
      const Floats turn = load(rightmost_dy_ + i);
      const Floats dy_left = min(max(-turn, top - v), bottom - v);
      const Floats dy_right = min(max(turn, top - v), bottom - v);
      // Where the row misses the ellipse the roots are NaN, which clamps to an empty range.
      const Floats left = middle + slant * dy_left - sqrt(width2 - taper * dy_left * dy_left);
      const Floats right = middle + slant * dy_right + sqrt(width2 - taper * dy_right * dy_right);
      const Ints first = truncate(clamp(left, 0, kTileSide));
      const Ints end = truncate(clamp(right + (1 - 1.f / kBlockSize), 0, kTileSide));
      const Ints entries = (lane_numbers() + i) << kTileSide | (bit(end) - bit(first));
      total += compress(less(first, end), entries, row_ + total);
    }
    store(row_ + total, Ints{} + (kBlank << kTileSide));

    int counts[kTileSide] = {};
    for (int i = 0; i < total; i += kLanes) {
      const Ints entries = load<Ints>(row_ + i);
#pragma GCC unroll 8
      for (int column = 0; column < kTileSide; ++column) {
        const Mask reaches = has_bit(entries, column);
        int32_t* end = hits[column].items + counts[column];
        counts[column] +=
            kHitsHoldEntries ? compress(reaches, entries, end) : compress_numbers(reaches, i, end);
      }
    }
    uint32_t reached = 0;
#pragma GCC unroll 8
    for (int column = 0; column < kTileSide; ++column) {
      reached |= (counts[column] > 0) << column;
      hits[column].count = counts[column];
      std::fill_n(hits[column].items + counts[column], kStride,
                  kHitsHoldEntries ? row_[total] : total);
    }
    return reached;
  }

 private:
  static constexpr int kBlank = kBatchSize + 15;  // the place of a splat that draws nothing

  void prepare(int i, float left, float top, bool fast) {
    const Floats u = load(of[kU] + i) - left, v = load(of[kV] + i) - top;
    const Floats x_rate = load(of[kXRate] + i), y_rate = load(of[kYRate] + i);
    const Floats shear = load(of[kShear] + i);
    store(of[kV] + i, v);
    store(xy_rate + i, -x_rate * shear);
    store(x_start + i, x_rate * (shear * v - u));
    store(y_start + i, -y_rate * v);
    if (kLanes == 4) store(ratio_decay + i, exp2<4>(-2 * x_rate * x_rate));
    for (int c = kRed; c <= kBlue; ++c) store(of[c] + i, max(load(of[c] + i), all(0)));

    const Floats slant = shear / kBlockSize;
    const Floats spread = 1.f / kBlockPixels / (x_rate * x_rate);
    const Floats half_width2 = falloff(load(of[kLog2Opacity] + i), fast) * spread;
    const Floats taper = y_rate * y_rate * spread;
    store(middle_ + i, (u + 0.5f) / kBlockSize);
    store(slant_ + i, slant);
    store(half_width2_ + i, half_width2);
    store(taper_ + i, taper);
    // Kept just inside the ellipse, where rounding cannot make the root NaN.
    store(rightmost_dy_ + i,
          0.999999f * slant * sqrt(half_width2 / (taper * (taper + slant * slant))));
  }

  // At dy pixels below its centre, an ellipse spans these columns of blocks:
  //   middle + slant * dy +- sqrt(half_width2 - taper * dy^2).
  Column middle_, slant_, half_width2_, taper_, rightmost_dy_;
  // The splats that reach the row last entered: a place in the batch, above a bit for each block.
  int32_t row_[kBatchSize + kLanes];
  int count_;
};

}  // namespace raster::RASTER_ISA
