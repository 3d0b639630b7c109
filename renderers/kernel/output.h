// Stage 9: copy a finished tile into the caller's images.
#pragma once

namespace raster::RASTER_ISA {

using TileRows = uint32_t[kTileSize][kTileSize];

// Lays out a tile row by row. `values(block, k)` gives the 32-bit values of a block's vector `k`.
template <class Values>
inline void arrange(Values values, TileRows& rows) {
  for (int block = 0; block < kTileBlocks; block += kQuads) {
    Quad columns[kQuads][kBlockSize];
    for (int q = 0; q < kQuads; ++q) {
      for (int k = 0; k < kBlockVectors; ++k) store(&columns[q][k * kQuads], values(block + q, k));
    }
    Floats lines[kBlockSize];
    for (int i = 0; i < kBlockSize; ++i) {
      Quad quads[kQuads];
      for (int q = 0; q < kQuads; ++q) quads[q] = columns[q][i];
      lines[i] = join(quads);
    }
    transpose(lines);
    const int left = block % kTileSide * kBlockSize, top = block / kTileSide * kBlockSize;
    for (int i = 0; i < kBlockSize; ++i) store(&rows[top + i][left], lines[i]);
  }
}

// Drops every fourth byte of a row, in place.
inline void pack_rgb(uint32_t* row) {
  char* bytes = reinterpret_cast<char*>(row);
  for (int i = 0; i < kTileSize / 2; ++i) {
    const uint64_t pair = load<uint64_t>(row + 2 * i);
    store(bytes + 6 * i, (pair & 0xffffff) | (pair >> 32 << 24));
  }
}

inline void write_tile(const Tile& tile, int x, int y, const Votes& votes, const Canvas& canvas,
                       const Job& job) {
  const int left = x * kTileSize, top = job.first_row + y * kTileSize;
  const int width = std::min(kTileSize, job.width - left);
  const int height = std::min(kTileSize, job.end_row - top);
  alignas(64) TileRows rows;
  const auto copy_row = [&](const void* row, void* image, size_t bytes, int i) {
    char* target = static_cast<char*>(image) + bytes * (size_t(top + i) * job.width + left);
    if (width == kTileSize) {
      std::memcpy(target, row, bytes * kTileSize);  // a constant size needs no call
    } else {
      std::memcpy(target, row, bytes * width);
    }
  };
  const auto copy_to = [&](void* image, size_t bytes) {
    for (int i = 0; i < height; ++i) copy_row(rows[i], image, bytes, i);
  };
  const auto colour = [&](int block, int k) {  // with the transmittance as a fourth channel
    const auto byte = [k](const float* channel) {
      return Bits(truncate(clamp(load(channel + k * kLanes), 0, 1) * 255 + 0.5f));
    };
    const BlockColour& of = tile.colour[block];
    return byte(of.sum[0]) | byte(of.sum[1]) << 8 | byte(of.sum[2]) << 16 |
           byte(of.transmittance) << 24;
  };
  const auto alpha = [&](int block, int k) { return load(tile.depth[block].alpha + k * kLanes); };
  const auto depth = [&](int block, int k) {
    return load(tile.depth[block].sum + k * kLanes) / max(alpha(block, k), all(1e-10f));
  };
  const auto id = [&](int block, int k) {
    return votes.winners((y * canvas.tiles_across + x) * kTileBlocks + block, k, alpha(block, k));
  };

  arrange(colour, rows);
  for (int i = 0; job.transmittance && i < height; ++i) {
    uint8_t line[kTileSize];
    for (int j = 0; j < kTileSize; ++j) line[j] = rows[i][j] >> 24;
    copy_row(line, job.transmittance, 1, i);
  }
  for (uint32_t* row : rows) pack_rgb(row);
  copy_to(job.rgb, 3);
  if (job.alpha) arrange(alpha, rows), copy_to(job.alpha, 4);
  if (job.depth) arrange(depth, rows), copy_to(job.depth, 4);
  if (job.ids) arrange(id, rows), copy_to(job.ids, 4);
}

}  // namespace raster::RASTER_ISA
