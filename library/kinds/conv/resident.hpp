// Convolutions of two dimensions on sm_90a. The tensor copy engine gathers the windows: a step is
// 128 bytes of the channels of one tap.
#pragma once

#include "ck/tile/resident.hpp"
#include "kinds/conv/convolution.hpp"

namespace ck::ops {

// Copies the channels of one term on, of the windows of one pixel on.
CK_INLINE void copy_windows(arch::Shared to, const TensorMap& map, arch::Landing landed,
                            const Window& window, const WindowExtent& extent,
                            const tile::Digits<2>& pixel, const tile::Digits<2>& term,
                            index_t first_channel) {
  int at[2], moved[2];
  CK_UNROLL
  for (int i = 0; i < 2; ++i) {
    const index_t back = reach_back(window, extent, 1 + i);
    at[i] = pixel.spatial[i] * window.step[1 + i] + extent.origin[1 + i] - back;
    moved[i] = term.spatial[i] * window.dilation[1 + i] + back;
  }
  arch::copy_pixels(to, &map, landed, {first_channel + term.other, at[1], at[0], pixel.other},
                    moved[1], moved[0]);
}

template <class P, bool Forward>
struct ResidentConvolution {
  static_assert(P::dims == 2);
  using Launch = TensorMapConvLaunch;
  using Product = tile::ResidentProduct<P, !tile::along_pixels<P>, Forward>;
  using Tasks = ConvTasks<P, Forward, true>;

  static CK_INLINE int stage_bytes(const Launch& launch, const ConvTask& task) {
    const index_t box = window_box(launch.product.phases[task.phase].extent, P::tile_m);
    const int image = tile::ReadsPlanes<P> ? pixels(launch, task).bytes() : box * P::k_bytes;
    return image + filters(launch, task).bytes();
  }

  static CK_INLINE void prefetch_maps(const Launch& maps) {
    tile::prefetch_map(maps.filter), arch::prefetch_map(maps.images);
  }

  static CK_INLINE void feed_a(const Launch& whole, const Launch& maps, const ConvTask& task,
                               index_t k, arch::Shared a, arch::Landing landed) {
    const ConvLaunch& launch = whole.product;
    const ConvPhase& phase = launch.phases[task.phase];
    if constexpr (tile::ReadsPlanes<P>) {
      CK_UNROLL
      for (int panel = 0; panel < P::tile_m / Product::tile_k; ++panel) {
        if (!pixels(whole, task).has(panel)) break;
        const auto [image, pixel] = launch.plane.divide(task.corner.row + panel * Product::tile_k);
        arch::copy_box(a + panel * Product::A::Tile::panel_bytes, maps.images, landed, pixel, k, 0,
                       task.matrix + image);
      }
    } else {
      copy_windows(a, maps.images[task.phase], landed, launch.window, phase.extent,
                   tile::Digits<2>::of_pixel(task.corner.row, phase.extent),
                   term_at(launch, task, k), task.matrix * index_t(launch.image.group_stride));
    }
  }

  static CK_INLINE void feed_b(const Launch& whole, const Launch& maps, const ConvTask& task,
                               index_t k, arch::Shared b, arch::Landing landed) {
    using TileB = typename Product::B::Tile;
    const ConvLaunch& launch = whole.product;
    const ConvPhase& phase = launch.phases[task.phase];
    const auto term = term_at(launch, task, k);
    const index_t y = phase.first_tap[1] + term.spatial[0] * launch.tap_step[1] +
                      (Forward ? 0 : task.matrix * launch.group_rows);
    const index_t x = phase.first_tap[2] + term.spatial[1] * launch.tap_step[2];
    CK_UNROLL
    for (int panel = 0; panel < TileB::bytes / TileB::panel_bytes; ++panel) {
      if (!filters(whole, task).has(panel)) break;
      const index_t column = task.corner.column + panel * Product::tile_k;
      arch::copy_box(b + panel * TileB::panel_bytes, filters(whole, task).of(maps.filter), landed,
                     Forward ? term.other : column, x, y,
                     task.matrix * launch.group_filters + (Forward ? column : term.other));
    }
  }

  static CK_INLINE void expect(const ConvLaunch& launch, const ConvTask& task, Product& product) {
    tile::expect_store(product, task.corner, Tasks::destination(launch, task.phase, task.matrix));
  }

 private:
  static CK_INLINE tile::Digits<2> term_at(const ConvLaunch& launch, const ConvTask& task,
                                           index_t k) {
    if constexpr (tile::ReadsPlanes<P>) return {{}, k};
    auto term = tile::Digits<2>::of_term(k, launch.window, launch.phases[task.phase].extent);
    // A phase may have no taps. Past the last channel, both operands are zeros.
    if (!Forward && task.end == 0)
      term.other = launch.split.matrices.value * launch.window.channels.value;
    return term;
  }

  static CK_INLINE tile::Edge<typename Product::A::Tile> pixels(const Launch& launch,
                                                                const ConvTask& task) {
    return {launch.product.phases[0].extent.pixel_count - task.corner.row};
  }
  static CK_INLINE tile::Edge<typename Product::B::Tile> filters(const Launch& launch,
                                                                 const ConvTask& task) {
    return {launch.product.columns - task.corner.column};
  }
};

template <class P, bool Forward>
using WarpgroupConvolution =
    conditional_t<tile::GathersItself<P>, Convolution<P, Forward, tile::GatheredProduct>,
                  tile::ResidentKernel<P, ResidentConvolution<P, Forward>>>;

}  // namespace ck::ops
