// Stage 2: turn a slab's Gaussians into splats on the image, with gsplat's maths.
#pragma once

namespace raster::RASTER_ISA {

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

inline void project_lanes(const Chunk& chunk, int first, bool antialiased, const Slab& slab,
                          const Job& job, const Canvas& canvas, Splats& out) {
  const Camera& camera = job.camera;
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

  Floats splat[kFieldCount];
  const Floats u = splat[kU] = slope[0] * camera.focal[0] + camera.centre[0];
  const Floats v = splat[kV] = slope[1] * camera.focal[1] + camera.centre[1];
  splat[kLog2Opacity] = log2(opacity);
  constexpr float kHalfLog2E = 0.72134752f;
  const Floats sigmas2 = falloff(splat[kLog2Opacity], job.fast) * (1 / kHalfLog2E);
  const Floats across = sqrt(sigmas2 * xx), down = sqrt(sigmas2 * yy);
  const BlockBoxes boxes = canvas.boxes(u - across, u + across, v - down, v + down);
  wanted &= boxes.on_canvas & at_most(all(kMinAlpha), opacity) & less(determinant, all(INFINITY));

  const Floats inverse_yy = 1 / yy;
  splat[kXRate] = sqrt(kHalfLog2E * yy / determinant);
  splat[kYRate] = sqrt(kHalfLog2E * inverse_yy);
  splat[kShear] = sharp.xy * inverse_yy;
  for (int i = 0; i < 3; ++i) splat[kRed + i] = load(chunk.base_colour[i] + first);
  splat[kDepth] = point[2];
  splat[kInstance] = load(chunk.instance + first);
  splat[kRow] = load(chunk.row + first);
  out.append(splat, boxes, wanted, canvas);
}

inline void project(const Scene& scene, const Slab& slab, const Job& job, const Canvas& canvas,
                    Splats& out) {
  out.start(slab.chunks.size() * kChunkSize);
  ChunkReader chunks(scene);
  for (size_t i = 0; i < slab.chunks.size(); ++i) {
    const Chunk* soon = chunks.if_packed(slab.chunks[std::min(i + 4, slab.chunks.size() - 1)]);
    if (soon) prefetch(soon, sizeof(Chunk));
    const Chunk& chunk = chunks[slab.chunks[i]];
    for (int first = 0; first < kChunkSize; first += kLanes) {
      project_lanes(chunk, first, scene.source.antialiased, slab, job, canvas, out);
    }
  }
  out.flush(canvas);
}

}  // namespace raster::RASTER_ISA
