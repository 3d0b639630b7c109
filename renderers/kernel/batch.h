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
  using Field = float[kBatchSize];
  Field x_rate, xy_rate, x_start, y_rate, y_start, log2_opacity, colour[3], depth;
  int32_t row[kBatchSize];

  void fill(const Splats& splats, const uint32_t* indices, int count, float left, float top) {
    count_ = count;
    for (int first = 0; first < count; first += kLanes) {
      Floats rows[kSplatVectors * kLanes];
      for (int lane = 0; lane < kLanes; ++lane) {
        const Splat& splat = splats.splats[indices[std::min(first + lane, count - 1)]];
        for (int part = 0; part < kSplatVectors; ++part) {
          rows[part * kLanes + lane] = load(reinterpret_cast<const float*>(&splat) + part * kLanes);
        }
      }
      for (int part = 0; part < kSplatVectors; ++part) transpose(rows + part * kLanes);
      SplatFields<Floats> fields;
      std::memcpy(&fields, rows, sizeof fields);
      set(first, fields, fields.u - left, fields.v - top);
    }
    for (int place = count; place % kLanes; ++place) v_[place] = NAN;  // reaches nothing
  }

  // Finds each ellipse's range of x between two values of y.
  void enter_rows(float top, float bottom) {
    for (int i = 0; i < count_; i += kLanes) {
      const Floats from = top - load(v_ + i), to = bottom - load(v_ + i);
      const Floats shear = load(shear_ + i), turn = load(rightmost_dy_ + i);
      const Floats width2 = load(half_width2_ + i), taper = load(taper_ + i);
      // The root is NaN, and so the range empty, where the rows miss the ellipse.
      const Floats dy_left = min(max(-turn, from), to), dy_right = min(max(turn, from), to);
      store(left_ + i, load(u_ + i) + shear * dy_left - sqrt(width2 - taper * dy_left * dy_left));
      store(right_ + i,
            load(u_ + i) + shear * dy_right + sqrt(width2 - taper * dy_right * dy_right));
    }
  }

  // The splats that reach between two values of x, in the rows last entered.
  void find(float left, float right, Hits& hits) const {
    int count = 0;
    for (int i = 0; i < count_; i += kLanes) {
      const Mask hit = at_most(load(left_ + i), all(right)) & at_most(all(left), load(right_ + i));
      count += list_lanes(hit, i, hits.places + count);
    }
    hits.count = count;
  }

 private:
  void set(int i, const SplatFields<Floats>& splat, Floats u, Floats v) {
    store(x_rate + i, splat.x_rate);
    store(xy_rate + i, -splat.x_rate * splat.shear);
    store(x_start + i, splat.x_rate * (splat.shear * v - u));
    store(y_rate + i, splat.y_rate);
    store(y_start + i, -splat.y_rate * v);
    store(log2_opacity + i, splat.log2_opacity);
    for (int c = 0; c < 3; ++c) store(colour[c] + i, max(splat.colour[c], all(0)));
    store(depth + i, splat.depth);
    store(row + i, splat.row);

    const Floats spread = 1 / (splat.x_rate * splat.x_rate);
    const Floats half_width2 = (splat.log2_opacity - kLog2MinAlpha) * spread;
    const Floats taper = splat.y_rate * splat.y_rate * spread;
    store(u_ + i, u);
    store(v_ + i, v);
    store(shear_ + i, splat.shear);
    store(half_width2_ + i, half_width2);
    store(taper_ + i, taper);
    // Kept just inside the ellipse, where rounding cannot make the root NaN.
    const Floats lean = splat.shear * splat.shear;
    store(rightmost_dy_ + i,
          0.999999f * splat.shear * sqrt(half_width2 / (taper * (taper + lean))));
  }

  // At dy from the centre, an ellipse spans shear * dy +- sqrt(half_width2 - taper * dy^2).
  Field u_, v_, shear_, half_width2_, taper_, rightmost_dy_, left_, right_;
  int count_;
};

}  // namespace raster::RASTER_ISA
