// Stage 9: copy the finished blocks into the caller's images.
#pragma once

namespace raster::RASTER_ISA {

// Copies the first kBytes of each of a block's 4-byte values to the pixels from `corner` on.
template <int kBytes>
inline void place(const void* block, void* corner, int width, int columns, int rows) {
  using Quad = uint32_t __attribute__((vector_size(16)));
  Quad lines[kBlockSize];
  std::memcpy(lines, block, sizeof lines);
  for (int round = 0; round < 2; ++round) {  // from columns to rows
    const Quad a = lines[0], b = lines[1], c = lines[2], d = lines[3];
    lines[0] = Quad{a[0], c[0], a[1], c[1]}, lines[1] = Quad{a[2], c[2], a[3], c[3]};
    lines[2] = Quad{b[0], d[0], b[1], d[1]}, lines[3] = Quad{b[2], d[2], b[3], d[3]};
  }
  for (int y = 0; y < kBlockSize && y < rows; ++y) {
    Quad line = lines[y];
    if (kBytes == 3) {
      line =
          Quad{line[0] | line[1] << 24, line[1] >> 8 | line[2] << 16, line[2] >> 16 | line[3] << 8};
    }
    char* target = static_cast<char*>(corner) + kBytes * y * width;
    if (columns == kBlockSize) {
      std::memcpy(target, &line, kBytes * kBlockSize);  // a constant size needs no call
    } else {
      std::memcpy(target, &line, kBytes * columns);
    }
  }
}

inline void write_images(const Canvas& canvas, const Votes& votes, const Job& job) {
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
      votes.winners(block, values);
      place<4>(values, job.ids + corner, job.width, columns, rows);
    }
  });
}

}  // namespace raster::RASTER_ISA
