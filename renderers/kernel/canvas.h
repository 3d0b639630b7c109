// The pixels of a band while they are blended, and which of them can still change.
#pragma once

namespace raster::RASTER_ISA {

// A block is the pixels that are blended together in registers, stored column by column.
constexpr int kBlockWidth = kLanes == 16 ? 8 : 4;
constexpr int kBlockHeight = 4;
constexpr int kBlockPixels = kBlockWidth * kBlockHeight;
constexpr int kBlockVectors = kBlockPixels / kLanes;
constexpr int kBlocksAcross = kTileSize / kBlockWidth;  // a tile
constexpr int kBlocksDown = kTileSize / kBlockHeight;
constexpr int kTileBlocks = kBlocksAcross * kBlocksDown;

struct alignas(64) BlockColour {
  float transmittance[kBlockPixels];  // 0 once the pixel is finished
  float sum[3][kBlockPixels];
};

struct alignas(64) BlockDepth {
  float alpha[kBlockPixels];
  float sum[kBlockPixels];
};

// Blocks [left, right) by [top, bottom), counted from the band's corner.
struct BlockBox {
  uint16_t left, right, top, bottom;
};

// The boxes of kLanes shapes: each holds every block with a pixel centre in its shape's ranges.
struct BlockBoxes {
  Ints columns, rows;  // each is two fields of a BlockBox
  Mask on_canvas;

  BlockBox operator[](int lane) const {
    const uint32_t across = columns[lane], down = rows[lane];
    return {uint16_t(across), uint16_t(across >> 16), uint16_t(down), uint16_t(down >> 16)};
  }
};

class Canvas {
 public:
  int width, first_row, height;
  int tiles_across, tiles_down;
  std::vector<uint64_t> open_blocks;  // for each tile, a bit for each block with unfinished pixels
  std::vector<BlockColour> colour;    // tile by tile
  std::vector<BlockDepth> depth;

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
        colour[block].transmittance[i] = (i / kBlockHeight < columns) & (i % kBlockHeight < rows);
        for (auto& sum : colour[block].sum) sum[i] = 0;
      }
    });
    count_open_blocks();
  }

  // Calls visit(block, x, y, columns, rows) with each block's corner and size in the image.
  template <class Visit>
  void for_each_block(Visit visit) const {
    for (int y = 0; y < height; y += kBlockHeight) {
      for (int x = 0; x < width; x += kBlockWidth) {
        const int tile = y / kTileSize * tiles_across + x / kTileSize;
        const int place =
            y % kTileSize / kBlockHeight * kBlocksAcross + x % kTileSize / kBlockWidth;
        visit(tile * kTileBlocks + place, x, first_row + y, std::min(kBlockWidth, width - x),
              std::min(kBlockHeight, height - y));
      }
    }
  }

  // From ranges of image coordinates.
  BlockBoxes boxes(Floats left, Floats right, Floats top, Floats bottom) const {
    const Ints x0 = pixels_before(left, width), x1 = pixels_before(right, width);
    const Ints y0 = pixels_before(top, first_row + height, first_row);
    const Ints y1 = pixels_before(bottom, first_row + height, first_row);
    constexpr int kAcross = __builtin_ctz(kBlockWidth), kDown = __builtin_ctz(kBlockHeight);
    return {x0 >> kAcross | (x1 + kBlockWidth - 1) >> kAcross << 16,
            y0 >> kDown | (y1 + kBlockHeight - 1) >> kDown << 16,
            Mask(less(to_floats(x0), to_floats(x1)) & less(to_floats(y0), to_floats(y1)))};
  }

  // As of the last count_open_blocks().
  bool any_open(BlockBox box) const {
    const int32_t* top = &open_before_[box.top * stride_];
    const int32_t* bottom = &open_before_[box.bottom * stride_];
    return bottom[box.right] - bottom[box.left] != top[box.right] - top[box.left];
  }

  // Refreshes the summed-area table behind any_open(), and returns the total.
  int count_open_blocks() {
    stride_ = tiles_across * kBlocksAcross + 1;
    open_before_.assign(stride_ * (tiles_down * kBlocksDown + 1), 0);
    for (int row = 0; row < tiles_down * kBlocksDown; ++row) {
      const int32_t* above = &open_before_[row * stride_ + 1];
      int32_t* sums = &open_before_[(row + 1) * stride_ + 1];
      const uint64_t* tiles = &open_blocks[row / kBlocksDown * tiles_across];
      for (int tile = 0, in_row = 0; tile < tiles_across; ++tile) {
        const uint64_t bits = tiles[tile] >> row % kBlocksDown * kBlocksAcross;
        for (int i = 0; i < kBlocksAcross; ++i) *sums++ = *above++ + (in_row += bits >> i & 1);
      }
    }
    return open_before_.back();
  }

 private:
  // How many pixel centres of [first, end) lie before a coordinate.
  static Ints pixels_before(Floats coordinate, int end, int first = 0) {
    return truncate(clamp(coordinate + 0.5f, first, end)) - first;
  }

  std::vector<int32_t> open_before_;
  int stride_;
};

}  // namespace raster::RASTER_ISA
