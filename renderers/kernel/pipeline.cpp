// The stages in order. CMake compiles this file once for each instruction set, and names the set in
// RASTER_ISA, its vector width in RASTER_LANES and its processor features in RASTER_FEATURES.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <memory>
#include <new>
#include <utility>
#include <vector>
#ifdef __SSE2__
#pragma GCC diagnostic push
#ifndef __clang__  // GCC 12 warns about its own AVX-512 header
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#include "job.h"
#include "radix_sort.h"

// The features are switched on here, after the shared headers, and not by compiler flags: otherwise
// the linker could give every processor the AVX-512 copy of a standard library function.
#define RASTER_PRAGMA(text) _Pragma(#text)
#define RASTER_EXPANDED_PRAGMA(text) RASTER_PRAGMA(text)
#if defined(RASTER_FEATURES) && defined(__clang__)
RASTER_EXPANDED_PRAGMA(clang attribute push(__attribute__((target(RASTER_FEATURES))),
                                            apply_to = function))
#elif defined(RASTER_FEATURES)
RASTER_EXPANDED_PRAGMA(GCC target(RASTER_FEATURES))
#endif

// Each stage uses those above it.
#include "simd.h"
#include "canvas.h"
#include "cull.h"
#include "splats.h"
#include "project.h"
#include "shade.h"
#include "sort.h"
#include "bin.h"
#include "batch.h"
#include "blend.h"
#include "vote.h"
#include "output.h"

namespace raster::RASTER_ISA {

// A thread's working memory, kept from one job to the next.
class Pipeline {
 public:
  void run(const Scene& scene, const Job& job) {
    canvas_.clear(job);
    if (job.ids) votes_.clear(canvas_.colour.size());
    slabs_.start(scene, job.camera, canvas_);
    while (const Slab* slab = slabs_.next(scene, job.camera, canvas_)) {
      project(scene, *slab, job.camera, canvas_, splats_);
      shade(scene.source, job.camera, splats_);
      bins_.start(splats_, order_.sort(splats_, *slab));
      for (int y = 0; y < canvas_.tiles_down; ++y) {
        bins_.enter_row(y);
        for (int x = 0; x < canvas_.tiles_across; ++x) draw_tile(job, x, y);
      }
      if (canvas_.count_open_blocks() == 0) break;
    }
    write_images(canvas_, votes_, job);
  }

 private:
  void draw_tile(const Job& job, int x, int y) {
    const int tile = y * canvas_.tiles_across + x;
    const float left = x * kTileSize, top = y * kTileSize + job.first_row;
    const int total = canvas_.open_blocks[tile] ? bins_.enter_tile(x) : 0;
    for (int first = 0; first < total && canvas_.open_blocks[tile]; first += kBatchSize) {
      const int count = std::min(kBatchSize, total - first);
      if (job.depth || job.ids) {
        batch_.fill<kInstance>(splats_, bins_.tile() + first, count, left, top);
      } else {
        batch_.fill<kBlue>(splats_, bins_.tile() + first, count, left, top);
      }
      if (job.fast) {
        job.depth ? draw_batch<true, true>(tile, job.ids) : draw_batch<true, false>(tile, job.ids);
      } else {
        job.depth ? draw_batch<false, true>(tile, job.ids)
                  : draw_batch<false, false>(tile, job.ids);
      }
    }
  }

  template <bool kFast, bool kWithDepth>
  void draw_batch(int tile, bool ids) {
    uint64_t& open = canvas_.open_blocks[tile];
    for (int row = 0; row < kTileSide; ++row) {
      const uint32_t columns = open >> row * kTileSide & ((1 << kTileSide) - 1);
      if (!columns) continue;
      const int first_block = tile * kTileBlocks + row * kTileSide;
      prefetch(&canvas_.colour[first_block], kTileSide * sizeof(BlockColour));
      if (kWithDepth) prefetch(&canvas_.depth[first_block], kTileSide * sizeof(BlockDepth));
      batch_.enter_row(row);
      for (uint32_t rest = columns; rest; rest &= rest - 1) {
        const int column = __builtin_ctz(rest);
        const bool unfinished =
            draw_block<kFast, kWithDepth>(first_block + column, column, row, ids);
        open ^= uint64_t{!unfinished} << (row * kTileSide + column);
      }
    }
  }

  template <bool kFast, bool kWithDepth>
  bool draw_block(int block, int column, int row, bool ids) {
    batch_.find(column, hits_);
    if (hits_.count == 0) return true;
    const float left = column * kBlockSize, top = row * kBlockSize;
    BlockColour& colour = canvas_.colour[block];
    BlockDepth* depth = kWithDepth ? &canvas_.depth[block] : nullptr;
    if (!ids || votes_.settled(block)) {
      return blend<kFast, kWithDepth, false>(batch_, hits_, left, top, colour, depth, weights_);
    }
    const bool unfinished =
        blend<kFast, kWithDepth, true>(batch_, hits_, left, top, colour, depth, weights_);
    votes_.add(block, batch_, hits_, weights_);
    return unfinished;
  }

  Canvas canvas_;
  Slabs slabs_;
  Splats splats_;
  DepthOrder order_;
  Bins bins_;
  Batch batch_;
  Hits hits_;
  Weights weights_;
  Votes votes_;
};

static void render_on_this_thread(const Scene& scene, const Job& job) {
  thread_local const std::unique_ptr<Pipeline> pipeline(new Pipeline);
  pipeline->run(scene, job);
}

}  // namespace raster::RASTER_ISA

#if defined(RASTER_FEATURES) && defined(__clang__)
#pragma clang attribute pop
#endif

void raster::RASTER_ISA::render(const Scene& scene, const Job& job) {
  render_on_this_thread(scene, job);
}
