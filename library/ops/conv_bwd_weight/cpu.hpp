// The weight gradient of a convolution: filters by terms, summed over the pixels.
#pragma once

#include "ck/core/epilogues.hpp"
#include "ck/cpu/product.hpp"
#include "ops/conv_bwd_weight/cpu_depthwise.hpp"

namespace ck::cpu {

template <class Instance>
struct conv_bwd_weight {
  static_assert(is_same<typename Instance::epilogue, epilogue::none>,
                "a weight gradient has no epilogue on the CPU");
  using Arguments = ConvArguments;
  using T = typename Instance::input0;
  using Real = real_t<T>;

  const ConvArguments& conv;
  const Context& context;
  Terms order;

  static void run(ConvArguments conv, Context& context) {
    join_pointwise_axes(conv);
    // The vectors run along the terms, so those of one tap must be neighbours.
    const Terms order{conv, true};
    using Direct = DepthwiseWeights<T, typename Instance::output>;
    if (Direct::suits(conv)) return Direct::run(conv, context);
    multiply<T>(context, conv_bwd_weight{conv, context, order}, Tile(Instance::tile_n), conv.groups,
                conv.out_channels, order.count(), pixel_count(conv),
                lying(conv.output.stride[1] != 1), lying(conv.input.stride[1] != 1));
  }

  template <class To>
  void pack_a(index_t group, Range filters, Range pixels, const Block<To>& to) const {
    const offset_t channel = offset_t(group) * conv.out_channels + filters.first;
    for (PixelRun run = first_run(conv, pixels); run.count > 0; advance(run, conv, pixels)) {
      copy(context, transposed(pixel_block<const T>(conv.output, run, channel)),
           part_from(to, 0, run.offset), filters.count, run.count);
    }
  }

  template <class To>
  void pack_b(index_t group, Range terms, Range pixels, const Block<To>& to) const {
    pack_windows<T>(context, order, group, pixels, terms, transposed(to));
  }

  void finish(index_t group, Range filters, Range terms, const Block<const Real>& sums) const {
    const offset_t filter = offset_t(group) * conv.out_channels + filters.first;
    for (index_t index = 0, runs = order.runs(terms); index < runs; ++index) {
      const TermRun run = order.run(terms, index);
      copy(
          context, run.columns_of(sums),
          weight_block<typename Instance::output>(conv.weight, filter * conv.weight.stride[0], run),
          filters.count, run.count);
    }
  }
};

}  // namespace ck::cpu
