// Stage 6: take a run of one tile's splats, and find which of them reach each of its blocks.
#pragma once

namespace raster::RASTER_ISA {

constexpr int kBatchSize = 1024;

// Splats of a batch, front to back. An entry holds a splat's place in the batch in its low 16 bits,
// and the range of block columns that it reaches, first and end, in the next two bytes.
struct Hits {
  int count;
  int32_t entries[kBatchSize + kLanes];

  int operator[](int hit) const { return entries[hit] & 0xffff; }
};

// Splats field by field. At (x, y) from the tile's corner,
//   log2(alpha) = log2_opacity - (x_rate * x + xy_rate * y + x_start)^2 - (y_rate * y + y_start)^2.
class alignas(64) Batch {
 public:
  // The padding keeps one splat's fields out of each other's cache sets.
  using Column = float[kBatchSize + 16];
  Column of[kInstance + 1], xy_rate, x_start, y_start;

  // Takes the listed splats' fields up to kLast. The tile's corner is at (left, top).
  template <int kLast>
  void fill(const Splats& splats, const int32_t* list, int count, float left, float top) {
    count_ = count;
    for (int i = 0; i < count; ++i) {
      const float* splat = splats.field(list[i], 0);
#pragma GCC unroll 16
      for (int field = 0; field <= kLast; ++field) {
        store(of[field] + i, load<int32_t>(splat + field * kLanes));
      }
    }
    store(of[kV] + count, all(NAN));  // the rest of the last vector reaches nothing
    for (int i = 0; i < count; i += kLanes) prepare(i, left, top);
  }

  int32_t instance(int i) const { return load<int32_t>(of[kInstance] + i); }

  // Finds the splats whose ellipses reach a row of blocks, and their ranges of columns there.
  void enter_row(int row) {
    const float top = row * kBlockSize + 0.5f, bottom = top + (kBlockSize - 1);
    int total = 0;
    for (int i = 0, count = count_; i < count; i += kLanes) {
      const Floats u = load(of[kU] + i), v = load(of[kV] + i), shear = load(of[kShear] + i);
      const Floats width2 = load(half_width2_ + i), taper = load(taper_ + i);
      const Floats turn = load(rightmost_dy_ + i);
      const Floats dy_left = min(max(-turn, top - v), bottom - v);
      const Floats dy_right = min(max(turn, top - v), bottom - v);
      // Where the row misses the ellipse the roots are NaN, which clamps to an empty range.
      const Floats left = u + shear * dy_left - sqrt(width2 - taper * dy_left * dy_left);
      const Floats right = u + shear * dy_right + sqrt(width2 - taper * dy_right * dy_right);
      const Ints first = truncate(clamp((left + 0.5f) / kBlockSize, 0, kTileSide));
      const Ints end = truncate(clamp((right - 0.5f) / kBlockSize + 1, 0, kTileSide));
      const Ints entries = end << 24 | first << 16 | (lane_numbers() + i);
      total += compress(less(first, end), entries, row_.entries + total);
    }
    store(row_.entries + total, Ints{});
    row_.count = total;
  }

  // The splats that reach a block of the row last entered.
  void find(int column, Hits& hits) const {
    int total = 0;
    for (int i = 0, count = row_.count; i < count; i += kLanes) {
      const Ints entries = load<Ints>(row_.entries + i);
      const Mask reaches = less(entries & 0xffffff, Ints{} + ((column + 1) << 16)) &
                           less(Ints{} + (column << 24 | 0xffffff), entries);
      total += compress(reaches, entries, hits.entries + total);
    }
    hits.count = total;
  }

 private:
  void prepare(int i, float left, float top) {
    const Floats u = load(of[kU] + i) - left, v = load(of[kV] + i) - top;
    const Floats x_rate = load(of[kXRate] + i), y_rate = load(of[kYRate] + i);
    const Floats shear = load(of[kShear] + i);
    store(of[kU] + i, u);
    store(of[kV] + i, v);
    store(xy_rate + i, -x_rate * shear);
    store(x_start + i, x_rate * (shear * v - u));
    store(y_start + i, -y_rate * v);
    for (int c = kRed; c <= kBlue; ++c) store(of[c] + i, max(load(of[c] + i), all(0)));

    const Floats spread = 1 / (x_rate * x_rate);
    const Floats half_width2 = (load(of[kLog2Opacity] + i) - kLog2MinAlpha) * spread;
    const Floats taper = y_rate * y_rate * spread;
    store(half_width2_ + i, half_width2);
    store(taper_ + i, taper);
    // Kept just inside the ellipse, where rounding cannot make the root NaN.
    store(rightmost_dy_ + i,
          0.999999f * shear * sqrt(half_width2 / (taper * (taper + shear * shear))));
  }

  // At dy from the centre, an ellipse spans shear * dy +- sqrt(half_width2 - taper * dy^2).
  Column half_width2_, taper_, rightmost_dy_;
  Hits row_;
  int count_;
};

}  // namespace raster::RASTER_ISA
