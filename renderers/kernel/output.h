// Stage 9: copy the finished blocks into the caller's images.
#pragma once

namespace raster::RASTER_ISA {

// Copies the first kBytes of each of a block's 4-byte values to the pixels from `corner` on.
template <int kBytes>
inline void place(const void* block, void* corner, int width, int columns, int rows) {
  const auto copy = [&](int across, int down) {
    for (int y = 0; y < down; ++y) {
      for (int x = 0; x < across; ++x) {
        std::memcpy(static_cast<char*>(corner) + kBytes * (y * width + x),
                    static_cast<const char*>(block) + 4 * (x * kBlockHeight + y), kBytes);
      }
    }
  };
  // With constant bounds the usual case is unrolled.
  columns* rows == kBlockPixels ? copy(kBlockWidth, kBlockHeight) : copy(columns, rows);
}

inline void write_images(const Canvas& canvas, const std::vector<Vote>& votes, const Job& job) {
  canvas.for_each_block([&](int block, int x, int y, int columns, int rows) {
    const size_t corner = size_t(y) * job.width + x;
    int32_t values[kBlockPixels];
    for (int i = 0; i < kBlockPixels; i += kLanes) {
      Ints rgb = {};
      for (int c = 0; c < 3; ++c) {
        rgb |= truncate(clamp(load(canvas.colour[block].sum[c] + i), 0, 1) * 255 + 0.5f) << 8 * c;
      }
      store(values + i, rgb);
    }
    place<3>(values, job.rgb + 3 * corner, job.width, columns, rows);
    if (job.depth) {
      const BlockDepth& depth = canvas.depth[block];
      for (int i = 0; i < kBlockPixels; i += kLanes) {
        store(values + i, load(depth.sum + i) / max(load(depth.alpha + i), all(1e-10f)));
      }
      place<4>(values, job.depth + corner, job.width, columns, rows);
      place<4>(depth.alpha, job.alpha + corner, job.width, columns, rows);
    }
    if (job.ids) {
      votes[block].winners(values);
      place<4>(values, job.ids + corner, job.width, columns, rows);
    }
  });
}

}  // namespace raster::RASTER_ISA
