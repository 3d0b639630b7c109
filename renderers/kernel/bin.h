// Stage 5: find, front to back, the splats whose boxes touch a row of tiles, and then each tile.
// Scanning with vectors is several times as fast as appending each splat to its tiles' lists, whose
// branches cannot be predicted.
#pragma once

namespace raster::RASTER_ISA {

// Splats in order, each with its range of blocks along one axis.
class Ranges {
 public:
  void resize(int count) {
    count_ = count;
    if (splats_.size() < size_t(count + kLanes)) {
      splats_.resize(count + kLanes), ranges_.resize(count + kLanes), found_.resize(count + kLanes);
    }
    store(&ranges_[count], Ints{});  // empty ranges, to fill the last vector
  }

  void set(int place, int32_t splat, int32_t range) {
    splats_[place] = splat, ranges_[place] = range;
  }

  // Finds the splats that touch blocks [first, end), and returns their number.
  int find(int first, int end) {
    const int32_t* ranges = ranges_.data();
    int32_t* found = found_.data();
    int total = 0;
    for (int i = 0, count = count_; i < count; i += kLanes) {
      const Ints range = load<Ints>(ranges + i);
      const Mask touches = less(range & 0xffff, Ints{} + end) & less(Ints{} + first, range >> 16);
      total += list_lanes(touches, i, found + total);
    }
    return total;
  }

  int32_t found(int i) const { return splats_[found_[i]]; }

 private:
  std::vector<int32_t> splats_, ranges_, found_;
  int count_;
};

class Bins {
 public:
  void start(const Splats& splats, const std::vector<uint64_t>& order) {
    slab_.resize(order.size());
    for (size_t i = 0; i < order.size(); ++i) {
      slab_.set(i, order[i], splats.get<int32_t>(order[i], kBoxRows));
    }
  }

  void enter_row(const Splats& splats, int tile_y) {
    const int count = slab_.find(tile_y * kTileSide, (tile_y + 1) * kTileSide);
    row_.resize(count);
    for (int i = 0; i < count; ++i) {
      row_.set(i, slab_.found(i), splats.get<int32_t>(slab_.found(i), kBoxColumns));
    }
  }

  // Returns the number of splats in a tile of the row last entered.
  int enter_tile(int tile_x) { return row_.find(tile_x * kTileSide, (tile_x + 1) * kTileSide); }

  int32_t in_tile(int i) const { return row_.found(i); }

 private:
  Ranges slab_, row_;
};

}  // namespace raster::RASTER_ISA
