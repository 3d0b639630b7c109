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

// A chunk or a group that may show.
struct InView {
  uint32_t index;
  float min_depth, max_depth;  // of its means
  BlockBox box;
};

// Appends those of kLanes bounds, from number `first` on, that may show on the canvas.
inline void add_in_view(const HugeVector<Bounds>& all_bounds, size_t first, const Camera& camera,
                        const Canvas& canvas, std::vector<InView>& out) {
  const Bounds& bounds = all_bounds[first / kChunkSize];
  const int place = first % kChunkSize;
  // The box round the means, in the camera's axes. It is widened so that rounding cannot leave a
  // mean outside.
  Floats low[3], high[3], slack = {};
  for (int i = 0; i < 3; ++i) low[i] = high[i] = all(camera.offset[i]);
  for (int j = 0; j < 3; ++j) {
    const Floats from = load(bounds.low[j] + place) - camera.eye[j];
    const Floats to = load(bounds.high[j] + place) - camera.eye[j];
    slack += 1e-5f * (max(-from, to) + std::abs(camera.offset[j]));
    for (int i = 0; i < 3; ++i) {
      low[i] += min(camera.rotation[i][j] * from, camera.rotation[i][j] * to);
      high[i] += max(camera.rotation[i][j] * from, camera.rotation[i][j] * to);
    }
  }
  const Floats reach = load(bounds.reach + place);
  const Floats min_depth = max(low[2] - slack, all(camera.near)), max_depth = high[2] + slack;
  const Mask ahead = at_most(min_depth, max_depth) & at_most(all(0), reach);
  if (!lane_bits(ahead)) return;

  const Floats most = 1 / min_depth, least = 1 / max_depth;
  const auto lowest_slope = [&](Floats x) { return min(x * most, x * least); };
  const auto highest_slope = [&](Floats x) { return max(x * most, x * least); };
  for (int i = 0; i < 2; ++i) {
    const Floats slope = max(-lowest_slope(low[i]), highest_slope(high[i]));
    const Floats held = min(slope, all(std::max(-camera.min_slope[i], camera.max_slope[i])));
    const Floats margin = reach * sqrt(1 + held * held) + slack;  // the Jacobian's largest stretch
    constexpr float kBlurReachPx = 2;
    low[i] = lowest_slope(low[i] - margin) * camera.focal[i] + (camera.centre[i] - kBlurReachPx);
    high[i] = highest_slope(high[i] + margin) * camera.focal[i] + (camera.centre[i] + kBlurReachPx);
  }
  const BlockBoxes boxes = canvas.boxes(low[0], high[0], low[1], high[1]);
  for (uint32_t lanes = lane_bits(ahead & boxes.on_canvas); lanes; lanes &= lanes - 1) {
    const int lane = __builtin_ctz(lanes);
    InView& added = out.emplace_back();
    added.index = first + lane;
    added.min_depth = min_depth[lane], added.max_depth = max_depth[lane];
    added.box = {boxes.columns[lane], boxes.rows[lane]};
  }
}

// The Gaussians whose depth is in [min_depth, end_depth), and the chunks that hold them.
struct Slab {
  float min_depth, end_depth;
  std::vector<uint32_t> chunks;
};

// Working outwards in slabs lets each one skip whatever the slabs before it have hidden. Where
// the cuts fall has no effect on the image.
class Slabs {
 public:
  void start(const Scene& scene, const Camera& camera, const Canvas& canvas) {
    groups_.clear();
    for (size_t first = 0; first < scene.chunk_bounds.size(); first += kLanes) {
      add_in_view(scene.group_bounds, first, camera, canvas, groups_);
    }
    order_.resize(groups_.size());
    for (size_t i = 0; i < order_.size(); ++i) {
      order_[i] = uint64_t{depth_bits(groups_[i].min_depth)} << 32 | i;
    }
    radix_sort(order_, spare_, 32, 31);
    next_ = 0;
    waiting_.clear();
    slab_.end_depth = camera.near;
  }

  // The next slab, or null after the last.
  const Slab* next(const Scene& scene, const Camera& camera, const Canvas& canvas) {
    slab_.min_depth = slab_.end_depth;
    if (slab_.min_depth >= kFar) return nullptr;
    // Chunks that straddle a cut are projected twice, so let new ones outnumber the old.
    const size_t wanted = waiting_.size() + std::max(kNewChunks, waiting_.size());
    for (; next_ < order_.size() && waiting_.size() < wanted; ++next_) {
      const InView& group = in_order(next_);
      if (!canvas.any_open(group.box)) continue;
      for (int i = 0; i < kChunkSize; i += kLanes) {
        add_in_view(scene.chunk_bounds, group.index * kChunkSize + i, camera, canvas, waiting_);
      }
    }
    slab_.end_depth = next_ < order_.size() ? std::min(in_order(next_).min_depth, kFar) : kFar;

    slab_.chunks.resize(waiting_.size());
    size_t taken = 0, kept = 0;
    for (const InView chunk : waiting_) {
      const bool shows = canvas.any_open(chunk.box);
      slab_.chunks[taken] = chunk.index;
      taken += shows & (chunk.min_depth < slab_.end_depth);
      waiting_[kept] = chunk;
      kept += shows & (chunk.max_depth >= slab_.end_depth);
    }
    slab_.chunks.resize(taken);
    waiting_.resize(kept);
    return &slab_;
  }

 private:
  static constexpr size_t kNewChunks = 512;
  static constexpr float kFar = 1e10f;  // gsplat's far plane

  const InView& in_order(size_t place) const { return groups_[uint32_t(order_[place])]; }

  std::vector<InView> groups_;
  std::vector<uint64_t> order_, spare_;  // of the groups, nearest first
  size_t next_;
  std::vector<InView> waiting_;  // chunks that reach beyond the last slab
  Slab slab_;
};

}  // namespace raster::RASTER_ISA
