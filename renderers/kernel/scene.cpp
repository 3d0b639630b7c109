// Once a scene: order the Gaussians by size and place, and pack them into chunks.
#include "scene.h"

#include <algorithm>
#include <cmath>

#include "radix_sort.h"

namespace raster {
namespace {

constexpr float kShC0 = 0.28209479177387814f;
constexpr int kCellBits = 11;  // an axis
constexpr int kSizeBits = 3;
constexpr int kRowBits = 64 - 3 * kCellBits - kSizeBits;
static_assert(kMaxGaussians == size_t{1} << kRowBits);

// How far from its mean a Gaussian's alpha can be above the cut.
float reach(const Gaussians& gaussians, size_t row) {
  const float* scale = gaussians.scales + 3 * row;
  const float sigmas = std::sqrt(2 * std::log(std::max(gaussians.opacities[row] / kMinAlpha, 1.f)));
  return sigmas * std::max({scale[0], scale[1], scale[2]});
}

// The value that `share` of the rows lie below, judged from a sample.
template <class ValueOfRow>
float quantile(size_t count, float share, ValueOfRow value_of) {
  std::vector<float> sample;
  for (size_t row = 0; row < count; row += count / 4096 + 1) sample.push_back(value_of(row));
  const auto place = sample.begin() + static_cast<ptrdiff_t>(share * (sample.size() - 1));
  std::nth_element(sample.begin(), place, sample.end());
  return *place;
}

// Puts two zero bits after each bit, for a Morton code.
uint64_t spread_bits(uint64_t bits) {
  bits = (bits | bits << 16) & 0x0000ff0000ff;
  bits = (bits | bits << 8) & 0x00f00f00f00f;
  bits = (bits | bits << 4) & 0x0c30c30c30c3;
  return (bits | bits << 2) & 0x249249249249;
}

// The rows that can be seen at all, by size class and then along a Morton curve. Size comes first
// because one large Gaussian would widen the bounds of a chunk of small ones.
std::vector<int32_t> spatial_order(const Gaussians& gaussians) {
  const size_t count = gaussians.count;
  if (count == 0) return {};
  float low[3], side = 1e-30f;
  for (int axis = 0; axis < 3; ++axis) {  // by quantiles, as most captures have far strays
    const auto coordinate = [&](size_t row) { return gaussians.means[3 * row + axis]; };
    low[axis] = quantile(count, 0.002f, coordinate);
    side = std::max(side, quantile(count, 0.998f, coordinate) - low[axis]);
  }
  const float usual_reach =
      quantile(count, 0.5f, [&](size_t row) { return reach(gaussians, row); });

  std::vector<uint64_t> items, spare;
  items.reserve(count);
  for (size_t row = 0; row < count; ++row) {
    if (gaussians.opacities[row] < kMinAlpha) continue;
    uint64_t key = 0;
    const float own_reach = reach(gaussians, row);
    float limit = 2 * usual_reach;
    for (int size = 1; size < 1 << kSizeBits; ++size, limit *= 3) key += own_reach > limit;
    key <<= 3 * kCellBits;
    for (int axis = 0; axis < 3; ++axis) {
      const float share = (gaussians.means[3 * row + axis] - low[axis]) / side;
      const float cell = std::min(1.f, std::max(0.f, share)) * ((1 << kCellBits) - 1);
      key |= spread_bits(static_cast<uint32_t>(cell)) << axis;
    }
    items.push_back(key << kRowBits | row);
  }
  radix_sort(items, spare, kRowBits, 64 - kRowBits);
  std::vector<int32_t> rows(items.size());
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = items[i] & (kMaxGaussians - 1);
  return rows;
}

int used_places(const Scene& scene, size_t index) {
  return std::min<size_t>(kChunkSize, scene.rows.size() - index * kChunkSize);
}

void pack_into(Chunk& chunk, const Scene& scene, size_t index) {
  const Gaussians& gaussians = scene.source;
  const int used = used_places(scene, index);
  if (used < kChunkSize) chunk = {};
  for (int place = 0; place < used; ++place) {
    const size_t row = scene.rows[index * kChunkSize + place];
    for (int i = 0; i < 3; ++i) {
      chunk.mean[i][place] = gaussians.means[3 * row + i];
      chunk.scale[i][place] = gaussians.scales[3 * row + i];
      chunk.base_colour[i][place] = 0.5f + kShC0 * gaussians.sh[3 * gaussians.sh_terms * row + i];
    }
    for (int i = 0; i < 4; ++i) chunk.quat[i][place] = gaussians.quats[4 * row + i];
    chunk.opacity[place] = gaussians.opacities[row];
    chunk.instance[place] = gaussians.instances ? gaussians.instances[row] : kNoInstance;
    chunk.row[place] = static_cast<int32_t>(row);
  }
}

// Empty bounds for `count` things.
HugeVector<Bounds> empty_bounds(size_t count) {
  Bounds empty{};
  std::fill_n(empty.reach, kChunkSize, -1.f);
  return HugeVector<Bounds>((count + kChunkSize - 1) / kChunkSize, empty);
}

// Makes bound number `index` the union of the first `used` boxes.
void enclose(const float low[3][kChunkSize], const float high[3][kChunkSize], const float* reach,
             int used, HugeVector<Bounds>& all_bounds, size_t index) {
  Bounds& bounds = all_bounds[index / kChunkSize];
  const int place = index % kChunkSize;
  for (int axis = 0; axis < 3; ++axis) {
    bounds.low[axis][place] = *std::min_element(low[axis], low[axis] + used);
    bounds.high[axis][place] = *std::max_element(high[axis], high[axis] + used);
  }
  bounds.reach[place] = *std::max_element(reach, reach + used);
}

}  // namespace

Scene::Scene(const Gaussians& gaussians, size_t packed_bytes)
    : source(gaussians), rows(spatial_order(gaussians)) {
  const size_t count = (rows.size() + kChunkSize - 1) / kChunkSize;
  const size_t capacity = std::max<size_t>(1, packed_bytes / sizeof(Chunk));
  if (count > capacity) {
    cache = std::make_shared<ChunkCache>(count, capacity);
  } else {
    chunks.reserve(count);
  }
  chunk_bounds = empty_bounds(count);
  for (size_t index = 0; index < count; ++index) {
    if (!cache) pack_into(chunks.emplace_back(), *this, index);
    const int used = used_places(*this, index);
    float means[3][kChunkSize], reaches[kChunkSize];
    for (int place = 0; place < used; ++place) {
      const size_t row = rows[index * kChunkSize + place];
      for (int i = 0; i < 3; ++i) means[i][place] = gaussians.means[3 * row + i];
      reaches[place] = reach(gaussians, row);
    }
    enclose(means, means, reaches, used, chunk_bounds, index);
  }
  group_bounds = empty_bounds(chunk_bounds.size());
  for (size_t group = 0; group < chunk_bounds.size(); ++group) {
    const Bounds& members = chunk_bounds[group];
    const int used = std::min<size_t>(kChunkSize, count - group * kChunkSize);
    enclose(members.low, members.high, members.reach, used, group_bounds, group);
  }
}

// The memory is left untouched, so the system supplies it only as chunks arrive.
ChunkCache::ChunkCache(size_t chunk_count, size_t capacity)
    : capacity(capacity),
      chunks(HugePageAllocator<Chunk>().allocate(capacity)),
      by_index(chunk_count) {}

ChunkCache::~ChunkCache() { HugePageAllocator<Chunk>().deallocate(chunks, capacity); }

// A full cache is given up once it has cost as much in misses as filling a new one would. Other
// readers keep the old one until they are done, so no thread waits.
ChunkReader::ChunkReader(const Scene& scene) : scene_(scene) {
  if (!scene.chunks.empty()) return;
  cache_ = std::atomic_load(&scene.cache);
  if (cache_ && cache_->misses > 2 * cache_->capacity) {
    auto empty = std::make_shared<ChunkCache>(cache_->by_index.size(), cache_->capacity);
    if (std::atomic_compare_exchange_strong(&scene.cache, &cache_, empty)) cache_ = empty;
  }
}

const Chunk& ChunkReader::pack(size_t index) {
  const size_t place = cache_->misses++;
  const bool fits = place < cache_->capacity;
  Chunk& chunk = fits ? cache_->chunks[place] : uncached_;
  pack_into(chunk, scene_, index);
  if (fits) cache_->by_index[index].store(&chunk, std::memory_order_release);
  return chunk;
}

}  // namespace raster
