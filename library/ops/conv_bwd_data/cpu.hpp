// The input gradient of a convolution. Each phase of the stride is a forward convolution of the
// output gradient with some of the taps, so no product with an inserted zero is formed.
#pragma once

#include "kinds/conv/phases.hpp"
#include "ops/conv_bwd_data/cpu_depthwise.hpp"
#include "ops/conv_fwd/cpu.hpp"

namespace ck::cpu {

template <class Instance>
struct conv_bwd_data {
  using Arguments = ConvArguments;

  static void run(const ConvArguments& conv, Context& context) {
    ConvArguments forward = conv;
    forward.input = conv.output;
    forward.output = conv.input;
    forward.in_channels = conv.out_channels;
    forward.out_channels = conv.in_channels;
    forward.weight.stride[0] = conv.weight.stride[1];
    forward.weight.stride[1] = conv.weight.stride[0];
    if constexpr (!Kernel::channels_last && !is_integer<T>) {
      if (DepthwisePhases<Kernel, T>::suits(conv)) {
        for (int axis = 0; axis < 3; ++axis) forward.output_size[axis] = conv.input_size[axis];
        return DepthwisePhases<Kernel, T>(conv, {forward, context, {forward}}).run(context);
      }
    }
    run_phases(conv, forward, 0, context);
  }

 private:
  using Output = typename Instance::output;
  using T = typename Instance::input0;
  using Kernel = correlation_t<Instance>;
  using Target = typename Kernel::Target;

  // Keeps every `step`th position of an axis, from `first` on.
  template <class Element>
  static void thin_out(ConvOperand& operand, int axis, index_t first, index_t step) {
    if (!operand.data) return;
    operand.data = static_cast<Element*>(operand.data) + first * operand.stride[2 + axis];
    operand.stride[2 + axis] *= step;
  }

  // `forward` is settled along the axes before `axis`.
  [[gnu::noinline]] static void run_phases(const ConvArguments& conv, const ConvArguments& forward,
                                           int axis, Context& context) {
    if (axis == 3) {
      return Kernel::run(forward, conv.out_channels * conv.weight.stride[0], Tile(Instance::tile_n),
                         context);
    }
    const index_t stride = conv.stride[axis];
    for (index_t first = 0; first < min(stride, conv.input_size[axis]); ++first) {
      const StridePhase phase = stride_phase(conv, axis, first);
      ConvArguments part = forward;
      part.input_size[axis] = conv.output_size[axis];
      part.output_size[axis] = phase.inputs;
      part.filter_size[axis] = phase.taps;
      part.stride[axis] = 1;
      part.padding[axis] = -phase.first_output;
      part.dilation[axis] = -phase.output_step;
      thin_out<typename Instance::input1>(part.weight, axis, phase.first_tap, phase.tap_step);
      thin_out<Output>(part.output, axis, first, stride);
      thin_out<typename Target::D0>(part.d0, axis, first, stride);
      thin_out<typename Target::D1>(part.d1, axis, first, stride);
      run_phases(conv, part, axis + 1, context);
    }
  }
};

}  // namespace ck::cpu
