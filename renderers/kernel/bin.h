// Stage 5: list for each unfinished tile, front to back, the splats whose boxes touch it.
#pragma once

namespace raster::RASTER_ISA {

using TileLists = std::vector<std::vector<uint32_t>>;

inline void bin(const Splats& splats, const std::vector<uint64_t>& order, const Canvas& canvas,
                TileLists& lists) {
  lists.resize(canvas.open_blocks.size());
  for (auto& list : lists) list.clear();
  for (const uint32_t index : order) {
    const BlockBox box = splats.boxes[index];
    for (int y = box.top / kBlocksDown; y * kBlocksDown < box.bottom; ++y) {
      for (int x = box.left / kBlocksAcross; x * kBlocksAcross < box.right; ++x) {
        const int tile = y * canvas.tiles_across + x;
        if (canvas.open_blocks[tile]) lists[tile].push_back(index);
      }
    }
  }
}

}  // namespace raster::RASTER_ISA
