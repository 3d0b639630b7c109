// Stage 1: find the chunks that may show in the band, and deal them out in slabs of depth.
#pragma once

namespace raster::RASTER_ISA {

inline void to_camera(const Camera& camera, const Floats world[3], Floats point[3]) {
  const Floats x = world[0] - camera.eye[0], y = world[1] - camera.eye[1];
  const Floats z = world[2] - camera.eye[2];
  for (int i = 0; i < 3; ++i) {
    const float* row = camera.rotation[i];
    point[i] = row[0] * x + (row[1] * y + (row[2] * z + camera.offset[i]));
  }
}

// Positive floats are ordered as their bits are.
inline uint32_t depth_bits(float depth) {
  uint32_t bits;
  std::memcpy(&bits, &depth, sizeof bits);
  return bits;
}

struct ChunkInView {
  uint32_t index;
  float min_depth, max_depth;  // of its means
  BlockBox box;
};

// The Gaussians whose depth is in [min_depth, end_depth), and the chunks that hold them.
struct Slab {
  float min_depth, end_depth;
  std::vector<ChunkInView> chunks;
};

// Working outwards in slabs lets each one skip whatever the slabs before it have hidden. Where
// the cuts fall has no effect on the image.
class Slabs {
 public:
  void start(const Scene& scene, const Camera& camera, const Canvas& canvas) {
    in_view_.clear();
    for (size_t first = 0; first < scene.chunks.size(); first += kLanes) {
      add_chunks_in_view(scene, first, camera, canvas);
    }
    order_.resize(in_view_.size());
    for (size_t i = 0; i < order_.size(); ++i) {
      order_[i] = uint64_t{depth_bits(in_view_[i].min_depth)} << 32 | i;
    }
    radix_sort(order_, spare_, 32, 31);
    next_ = 0;
    slab_.chunks.clear();
    slab_.end_depth = camera.near;
  }

  // The next slab, or null after the last.
  const Slab* next(const Canvas& canvas) {
    slab_.min_depth = slab_.end_depth;
    size_t kept = 0;
    for (const ChunkInView& chunk : slab_.chunks) {
      slab_.chunks[kept] = chunk;
      kept += (chunk.max_depth >= slab_.min_depth) & canvas.any_open(chunk.box);
    }
    slab_.chunks.resize(kept);
    // Chunks that are carried over are projected again, so let new ones outnumber them.
    const size_t wanted = kept + std::max(kNewChunks, 2 * kept);
    for (; next_ < order_.size() && slab_.chunks.size() < wanted; ++next_) {
      if (canvas.any_open(in_order(next_).box)) slab_.chunks.push_back(in_order(next_));
    }
    slab_.end_depth = next_ < order_.size() ? in_order(next_).min_depth : kFar;
    return slab_.chunks.empty() || slab_.min_depth >= kFar ? nullptr : &slab_;
  }

 private:
  static constexpr size_t kNewChunks = 16384 / kChunkSize;
  static constexpr float kFar = 1e10f;  // gsplat's far plane

  const ChunkInView& in_order(size_t place) const { return in_view_[uint32_t(order_[place])]; }

  void add_chunks_in_view(const Scene& scene, size_t first, const Camera& camera,
                          const Canvas& canvas) {
    const ChunkBounds& bounds = scene.bounds[first / kWidestVector];
    const int place = first % kWidestVector;
    Floats world[3], centre[3], half_size[3] = {};
    for (int i = 0; i < 3; ++i) world[i] = load(bounds.centre[i] + place);
    to_camera(camera, world, centre);
    // Rounding must not put a mean outside its chunk's range of depths.
    Floats slack = {};
    for (int j = 0; j < 3; ++j) {
      const Floats half = load(bounds.half_size[j] + place);
      for (int i = 0; i < 3; ++i) half_size[i] += std::abs(camera.rotation[i][j]) * half;
      slack += 1e-5f * (max(centre[j], -centre[j]) + half + std::abs(camera.offset[j]));
    }
    const Floats reach = load(bounds.reach + place);
    const Floats min_depth = max(centre[2] - half_size[2] - slack, all(camera.near));
    const Floats max_depth = centre[2] + half_size[2] + slack;
    const Mask ahead = at_most(min_depth, max_depth) & at_most(all(0), reach);
    if (!lane_bits(ahead)) return;

    const Floats most = 1 / min_depth, least = 1 / max_depth;
    Floats low[2], high[2];
    for (int i = 0; i < 2; ++i) {
      const Floats from = centre[i] - half_size[i], to = centre[i] + half_size[i];
      const Floats slope = max(-min(from * most, from * least), max(to * most, to * least));
      const Floats held = min(slope, all(std::max(-camera.min_slope[i], camera.max_slope[i])));
      const Floats margin = reach * sqrt(1 + held * held);  // the Jacobian's largest stretch
      low[i] = min((from - margin) * most, (from - margin) * least) * camera.focal[i];
      high[i] = max((to + margin) * most, (to + margin) * least) * camera.focal[i];
      constexpr float kBlurReachPx = 2;
      low[i] += camera.centre[i] - kBlurReachPx;
      high[i] += camera.centre[i] + kBlurReachPx;
    }
    const BlockBoxes boxes = canvas.boxes(low[0], high[0], low[1], high[1]);
    for (uint32_t lanes = lane_bits(ahead & boxes.on_canvas); lanes; lanes &= lanes - 1) {
      const int lane = __builtin_ctz(lanes);
      in_view_.push_back({uint32_t(first + lane), min_depth[lane], max_depth[lane], boxes[lane]});
    }
  }

  std::vector<ChunkInView> in_view_;
  std::vector<uint64_t> order_, spare_;
  size_t next_;
  Slab slab_;
};

}  // namespace raster::RASTER_ISA
