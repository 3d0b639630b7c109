// Stage 8: a pixel's id is the instance that supplies more than half of it.
#pragma once

namespace raster::RASTER_ISA {

// The share of a run of one instance's splats is the block's alpha after it less that before it, so
// there is work only where the instance changes. Each block counts only the instances that reach it
// while they can still win a pixel, so the cost does not depend on how many the scene has.
class Votes {
 public:
  void clear(size_t blocks) {
    polls_.assign(blocks, Poll{});
    tallies_.clear();
  }

  // Whether no further splat can change an id in the block.
  bool settled(int block) const { return polls_[block].settled; }

  // Counts the hits that were just blended into the block.
  void add(int block, const Batch& batch, const Hits& hits, const History& history) {
    Poll& poll = polls_[block];
    if (!std::exchange(poll.started, true)) poll.running = batch.instance(batch.splat(hits, 0));
    for (int hit = 0; hit < history.count; ++hit) {
      const int32_t instance = batch.instance(batch.splat(hits, hit));
      if (instance == poll.running) continue;
      const Floats* alpha = history.alpha[hit];
      tally_of(poll, poll.running).add(alpha, 1);
      if ((poll.settled = is_decided(poll, alpha))) return;
      tally_of(poll, instance).add(alpha, -1);
      poll.running = instance;
    }
  }

  // The ids in vector `k` of a block, whose alpha there has come to `alpha`.
  Ints winners(int block, int k, Floats alpha) const {
    const Poll& poll = polls_[block];
    Ints winner = Ints{} + kNoInstance;
    if (poll.first_tally == kNone) return alpha > 0.5f ? Ints{} + poll.running : winner;
    for (int32_t t = poll.first_tally; t != kNone; t = tallies_[t].next) {
      const Tally& tally = tallies_[t];
      const bool is_running = !poll.settled && tally.instance == poll.running;
      winner = tally.get(k) + alpha * float(is_running) > 0.5f ? Ints{} + tally.instance : winner;
    }
    return winner;
  }

 private:
  static constexpr int32_t kNone = -1;

  struct Poll {
    int32_t running = kNoInstance;  // the instance of the last splat
    int32_t first_tally = kNone;
    bool started = false, settled = false;
  };

  // While its instance is running, a tally lacks the block's alpha.
  struct Tally {
    float share[kBlockPixels];
    int32_t instance, next;  // the block's next tally

    Floats get(int k) const { return load(share + k * kLanes); }
    void add(const Pixels alpha, float sign) {
      for (int k = 0; k < kBlockVectors; ++k) store(share + k * kLanes, get(k) + sign * alpha[k]);
    }
  };

  // Whether each pixel is won, or too little of it is left for any instance to win.
  bool is_decided(const Poll& poll, const Pixels alpha) const {
    Pixels best = {};
    for (int32_t t = poll.first_tally; t != kNone; t = tallies_[t].next) {
      for (int k = 0; k < kBlockVectors; ++k) best[k] = max(best[k], tallies_[t].get(k));
    }
    Mask undecided{};
    for (int k = 0; k < kBlockVectors; ++k) {
      undecided |= at_most(best[k], all(0.5f)) & less(alpha[k] - best[k], all(0.5f));
    }
    return !lane_bits(undecided);
  }

  Tally& tally_of(Poll& poll, int32_t instance) {
    for (int32_t t = poll.first_tally; t != kNone; t = tallies_[t].next) {
      if (tallies_[t].instance == instance) return tallies_[t];
    }
    Tally& added = tallies_.emplace_back();
    added.instance = instance;
    added.next = std::exchange(poll.first_tally, tallies_.size() - 1);
    return added;
  }

  std::vector<Poll> polls_;
  std::vector<Tally> tallies_;
};

}  // namespace raster::RASTER_ISA
