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

constexpr offset_t volume(const index_t (&size)[3]) {
  return offset_t(size[0]) * size[1] * size[2];
}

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
  index_t first_task;
  index_t first_tap[3];
  Divisor strips;  // of a row of pixels, for a tile that slides along them
  offset_t filter_offset, result_offset, d0_offset, d1_offset;
};

inline constexpr int phases_per_launch = 4;

// Copies the windows of an extent to lines of whole chunks.
struct Fold {
  static constexpr int pixels = 4;  // of one thread
  GroupedOperand from;
  Window window;
  WindowExtent extent;
  Divisor chunks;
  index_t spread;  // between a thread's pixels
  void* to;
};

struct Folding {
  index_t blocks;  // zero in every launch but the one that folds
  index_t first_blocks;
  Fold operands[2];
};

// A thread that sums small groups directly has a run of channels: eight, or what its one short load
// takes. The filters of its workgroup are held as floats; a tile that slides has room for 31 x 31.
constexpr int direct_run(int vector_bytes, int bits) {
  return vector_bytes > 1 && vector_bytes < chunk_bytes ? 8 * vector_bytes / bits : 8;
}
constexpr int direct_filter_bytes(bool slides) { return (slides ? 31 : 20) << 10; }

struct DirectShares {
  Divisor runs;       // of a workgroup
  Divisor lanes;      // the threads on each run
  int pixels_inside;  // neighbouring threads take neighbouring pixels, and not runs
  int turns;
  // For a tile of any small group: its channels of the result, and those of the image.
  Divisor made;
  int summed;
};

// Only a launch of one phase may split its sums.
struct ConvLaunch {
  GroupedOperand image, filter, result, d0, d1;
  Window window;
  Divisor plane;  // the pixels of an image that is read by planes
  index_t columns, tasks;
  index_t group_filters, group_rows, tap_step[3];  // of the filter as it lies
  Runs output_runs;
  int mixed_log2;  // if not zero, that many phases take turns, task by task
  EpilogueScalars scalars;
  DirectShares direct;
  SplitSum split;
  ConvPhase phases[phases_per_launch];  // an unused one starts past the last task
  Repacking repacking;
  Folding folding;
};

// Where each weight lies among the partials of a product whose matrix is not the weights as they
// are. Small groups are merged into one product, of which only the blocks on the diagonal count.
struct WeightGather {
  static constexpr int run = 8;  // of one thread, in the order (filter, channel, tap)
  index_t weights;               // zero if the product's matrix is the weights
  Divisor per_filter, taps, folded_taps;
  Divisor filters, merged;  // of one of the call's groups, and those groups in one product
  index_t channels;
  int dense;         // the weights lie in that order, aligned
  Divisor shape[3];  // of a filter
};

// A workgroup that sums a depthwise gradient directly has a few runs, and lanes that take turns at
// the strips of its part. A run is a chunk of channels, for whose `groups` of taps there are
// threads of their own. Where single elements are loaded, it is one such group of one channel.
struct TapShares {
  Divisor blocks, runs;        // the workgroups of a part, and the runs of each
  Divisor groups, row_groups;  // of a filter, and of one of its rows
  Divisor strips;              // of a row of pixels, or of a plane
  Divisor lanes;
  index_t strip_count;
  index_t images, batch;  // of a strip through the planes, and of all
};

// The lanes of a run of single elements are a power of two, and at least this many.
inline constexpr int least_plane_lanes = 16;

// Those of one thread, in a small layer's gradient.
inline constexpr int direct_filters = 4;

// Filters by terms, summed over the pixels.
struct ConvWeightLaunch {
  GroupedOperand image, gradient, weight;
  Window window;
  WindowExtent extent;
  TileGrid grid;
  index_t columns, tasks;
  Runs output_runs;
  SplitSum split;
  WeightGather gather;
  Repacking repacking;
  Folding folding;
  TapShares direct;
};

// The map of a filter has the axes (channel, x, y, filter).
struct TensorMapConvLaunch {
  EdgedMap filter;
  TensorMap images[phases_per_launch];
  ConvLaunch product;
};

struct TensorMapWeightLaunch {
  EdgedMap gradient, image;
  ConvWeightLaunch product;
};

// How far the tap that comes first in the image lies before a window's origin.
CK_INLINE constexpr index_t reach_back(const Window& window, const WindowExtent& extent, int axis) {
  return max(-window.dilation[axis], 0) * index_t(extent.taps[axis].value - 1);
}

// The pixels that the tensor copy engine takes at once. It is slow to fill in those that are
// missing.
CK_INLINE constexpr index_t window_box(const WindowExtent& extent, index_t tile_rows) {
  return min(max(extent.pixel_count, 1), tile_rows);
}

}  // namespace ck
