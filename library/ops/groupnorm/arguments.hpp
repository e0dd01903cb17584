// What the kernels of a norm over channels are given.
#pragma once

#include "ck/core/launch.hpp"

namespace ck {

inline constexpr int max_spatial_rank = max_rank - 2;

struct NormImage {
  void* data;
  offset_t batch_stride, channel_stride, strides[max_spatial_rank];
};

// A value for each channel.
struct NormVector {
  const void* data;
  offset_t stride;
  int single;  // it is fp32, whatever the image is
};

struct ChannelNormArguments {
  NormImage x, out;
  NormVector mean, variance, gamma, beta;  // the first two only where the statistics are given
  index_t batch, channels, groups, positions;
  Divisor group_channels;
  Divisor shape[max_spatial_rank];  // the spatial axes, merged, and the fastest first
  int rank;                         // of those; at least one
  int channels_last, relu;
  double eps;

  // Of a position within its channel.
  CK_INLINE offset_t offset(const NormImage& image, index_t position) const {
    offset_t total = 0;
    int axis = 0;
    CK_NO_UNROLL
    for (; axis < rank - 1; ++axis) {
      const Quotient parts = shape[axis].divide(position);
      total += parts.remainder * image.strides[axis];
      position = parts.quotient;
    }
    return total + position * image.strides[axis];
  }
};

// A group that is cut into segments takes two launches. The first leaves each segment's moments.
enum class NormPass : int { both, measure, apply };

// A workgroup takes one segment: of several groups, each with its own lanes, or for a tile with
// `pixels` of the positions of a band of whole groups.
struct ChannelNormLaunch {
  ChannelNormArguments norm;
  NormPass pass;
  int lanes_log2;  // the threads that find one group's moments
  index_t segment_length;
  Divisor segments, groups, positions;
  Divisor bands, columns;  // in an image, and the loads across a band
  void* moments;           // laid out as (image, group, segment)
};

}  // namespace ck
