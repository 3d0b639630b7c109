// The Gaussians of one slab as they appear on the image.
#pragma once

namespace raster::RASTER_ISA {

constexpr float kLog2MinAlpha = -7.9943534f;

// How far log2(alpha) falls from a splat's centre to the ellipse in which blocks are looked for.
// Fast quality looks no further than three sigmas.
inline Floats falloff(Floats log2_opacity, bool fast) {
  return min(log2_opacity - kLog2MinAlpha, all(fast ? 6.5f : INFINITY));
}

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

struct Splat {
  alignas(16) float of[kFieldCount];

  uint32_t source_row() const { return load<uint32_t>(of + kRow); }
};

// The splats that touch an unfinished block. They arrive a vector a field, and are kept a splat at
// a time, as tiles will fetch them.
class Splats {
 public:
  void start(size_t most) {
    if (splats_.size() <= most) splats_.resize(most + 1), boxes_.resize(most + 1);
    size_ = staged_ = waiting_ = 0;
  }

  void append(Floats (&fields)[kFieldCount], const BlockBoxes& boxes, Mask wanted,
              const Canvas& canvas) {
#pragma GCC unroll 3
    for (int field = 0; field < kFieldCount; field += 4) {
      transpose(fields + field);
      for (int i = 0; i < 4; ++i)
        store(&quads_[field / 4][staged_ + i * kQuads], fields[field + i]);
    }
    store(columns_ + staged_, boxes.columns);
    store(rows_ + staged_, boxes.rows);
    waiting_ += compress_numbers(wanted, staged_, wanted_ + waiting_);
    staged_ += kLanes;
    if (staged_ == kMostStaged) flush(canvas);
  }

  // Keeps the appended splats, but for those that are hidden.
  void flush(const Canvas& canvas) {
    size_t size = size_;
    Splat* splats = splats_.data();
    BlockBox* boxes = boxes_.data();
    for (int i = 0, count = waiting_; i < count; ++i) {
      const unsigned lane = wanted_[i];
      const unsigned place = lane / kLanes * kLanes + lane % 4 * kQuads + lane % kLanes / 4;
      for (int q = 0; q < kFieldCount / 4; ++q) store(splats[size].of + 4 * q, quads_[q][place]);
      const BlockBox box = boxes[size] = {columns_[lane], rows_[lane]};
      size += canvas.any_open(box);
    }
    size_ = size, staged_ = waiting_ = 0;
  }

  size_t size() const { return size_; }
  Splat& operator[](size_t i) { return splats_[i]; }
  const Splat& operator[](size_t i) const { return splats_[i]; }
  BlockBox box(size_t i) const { return boxes_[i]; }

 private:
  static constexpr int kMostStaged = 192;  // few enough to be still in the nearest cache

  HugeVector<Splat> splats_;
  std::vector<BlockBox> boxes_;
  size_t size_;

  alignas(64) Quad quads_[kFieldCount / 4][kMostStaged];
  int32_t columns_[kMostStaged], rows_[kMostStaged], wanted_[kMostStaged + kLanes];
  int staged_, waiting_;
};

}  // namespace raster::RASTER_ISA
