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
  float transmittance[kBlockPixels];
  float sum[3][kBlockPixels];
};

struct alignas(64) BlockDepth {
  float alpha[kBlockPixels];
  float sum[kBlockPixels];
};

struct Tile {
  BlockColour colour[kTileBlocks];  // row by row
  BlockDepth depth[kTileBlocks];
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
  bool with_depth;
  std::vector<uint64_t> open_blocks;  // for each tile, a bit for each block with unfinished pixels

  void clear(const Job& job) {
    width = job.width, first_row = job.first_row, height = job.end_row - job.first_row;
    with_depth = job.alpha || job.depth || job.ids;
    tiles_across = (width + kTileSize - 1) / kTileSize;
    tiles_down = (height + kTileSize - 1) / kTileSize;
    open_blocks.clear();
    for (int top = 0; top < height; top += kTileSize) {
      for (int left = 0; left < width; left += kTileSize) {
        const int columns = std::min(kTileSide, (width - left + kBlockSize - 1) / kBlockSize);
        const int rows = std::min(kTileSide, (height - top + kBlockSize - 1) / kBlockSize);
        const uint64_t first_column = 0x0101010101010101 >> kTileSide * (kTileSide - rows);
        open_blocks.push_back(first_column * ((1 << columns) - 1));
      }
    }
    memory_.resize(std::max(memory_.size(), open_blocks.size()));
    tiles_.assign(open_blocks.size(), nullptr);
    unused_.clear();
    for (size_t i = tiles_.size(); i-- > 0;) unused_.push_back(&memory_[i]);
    count_open_blocks();
  }

  // A tile's pixels. They are cleared only when first wanted, in the memory that was released last,
  // so that most of them never leave the cache.
  Tile& tile(int x, int y) {
    Tile*& tile = tiles_[y * tiles_across + x];
    if (tile) return *tile;
    tile = unused_.back();
    unused_.pop_back();
    const Ints columns = (width - x * kTileSize) - (lane_numbers() >> 2);
    const Ints rows = (height - y * kTileSize) - (lane_numbers() & 3);
    for (int block = 0; block < kTileBlocks; ++block) {
      const int left = block % kTileSide * kBlockSize, top = block / kTileSide * kBlockSize;
      for (int i = 0; i < kBlockPixels; i += kLanes) {
        const Mask inside =
            less(Ints{} + (left + i / kBlockSize), columns) & less(Ints{} + top, rows);
        store(tile->colour[block].transmittance + i, where(inside, all(1)));
        for (float* sum : tile->colour[block].sum) store(sum + i, Floats{});
      }
    }
    if (with_depth) std::memset(tile->depth, 0, sizeof tile->depth);
    return *tile;
  }

  void release(Tile& tile) { unused_.push_back(&tile); }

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

  HugeVector<Tile> memory_;
  std::vector<Tile*> tiles_, unused_;
  std::vector<int32_t> open_before_;
  int stride_;
};

}  // namespace raster::RASTER_ISA
