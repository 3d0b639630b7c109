// Stage 3: add the view-dependent harmonics to the colours of the splats that survived.
#pragma once

namespace raster::RASTER_ISA {

// Harmonics 1 to 15 of a unit direction, in gsplat's order and signs.
inline void harmonics(Floats x, Floats y, Floats z, Floats basis[15]) {
  const Floats xx = x * x, yy = y * y, zz = z * z;
  basis[0] = -0.48860251f * y;
  basis[1] = 0.48860251f * z;
  basis[2] = -0.48860251f * x;
  basis[3] = 1.09254843f * x * y;
  basis[4] = -1.09254843f * y * z;
  basis[5] = 0.31539157f * (3 * zz - 1);
  basis[6] = -1.09254843f * x * z;
  basis[7] = 0.54627422f * (xx - yy);
  basis[8] = -0.59004359f * y * (3 * xx - yy);
  basis[9] = 2.89061144f * x * y * z;
  basis[10] = -0.45704580f * y * (5 * zz - 1);
  basis[11] = 0.37317633f * z * (5 * zz - 3);
  basis[12] = -0.45704580f * x * (5 * zz - 1);
  basis[13] = 1.44530572f * z * (xx - yy);
  basis[14] = -0.59004359f * x * (xx - 3 * yy);
}

template <int kTerms>
inline void add_harmonics(const float* sh, const Camera& camera, Splats& splats) {
  const auto coefficients = [&](size_t i) {
    return sh + size_t{3} * kTerms * splats[i].source_row();
  };
  for (size_t first = 0; first < splats.size(); first += kLanes) {
    const int count = std::min<size_t>(kLanes, splats.size() - first);
    Floats right = {}, down = {};
    for (int i = 0; i < count; ++i) {
      right[i] = splats[first + i].of[kU];
      down[i] = splats[first + i].of[kV];
    }
    right = (right - camera.centre[0]) / camera.focal[0];
    down = (down - camera.centre[1]) / camera.focal[1];
    const Floats unit = 1 / sqrt(right * right + down * down + 1);
    const auto& rotation = camera.rotation;
    Floats ray[3], basis[15];
    for (int j = 0; j < 3; ++j) {
      ray[j] = (right * rotation[0][j] + down * rotation[1][j] + rotation[2][j]) * unit;
    }
    harmonics(ray[0], ray[1], ray[2], basis);

    for (int i = 0; i < count; ++i) {
      prefetch(coefficients(std::min(first + i + 16, splats.size() - 1)), 12 * kTerms + 63);
      // Each load starts one float early, so that the last one ends inside the array.
      const float* terms = coefficients(first + i) + 2;
      Quad sum = {};
      for (int k = 0; k < kTerms - 1; ++k) sum += basis[k][i] * load<Quad>(terms + 3 * k);
      for (int c = 0; c < 3; ++c) splats[first + i].of[kRed + c] += sum[c + 1];
    }
  }
}

inline void shade(const Gaussians& source, const Camera& camera, Splats& splats) {
  if (source.sh_terms == 4) add_harmonics<4>(source.sh, camera, splats);
  if (source.sh_terms == 9) add_harmonics<9>(source.sh, camera, splats);
  if (source.sh_terms == 16) add_harmonics<16>(source.sh, camera, splats);
}

}  // namespace raster::RASTER_ISA
