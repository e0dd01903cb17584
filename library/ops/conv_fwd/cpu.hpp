// Forward convolution as an implicit product of windows and filters, one for each group.
#pragma once

#include "ck/cpu/epilogue.hpp"
#include "ck/cpu/product.hpp"
#include "kinds/conv/depthwise.hpp"
#include "kinds/conv/depthwise_slides.hpp"
#include "kinds/conv/window.hpp"
#include "ops/conv_fwd/cpu_patches.hpp"

namespace ck::cpu {

// The vectors run along what the layout makes contiguous in the output: filters, or else pixels.
template <class T, class Output, class Epilogue, class Layout>
struct Correlation {
  using Result = Output;
  using Sum = accumulator_t<T>;
  using Target = Destination<Epilogue, Output>;
  static constexpr bool channels_last = is_same<Layout, layout::channels_last>;

  const ConvArguments& conv;
  const Context& context;
  Terms order;
  offset_t group_stride;  // of the weight
  ConvArguments result = with_joined_output(conv);

  [[gnu::noinline]] static void run(ConvArguments conv, offset_t group_stride, Tile tile,
                                    Context& context) {
    join_pointwise_axes(conv);
    // Channels-first windows pack equally well in both orders, so there the weight decides.
    const offset_t* strides = conv.weight.stride;
    const Terms order{conv, channels_last || magnitude(strides[1]) < magnitude(strides[4])};
    const Correlation kernel{conv, context, order, group_stride};
    DepthwiseSlides<Correlation, T> slides(kernel);
    if constexpr (channels_last && is_same<T, Output> &&
                  is_same<Epilogue, epilogue::bias_activation>) {
      if (slides.suits_in_place()) {
        // The loop shares its loads only along a line.
        if (conv.filter_size[2] == 1 && conv.filter_size[1] > 3) swap_height_and_width(conv);
        return slides.run_in_place(context);
      }
    } else if constexpr (!channels_last && !is_integer<T>) {
      if (slides.suits_turned()) return slides.run_turned(context);
    }
    using Direct = Depthwise<Correlation, T>;
    const bool direct = Direct::suits(kernel);
    if constexpr (is_same<Sum, float>) {
      using Patches = PatchCorrelation<Correlation, T>;
      if ((direct ? has_pairs<T>(context) : order.taps() > 4) && Patches::suits(kernel))
        return Patches(kernel).run(context);
    }
    if (direct) return Direct(kernel).run(context);
    const offset_t pixels = pixel_count(conv), filters = conv.out_channels;
    const auto windows = channels_last ? window_matrix(conv) : lying(dense_row(order)),
               weights = channels_last ? weight_matrix(order) : lying(strides[0] != 1);
    multiply<T>(context, kernel, tile, conv.groups, channels_last ? pixels : filters,
                channels_last ? filters : pixels, order.count(), channels_last ? windows : weights,
                channels_last ? weights : windows);
  }

  template <class To>
  void pack_a(index_t group, Range rows, Range terms, const Block<To>& to) const {
    if (channels_last) return pack_windows<T>(context, order, group, rows, terms, to);
    pack_filters(group, rows, terms, to);
  }

  template <class To>
  void pack_b(index_t group, Range columns, Range terms, const Block<To>& to) const {
    if (channels_last) return pack_filters(group, columns, terms, to);
    pack_windows<T>(context, order, group, columns, terms, to);
  }

  template <class To>
  void pack_filters(index_t group, Range filters, Range terms, const Block<To>& to) const {
    const offset_t offset = group * group_stride + filters.first * conv.weight.stride[0];
    if (order.match_the_weight()) {
      const T* first = static_cast<const T*>(conv.weight.data) + offset + terms.first;
      return copy(context, Block<const T>{first, conv.weight.stride[0], 1}, to, filters.count,
                  terms.count);
    }
    for (index_t index = 0, runs = order.runs(terms); index < runs; ++index) {
      const TermRun run = order.run(terms, index);
      copy(context, weight_block<const T>(conv.weight, offset, run), run.columns_of(to),
           filters.count, run.count);
    }
  }

  [[gnu::noinline]] void finish(index_t group, Range rows, Range columns,
                                const Block<const Sum>& sums) const {
    const Range pixels = channels_last ? rows : columns, filters = channels_last ? columns : rows;
    for (PixelRun run = first_run(result, pixels); run.count > 0; advance(run, result, pixels)) {
      target(group, run, filters)
          .finish(context, conv.scalars,
                  oriented<channels_last>(part_from(oriented<channels_last>(sums), run.offset, 0)),
                  channels_last ? run.count : filters.count,
                  channels_last ? filters.count : run.count);
    }
  }

  PlainResult place(index_t group, Range rows, Range columns) const {
    const Range pixels = channels_last ? rows : columns;
    const PixelRun run = first_run(result, pixels);
    if (run.count < pixels.count) return {};
    return target(group, run, channels_last ? columns : rows).plain(conv.scalars);
  }

 private:
  Target target(index_t group, const PixelRun& run, Range filters) const {
    const offset_t channel = offset_t(group) * conv.out_channels + filters.first;
    return {oriented<channels_last>(pixel_block<Output>(conv.output, run, channel)),
            oriented<channels_last>(pixel_block<const typename Target::D0>(conv.d0, run, channel)),
            oriented<channels_last>(pixel_block<const typename Target::D1>(conv.d1, run, channel))};
  }

  // As filters by terms, without data unless the weight is that matrix, and too little used to be
  // worth packing.
  static Block<const void> weight_matrix(const Terms& order) {
    const ConvOperand& weight = order.conv.weight;
    const bool dense = order.match_the_weight();
    if (order.conv.groups > 1 || pixel_count(order.conv) > 16 || !(dense || order.taps() == 1))
      return lying(weight.stride[0] != 1);
    return {weight.data, weight.stride[0], dense ? 1 : weight.stride[1]};
  }
};

template <class Instance>
using correlation_t = Correlation<typename Instance::input0, typename Instance::output,
                                  typename Instance::epilogue, typename Instance::layout>;

template <class Instance>
struct conv_fwd {
  using Arguments = ConvArguments;

  static void run(const ConvArguments& conv, Context& context) {
    correlation_t<Instance>::run(conv, conv.out_channels * conv.weight.stride[0],
                                 Tile(Instance::tile_n), context);
  }
};

}  // namespace ck::cpu
