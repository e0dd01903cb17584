// A dense convolution as an implicit matrix product of pixels by terms with terms by channels. The
// forward pass is one of these, and the input gradient is one for each phase of the stride.
#pragma once

#include "ck/tile/store.hpp"
#include "ck/tile/wave_product.hpp"
#include "kinds/conv/sources.hpp"

namespace ck::ops {

template <class P, bool Forward, template <class, bool, bool> class ProductOf = tile::WaveProduct>
struct Convolution : tile::TiledKernel<P> {
  using Launch = ConvLaunch;
  static constexpr bool channels_last = is_same<typename P::layout, layout::channels_last>;
  // A filter's input channels lie close together. The forward pass sums over them.
  using Product = ProductOf<P, channels_last, Forward>;
  using Epilogue = typename P::epilogue;
  using Output = typename P::output;
  // Three tensors' 64-bit strides overflow CDNA's scalar registers, so two Ds get 32-bit offsets.
  template <class T, bool Compact = Epilogue::operands == 2>
  using View = tile::PixelView<T, P::dims, Compact>;
  using D0 = View<const typename Epilogue::template d0_type<Output>>;
  using D1 = View<const typename Epilogue::template d1_type<Output>>;

  static CK_INLINE void run(const Launch& launch, arch::Shared shared) {
    int phase_index = 0;
    CK_UNROLL
    for (int i = 1; i < (Forward ? 1 : phases_per_launch); ++i) {
      phase_index += arch::block_index() >= launch.phases[i].first_block;
    }
    const ConvPhase& phase = launch.phases[phase_index];
    const Window& window = launch.window;
    const WindowExtent& extent = phase.extent;
    const TileIndex tile = phase.grid.locate(arch::block_index() - phase.first_block);
    const tile::Corner corner = tile::corner_of<P>(tile);
    const index_t group = tile.matrix;

    const tile::ImageSource<typename P::input0, P::dims, Convolution::wide, true> image{
        {launch.image, group, 0, window, extent}, extent.pixel_count};
    const tile::DenseSource<typename P::input1, P::dims, Convolution::wide, false> filter{
        {launch.filter, group, phase.filter_offset, window, extent}, launch.columns};
    Product product;
    tile::accumulate<P>(product, shared, image, filter, corner, 0, extent.term_count);

    const tile::Destination<Epilogue, Output, View<Output, false>, D0, D1> destination{
        .e = {launch.result, group, phase.result_offset, window, extent},
        .d0 = {launch.d0, group, phase.d0_offset, window, extent},
        .d1 = {launch.d1, group, phase.d1_offset, window, extent},
        .rows = extent.pixel_count,
        .columns = launch.columns,
        .scalars = launch.scalars,
        .wide = launch.wide_output != 0,
        .down_first = launch.result.view.stride[1] != 1};
    tile::store<P>(product, shared, corner, destination);
  }
};

}  // namespace ck::ops
