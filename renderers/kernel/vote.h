// Stage 8: a pixel's id is the instance that supplies more than half of it.
#pragma once

namespace raster::RASTER_ISA {

// Each block counts only the instances that reach it while they can still win a pixel, so the cost
// does not depend on how many the scene has.
class Votes {
 public:
  void clear(size_t blocks) {
    first_tally_.assign(blocks, kNone);
    settled_.assign(blocks, false);
    tallies_.clear();
  }

  // Whether no further splat can change an id in the block.
  bool settled(int block) const { return settled_[block]; }

  // Counts the hits that were just blended into the block.
  void add(int block, const Batch& batch, const Hits& hits, const Weights& weights) {
    Floats clear[kBlockVectors], best[kBlockVectors] = {};
    std::memcpy(clear, weights.transmittance_before, sizeof clear);
    for (int32_t t = first_tally_[block]; t != kNone; t = tallies_[t].next) {
      for (int k = 0; k < kBlockVectors; ++k) best[k] = max(best[k], tallies_[t].get(k));
    }
    for (int hit = 0; hit < weights.count;) {  // once for each run of one instance
      const int32_t instance = batch.instance(hits[hit]);
      Tally* tally = instance == kNoInstance ? nullptr : &tally_of(block, instance);
      // NaN never becomes the best share, so what has no instance only uses up the pixel.
      Floats share[kBlockVectors];
      for (int k = 0; k < kBlockVectors; ++k) share[k] = tally ? tally->get(k) : all(NAN);
      bool open;
      do {
        Mask undecided{};
        for (int k = 0; k < kBlockVectors; ++k) {
          const Floats weight = load(weights.of_hit[hit] + k * kLanes);
          share[k] += weight, clear[k] -= weight;
          best[k] = max(share[k], best[k]);
          // The slack covers rounding, so that where batches end cannot change the outcome.
          undecided |= at_most(best[k], all(0.5f)) & less(all(0.499f), best[k] + clear[k]);
        }
        open = lane_bits(undecided);
      } while (++hit < weights.count && open && batch.instance(hits[hit]) == instance);
      for (int k = 0; tally && k < kBlockVectors; ++k) store(tally->share + k * kLanes, share[k]);
      if ((settled_[block] = !open)) return;
    }
  }

  void winners(int block, int32_t ids[kBlockPixels]) const {
    for (int k = 0; k < kBlockVectors; ++k) {
      Ints winner = Ints{} + kNoInstance;
      for (int32_t t = first_tally_[block]; t != kNone; t = tallies_[t].next) {
        winner = tallies_[t].get(k) > 0.5f ? Ints{} + tallies_[t].instance : winner;
      }
      store(ids + k * kLanes, winner);
    }
  }

 private:
  static constexpr int32_t kNone = -1;

  struct Tally {
    float share[kBlockPixels];
    int32_t instance, next;  // the block's next tally

    Floats get(int k) const { return load(share + k * kLanes); }
  };

  Tally& tally_of(int block, int32_t instance) {
    for (int32_t t = first_tally_[block]; t != kNone; t = tallies_[t].next) {
      if (tallies_[t].instance == instance) return tallies_[t];
    }
    Tally& added = tallies_.emplace_back();
    added.instance = instance;
    added.next = std::exchange(first_tally_[block], tallies_.size() - 1);
    return added;
  }

  std::vector<int32_t> first_tally_;
  std::vector<uint8_t> settled_;
  std::vector<Tally> tallies_;
};

}  // namespace raster::RASTER_ISA
