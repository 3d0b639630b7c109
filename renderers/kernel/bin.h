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
      const Shown& shown = splats.shown[uint32_t(order[i])];
      slab_[i] = shown.splat, slab_rows_[i] = shown.box.rows, slab_columns_[i] = shown.box.columns;
    }
    store(&slab_rows_[order.size()], Ints{});  // empty ranges, to fill the last vector
  }

  void enter_row(int tile_y) {
    row_count_ = select(slab_, slab_rows_, slab_count_, tile_y, row_);
    select(slab_columns_, slab_rows_, slab_count_, tile_y, row_columns_);
    store(&row_columns_[row_count_], Ints{});
  }

  // Lists in tile() the splats of a tile in the row last entered, and returns their number.
  int enter_tile(int tile_x) { return select(row_, row_columns_, row_count_, tile_x, tile_); }
  const int32_t* tile() const { return tile_.data(); }

 private:
  using List = std::vector<int32_t>;

  // Copies the values whose ranges of blocks touch a tile's.
  static int select(const List& values, const List& ranges, int count, int tile, List& selected) {
    const Ints first = Ints{} + tile * kTileSide, end = first + kTileSide;
    const int32_t *value = values.data(), *range = ranges.data();
    int32_t* out = selected.data();
    for (int i = 0; i < count; i += kLanes) {
      const Ints own = load<Ints>(range + i);
      out += compress(less(own & 0xffff, end) & less(first, own >> 16), load<Ints>(value + i), out);
    }
    return out - selected.data();
  }

  List slab_, slab_rows_, slab_columns_, row_, row_columns_, tile_;
  int slab_count_, row_count_;
};

}  // namespace raster::RASTER_ISA
