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
    if (job.ids) votes_.clear(canvas_.open_blocks.size() * kTileBlocks);
    slabs_.start(scene, job.camera, canvas_);
    while (const Slab* slab = slabs_.next(scene, job.camera, canvas_)) {
      project(scene, *slab, job, canvas_, splats_);
      shade(scene.source, job.camera, splats_);
      bins_.start(splats_, order_.sort(splats_, *slab));
      for (int y = 0; y < canvas_.tiles_down; ++y) {
        bins_.enter_row(y);
        for (int x = 0; x < canvas_.tiles_across; ++x) draw_tile(job, x, y);
      }
      if (canvas_.count_open_blocks() == 0) break;
    }
    for (int y = 0; y < canvas_.tiles_down; ++y) {
      for (int x = 0; x < canvas_.tiles_across; ++x) {
        if (canvas_.open_blocks[y * canvas_.tiles_across + x]) finish_tile(job, x, y);
      }
    }
  }

 private:
  void draw_tile(const Job& job, int x, int y) {
    const int index = y * canvas_.tiles_across + x;
    const float left = x * kTileSize, top = y * kTileSize + job.first_row;
    const int total = canvas_.open_blocks[index] ? bins_.enter_tile(x) : 0;
    for (int first = 0; first < total; first += kBatchSize) {
      batch_.fill(splats_, bins_.tile() + first, std::min(kBatchSize, total - first), left, top,
                  job.fast);
      Tile& tile = canvas_.tile(x, y);
      if (canvas_.with_depth) {
        job.fast ? draw_batch<true, true>(tile, index, job.ids)
                 : draw_batch<false, true>(tile, index, job.ids);
      } else {
        job.fast ? draw_batch<true, false>(tile, index, false)
                 : draw_batch<false, false>(tile, index, false);
      }
      if (!canvas_.open_blocks[index]) return finish_tile(job, x, y);
    }
  }

  template <bool kFast, bool kWithDepth>
  void draw_batch(Tile& tile, int index, bool ids) {
    uint64_t& open = canvas_.open_blocks[index];
    for (int row = 0; row < kTileSide; ++row) {
      uint32_t columns = open >> row * kTileSide & ((1 << kTileSide) - 1);
      if (!columns) continue;
      prefetch(&tile.colour[row * kTileSide], kTileSide * sizeof(BlockColour));
      if (kWithDepth) prefetch(&tile.depth[row * kTileSide], kTileSide * sizeof(BlockDepth));
      for (columns &= batch_.enter_row(row, hits_); columns; columns &= columns - 1) {
        const int block = row * kTileSide + __builtin_ctz(columns);
        open ^= uint64_t{!draw_block<kFast, kWithDepth>(tile, index, block, ids)} << block;
      }
    }
  }

  template <bool kFast, bool kWithDepth>
  bool draw_block(Tile& tile, int index, unsigned block, bool ids) {
    const Hits& hits = hits_[block % kTileSide];
    const float left = block % kTileSide * kBlockSize, top = block / kTileSide * kBlockSize;
    BlockColour& colour = tile.colour[block];
    BlockDepth& depth = tile.depth[block];
    if (!kWithDepth || !ids || votes_.settled(index * kTileBlocks + block)) {
      return blend<kFast, kWithDepth, false>(batch_, hits, left, top, colour, depth, history_);
    }
    const bool open = blend<kFast, true, true>(batch_, hits, left, top, colour, depth, history_);
    votes_.add(index * kTileBlocks + block, batch_, hits, history_);
    return open;
  }

  void finish_tile(const Job& job, int x, int y) {
    Tile& tile = canvas_.tile(x, y);
    write_tile(tile, x, y, votes_, canvas_, job);
    canvas_.release(tile);
  }

  Canvas canvas_;
  Slabs slabs_;
  Splats splats_;
  DepthOrder order_;
  Bins bins_;
  Batch batch_;
  Hits hits_[kTileSide];
  History history_;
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
