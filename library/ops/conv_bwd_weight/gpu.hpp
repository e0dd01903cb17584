// The weight gradient of a convolution: filters by pixels times pixels by terms. The result is
// small and the sum is long, so the sum is mostly cut into parts.
#pragma once

#include "ck/tile/wave_product.hpp"
#include "depthwise.hpp"
#include "depthwise_planes.hpp"
#include "direct.hpp"

namespace ck::ops {

template <class P, template <class, bool, bool> class ProductOf = tile::WaveProduct>
struct WeightProducts : tile::TiledKernel<P> {
  using Launch = ConvWeightLaunch;
  using Tasks = WeightTasks<P>;
  static constexpr bool wide = tile::TiledKernel<P>::wide;
  using Product = ProductOf<P, tile::along_pixels<P>, tile::along_pixels<P>>;

  static CK_INLINE void run(const Launch& launch, arch::Shared shared) {
    if (Tasks::is_side_job(launch)) return Tasks::run_side_job(arch::reread(launch));
    const tile::Task task = Tasks::task(launch, arch::block_index());
    const tile::DenseSource<typename P::input1, P::dims, wide, true> gradient{
        {launch.gradient, task.matrix, 0, launch.window, launch.extent},
        index_t(launch.split.rows.value)};
    const tile::ImageSource<typename P::input0, P::dims, wide, false> image{
        {launch.image, task.matrix, 0, launch.window, launch.extent}, launch.extent.term_count};
    Product product;
    tile::accumulate<P>(product, shared, gradient, image, task.corner, task.begin, task.end);
    Tasks::template store<1>(arch::reread(launch), task, product, shared);
  }
};

template <class P>
using conv_bwd_weight =
    conditional_t<!HasSmallGroups<P>,
                  conditional_t<P::vector_bytes == 1, DirectWeights<P>, WeightProducts<P>>,
                  conditional_t<P::vector_bytes == 1, DepthwisePlanes<P>, DepthwiseWeights<P>>>;

}  // namespace ck::ops
