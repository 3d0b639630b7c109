// Stage 4: order a slab's splats front to back. As in gsplat, equal depths keep the file's order.
#pragma once

namespace raster::RASTER_ISA {

class DepthOrder {
 public:
  // The low 32 bits of each item are an index into `splats`.
  const std::vector<uint64_t>& sort(const Splats& splats, const Slab& slab) {
    // Depths in a slab share their upper bits, which then need no sorting.
    const uint32_t nearest = depth_bits(slab.min_depth);
    uint32_t used_bits = 1;
    items_.resize(splats.size());
    for (size_t i = 0; i < items_.size(); ++i) {
      const uint32_t key = depth_bits(splats[i].of[kDepth]) - nearest;
      used_bits |= key;
      items_[i] = uint64_t{key} << 32 | i;
    }
    radix_sort(items_, spare_, 32, 32 - __builtin_clz(used_bits));
    break_ties(splats);
    return items_;
  }

 private:
  void break_ties(const Splats& splats) {
    const auto same_depth = [](uint64_t a, uint64_t b) { return a >> 32 == b >> 32; };
    auto run = items_.begin();
    while ((run = std::adjacent_find(run, items_.end(), same_depth)) != items_.end()) {
      auto end = run;
      for (const uint64_t tied = *run; end != items_.end() && same_depth(tied, *end); ++end) {
        const uint32_t index = *end;
        *end = uint64_t{splats[index].source_row()} << 32 | index;
      }
      std::sort(run, end);
      run = end;
    }
  }

  std::vector<uint64_t> items_, spare_;
};

}  // namespace raster::RASTER_ISA
