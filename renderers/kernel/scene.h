// A splat laid out for rendering: neighbours of like size share a chunk, and chunks form groups.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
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

// The chunks that have come into view lately. Threads share it, and it only ever grows.
struct ChunkCache {
  ChunkCache(size_t chunk_count, size_t capacity);
  ~ChunkCache();

  const size_t capacity;
  Chunk* const chunks;  // in the order in which they were first wanted
  std::atomic<size_t> misses{0};
  std::vector<std::atomic<const Chunk*>> by_index;  // null if it is not here
};

// The arrays of `source` must outlive the scene. If its chunks would take more than
// `packed_bytes`, they are packed as they come into view, and only that much of them is kept.
struct Scene {
  explicit Scene(const Gaussians& gaussians, size_t packed_bytes = 0);

  Gaussians source;
  std::vector<int32_t> rows;                  // of the caller's arrays, in the chunks' order
  HugeVector<Chunk> chunks;                   // all of them, or none
  mutable std::shared_ptr<ChunkCache> cache;  // if none
  HugeVector<Bounds> chunk_bounds;  // one for each group
  HugeVector<Bounds> group_bounds;
};

// One thread's way to a scene's chunks, wherever they are kept.
class ChunkReader {
 public:
  explicit ChunkReader(const Scene& scene);

  // The chunk, or null if it would have to be packed.
  const Chunk* if_packed(size_t index) const {
    return cache_ ? cache_->by_index[index].load(std::memory_order_acquire) : &scene_.chunks[index];
  }

  // The chunk, which lasts until the next call.
  const Chunk& operator[](size_t index) {
    const Chunk* chunk = if_packed(index);
    return chunk ? *chunk : pack(index);
  }

 private:
  const Chunk& pack(size_t index);

  const Scene& scene_;
  std::shared_ptr<ChunkCache> cache_;
  Chunk uncached_;
};

}  // namespace raster
