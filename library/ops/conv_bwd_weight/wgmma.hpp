// The weight gradient of a convolution on sm_90a.
#pragma once

#include "gpu.hpp"
#include "kinds/conv/resident.hpp"

namespace ck::ops {

// A step is 64 pixels, and each panel of a tile has 64 channels of one tap.
template <class P>
struct ResidentWeights {
  static_assert(P::dims == 2);
  using Launch = TensorMapWeightLaunch;
  using Product = tile::ResidentProduct<P, tile::along_pixels<P>, tile::along_pixels<P>>;
  using Tasks = WeightTasks<P>;

  static CK_INLINE int stage_bytes(const Launch& launch, const tile::Task& task) {
    return filters(launch, task).bytes() + terms(launch, task).bytes();
  }

  static CK_INLINE void prefetch_maps(const Launch& maps) {
    tile::prefetch_map(maps.gradient), tile::prefetch_map(maps.image);
  }

  static CK_INLINE void feed_a(const Launch& whole, const Launch& maps, const tile::Task& task,
                               index_t k, arch::Shared to, arch::Landing landed) {
    const ConvWeightLaunch& launch = whole.product;
    const auto edge = filters(whole, task);
    if constexpr (tile::ReadsPlanes<P>)
      return copy_planes(launch, edge.of(maps.gradient), task.corner.row, k, to, landed);
    const auto pixel = tile::Digits<2>::of_pixel(k, launch.extent);
    const index_t filter = task.matrix * index_t(launch.gradient.group_stride) + task.corner.row;
    CK_UNROLL
    for (int i = 0; i < P::tile_m / panel; ++i) {
      if (!edge.has(i)) break;
      arch::copy_pixels(to + i * panel_bytes, &maps.gradient.whole, landed,
                        {filter + i * panel, pixel.spatial[1], pixel.spatial[0], pixel.other}, 0,
                        0);
    }
  }

  static CK_INLINE void feed_b(const Launch& whole, const Launch& maps, const tile::Task& task,
                               index_t k, arch::Shared to, arch::Landing landed) {
    const ConvWeightLaunch& launch = whole.product;
    const auto edge = terms(whole, task);
    if constexpr (tile::ReadsPlanes<P>)
      return copy_planes(launch, edge.of(maps.image), task.corner.column, k, to, landed);
    const auto pixel = tile::Digits<2>::of_pixel(k, launch.extent);
    CK_UNROLL
    for (int i = 0; i < P::tile_n / panel; ++i) {
      if (!edge.has(i)) break;
      const index_t term = task.corner.column + i * panel;
      copy_windows(to + i * panel_bytes, maps.image.whole, landed, launch.window, launch.extent,
                   pixel, tile::Digits<2>::of_term(term, launch.window, launch.extent),
                   task.matrix * index_t(launch.image.group_stride));
    }
  }

  static CK_INLINE void expect(const ConvWeightLaunch&, const tile::Task&, Product&) {}

 private:
  static constexpr int panel = Product::tile_k, panel_bytes = Product::A::Tile::panel_bytes;

  static CK_INLINE void copy_planes(const ConvWeightLaunch& launch, const TensorMap* map,
                                    index_t plane, index_t k, arch::Shared to,
                                    arch::Landing landed) {
    const auto [image, first] = launch.extent.pixels[2].divide(k);
    arch::copy_box(to, map, landed, first, plane, 0, image);
  }

  static CK_INLINE tile::Edge<typename Product::A::Tile> filters(const Launch& launch,
                                                                 const tile::Task& task) {
    return {index_t(launch.product.split.rows.value) - task.corner.row};
  }
  static CK_INLINE tile::Edge<typename Product::B::Tile> terms(const Launch& launch,
                                                               const tile::Task& task) {
    return {launch.product.columns - task.corner.column};
  }
};

template <class P>
using conv_bwd_weight_wgmma =
    conditional_t<tile::GathersItself<P>, WeightProducts<P, tile::GatheredProduct>,
                  tile::ResidentKernel<P, ResidentWeights<P>>>;

}  // namespace ck::ops
