// The weight gradient of a convolution: filters by terms, summed over the pixels.
#pragma once

#include "ck/core/epilogues.hpp"
#include "ck/cpu/product.hpp"
#include "ops/conv_bwd_weight/cpu_depthwise.hpp"
#include "ops/conv_bwd_weight/cpu_patches.hpp"

namespace ck::cpu {

template <class Instance>
struct conv_bwd_weight {
  static_assert(is_same<typename Instance::epilogue, epilogue::none>,
                "a weight gradient has no epilogue on the CPU");
  using Arguments = ConvArguments;
  using T = typename Instance::input0;
  using Output = typename Instance::output;
  using Real = real_t<T>;

  const ConvArguments& conv;
  const Context& context;
  Terms order;
  index_t merged;  // the groups that share a product, of which only the diagonal is kept

  static void run(ConvArguments conv, Context& context) {
    join_pointwise_axes(conv);
    using Direct = DepthwiseWeights<T, Output>;
    if (Direct::suits(conv)) return Direct::run(conv, context);
    if constexpr (is_same<Real, float>) {
      using Patches = PatchWeights<T, Output>;
      if (Patches::suits(conv, context)) return Patches(conv, context).run(context);
    }
    index_t merged = max(16 / max(max(conv.in_channels, conv.out_channels), 1), 1);
    while (conv.groups % merged != 0) --merged;
    conv.groups /= merged, conv.in_channels *= merged, conv.out_channels *= merged;
    // The vectors run along the terms, so packing wants those of one tap to be neighbours. The
    // weight's own order counts for more where it has more elements than the windows.
    const Terms own{conv, false};
    const bool keeps = merged == 1 && own.match_the_weight() && conv.input.stride[1] != 1 &&
                       (conv.out_channels > pixel_count(conv) || dense_row(own));
    const Terms order{conv, !keeps};
    multiply<T>(context, conv_bwd_weight{conv, context, order, merged},
                merged > 1 ? Tile::wide : Tile(Instance::tile_n), conv.groups, conv.out_channels,
                order.count(), pixel_count(conv), lying(conv.output.stride[1] != 1),
                lying(conv.input.stride[1] != 1 && !dense_row(order)));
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
    // Lines of few planes, or with gaps, cannot be turned as they lie.
    const bool staged = is_same<To, Real> && to.row_stride == 1 && conv.input.stride[4] == 1 &&
                        !dense_row(order) && (conv.in_channels < 8 || conv.stride[2] > 1);
    if (!staged) return pack_windows<T>(context, order, group, pixels, terms, transposed(to));
    constexpr index_t height = 32, width = 256, pitch = width + 16;
    alignas(64) To lines[height * pitch];
    for (index_t term = 0; term < terms.count; term += height) {
      for (index_t pixel = 0; pixel < pixels.count; pixel += width) {
        const Range rows = range_at(terms.first + term, height, terms.first + terms.count);
        const Range some = range_at(pixels.first + pixel, width, pixels.first + pixels.count);
        pack_windows<T>(context, order, group, some, rows, Block<To>{lines, 1, pitch});
        copy(context, Block<const To>{lines, pitch, 1}, part_from(to, term, pixel), rows.count,
             some.count);
      }
    }
  }

  void finish(index_t group, Range filters, Range terms, const Block<const Real>& sums) const {
    const offset_t stride = conv.weight.stride[0], start = offset_t(group) * conv.out_channels;
    if (merged == 1 && order.match_the_weight()) {
      const Block<Output> all{static_cast<Output*>(conv.weight.data), stride, 1};
      return copy(context, sums, part_from(all, start + filters.first, terms.first), filters.count,
                  terms.count);
    }
    const index_t made = conv.out_channels / merged, summed = conv.in_channels / merged;
    for (index_t index = 0, runs = order.runs(terms); index < runs; ++index) {
      const TermRun run = order.run(terms, index);
      for (index_t nth = 0; nth < merged; ++nth) {
        const Range rows = overlap(filters, {nth * made, made});
        const Range columns = overlap({run.channel, run.count}, {nth * summed, summed});
        if (rows.count <= 0 || columns.count <= 0) continue;
        const auto weights = weight_block<Output>(conv.weight, start * stride, run);
        const offset_t skipped = columns.first - run.channel;
        copy(context, part_from(run.columns_of(sums), rows.first - filters.first, skipped),
             part_from(weights, rows.first, skipped - nth * summed), rows.count, columns.count);
      }
    }
  }

 private:
  static Range overlap(Range x, Range y) {
    return range_at(max(x.first, y.first), min(x.count, y.count),
                    min(x.first + x.count, y.first + y.count));
  }
};

}  // namespace ck::cpu
