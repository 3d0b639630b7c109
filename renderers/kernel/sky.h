// Painting a sky behind a finished picture. scenebench.renderers.sky says why and where.
#pragma once

#include <cstdint>

namespace raster {

struct Sky {
  float focal[2], centre[2];
  float up[3];             // a unit vector in the camera's axes
  const uint8_t* colours;  // RGBA, for evenly spaced sines of the elevation from -1 to 1
  int colour_count;
};

// `rgb` is on black, and is changed in place. Both images are whole, row by row.
void paint_sky(const Sky& sky, const uint8_t* transmittance, uint8_t* rgb, int width, int height);

}  // namespace raster
