// A depthwise convolution of channels-last images whose type is that of the inner loops. Those read
// the input and write the result where they lie, and skip the taps that meet the padding.
#pragma once

#include "ck/core/epilogues.hpp"
#include "kinds/conv/window.hpp"

namespace ck::cpu {

template <class Real>
class DepthwiseInPlace {
 public:
  static bool suits(const Terms& order) {
    const ConvArguments& conv = order.conv;
    const offset_t* bias = conv.d0.stride;
    double span = 0;
    for (int axis = 0; axis < 3; ++axis)
      span += double(conv.input_size[axis]) * magnitude(conv.input.stride[2 + axis]);
    return conv.in_channels == 1 && conv.out_channels == 1 && conv.groups >= vector &&
           order.taps() <= max_taps && conv.input.stride[1] == 1 && conv.output.stride[1] == 1 &&
           (bias[0] | bias[2] | bias[3] | bias[4]) == 0 && span < 0x1p31 && conv.groups < 1 << 20;
  }

  // `group_stride` is the weight's.
  static void run(const Terms& order, offset_t group_stride, Context& context) {
    const ConvArguments& conv = order.conv;
    const index_t taps = order.taps(), channels = conv.groups;
    auto* const held = static_cast<Real*>(context.workspace(sizeof(Real) * (taps + 1) * channels));
    if (!held) return;
    const auto hold = [&](index_t line, const Real* from, offset_t stride) {
      copy(context, Block<const Real>{from, 0, stride}, Block<Real>{held + line * channels, 0, 1},
           1, channels);
    };
    for (index_t tap = 0; tap < taps; ++tap)
      hold(tap, weight_block<const Real>(conv.weight, 0, order.run({0, taps}, tap)).data,
           group_stride);
    const Real zero = 0;
    const auto* const bias = static_cast<const Real*>(conv.d0.data);
    hold(taps, bias ? bias : &zero, bias ? conv.d0.stride[1] : 0);

    const index_t width = conv.output_size[2];
    for_each_item(context, pixel_count(conv) / width, offset_t(width) * channels,
                  sizeof(Tap) * taps, [&](offset_t line, void* table) {
                    TapSums<Real> sums{.x_stride = conv.stride[2] * conv.input.stride[4],
                                       .weights = held,
                                       .to_stride = conv.output.stride[4],
                                       .columns = channels,
                                       .bias = held + taps * channels,
                                       .relu = conv.scalars.relu != 0};
                    run_line(conv, first_run(conv, {line * width, width}), sums,
                             static_cast<Tap*>(table), context);
                  });
  }

 private:
  static constexpr index_t max_taps = 1024, vector = 16;

  // The pixels whose windows lie inside the line go at once, and the others one at a time.
  static void run_line(const ConvArguments& conv, PixelRun run, TapSums<Real> sums, Tap* table,
                       const Context& context) {
    const index_t* size = conv.filter_size;
    const offset_t* stride = conv.input.stride;
    const auto position = [&](int axis, index_t pixel, index_t tap) {
      return input_position(conv, axis, pixel, tap);
    };
    const auto inside = [&](int axis, offset_t at) {
      return at >= 0 && at < conv.input_size[axis];
    };
    const auto whole = [&](index_t pixel) {
      return inside(2, position(2, pixel, 0)) && inside(2, position(2, pixel, size[2] - 1));
    };
    sums.x = static_cast<const Real*>(conv.input.data) + run.image * stride[0];
    sums.taps = table;
    for (index_t& pixel = run.position[2]; pixel < conv.output_size[2]; pixel += sums.rows) {
      sums.rows = 1, sums.tap_count = 0;
      while (whole(pixel) && pixel + sums.rows < conv.output_size[2] && whole(pixel + sums.rows))
        ++sums.rows;
      for (index_t row = 0; row < size[0] * size[1]; ++row) {
        const offset_t d = position(0, run.position[0], row / size[1]);
        const offset_t h = position(1, run.position[1], row % size[1]);
        for (index_t x = 0; inside(0, d) && inside(1, h) && x < size[2]; ++x) {
          const offset_t w = position(2, pixel, x);
          if (!inside(2, w)) continue;
          table[sums.tap_count++] = {index_t(d * stride[2] + h * stride[3] + w * stride[4]),
                                     (row * size[2] + x) * sums.columns};
        }
      }
      sums.to = pixel_block<Real>(conv.output, run, 0).data;
      // The next line's results, and what it is the first to read.
      sums.soon[0] = in_bytes(Block<const Real>{sums.to, sums.to_stride, 1}, conv.output.stride[3]);
      for (int i = 0; i < min(conv.stride[1], 2); ++i) {
        const offset_t h = position(1, run.position[1] + 1, conv.dilation[1] < 0 ? 0 : size[1] - 1);
        const offset_t corner = position(0, run.position[0], 0) * stride[2] + (h - i) * stride[3];
        sums.soon[1 + i] = in_bytes(Block<const Real>{sums.x, sums.x_stride, conv.stride[2]},
                                    corner + position(2, pixel, 0) * stride[4]);
      }
      routines<Real>(context).sum_taps(sums);
    }
  }
};

}  // namespace ck::cpu
