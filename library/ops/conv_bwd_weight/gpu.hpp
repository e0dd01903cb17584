// The weight gradient of a convolution: channels by pixels times pixels by terms. The result is
// small and the sum is long, so the sum is cut into slices, which a second launch adds up.
#pragma once

#include "ck/tile/partials.hpp"
#include "ck/tile/store.hpp"
#include "ck/tile/wave_product.hpp"
#include "kinds/conv/sources.hpp"

namespace ck::ops {

template <class P>
struct conv_bwd_weight : tile::TiledKernel<P> {
  using Launch = ConvWeightLaunch;
  static constexpr bool along_pixels = is_same<typename P::layout, layout::channels_first>;
  using Product = tile::WaveProduct<P, along_pixels, along_pixels>;
  using Sum = typename Product::Unit::Sum;
  using Output = typename P::output;

  static CK_INLINE void run(const Launch& launch, arch::Shared shared) {
    if (launch.partials.finishing) {
      return tile::finish<P::threads>(launch.partials, launch.slices, Sum(0), tile::Add{},
                                      [&](index_t index, Sum sum)
                                          CK_ALWAYS_INLINE { store(launch, index, sum); });
    }
    const TileIndex tile = launch.grid.locate(arch::block_index());
    const tile::Corner corner = tile::corner_of<P>(tile);
    const auto [slice, group] = launch.groups.divide(tile.matrix);
    const index_t rows = launch.rows.value, terms = launch.terms.value;
    const index_t first = slice * launch.slice_length;
    const index_t last = first + min(launch.slice_length, launch.extent.pixel_count - first);

    const tile::DenseSource<typename P::input1, P::dims, conv_bwd_weight::wide, true> gradient{
        {launch.gradient, group, 0, launch.window, launch.extent}, rows};
    const tile::ImageSource<typename P::input0, P::dims, conv_bwd_weight::wide, false> image{
        {launch.image, group, 0, launch.window, launch.extent}, terms};
    Product product;
    tile::accumulate<P>(product, shared, gradient, image, corner, first, last);

    using View = MatrixView<Sum>;
    const tile::Destination<epilogue::none, Sum, View, View, View> destination{
        .e = {tile::partial<Sum>(launch.partials, slice, group * rows * terms), terms, 1},
        .d0 = {},
        .d1 = {},
        .rows = rows,
        .columns = terms,
        .scalars = {},
        .wide = true,
        .down_first = false};
    tile::store<P>(product, shared, corner, destination);
  }

 private:
  static CK_INLINE void store(const Launch& launch, index_t index, Sum sum) {
    const auto [filter, term] = launch.terms.divide(index);
    const auto [group, row] = launch.rows.divide(filter);
    const tile::ConvTensor<Output, P::dims, false> weight{launch.weight, group, 0, launch.window,
                                                          launch.extent};
    arch::store_global(weight.element(weight.along(0, row) + weight.term_offset(term)),
                       convert<Output>(sum));
  }
};

}  // namespace ck::ops
