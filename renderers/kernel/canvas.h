// The pixels of a band while they are blended, and which of them can still change.
#pragma once

namespace raster::RASTER_ISA {

// A block is the pixels that are blended together in registers, stored column by column.
constexpr int kBlockSize = 4;  // pixels a side
constexpr int kBlockPixels = kBlockSize * kBlockSize;
constexpr int kBlockVectors = kBlockPixels / kLanes;
constexpr int kTileSide = kTileSize / kBlockSize;  // in blocks
constexpr int kTileBlocks = kTileSide * kTileSide;

struct alignas(64) BlockColour {
  float transmittance[kBlockPixels];  // 0 once the pixel is finished
  float sum[3][kBlockPixels];
};

struct alignas(64) BlockDepth {
  float alpha[kBlockPixels];
  float sum[kBlockPixels];
};

// Ranges of blocks, counted from the band's corner. Each is `first | end << 16`.
struct BlockBox {
  int32_t columns, rows;
};

// The boxes of kLanes shapes: each holds every block with a pixel centre in its shape's ranges.
struct BlockBoxes {
  Ints columns, rows;
  Mask on_canvas;
};

class Canvas {
 public:
  int width, first_row, height;
  int tiles_across, tiles_down;
  std::vector<uint64_t> open_blocks;  // for each tile, a bit for each block with unfinished pixels
  HugeVector<BlockColour> colour;     // tile by tile
  HugeVector<BlockDepth> depth;

  void clear(const Job& job) {
    width = job.width, first_row = job.first_row, height = job.end_row - job.first_row;
    tiles_across = (width + kTileSize - 1) / kTileSize;
    tiles_down = (height + kTileSize - 1) / kTileSize;
    open_blocks.assign(tiles_across * tiles_down, 0);
    colour.resize(open_blocks.size() * kTileBlocks);
    if (job.depth) depth.assign(colour.size(), BlockDepth{});
    for_each_block([&](int block, int, int, int columns, int rows) {
      open_blocks[block / kTileBlocks] |= uint64_t{1} << block % kTileBlocks;
      for (int i = 0; i < kBlockPixels; ++i) {
        colour[block].transmittance[i] = (i / kBlockSize < columns) & (i % kBlockSize < rows);
        for (auto& sum : colour[block].sum) sum[i] = 0;
      }
    });
    count_open_blocks();
  }

  // Calls visit(block, x, y, columns, rows) with each block's corner and size in the image.
  template <class Visit>
  void for_each_block(Visit visit) const {
    for (int y = 0; y < height; y += kBlockSize) {
      const int first =
          y / kTileSize * tiles_across * kTileBlocks + y % kTileSize / kBlockSize * kTileSide;
      const int rows = std::min(kBlockSize, height - y);
      for (unsigned column = 0; int(column) * kBlockSize < width; ++column) {
        const int x = column * kBlockSize;
        visit(first + column / kTileSide * kTileBlocks + column % kTileSide, x, first_row + y,
              std::min(kBlockSize, width - x), rows);
      }
    }
  }

  // From ranges of image coordinates.
  BlockBoxes boxes(Floats left, Floats right, Floats top, Floats bottom) const {
    const Ints x0 = pixels_before(left, width), x1 = pixels_before(right, width);
    const Ints y0 = pixels_before(top, first_row + height, first_row);
    const Ints y1 = pixels_before(bottom, first_row + height, first_row);
    return {blocks(x0, x1), blocks(y0, y1), Mask(less(x0, x1) & less(y0, y1))};
  }

  // As of the last count_open_blocks().
  bool any_open(BlockBox box) const {
    const int left = box.columns & 0xffff, right = box.columns >> 16;
    const int32_t* top = &open_before_[(box.rows & 0xffff) * stride_];
    const int32_t* bottom = &open_before_[(box.rows >> 16) * stride_];
    return bottom[right] - bottom[left] != top[right] - top[left];
  }

  // Refreshes the summed-area table behind any_open(), and returns the total.
  int count_open_blocks() {
    stride_ = tiles_across * kTileSide + 1;
    open_before_.assign(stride_ * (tiles_down * kTileSide + 1), 0);
    for (int row = 0; row < tiles_down * kTileSide; ++row) {
      const int32_t* above = &open_before_[row * stride_ + 1];
      int32_t* sums = &open_before_[(row + 1) * stride_ + 1];
      const uint64_t* tiles = &open_blocks[row / kTileSide * tiles_across];
      for (int tile = 0, in_row = 0; tile < tiles_across; ++tile) {
        const uint64_t bits = tiles[tile] >> row % kTileSide * kTileSide;
        for (int i = 0; i < kTileSide; ++i) *sums++ = *above++ + (in_row += bits >> i & 1);
      }
    }
    return open_before_.back();
  }

 private:
  // How many pixel centres of [first, end) lie before a coordinate.
  static Ints pixels_before(Floats coordinate, int end, int first = 0) {
    return truncate(clamp(coordinate + 0.5f, first, end)) - first;
  }

  static Ints blocks(Ints first_pixel, Ints end_pixel) {
    return Ints(Bits(first_pixel) / kBlockSize | Bits(end_pixel + kBlockSize - 1) / kBlockSize
                                                     << 16);
  }

  std::vector<int32_t> open_before_;
  int stride_;
};

}  // namespace raster::RASTER_ISA
