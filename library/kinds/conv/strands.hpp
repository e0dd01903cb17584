// What a few neighbouring outputs read along one axis, as strands of the input: runs of every
// `stride`th position. A tap is then a shift along one strand, whatever the stride and dilation.
#pragma once

#include "kinds/conv/window.hpp"

namespace ck::cpu {

class Strands {
 public:
  Strands(const ConvArguments& conv, int axis, Range outputs)
      : taps_(conv.filter_size[axis]),
        size_(conv.input_size[axis]),
        stride_(conv.stride[axis]),
        dilation_(conv.dilation[axis]),
        start_(input_position(conv, axis, index_t(outputs.first), 0) - lead(conv, axis)) {
    // Taps share a strand if they are a whole number of strides apart, and their runs overlap.
    const offset_t gap = magnitude(dilation_);
    for (count = min(taps_, 1); count < taps_ && count * gap % stride_ != 0;) ++count;
    if (count * gap / stride_ >= outputs.count) count = taps_;
    shift_ = count < taps_ ? index_t(count * gap / stride_) : 0;
    length = outputs.count + (count < taps_ ? (taps_ - 1) / count * shift_ : 0);
  }

  index_t count, length;

  struct Place {
    index_t strand, shift;
  };
  Place place_of(index_t tap) const {
    const index_t nth = dilation_ < 0 ? taps_ - 1 - tap : tap;
    return {nth % count, nth / count * shift_};
  }

  // The part of a strand that is not padding.
  struct Inside {
    index_t begin, count;
    offset_t position;  // in the input, of its first
  };
  Inside inside(index_t strand) const {
    const offset_t first = start_ + strand * magnitude(dilation_);
    const auto reaching = [&](offset_t position) {
      return index_t(min<offset_t>(ceil_div(max<offset_t>(position - first, 0), stride_), length));
    };
    return {reaching(0), reaching(size_) - reaching(0), first + reaching(0) * stride_};
  }

 private:
  index_t taps_;
  offset_t size_, stride_, dilation_, start_;
  index_t shift_;
};

}  // namespace ck::cpu
