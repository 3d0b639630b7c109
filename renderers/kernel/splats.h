// The Gaussians of one slab as they appear on the image.
#pragma once

namespace raster::RASTER_ISA {

constexpr float kLog2MinAlpha = -7.9943534f;

// At (dx, dy) from the centre (u, v),
//   log2(alpha) = log2_opacity - (x_rate * (dx - shear * dy))^2 - (y_rate * dy)^2.
// Unlike the usual conic, this form loses no precision on long thin splats.
enum Field {
  kU,
  kV,
  kXRate,
  kYRate,
  kShear,
  kLog2Opacity,
  kRed,
  kGreen,
  kBlue,
  kDepth,
  kInstance,  // an int32
  kRow,       // an int32: the row in the caller's arrays
  kFieldCount
};

// A splat that touches an unfinished block.
struct Shown {
  int32_t splat;
  float depth;
  BlockBox box;
};

// Splats are stored as they were computed, a vector a field, gaps and all. A splat is known by the
// position of its first field.
class Splats {
 public:
  std::vector<Shown> shown;

  void start(size_t most) {
    if (most > INT32_MAX / kFieldCount) throw std::bad_alloc();
    if (fields_.size() < most * kFieldCount) fields_.resize(most * kFieldCount);
    shown.clear();
    used_ = waiting_ = 0;
  }

  void append(const Floats (&fields)[kFieldCount], const BlockBoxes& boxes, Mask wanted,
              const Canvas& canvas) {
    float* target = &fields_[used_];
#pragma GCC unroll 16
    for (int field = 0; field < kFieldCount; ++field) store(target + field * kLanes, fields[field]);
    compress(wanted, boxes.columns, columns_ + waiting_);
    compress(wanted, boxes.rows, rows_ + waiting_);
    waiting_ += compress(wanted, lane_numbers() + used_, splats_ + waiting_);
    used_ += kFieldCount * kLanes;
    if (waiting_ >= kMostWaiting) flush(canvas);
  }

  // Moves the appended splats to `shown`, but for those that are hidden.
  void flush(const Canvas& canvas) {
    Shown kept[kMostWaiting + kLanes];
    int count = 0;
    for (int i = 0; i < waiting_; ++i) {
      const BlockBox box{columns_[i], rows_[i]};
      kept[count] = {splats_[i], *field(splats_[i], kDepth), box};
      count += canvas.any_open(box);
    }
    shown.insert(shown.end(), kept, kept + count);
    waiting_ = 0;
  }

  float* field(int32_t splat, int which) { return &fields_[splat + which * kLanes]; }
  const float* field(int32_t splat, int which) const { return &fields_[splat + which * kLanes]; }
  uint32_t source_row(int32_t splat) const { return load<uint32_t>(field(splat, kRow)); }

 private:
  static constexpr int kMostWaiting = 128;  // few enough to be still in the nearest cache

  HugeVector<float> fields_;
  int32_t used_, waiting_;
  int32_t splats_[kMostWaiting + kLanes];
  int32_t columns_[kMostWaiting + kLanes], rows_[kMostWaiting + kLanes];
};

}  // namespace raster::RASTER_ISA
