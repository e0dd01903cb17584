// The input gradient of a channels-first depthwise layer that halves its lines. All phases of a
// plane read one padded copy of dy, and are woven together before they are stored.
#pragma once

#include "kinds/conv/phases.hpp"
#include "kinds/conv/window.hpp"

namespace ck::cpu {

// `Kernel` is a Correlation whose output is the gradient, and which finishes the sums.
template <class Kernel, class T>
class DepthwisePhases {
 public:
  static bool suits(const ConvArguments& conv) {
    // Short lines are better turned, phase by phase, as long as the result stays in the cache.
    const bool large =
        double(conv.batch) * conv.groups * volume(conv.input_size) * sizeof(T) > 16e6;
    bool fits = conv.in_channels == 1 && conv.out_channels == 1 && conv.input_size[0] == 1 &&
                is_pointwise(conv, 0) && conv.stride[1] <= 2 && conv.stride[2] == 2 &&
                conv.input_size[2] > (large ? 12 : 20) && volume(conv.input_size) <= 1 << 17;
    for (int axis = 1; axis < 3; ++axis) {
      fits &= conv.input_size[axis] >= conv.stride[axis] && conv.dilation[axis] == 1 &&
              max(conv.filter_size[axis], conv.padding[axis]) <= widest;
    }
    return fits;
  }

  DepthwisePhases(const ConvArguments& conv, const Kernel& kernel)
      : conv_(conv),
        kernel_(kernel),
        line_(padded(2)),
        pitch_(round_up(padded(1) * line_, vector)) {
    for (index_t nth = 0; nth < 2 * conv.stride[1]; ++nth) {
      const StridePhase h = stride_phase(conv, 1, nth / 2), w = stride_phase(conv, 2, nth % 2);
      ends_[nth + 1] = ends_[nth];
      for (index_t i = 0; i < h.taps; ++i) {
        for (index_t j = 0; j < w.taps; ++j) {
          taps_[ends_[nth + 1]++] = {
              (before(1) + h.first_output - i) * line_ + before(2) + w.first_output - j,
              (h.first_tap + i * h.tap_step) * conv.filter_size[2] + w.first_tap + j * w.tap_step};
        }
      }
    }
  }

  void run(Context& context) const {
    const auto pixels = index_t(volume(conv_.input_size));
    const index_t most = ceil_div(4096, pixels), blocks = ceil_div(conv_.groups, most);
    // The loops pass the ends of their lines by less than two vectors.
    const offset_t reals = 5 * pitch_ + line_ + most * pixels + 4 * vector;
    for_each_item(context, offset_t(conv_.batch) * blocks, most * pixels, reals * sizeof(Real),
                  [&](offset_t nth, void* memory) {
                    run_planes(nth / blocks, range_at(nth % blocks * most, most, conv_.groups),
                               static_cast<Real*>(memory));
                  });
  }

 private:
  using Real = real_t<T>;
  static constexpr index_t vector = 16, widest = 15;

  // The zeros before dy in its copy, and the length of that.
  index_t before(int axis) const {
    return ceil_div(conv_.filter_size[axis] - 1, conv_.stride[axis]);
  }
  index_t padded(int axis) const {
    const index_t reach = (conv_.input_size[axis] + conv_.padding[axis]) / conv_.stride[axis] + 1;
    return before(axis) + max(reach, conv_.output_size[axis]);
  }

  void run_planes(offset_t image, Range channels, Real* phases) const {
    const Context& context = kernel_.context;
    const index_t height = conv_.input_size[1], width = conv_.input_size[2], down = conv_.stride[1];
    const index_t pixels = height * width;
    Real *const patch = phases + 4 * pitch_, *const planes = patch + pitch_ + line_ + 2 * vector;
    clear(context, Block<Real>{patch, 0, 1}, 1, index_t(planes - patch));
    for (index_t nth = 0; nth < channels.count; ++nth) {
      const offset_t *dy = conv_.output.stride, *w = conv_.weight.stride;
      const offset_t channel = channels.first + nth;
      Real weights[widest * widest];
      copy(context, Block<const T>{static_cast<T*>(conv_.weight.data) + channel * w[0], w[3], w[4]},
           Block<Real>{weights, conv_.filter_size[2], 1}, conv_.filter_size[1],
           conv_.filter_size[2]);
      const T* const from = static_cast<T*>(conv_.output.data) + image * dy[0] + channel * dy[1];
      copy(context, Block<const T>{from, dy[3], dy[4]},
           Block<Real>{patch + before(1) * line_ + before(2), line_, 1}, conv_.output_size[1],
           conv_.output_size[2]);
      // A phase is summed as one long line, with the padding between its rows.
      for (index_t phase = 0; phase < 2 * down; ++phase) {
        routines<T>(context).sum_taps({.x = patch,
                                       .x_stride = vector,
                                       .taps = taps_ + ends_[phase],
                                       .tap_count = ends_[phase + 1] - ends_[phase],
                                       .weights = weights,
                                       .uniform = true,
                                       .to = phases + phase * pitch_,
                                       .to_stride = vector,
                                       .rows = ceil_div(ceil_div(height, down) * line_, vector),
                                       .columns = vector});
      }
      const offset_t* dx = conv_.input.stride;
      const Block<const typename Kernel::Result> result{
          static_cast<typename Kernel::Result*>(conv_.input.data), dx[3], dx[4]};
      routines<T>(context).weave({phases, pitch_, line_, planes + nth * pixels, height, width, down,
                                  in_bytes(result, image * dx[0] + channel * dx[1])});
    }
    kernel_.finish(0, channels, {image * pixels, pixels}, {planes, pixels, 1});
  }

  const ConvArguments& conv_;
  const Kernel& kernel_;
  const index_t line_, pitch_;  // of dy's copy, and of each phase's sums
  Tap taps_[widest * widest];
  index_t ends_[5] = {};  // of each phase's taps
};

}  // namespace ck::cpu
