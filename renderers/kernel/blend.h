// Stage 7: blend splats into one block, front to back. Most of a frame's time is spent here.
#pragma once

namespace raster::RASTER_ISA {

// Fast quality finishes a block once no pixel lets more than this through. Behind it lies more of
// the same surface more often than not, so the last splat takes most of what is left.
constexpr float kFastTransmittance = 0.01f;
constexpr float kFastLeftOver = 0.2f;

using Pixels = Floats[kBlockVectors];

// A block's alpha before each splat that was blended into it.
struct History {
  int count;
  Pixels alpha[kBatchSize + kStride];
};

// The alpha of splat `i` in the block whose first column of pixels is at `x` and rows at `y`.
template <int kDegree>
inline void splat_alpha(const Batch& batch, size_t i, Floats x, Floats y, Pixels alpha) {
  const Floats x_rate = all(batch.of[kXRate][i]);
  const Floats down = batch.of[kYRate][i] * y + batch.y_start[i];
  const Floats row_peak = batch.of[kLog2Opacity][i] - down * down;
  const Floats row_start = batch.xy_rate[i] * y + batch.x_start[i];
#if RASTER_LANES == 4
  // With a vector for each column, two exponentials serve for four: the ratio of one column to the
  // last shrinks by a constant factor. It is used three times, so it needs more precision.
  const Floats across = x_rate * x + row_start;
  Floats uncut = exp2<kDegree>(row_peak - across * across);
  Floats ratio = exp2<kDegree == 2 ? 2 : 4>(x_rate * (-2 * across - x_rate));
  for (int k = 0; k < kBlockVectors; ++k) {
    alpha[k] = where(at_most(all(kMinAlpha), uncut), uncut);
    uncut *= ratio;
    ratio *= batch.ratio_decay[i];
  }
#else
  for (int k = 0; k < kBlockVectors; ++k) {
    const Floats across = x_rate * (x + float(k * kLanes / kBlockSize)) + row_start;
    const Floats log2_alpha = row_peak - across * across;
    alpha[k] = where(at_most(all(kLog2MinAlpha), log2_alpha), exp2<kDegree>(log2_alpha));
  }
#endif
}

inline bool any_above(const Pixels pixels, float limit) {
  Floats most = pixels[0];
  for (int k = 1; k < kBlockVectors; ++k) most = max(most, pixels[k]);
  return lane_bits(less(all(limit), most));
}

// Gives splat number `used` of a stride most of what is left behind it, and later ones nothing.
// There is no branch, as none could be predicted.
inline void stop_after(int used, Pixels clear[kStride + 1]) {
  const Floats last = all(used);
  for (int k = 0; k < kBlockVectors; ++k) {
    Floats rest = clear[kStride][k];
    for (int s = kStride - 1; s > 0; --s) rest = last <= float(s) ? clear[s][k] : rest;
    for (int s = 1; s <= kStride; ++s)
      clear[s][k] = last <= float(s) ? kFastLeftOver * rest : clear[s][k];
  }
}

// The block's corner is at (left, top) in its tile. Returns whether any pixel is unfinished.
//
// Splats are taken kStride at a time, with no branch between them. The result is the same wherever
// a stride begins.
template <bool kFast, bool kWithDepth, bool kWithHistory>
inline bool blend(const Batch& batch, const Hits& hits, float left, float top, BlockColour& colour,
                  BlockDepth& depth, History& history) {
  constexpr float kFinished = kFast ? kFastTransmittance : kMinTransmittance;
  const Floats x = to_floats(lane_numbers() >> 2) + (left + 0.5f);
  const Floats y = to_floats(lane_numbers() & 3) + (top + 0.5f);  // the same in every vector
  Pixels clear[kStride + 1];  // before each splat of a stride, and after the last
  Pixels sum[3], alpha_sum = {}, depth_sum = {};
  for (int k = 0; k < kBlockVectors; ++k) {
    clear[0][k] = load(colour.transmittance + k * kLanes);
    for (int c = 0; c < 3; ++c) sum[c][k] = load(colour.sum[c] + k * kLanes);
    if (kWithDepth) alpha_sum[k] = load(depth.alpha + k * kLanes);
    if (kWithDepth) depth_sum[k] = load(depth.sum + k * kLanes);
  }

  bool open = true;
  int blended = hits.count;
  for (int first = 0; first < blended; first += kStride) {
    size_t splats[kStride];
#pragma GCC unroll 4
    for (int s = 0; s < kStride; ++s) {
      splats[s] = batch.splat(hits, first + s);
      Pixels alpha;
      splat_alpha<kFast ? 2 : 3>(batch, splats[s], x, y, alpha);
      for (int k = 0; k < kBlockVectors; ++k) {
        if (!kFast) alpha[k] = min(alpha[k], all(kMaxAlpha));
        clear[s + 1][k] = clear[s][k] - clear[s][k] * alpha[k];
      }
    }
    if (__builtin_expect(!any_above(clear[kStride], kFinished), 0)) {
      open = false;
      int used = 1;
      for (int s = 1; s < kStride; ++s) used += any_above(clear[s], kFinished);
      blended = first + used;
      if (kFast) stop_after(used, clear);
    }
#pragma GCC unroll 4
    for (int k = 0; k < kBlockVectors; ++k) {
#pragma GCC unroll 4
      for (int s = 0; s < kStride; ++s) {
        Floats share = clear[s][k] - clear[s + 1][k];
        // The splat that finishes a pixel is left out.
        if (!kFast) share = where(less(all(kFinished), clear[s + 1][k]), share);
        for (int c = 0; c < 3; ++c) sum[c][k] += share * batch.of[kRed + c][splats[s]];
        if (kWithHistory) history.alpha[first + s][k] = alpha_sum[k];
        if (kWithDepth) alpha_sum[k] += share, depth_sum[k] += share * batch.of[kDepth][splats[s]];
      }
      const Floats behind = clear[kStride][k];  // zero is quicker to multiply than a denormal
      clear[0][k] = kFast ? behind : where(less(all(kFinished), behind), behind);
    }
  }
  history.count = blended;

  for (int k = 0; k < kBlockVectors; ++k) {
    store(colour.transmittance + k * kLanes, clear[0][k]);
    for (int c = 0; c < 3; ++c) store(colour.sum[c] + k * kLanes, sum[c][k]);
    if (kWithDepth) store(depth.alpha + k * kLanes, alpha_sum[k]);
    if (kWithDepth) store(depth.sum + k * kLanes, depth_sum[k]);
  }
  return open;
}

}  // namespace raster::RASTER_ISA
