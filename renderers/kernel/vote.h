// Stage 8: a pixel's id is the instance that supplies more than half of it.
#pragma once

namespace raster::RASTER_ISA {

// The count for one block. It holds only the instances that have won a pixel or still can, so its
// cost does not depend on how many the scene has.
class Vote {
 public:
  void clear() { tallies_.clear(), settled_ = false; }

  // Whether no further splat can change a pixel's id.
  bool settled() const { return settled_; }

  // `instances` is by place in the batch; `after` is the block once these hits have been blended.
  void add(const int32_t* instances, const Hits& hits, const Weights& weights,
           const BlockColour& after) {
    for (int hit = 0; hit < weights.count;) {
      const int32_t instance = instances[hits.places[hit]];
      Floats run[kBlockVectors] = {};
      do {
        for (int k = 0; k < kBlockVectors; ++k) run[k] += load(weights.of_hit[hit] + k * kLanes);
      } while (++hit < weights.count && instances[hits.places[hit]] == instance);
      if (instance == kNoInstance) continue;
      float* share = tally_of(instance).share;
      for (int k = 0; k < kBlockVectors; ++k) {
        store(share + k * kLanes, load(share + k * kLanes) + run[k]);
      }
    }
    drop_losers(after);
  }

  void winners(int32_t ids[kBlockPixels]) const {
    std::fill_n(ids, kBlockPixels, kNoInstance);
    for (const Tally& tally : tallies_) {
      for (int i = 0; i < kBlockPixels; ++i)
        ids[i] = tally.share[i] > 0.5f ? tally.instance : ids[i];
    }
  }

 private:
  struct Tally {
    int32_t instance;
    float share[kBlockPixels];
  };

  Tally& tally_of(int32_t instance) {
    for (Tally& tally : tallies_) {
      if (tally.instance == instance) return tally;
    }
    return tallies_.emplace_back(Tally{instance, {}});
  }

  void drop_losers(const BlockColour& block) {
    const Floats half = all(0.5f);
    Mask undecided{};
    for (int i = 0; i < kBlockPixels; i += kLanes) {
      undecided |= less(half, load(block.transmittance + i));
    }
    for (size_t place = tallies_.size(); place-- > 0;) {
      Mask can_win{};
      for (int i = 0; i < kBlockPixels; i += kLanes) {
        const Floats share = load(tallies_[place].share + i);
        const Mask within_reach = less(half, share + load(block.transmittance + i));
        can_win |= within_reach;
        undecided |= within_reach & at_most(share, half);
      }
      if (!lane_bits(can_win)) tallies_[place] = tallies_.back(), tallies_.pop_back();
    }
    settled_ = !lane_bits(undecided);
  }

  std::vector<Tally> tallies_;
  bool settled_ = false;
};

}  // namespace raster::RASTER_ISA
