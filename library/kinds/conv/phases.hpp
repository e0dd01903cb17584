// The phases of an input gradient. The CPU and the GPUs share them.
#pragma once

#include "kinds/conv/arguments.hpp"

namespace ck {

// Along one axis of a strided convolution, input positions that are a stride apart meet the same
// filter taps. So the input gradient splits into phases, each a dense convolution with no zeros:
//
//   input[first_input + i * stride] =
//       sum over t < taps of  output[first_output + i - t * output_step] * filter[first_tap + t *
//       tap_step]
//
// for i < inputs, where output positions outside the tensor count as zero.
struct StridePhase {
  index_t first_input, inputs;
  index_t first_tap, tap_step, taps;
  index_t first_output, output_step;
};

// The phase that starts at `first_input`, which is below both the stride and the input's size.
inline StridePhase stride_phase(const ConvArguments& conv, int axis, index_t first_input) {
  const index_t stride = conv.stride[axis], filter_size = conv.filter_size[axis];
  const offset_t dilation = conv.dilation[axis],
                 padded = offset_t(first_input) + conv.padding[axis];
  index_t common = stride;
  for (index_t other = conv.dilation[axis]; other != 0;) {
    const index_t rest = common % other;
    common = other;
    other = rest;
  }
  StridePhase phase{first_input,
                    ceil_div(conv.input_size[axis] - first_input, stride),
                    0,
                    stride / common,
                    0,
                    0,
                    index_t(dilation / common)};
  for (index_t tap = 0; tap < min(filter_size, phase.tap_step); ++tap) {
    if ((padded - tap * dilation) % stride != 0) continue;
    phase.first_tap = tap;
    phase.taps = ceil_div(filter_size - tap, phase.tap_step);
    phase.first_output = index_t((padded - tap * dilation) / stride);
  }
  return phase;
}

}  // namespace ck
