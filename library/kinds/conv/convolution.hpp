// A dense convolution as an implicit matrix product of pixels by terms with terms by channels.
#pragma once

#include "ck/tile/wave_product.hpp"
#include "kinds/conv/tasks.hpp"

namespace ck::ops {

template <class P, bool Forward, template <class, bool, bool> class ProductOf = tile::WaveProduct>
struct Convolution : tile::TiledKernel<P> {
  using Launch = ConvLaunch;
  using Tasks = ConvTasks<P, Forward>;
  // A filter's input channels lie close together. The forward pass sums over them.
  using Product = ProductOf<P, !tile::along_pixels<P>, Forward>;

  static CK_INLINE void run(const Launch& launch, arch::Shared shared) {
    if (Tasks::is_side_job(launch)) return Tasks::run_side_job(arch::reread(launch));
    const ConvTask task = Tasks::task(launch, arch::block_index());
    const ConvPhase& phase = launch.phases[task.phase];
    const tile::ImageSource<typename P::input0, P::dims, Convolution::wide, true> image{
        {launch.image, task.matrix, 0, launch.window, phase.extent}, phase.extent.pixel_count};
    const tile::DenseSource<typename P::input1, P::dims, Convolution::wide, false> filter{
        {launch.filter, task.matrix, phase.filter_offset, launch.window, phase.extent},
        launch.columns};
    Product product;
    // Filters are small, so they are repacked to whole chunks where planes are not.
    tile::accumulate<P, tile::ReadsPlanes<P> ? chunk_bytes : P::vector_bytes>(
        product, shared, image, filter, task.corner, task.begin, task.end);
    Tasks::template store<1>(arch::reread(launch), task, product, shared);
  }
};

}  // namespace ck::ops
