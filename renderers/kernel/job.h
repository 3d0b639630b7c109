// One call of the renderer: a band of rows of one view, drawn by one thread.
#pragma once

#include <cstdint>

#include "scene.h"

namespace raster {

constexpr int kTileSize = 32;  // pixels a side; a band starts on a multiple of it
constexpr int kMaxImageSide = 1 << 16;

struct Camera {
  float rotation[3][3];  // world to camera
  // A point is `rotation * (point - eye) + offset`. Subtracting first keeps precision far from
  // the origin, and `offset` makes up for the rounding of `eye`.
  float eye[3], offset[3];
  float focal[2], centre[2];
  float min_slope[2], max_slope[2];  // gsplat's limits on x/z and y/z in the Jacobian
  float near;
};

struct Job {
  Camera camera;
  int width, first_row, end_row;
  bool fast;
  // Whole images, row by row. All but `rgb` may be null.
  uint8_t *rgb, *transmittance;  // the second is out of 255, and costs far less than `alpha`
  float *alpha, *depth;
  int32_t* ids;
};

// pipeline.cpp is compiled once for each instruction set.
namespace portable {
void render(const Scene& scene, const Job& job);
}
namespace avx2 {
void render(const Scene& scene, const Job& job);
}
namespace avx512 {
void render(const Scene& scene, const Job& job);
}

}  // namespace raster
