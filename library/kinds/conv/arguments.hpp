// What the kernels of a convolution are given.
#pragma once

#include "ck/core/launch.hpp"

namespace ck {

// Axes (n, c, d, h, w) of an image, or (k, c, z, y, x) of a filter. A convolution of fewer than
// three dimensions has leading spatial axes of length one.
struct ConvOperand {
  void* data;
  offset_t stride[5];
};

// The three kernels name their tensors as the forward pass does, and each writes one of them:
// conv_fwd the output, conv_bwd_data the input, conv_bwd_weight the weight. d0 and d1 have the
// shape of the tensor that is written.
struct ConvArguments {
  ConvOperand input, weight, output, d0, d1;
  index_t batch, groups;
  index_t in_channels, out_channels;  // of one group
  index_t input_size[3], output_size[3], filter_size[3];
  index_t stride[3], padding[3], dilation[3];
  EpilogueScalars scalars;
};

// The geometry of a dense convolution:
//   result[n, pixel, column] = sum of image[n, pixel * step + tap * dilation + origin, channel]
//                                     * filter[column, channel, tap]
// Pixels count in the order (n, d, h, w), and the terms of the sum in the order (z, y, x, channel).
struct Window {
  index_t image_size[3], step[3], dilation[3];
  Divisor channels;
};

struct WindowExtent {
  Divisor pixels[3], taps[3];
  index_t origin[3];
  index_t pixel_count, term_count;
};

// An operand whose axes are (n, channel, d, h, w), or (column, channel, z, y, x), in each group.
struct GroupedOperand {
  ConvOperand view;
  offset_t group_stride;
};

// A forward convolution is one phase. An input gradient has one for each StridePhase.
struct ConvPhase {
  WindowExtent extent;
  TileGrid grid;
  index_t first_block;
  offset_t filter_offset, result_offset, d0_offset, d1_offset;
};

inline constexpr int phases_per_launch = 4;

struct ConvLaunch {
  GroupedOperand image, filter, result, d0, d1;
  Window window;
  index_t columns;
  int wide_output;
  EpilogueScalars scalars;
  ConvPhase phases[phases_per_launch];  // an unused one starts past the last block
};

// The sum over the pixels is cut into slices. Partials are laid out as (slice, group, row, term).
struct ConvWeightLaunch {
  GroupedOperand image, gradient, weight;
  Window window;
  WindowExtent extent;
  TileGrid grid;
  Divisor groups, rows, terms;
  index_t slices, slice_length;
  Partials partials;
};

}  // namespace ck
