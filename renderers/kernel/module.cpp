// The Python module _scenebench_raster. Only scenebench.renderers imports it.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>
#include <tuple>

#include "job.h"
#include "runs.h"
#include "sky.h"
#ifdef RASTER_X86
#include "processor.h"
#endif

namespace nb = nanobind;
using namespace nb::literals;

namespace raster {
namespace {

template <class Value, nb::ssize_t... kShape>
using Array = nb::ndarray<Value, nb::shape<kShape...>, nb::c_contig, nb::device::cpu>;

struct InstructionSet {
  const char* name;
  void (*render)(const Scene&, const Job&);
};

// Those that this processor has, fastest first.
std::vector<InstructionSet> instruction_sets() {
  std::vector<InstructionSet> sets;
#ifdef RASTER_X86
  const Processor processor = this_processor();
  if (processor.avx512) sets.push_back({"avx512", avx512::render});
  if (processor.avx2) sets.push_back({"avx2", avx2::render});
#endif
  sets.push_back({"portable", portable::render});
  return sets;
}

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

Camera make_camera(const Array<const double, 4, 4>& pose, const Array<const double, 3, 3>& K,
                   int width, int height, float near) {
  Camera camera{};
  camera.near = near;
  for (int j = 0; j < 3; ++j) {
    camera.eye[j] = -(pose(0, j) * pose(0, 3) + pose(1, j) * pose(1, 3) + pose(2, j) * pose(2, 3));
  }
  for (int i = 0; i < 3; ++i) {
    double offset = pose(i, 3);
    for (int j = 0; j < 3; ++j) {
      camera.rotation[i][j] = pose(i, j);
      offset += pose(i, j) * camera.eye[j];
    }
    camera.offset[i] = offset;
  }
  for (int i = 0; i < 2; ++i) {
    const double size = i == 0 ? width : height;
    camera.focal[i] = K(i, i);
    camera.centre[i] = K(i, 2);
    camera.min_slope[i] = (-K(i, 2) - kFrustumMargin * size) / K(i, i);
    camera.max_slope[i] = (size - K(i, 2) + kFrustumMargin * size) / K(i, i);
  }
  return camera;
}

// A packed scene, with the arrays that it goes on reading.
class Rasterizer {
 public:
  Rasterizer(Array<const float, -1, 3> means, Array<const float, -1, 4> quats,
             Array<const float, -1, 3> scales, Array<const float, -1> opacities,
             Array<const float, -1, -1, 3> sh, Array<const int32_t, -1> instances, bool antialiased,
             const std::string& instruction_set, size_t packed_bytes)
      : arrays_(means, quats, scales, opacities, sh, instances) {
    const size_t count = means.shape(0);
    require(count <= kMaxGaussians, "too many Gaussians");
    require(quats.shape(0) == count && scales.shape(0) == count && opacities.shape(0) == count &&
                sh.shape(0) == count && sh.shape(1) > 0 &&
                (!instances.is_valid() || instances.shape(0) == count),
            "every array needs one row for each Gaussian");
    for (const InstructionSet& set : instruction_sets()) {
      if (set.name == instruction_set) render_ = set.render;
    }
    require(render_, "this processor does not have that instruction set");
    const nb::gil_scoped_release unlocked;
    scene_ = Scene({count, means.data(), quats.data(), scales.data(), opacities.data(), sh.data(),
                    instances.data(), int(sh.shape(1)), antialiased},
                   packed_bytes);
  }

  void render(Array<const double, 4, 4> world_to_camera, Array<const double, 3, 3> K, float near,
              bool fast, int first_row, int end_row, Array<uint8_t, -1, -1, 3> rgb,
              Array<float, -1, -1> alpha, Array<float, -1, -1> depth, Array<int32_t, -1, -1> ids,
              Array<uint8_t, -1, -1> transmittance) const {
    const int height = rgb.shape(0), width = rgb.shape(1);
    const auto fits = [&](const auto& image) {
      return !image.is_valid() ||
             (image.shape(0) == rgb.shape(0) && image.shape(1) == rgb.shape(1));
    };
    require(fits(alpha) && fits(depth) && fits(ids) && fits(transmittance),
            "the images do not match");
    require(0 < width && width <= kMaxImageSide && height <= kMaxImageSide, "bad image size");
    require(
        0 <= first_row && first_row % kTileSize == 0 && first_row < end_row && end_row <= height,
        "bad range of rows");
    require(near > 0, "the near plane must be in front of the camera");
    const Job job{make_camera(world_to_camera, K, width, height, near),
                  width,
                  first_row,
                  end_row,
                  fast,
                  rgb.data(),
                  transmittance.data(),
                  alpha.data(),
                  depth.data(),
                  ids.data()};
    const nb::gil_scoped_release unlocked;
    render_(scene_, job);
  }

