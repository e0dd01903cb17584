// What the kinds that work on images, (N, C, spatial...), have in common.
#pragma once

#include "ck/host/call.hpp"

namespace ck::host {

inline constexpr unsigned channels_last = 1, channels_first = 2;

// Both, if the strides cannot tell.
inline unsigned layouts_of(const ck_tensor& image) {
  int64_t spatial = 0;
  for (int axis = 2; axis < image.rank; ++axis) {
    const int64_t stride = magnitude(image.strides[axis]);
    if (stride != 0 && (spatial == 0 || stride < spatial)) spatial = stride;
  }
  const int64_t channel = magnitude(image.strides[1]);
  if (channel == 0 || spatial == 0) return channels_last | channels_first;
  return channel < spatial ? channels_last : channels_first;
}

// Asks for a new result to be channels-last. It may lack its batch axis.
inline void order_channels_last(ck_tensor& result, int dimensions) {
  for (int axis = 0; axis < result.rank; ++axis) result.strides[axis] = result.rank + 1 - axis;
  result.strides[result.rank - dimensions - 1] = 1;
}

// An image that lacks its batch axis gets one of length one.
inline ck_tensor with_batch(ck_tensor image, int dimensions) {
  if (image.rank != dimensions + 1) return image;
  for (int axis = image.rank++; axis > 0; --axis) {
    image.shape[axis] = image.shape[axis - 1];
    image.strides[axis] = image.strides[axis - 1];
  }
  image.shape[0] = 1;
  image.strides[0] = 0;
  return image;
}

// A parameter of a window, which has one value for all spatial axes or one for each.
class PerAxis {
 public:
  // `otherwise` stands in for a parameter that the op or the call lacks, or that is a word.
  PerAxis(const Call& call, Name name, int dimensions, int64_t otherwise = 0)
      : values_(call.parameter(name)), otherwise_(otherwise) {
    if (!has_numbers() || values_->count == 1 || values_->count == dimensions) return;
    call.reject(-1, "%s has %d values, and %s has %d spatial axes; give one value, or one for each",
                values_->name, values_->count, call.op.operands[1].name, dimensions);
  }

  bool has_numbers() const { return values_ && !values_->word; }

  int64_t operator[](int axis) const {
    return has_numbers() ? int64_t(values_->numbers[values_->count > 1 ? axis : 0]) : otherwise_;
  }

 private:
  const ck_parameter* values_;
  int64_t otherwise_;
};

}  // namespace ck::host
