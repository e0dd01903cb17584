// The weight gradient of a small layer, in one launch and with no matrix unit. A few lanes share
// the pixels of one term, for a few filters.
#pragma once

#include "kinds/conv/sources.hpp"

namespace ck::ops {

template <class P>
struct DirectWeights {
  using Launch = ConvWeightLaunch;
  using family = typename P::family;
  using T = typename P::input0;
  using Sum = accumulator_t<T>;
  using Output = typename P::output;
  static constexpr int threads = P::threads, resident_blocks = P::resident;
  static constexpr int filters = direct_filters;
  using Sums = Vector<Sum, filters>;
  // No wave has fewer lanes. Each such team leaves its sums in shared memory.
  static constexpr int team = 32, shared_bytes = threads / team * sizeof(Sums);

  static CK_INLINE void run(const Launch& launch, arch::Shared shared) {
    const int lanes = launch.direct.lanes.value;
    const auto [task, lane] =
        launch.direct.lanes.divide(arch::block_index() * threads + arch::thread_of<threads>());
    const auto [line, index] = launch.split.runs.divide(min(task, launch.tasks - 1));
    const auto [group, block] = launch.split.rows.divide(line);
    const index_t first = block * filters, pixels = launch.extent.pixel_count;
    const tile::DenseSource<T, P::dims, true, true> gradient{
        {launch.gradient, group, 0, launch.window, launch.extent}};
    const tile::ImageSource<T, P::dims, true, false> image{
        {launch.image, group, 0, launch.window, launch.extent}};
    const auto term = image.row(index);

    Sums sums = {};
    CK_NO_UNROLL
    for (index_t pixel = lane; pixel < pixels;) {
      T x[P::items], dy[P::items][filters];
      CK_UNROLL
      for (int i = 0; i < P::items; ++i, pixel += lanes) {
        const auto window = image.term(pixel);
        x[i] = arch::load_global_ahead<T>(image.at(term, window),
                                          pixel < pixels && image.contains(term, window));
        CK_UNROLL
        for (int j = 0; j < filters; ++j) {
          const auto row = gradient.row(min(first + j, launch.columns - 1));
          dy[i][j] =
              arch::load_global_ahead<T>(gradient.at(row, gradient.term(pixel)), pixel < pixels);
        }
      }
      CK_UNROLL
      for (int at = 0; at < P::items * filters; ++at) {
        const int i = at / filters, j = at % filters;
        sums[j] = multiply_add(widen(x[i]), widen(dy[i][j]), sums[j]);
      }
    }

    CK_NO_UNROLL
    for (int mask = 1; mask < min(lanes, team); mask *= 2) sums = sums + arch::exchange(sums, mask);
    if (lanes > team) {
      const arch::Shared slot = shared + arch::thread_of<threads>() / team * sizeof(Sums);
      if (lane % team == 0) arch::store_shared(slot, sums);
      arch::barrier();
      CK_NO_UNROLL
      for (int i = 1; lane == 0 && i < lanes / team; ++i)
        sums = sums + arch::load_shared<Sums>(slot + i * sizeof(Sums));
    }
    const tile::ConvTensor<Output, P::dims, true> weights{launch.weight, group, 0, launch.window,
                                                          launch.extent};
    CK_UNROLL
    for (int j = 0; j < filters; ++j) {
      arch::store_global_if(
          weights.element(weights.along(0, first + j) + weights.term_offset(index)),
          convert<Output>(sums[j]), lane == 0 && task < launch.tasks && first + j < launch.columns);
    }
  }
};

}  // namespace ck::ops