 private:
  std::tuple<Array<const float, -1, 3>, Array<const float, -1, 4>, Array<const float, -1, 3>,
             Array<const float, -1>, Array<const float, -1, -1, 3>, Array<const int32_t, -1>>
      arrays_;
  Scene scene_{Gaussians{}};
  void (*render_)(const Scene&, const Job&) = nullptr;
};

void add_sky(Array<uint8_t, -1, -1, 3> rgb, Array<const uint8_t, -1, -1> transmittance,
             Array<const double, 3, 3> K, Array<const float, 3> up,
             Array<const uint8_t, -1, 4> colours) {
  require(transmittance.shape(0) == rgb.shape(0) && transmittance.shape(1) == rgb.shape(1) &&
              rgb.size() > 0,
          "the images do not match");
  require(colours.size() > 0, "the sky has no colours");
  Sky sky{{}, {}, {up(0), up(1), up(2)}, colours.data(), int(colours.shape(0))};
  for (int i = 0; i < 2; ++i) sky.focal[i] = K(i, i), sky.centre[i] = K(i, 2);
  const nb::gil_scoped_release unlocked;
  paint_sky(sky, transmittance.data(), rgb.data(), rgb.shape(1), rgb.shape(0));
}

auto runs_and_insets(Array<const int32_t, -1, -1> ids, Array<uint8_t, -1, -1> insets) {
  require(insets.shape(0) == ids.shape(0) && insets.shape(1) == ids.shape(1),
          "the images do not match");
  std::vector<int64_t> starts;
  {
    const nb::gil_scoped_release unlocked;
    starts = find_runs(ids.data(), insets.data(), ids.shape(1), ids.shape(0));
  }
  return nb::ndarray<nb::numpy, int64_t>(starts.data(), {starts.size()}).cast(nb::rv_policy::copy);
}

}  // namespace
}  // namespace raster

NB_MODULE(_scenebench_raster, module) {
  using namespace raster;
  nb::set_leak_warnings(false);  // a renderer in a global may outlive the interpreter, harmlessly
  std::vector<std::string> names;
  for (const InstructionSet& set : instruction_sets()) names.push_back(set.name);
  module.attr("INSTRUCTION_SETS") = names;
  module.attr("TILE_SIZE") = kTileSize;
  module.def("add_sky", &add_sky, "rgb"_a.noconvert(), "transmittance"_a.noconvert(), "K"_a, "up"_a,
             "colours"_a);
  module.def("find_runs", &runs_and_insets, "ids"_a, "insets"_a.noconvert());
  nb::class_<Rasterizer>(module, "Rasterizer")
      .def(nb::init<Array<const float, -1, 3>, Array<const float, -1, 4>, Array<const float, -1, 3>,
                    Array<const float, -1>, Array<const float, -1, -1, 3>, Array<const int32_t, -1>,
                    bool, const std::string&, size_t>(),
           "means"_a, "quats"_a, "scales"_a, "opacities"_a, "sh"_a, "instances"_a.none(),
           "antialiased"_a, "instruction_set"_a, "packed_bytes"_a = SIZE_MAX)
      .def("render", &Rasterizer::render, "world_to_camera"_a, "K"_a, "near"_a, "fast"_a,
           "first_row"_a, "end_row"_a, "rgb"_a.noconvert(), "alpha"_a.noconvert().none(),
           "depth"_a.noconvert().none(), "ids"_a.noconvert().none(),
           "transmittance"_a.noconvert().none() = nb::none());
}
