// A splat laid out for rendering: neighbours of like size share a chunk, and chunks form groups.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "huge_pages.h"

namespace raster {

constexpr size_t kMaxGaussians = size_t{1} << 28;
constexpr int kChunkSize = 16;  // Gaussians in a chunk, and chunks in a group
constexpr int32_t kNoInstance = -1;

// gsplat's constants.
constexpr float kMinAlpha = 1.0f / 255;
constexpr float kMaxAlpha = 0.999f;
constexpr float kMinTransmittance = 1e-4f;
constexpr float kBlurPx2 = 0.3f;
constexpr float kFrustumMargin = 0.15f;

// The caller's arrays, as scenebench.scene.gaussians describes them.
struct Gaussians {
  size_t count;
  const float *means, *quats, *scales, *opacities, *sh;
  const int32_t* instances;  // may be null
  int sh_terms;
  bool antialiased;
};

// Unused places in the last chunk have an opacity of zero.
struct alignas(64) Chunk {
  float mean[3][kChunkSize];
  float quat[4][kChunkSize];
  float scale[3][kChunkSize];
  float opacity[kChunkSize];
  float base_colour[3][kChunkSize];  // the constant harmonic plus 0.5, not yet clamped
  int32_t instance[kChunkSize];
  int32_t row[kChunkSize];  // in the caller's arrays
};

// The bounds of consecutive chunks or groups. Unused places have a negative reach.
struct alignas(64) Bounds {
  float low[3][kChunkSize], high[3][kChunkSize];  // of the means
  float reach[kChunkSize];                        // no Gaussian shows further from its mean
};

// Higher harmonics are read from `source.sh`, which must outlive the scene.
struct Scene {
  explicit Scene(const Gaussians& gaussians);

  Gaussians source;
  HugeVector<Chunk> chunks;
  HugeVector<Bounds> chunk_bounds;  // one for each group
  HugeVector<Bounds> group_bounds;
};

}  // namespace raster
