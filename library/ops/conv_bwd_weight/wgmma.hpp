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

  static CK_INLINE bool is_side_job(const Launch& launch) {
    return Tasks::is_side_job(launch.product);
  }
  static CK_INLINE void run_side_job(const Launch& launch) { Tasks::run_side_job(launch.product); }
  static CK_INLINE index_t task_count(const Launch& launch) { return launch.product.tasks; }
  static CK_INLINE int stage_bytes(const Launch&) { return (P::tile_m + P::tile_n) * P::k_bytes; }
  static CK_INLINE tile::Task task(const Launch& launch, index_t index) {
    return Tasks::task(launch.product, index);
  }

  static CK_INLINE void prefetch_maps(const Launch& maps) {
    arch::prefetch_map(&maps.gradient), arch::prefetch_map(&maps.image);
  }

  static CK_INLINE void feed(const Launch& whole, const Launch& maps, const tile::Task& task,
                             index_t k, arch::Shared a, arch::Shared b, arch::PhaseBarrier landed) {
    constexpr int panel = Product::tile_k, panel_bytes = Product::A::Tile::panel_bytes;
    const ConvWeightLaunch& launch = whole.product;
    if constexpr (tile::ReadsPlanes<P>) {
      const auto [image, first] = launch.extent.pixels[2].divide(k);
      arch::copy_box(a, &maps.gradient, landed, first, task.corner.row, 0, image);
      return arch::copy_box(b, &maps.image, landed, first, task.corner.column, 0, image);
    }
    const auto pixel = tile::Digits<2>::of_pixel(k, launch.extent);
    const index_t filter = task.matrix * index_t(launch.gradient.group_stride) + task.corner.row;
    CK_UNROLL
    for (int i = 0; i < P::tile_m / panel; ++i) {
      arch::copy_pixels(a + i * panel_bytes, &maps.gradient, landed,
                        {filter + i * panel, pixel.spatial[1], pixel.spatial[0], pixel.other}, 0,
                        0);
    }
    // Panels past the edge repeat the last one: their sums are never stored.
    CK_UNROLL
    for (int i = 0; i < P::tile_n / panel; ++i) {
      const index_t term = min(task.corner.column + i * panel, launch.extent.term_count - panel);
      copy_windows(b + i * panel_bytes, maps.image, landed, launch.window, launch.extent, pixel,
                   tile::Digits<2>::of_term(term, launch.window, launch.extent),
                   task.matrix * index_t(launch.image.group_stride));
    }
  }

  static CK_INLINE void expect(const Launch&, const tile::Task&) {}

  static CK_INLINE void store(const Launch& launch, const tile::Task& task, const Product& product,
                              arch::Shared slabs) {
    Tasks::template store<tile::resident_store_depth>(launch.product, task, product, slabs);
  }
};

template <class P>
using conv_bwd_weight_wgmma = conditional_t<GathersItself<P>, conv_bwd_weight<P, GatheredProduct>,
                                            tile::ResidentKernel<P, ResidentWeights<P>>>;

}  // namespace ck::ops
