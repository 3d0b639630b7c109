// Stage 6: take a run of one tile's splats, and find which of them reach each of its blocks.
#pragma once

namespace raster::RASTER_ISA {

constexpr int kBatchSize = 256;
static_assert(kBatchSize % kLanes == 0);

// Places in a batch, front to back.
struct Hits {
  int count;
  int32_t places[kBatchSize + kLanes];
};

// Splats field by field. At (x, y) from the tile's corner,
//   log2(alpha) = log2_opacity - (x_rate * x + xy_rate * y + x_start)^2 - (y_rate * y + y_start)^2.
class alignas(64) Batch {
 public:
  // The padding keeps one splat's fields out of each other's cache sets.
  using Column = float[kBatchSize + 16];
  Column of[kInstance + 1], xy_rate, x_start, y_start;

  // Takes `count` of the tile's splats, from number `first` on, and their fields up to kLast.
  template <int kLast>
  void fill(const Splats& splats, const Bins& bins, int first, int count, float left, float top) {
    count_ = count;
    for (int i = 0; i < count; ++i) {
      const float* splat = splats.address(bins.in_tile(first + i), 0);
#pragma GCC unroll 16
      for (int field = 0; field <= kLast; ++field) {
        store(of[field] + i, load<int32_t>(splat + field * kLanes));
      }
    }
    store(of[kV] + count, all(NAN));  // the rest of the last vector reaches nothing
    for (int i = 0; i < count; i += kLanes) prepare(i, left, top);
  }

  // Finds each ellipse's range of x between two values of y.
  void enter_rows(float top, float bottom) {
    for (int i = 0, count = count_; i < count; i += kLanes) {
      const Floats u = load(of[kU] + i), v = load(of[kV] + i), shear = load(of[kShear] + i);
      const Floats width2 = load(half_width2_ + i), taper = load(taper_ + i);
      const Floats turn = load(rightmost_dy_ + i);
      // The root is NaN, and so the range empty, where the rows miss the ellipse.
      const Floats dy_left = min(max(-turn, top - v), bottom - v);
      const Floats dy_right = min(max(turn, top - v), bottom - v);
      store(left_ + i, u + shear * dy_left - sqrt(width2 - taper * dy_left * dy_left));
      store(right_ + i, u + shear * dy_right + sqrt(width2 - taper * dy_right * dy_right));
    }
  }

  // The splats that reach between two values of x, in the rows last entered.
  void find(float left, float right, Hits& hits) const {
    int total = 0;
    for (int i = 0, count = count_; i < count; i += kLanes) {
      const Mask hit = at_most(load(left_ + i), all(right)) & at_most(all(left), load(right_ + i));
      total += list_lanes(hit, i, hits.places + total);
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
  Column half_width2_, taper_, rightmost_dy_, left_, right_;
  int count_;
};

}  // namespace raster::RASTER_ISA
