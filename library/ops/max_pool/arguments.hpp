// What the kernels of a pooling op are given. Every problem has three spatial axes; those that the
// call lacks come first, and have length one.
#pragma once

#include "ck/core/launch.hpp"

namespace ck {

// The taps of one window that lie in a range of one axis. They are a dilation apart.
struct Taps {
  index_t first, count;
};

struct PoolAxis {
  index_t input, window, stride, padding;
  Divisor output, dilation;
  Divisor most_taps;  // that a window has within the image

  CK_INLINE index_t start(index_t index) const { return index * stride - padding; }

  CK_INLINE Taps taps(index_t index, index_t begin, index_t end) const {
    const index_t from = start(index);
    const index_t skipped = from < begin ? dilation.divide(begin - from - 1).quotient + 1 : 0;
    const index_t first = index_t(from + offset_t(skipped) * dilation.value);
    const index_t room =
        first >= begin && first < end ? dilation.divide(end - 1 - first).quotient + 1 : 0;
    return {first, max(min(window - skipped, room), 0)};
  }
  CK_INLINE Taps taps(index_t index) const { return taps(index, 0, input); }

  // With those in the padding, for a window without dilation.
  CK_INLINE index_t padded_taps(index_t index) const {
    return min(window, input + padding - start(index));
  }
};

struct PoolOperand {
  void* data;
  offset_t stride[5];

  template <class T>
  CK_INLINE T* at(index_t image, index_t channel, index_t z, index_t y, index_t x) const {
    return static_cast<T*>(data) + (image * stride[0] + channel * stride[1] + z * stride[2] +
                                    y * stride[3] + x * stride[4]);
  }
};

struct PoolArguments {
  PoolOperand x, out, indices;
  PoolAxis axes[3];
  index_t batch, channels;
  int dimensions, channels_last;
  double parameters[max_parameters];  // by P::parameter::NAME; zero for one that was left out

  // As `indices` counts.
  CK_INLINE index_t position(index_t z, index_t y, index_t x) const {
    return (z * axes[1].input + y) * axes[2].input + x;
  }
};

// The channels of one thread, where they are not one vector.
inline constexpr int pool_thread_channels = 8;

// A team of lanes shares the taps of one window, in a bunch of channels.
struct PoolLaunch {
  PoolArguments pool;
  Divisor bunches;
  index_t teams, taps;
  int lanes_log2;
};

}  // namespace ck
