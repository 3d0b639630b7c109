// Stage 5: find, front to back, the splats whose boxes touch a row of tiles, and then each tile.
// Scanning with vectors is several times as fast as appending each splat to its tiles' lists, whose
// branches cannot be predicted.
#pragma once

namespace raster::RASTER_ISA {

class Bins {
 public:
  void start(const Splats& splats, const std::vector<uint64_t>& order) {
    slab_count_ = order.size();
    for (auto* list : {&slab_, &slab_rows_, &slab_columns_, &row_, &row_columns_, &tile_}) {
      list->resize(std::max(list->size(), order.size() + kLanes));
    }
    for (size_t i = 0; i < order.size(); ++i) {
      const BlockBox box = splats.box(uint32_t(order[i]));
      slab_[i] = uint32_t(order[i]), slab_rows_[i] = box.rows, slab_columns_[i] = box.columns;
    }
    store(&slab_rows_[order.size()], Ints{});  // empty ranges, to fill the last vector
  }

  void enter_row(int tile_y) {
    row_count_ = select(slab_rows_, slab_count_, tile_y, row_);
    for (int i = 0, count = row_count_; i < count; ++i) {
      row_columns_[i] = slab_columns_[row_[i]];
      row_[i] = slab_[row_[i]];
    }
    store(&row_columns_[row_count_], Ints{});
  }

  // Lists in tile() the splats of a tile in the row last entered, and returns their number.
  int enter_tile(int tile_x) {
    const int count = select(row_columns_, row_count_, tile_x, tile_);
    for (int i = 0; i < count; ++i) tile_[i] = row_[tile_[i]];
    store(&tile_[count], Ints{});  // any splat, to fill the last vector
    return count;
  }
  const int32_t* tile() const { return tile_.data(); }

 private:
  using List = std::vector<int32_t>;

  // Lists the places of the ranges of blocks that touch a tile's.
  static int select(const List& ranges, int count, int tile, List& selected) {
    const Ints first = Ints{} + tile * kTileSide, end = first + kTileSide;
    const int32_t* range = ranges.data();
    int32_t* out = selected.data();
    for (int i = 0; i < count; i += kLanes) {
      const Ints own = load<Ints>(range + i);
      out += compress_numbers(less(own & 0xffff, end) & less(first, own >> 16), i, out);
    }
    return out - selected.data();
  }

  List slab_, slab_rows_, slab_columns_, row_, row_columns_, tile_;
  int slab_count_, row_count_;
};

}  // namespace raster::RASTER_ISA
