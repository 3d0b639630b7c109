// Stage 2: turn a slab's Gaussians into splats on the image, with gsplat's maths.
#pragma once

namespace raster::RASTER_ISA {

constexpr float kLog2MinAlpha = -7.9943534f;

// At (dx, dy) from the centre (u, v),
//   log2(alpha) = log2_opacity - (x_rate * (dx - shear * dy))^2 - (y_rate * dy)^2.
// Unlike the usual conic, this form loses no precision on long thin splats.
template <class Number>
struct SplatFields {
  Number u, v, x_rate, y_rate, shear, log2_opacity;
  Number colour[3];
  Number depth;
  Number row;  // the bits of an int32: the Gaussian's row in the caller's arrays
  Number unused;
};
constexpr int kSplatFields = sizeof(SplatFields<float>) / sizeof(float);

struct alignas(64) Splat : SplatFields<float> {
  int32_t source_row() const { return load<int32_t>(&row); }
};
constexpr int kSplatVectors = (kSplatFields + kLanes - 1) / kLanes;

struct Splats {
  size_t count;
  std::vector<Splat> splats;  // these only grow, and hold more than `count`
  std::vector<BlockBox> boxes;
};

// The covariance on the image, before the blur.
struct Footprint {
  Floats xx, xy, yy, determinant;
};

inline Footprint footprint(const Chunk& chunk, int first, const Camera& camera,
                           const Floats slope[2], Floats inverse_depth) {
  const Floats w = load(chunk.quat[0] + first), x = load(chunk.quat[1] + first);
  const Floats y = load(chunk.quat[2] + first), z = load(chunk.quat[3] + first);
  const Floats half_axes[3][3] = {{0.5f - (y * y + z * z), x * y + w * z, x * z - w * y},
                                  {x * y - w * z, 0.5f - (x * x + z * z), y * z + w * x},
                                  {x * z + w * y, y * z - w * x, 0.5f - (x * x + y * y)}};
  Floats on_image[2][3];  // the Gaussian's scaled axes, in pixels
  for (int i = 0; i < 2; ++i) {
    const Floats held = clamp(slope[i], camera.min_slope[i], camera.max_slope[i]);
    const Floats zoom = 2 * camera.focal[i] * inverse_depth;
    Floats jacobian[3];
    for (int j = 0; j < 3; ++j) jacobian[j] = camera.rotation[i][j] - held * camera.rotation[2][j];
    for (int k = 0; k < 3; ++k) {
      const Floats* axis = half_axes[k];
      on_image[i][k] = (jacobian[0] * axis[0] + jacobian[1] * axis[1] + jacobian[2] * axis[2]) *
                       (zoom * load(chunk.scale[k] + first));
    }
  }
  const Floats *p = on_image[0], *q = on_image[1];
  Footprint result{};
  for (int k = 0; k < 3; ++k) {
    const Floats area = p[k] * q[(k + 1) % 3] - p[(k + 1) % 3] * q[k];
    result.xx += p[k] * p[k], result.xy += p[k] * q[k], result.yy += q[k] * q[k];
    result.determinant += area * area;  // xx * yy - xy^2 would cancel
  }
  return result;
}

// Appends the lanes in `wanted` that touch an unfinished block.
inline void append(const SplatFields<Floats>& fields, const BlockBoxes& boxes, Mask wanted,
                   const Canvas& canvas, Splats& out) {
  Floats rows[kSplatVectors * kLanes] = {};
  std::memcpy(rows, &fields, sizeof fields);
  for (int part = 0; part < kSplatVectors; ++part) transpose(rows + part * kLanes);
  size_t count = out.count;
  Splat* splats = out.splats.data();
  BlockBox* kept_boxes = out.boxes.data();
  for (uint32_t lanes = lane_bits(wanted); lanes; lanes &= lanes - 1) {
    const int lane = __builtin_ctz(lanes);
    for (int part = 0; part < kSplatVectors; ++part) {
      store(reinterpret_cast<float*>(splats + count) + part * kLanes, rows[part * kLanes + lane]);
    }
    kept_boxes[count] = boxes[lane];
    count += canvas.any_open(boxes[lane]);
  }
  out.count = count;
}

inline void project_lanes(const Chunk& chunk, int first, bool antialiased, const Slab& slab,
                          const Camera& camera, const Canvas& canvas, Splats& out) {
  Floats world[3], point[3];
  for (int i = 0; i < 3; ++i) world[i] = load(chunk.mean[i] + first);
  to_camera(camera, world, point);
  Mask wanted = at_most(all(slab.min_depth), point[2]) & less(point[2], all(slab.end_depth));
  if (!lane_bits(wanted)) return;

  const Floats inverse_depth = 1 / point[2];
  const Floats slope[2] = {point[0] * inverse_depth, point[1] * inverse_depth};
  const Footprint sharp = footprint(chunk, first, camera, slope, inverse_depth);
  const Floats xx = sharp.xx + kBlurPx2, yy = sharp.yy + kBlurPx2;
  const Floats determinant = sharp.determinant + kBlurPx2 * (sharp.xx + yy);
  Floats opacity = load(chunk.opacity + first);
  if (antialiased) opacity *= sqrt(sharp.determinant / determinant);

  SplatFields<Floats> splat{};
  splat.u = slope[0] * camera.focal[0] + camera.centre[0];
  splat.v = slope[1] * camera.focal[1] + camera.centre[1];
  splat.log2_opacity = log2(opacity);
  constexpr float kHalfLog2E = 0.72134752f;
  const Floats sigmas2 = (splat.log2_opacity - kLog2MinAlpha) * (1 / kHalfLog2E);
  const Floats across = sqrt(sigmas2 * xx), down = sqrt(sigmas2 * yy);
  const BlockBoxes boxes =
      canvas.boxes(splat.u - across, splat.u + across, splat.v - down, splat.v + down);
  wanted &= boxes.on_canvas & at_most(all(kMinAlpha), opacity) & less(determinant, all(INFINITY));
  if (!lane_bits(wanted)) return;

  const Floats inverse_yy = 1 / yy;
  splat.x_rate = sqrt(kHalfLog2E * yy / determinant);
  splat.y_rate = sqrt(kHalfLog2E * inverse_yy);
  splat.shear = sharp.xy * inverse_yy;
  for (int i = 0; i < 3; ++i) splat.colour[i] = load(chunk.base_colour[i] + first);
  splat.depth = point[2];
  splat.row = load(chunk.row + first);
  append(splat, boxes, wanted, canvas, out);
}

inline void project(const Scene& scene, const Slab& slab, const Camera& camera,
                    const Canvas& canvas, Splats& out) {
  const size_t most = slab.chunks.size() * kChunkSize;
  if (out.splats.size() < most) out.splats.resize(most), out.boxes.resize(most);
  out.count = 0;
  for (size_t i = 0; i < slab.chunks.size(); ++i) {
    if (i + 2 < slab.chunks.size())
      prefetch(&scene.chunks[slab.chunks[i + 2].index], sizeof(Chunk));
    for (int first = 0; first < kChunkSize; first += kLanes) {
      project_lanes(scene.chunks[slab.chunks[i].index], first, scene.source.antialiased, slab,
                    camera, canvas, out);
    }
  }
}

}  // namespace raster::RASTER_ISA
