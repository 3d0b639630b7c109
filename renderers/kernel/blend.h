// Stage 7: blend splats into one block, front to back. Most of a frame's time is spent here.
#pragma once

namespace raster::RASTER_ISA {

// Fast quality finishes a block once no pixel lets more than this through. Behind it may lie more
// of the same surface or only the background, so the last splat takes half of what is left.
constexpr float kFastTransmittance = 0.01f;

// Each blended splat's share of each pixel of a block.
struct Weights {
  int count;
  alignas(64) float transmittance_before[kBlockPixels];
  float of_hit[kBatchSize][kBlockPixels];
};

// The block's corner is at (left, top) in its tile. Returns whether any pixel is unfinished.
template <bool kFast, bool kWithDepth, bool kWithWeights>
inline bool blend(const Batch& batch, const Hits& hits, float left, float top, BlockColour& colour,
                  BlockDepth* depth, Weights& weights) {
  const Floats column = to_floats(lane_numbers() / kBlockSize) + 0.5f;
  const Floats y = to_floats(lane_numbers() % kBlockSize) + 0.5f + top;  // the same in every vector
  Floats x[kBlockVectors];
  Floats clear[kBlockVectors], sum[3][kBlockVectors];
  Floats alpha_sum[kBlockVectors] = {}, depth_sum[kBlockVectors] = {};
  Mask going[kBlockVectors];
  for (int k = 0; k < kBlockVectors; ++k) {
    x[k] = column + (left + k * kLanes / kBlockSize);
    clear[k] = load(colour.transmittance + k * kLanes);
    if (kWithWeights) store(weights.transmittance_before + k * kLanes, clear[k]);
    going[k] = less(all(0), clear[k]);
    for (int c = 0; c < 3; ++c) sum[c][k] = load(colour.sum[c] + k * kLanes);
    if (kWithDepth) alpha_sum[k] = load(depth->alpha + k * kLanes);
    if (kWithDepth) depth_sum[k] = load(depth->sum + k * kLanes);
  }
  const auto add = [&](int k, int splat, Floats weight) {
    for (int c = 0; c < 3; ++c) sum[c][k] += weight * batch.of[kRed + c][splat];
    if (kWithDepth) alpha_sum[k] += weight, depth_sum[k] += weight * batch.of[kDepth][splat];
  };

  bool open = true;
  int hit = 0;
  for (const int count = hits.count; hit < count && open; ++hit) {
    const int i = hits[hit];
    const Floats down = batch.of[kYRate][i] * y + batch.y_start[i];
    const Floats row_peak = batch.of[kLog2Opacity][i] - down * down;
    const Floats row_start = batch.xy_rate[i] * y + batch.x_start[i];
    Mask unfinished{};
#pragma GCC unroll 4
    for (int k = 0; k < kBlockVectors; ++k) {
      const Floats across = batch.of[kXRate][i] * x[k] + row_start;
      const Floats log2_alpha = row_peak - across * across;
      const Mask above_cut = at_most(all(kLog2MinAlpha), log2_alpha);
      Floats weight;
      if (kFast) {
        weight = clear[k] * where(above_cut, exp2<2>(log2_alpha));
        clear[k] -= weight;
        unfinished |= less(all(kFastTransmittance), clear[k]);
      } else {
        const Floats alpha = where(above_cut, min(exp2<3>(log2_alpha), all(kMaxAlpha)));
        const Floats behind = where(going[k], clear[k] - clear[k] * alpha);
        going[k] = less(all(kMinTransmittance), behind);
        weight = where(going[k], clear[k] - behind);  // the splat that finishes a pixel is left out
        clear[k] = behind;
        unfinished |= going[k];
      }
      add(k, i, weight);
      if (kWithWeights) store(weights.of_hit[hit] + k * kLanes, weight);
    }
    open = lane_bits(unfinished);
  }
  weights.count = hit;

  for (int k = 0; k < kBlockVectors; ++k) {
    if (kFast && !open) add(k, hits[hit - 1], 0.5f * clear[k]);
    store(colour.transmittance + k * kLanes, where(going[k], clear[k]));
    for (int c = 0; c < 3; ++c) store(colour.sum[c] + k * kLanes, sum[c][k]);
    if (kWithDepth) store(depth->alpha + k * kLanes, alpha_sum[k]);
    if (kWithDepth) store(depth->sum + k * kLanes, depth_sum[k]);
  }
  return open;
}

}  // namespace raster::RASTER_ISA
