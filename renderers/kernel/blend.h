// Stage 7: blend splats into one block, front to back. Most of a frame's time is spent here.
#pragma once

namespace raster::RASTER_ISA {

// Fast quality finishes a pixel at this transmittance, and gives what is left to the last splat.
constexpr float kFastTransmittance = 1.0f / 64;

// Each splat's share of each pixel of a block.
struct alignas(64) Weights {
  int count;
  alignas(64) float of_hit[kBatchSize][kBlockPixels];
};

// The block's corner is at (left, top) in its tile. Returns whether any pixel is unfinished.
template <bool kFast, bool kDepth, bool kWeights>
inline bool blend(const Batch& batch, const Hits& hits, float left, float top, BlockColour& colour,
                  BlockDepth* depth, Weights& weights) {
  Floats x[kBlockVectors], y;  // pixel centres; every vector has the same rows
  Floats clear[kBlockVectors], sum[3][kBlockVectors];
  Floats alpha_sum[kBlockVectors], depth_sum[kBlockVectors];
  Floats column;
  for (int lane = 0; lane < kLanes; ++lane) {
    column[lane] = lane / kBlockHeight + 0.5f, y[lane] = lane % kBlockHeight + 0.5f;
  }
  y += top;
  for (int k = 0; k < kBlockVectors; ++k) {
    x[k] = column + (left + k * kLanes / kBlockHeight);
    clear[k] = load(colour.transmittance + k * kLanes);
    for (int c = 0; c < 3; ++c) sum[c][k] = load(colour.sum[c] + k * kLanes);
    if (kDepth) alpha_sum[k] = load(depth->alpha + k * kLanes);
    if (kDepth) depth_sum[k] = load(depth->sum + k * kLanes);
  }

  bool open = true;
  int hit = 0;
  for (; hit < hits.count && open; ++hit) {
    const int i = hits.places[hit];
    const Floats down = batch.y_rate[i] * y + batch.y_start[i];
    const Floats row_peak = batch.log2_opacity[i] - down * down;
    const Floats row_start = batch.xy_rate[i] * y + batch.x_start[i];
    Mask unfinished{};
#pragma GCC unroll 4
    for (int k = 0; k < kBlockVectors; ++k) {
      const Floats across = batch.x_rate[i] * x[k] + row_start;
      const Floats log2_alpha = row_peak - across * across;
      const Floats peak = kFast ? exp2(log2_alpha) : min(exp2(log2_alpha), all(kMaxAlpha));
      const Floats alpha = where(at_most(all(kLog2MinAlpha), log2_alpha), peak);
      const Floats behind = clear[k] - clear[k] * alpha;
      const Mask goes_on = less(all(kFast ? kFastTransmittance : kMinTransmittance), behind);
      const Floats next = where(goes_on, behind);
      // gsplat leaves out the splat that finishes a pixel.
      const Floats weight = kFast ? clear[k] - next : where(goes_on, clear[k] - behind);
      clear[k] = next;
      unfinished |= goes_on;
      for (int c = 0; c < 3; ++c) sum[c][k] += weight * batch.colour[c][i];
      if (kDepth) alpha_sum[k] += weight, depth_sum[k] += weight * batch.depth[i];
      if (kWeights) store(weights.of_hit[hit] + k * kLanes, weight);
    }
    open = lane_bits(unfinished);
  }

  weights.count = hit;
  for (int k = 0; k < kBlockVectors; ++k) {
    store(colour.transmittance + k * kLanes, clear[k]);
    for (int c = 0; c < 3; ++c) store(colour.sum[c] + k * kLanes, sum[c][k]);
    if (kDepth) store(depth->alpha + k * kLanes, alpha_sum[k]);
    if (kDepth) store(depth->sum + k * kLanes, depth_sum[k]);
  }
  return open;
}

}  // namespace raster::RASTER_ISA
