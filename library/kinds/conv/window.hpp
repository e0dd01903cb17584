// The operands of a convolution as matrices, of which only one block at a time is ever built.
//
// A pixel is a position (n, d, h, w) of the output, and a term is a channel and a filter tap. The
// windows are the matrix of pixels by terms. For one tap, a run of pixels along w and a run of
// channels make a plain strided block of the input, so packing is a few such copies.
#pragma once

#include "ck/cpu/kernel.hpp"
#include "kinds/conv/arguments.hpp"

namespace ck::cpu {

struct PixelRun {
  index_t image, position[3];  // of its first pixel
  index_t offset, count;       // within the range that is walked
};

CK_INLINE offset_t pixel_count(const ConvArguments& conv) {
  return offset_t(conv.batch) * conv.output_size[0] * conv.output_size[1] * conv.output_size[2];
}

// Where a tap of a pixel's window lies along an axis of the input, or of its padding.
CK_INLINE offset_t input_position(const ConvArguments& conv, int axis, index_t pixel, index_t tap) {
  return offset_t(pixel) * conv.stride[axis] + offset_t(tap) * conv.dilation[axis] -
         conv.padding[axis];
}

CK_INLINE PixelRun first_run(const ConvArguments& conv, Range pixels) {
  PixelRun run{};
  offset_t rest = pixels.first;
  for (int axis = 2; axis >= 0; --axis) {
    run.position[axis] = index_t(rest % conv.output_size[axis]);
    rest /= conv.output_size[axis];
  }
  run.image = index_t(rest);
  run.count = min(pixels.count, conv.output_size[2] - run.position[2]);
  return run;
}

// After the last run, the count is zero.
CK_INLINE void advance(PixelRun& run, const ConvArguments& conv, Range pixels) {
  run.offset += run.count;
  run.count = min(pixels.count - run.offset, conv.output_size[2]);
  run.position[2] = 0;
  if (++run.position[1] < conv.output_size[1]) return;
  run.position[1] = 0;
  if (++run.position[0] < conv.output_size[0]) return;
  run.position[0] = 0;
  ++run.image;
}

// From pixels by channels to a block whose columns are the layout's contiguous axis, or back.
template <bool ChannelsLast, class T>
CK_INLINE Block<T> oriented(const Block<T>& block) {
  return ChannelsLast ? block : transposed(block);
}

// Pixels by channels of a tensor that has the output's shape. No data if the operand is absent.
template <class T>
CK_INLINE Block<T> pixel_block(const ConvOperand& operand, const PixelRun& run, offset_t channel) {
  if (!operand.data) return {};
  offset_t offset = run.image * operand.stride[0] + channel * operand.stride[1];
  for (int axis = 0; axis < 3; ++axis) offset += run.position[axis] * operand.stride[2 + axis];
  return {static_cast<T*>(operand.data) + offset, operand.stride[4], operand.stride[1]};
}

// The terms of one tap within a range of terms.
struct TermRun {
  index_t tap[3];
  index_t channel, count;
  index_t offset, step;  // where they lie in the range

  template <class T>
  CK_INLINE Block<T> columns_of(const Block<T>& block) const {
    return {block.data + offset * block.column_stride, block.row_stride,
            step * block.column_stride};
  }
};

// The order in which the terms are summed: (tap, channel), or else (channel, tap).
struct Terms {
  const ConvArguments& conv;
  bool channels_inside;

  CK_INLINE index_t taps() const {
    return conv.filter_size[0] * conv.filter_size[1] * conv.filter_size[2];
  }
  CK_INLINE offset_t count() const { return offset_t(conv.in_channels) * taps(); }

  // A range has one run for each tap that it touches.
  CK_INLINE index_t runs(Range range) const {
    if (!channels_inside) return min(range.count, taps());
    const index_t first = index_t(range.first), channels = conv.in_channels;
    return (first + range.count - 1) / channels - first / channels + 1;
  }

  TermRun run(Range range, index_t index) const {
    const index_t first = index_t(range.first), channels = conv.in_channels;
    TermRun run;
    index_t tap;
    if (channels_inside) {
      tap = first / channels + index;
      const index_t term = max(first, tap * channels);
      run.channel = term - tap * channels;
      run.offset = term - first;
      run.count = min(channels - run.channel, range.count - run.offset);
      run.step = 1;
    } else {
      tap = (first + index) % taps();
      run.channel = (first + index) / taps();
      run.offset = index;
      run.count = ceil_div(range.count - index, taps());
      run.step = taps();
    }
    for (int axis = 2; axis >= 0; --axis) {
      run.tap[axis] = tap % conv.filter_size[axis];
      tap /= conv.filter_size[axis];
    }
    return run;
  }

  // Whether each filter holds its terms contiguously, in this order.
  bool match_the_weight() const {
    offset_t expected = channels_inside ? conv.in_channels : 1;
    for (int axis = 2; axis >= 0; --axis) {
      if (conv.filter_size[axis] > 1 && conv.weight.stride[2 + axis] != expected) return false;
      expected *= conv.filter_size[axis];
    }
    return conv.in_channels == 1 || conv.weight.stride[1] == (channels_inside ? 1 : expected);
  }
};

// Filters by the channels of one tap.
template <class T>
CK_INLINE Block<T> weight_block(const ConvOperand& weight, offset_t offset, const TermRun& run) {
  offset += run.channel * weight.stride[1];
  for (int axis = 0; axis < 3; ++axis) offset += run.tap[axis] * weight.stride[2 + axis];
  return {static_cast<T*>(weight.data) + offset, weight.stride[0], weight.stride[1]};
}

// Calls body(offset, count, source) for each run of the pixels whose tap lies inside the input, in
// order. `source` is pixels by channels, from `channel` on. Dilation and padding may be negative.
template <class T, class Body>
CK_INLINE void for_each_inside(const ConvArguments& conv, const index_t (&tap)[3], offset_t channel,
                               Range pixels, const Body& body) {
  const offset_t* strides = conv.input.stride;
  offset_t origin[3];
  for (int axis = 0; axis < 3; ++axis) {
    origin[axis] = offset_t(tap[axis]) * conv.dilation[axis] - conv.padding[axis];
  }
  // Along w, the tap is inside for the pixels [low, high).
  const offset_t step = conv.stride[2];
  const offset_t low = ceil_div(-origin[2], step);
  const offset_t high = ceil_div(conv.input_size[2] - origin[2], step);

  for (PixelRun run = first_run(conv, pixels); run.count > 0; advance(run, conv, pixels)) {
    const offset_t d = offset_t(run.position[0]) * conv.stride[0] + origin[0];
    const offset_t h = offset_t(run.position[1]) * conv.stride[1] + origin[1];
    const offset_t begin = max<offset_t>(run.position[2], low);
    const offset_t end = min<offset_t>(run.position[2] + run.count, high);
    if (d < 0 || d >= conv.input_size[0] || h < 0 || h >= conv.input_size[1] || begin >= end) {
      continue;
    }
    const offset_t offset = run.image * strides[0] + channel * strides[1] + d * strides[2] +
                            h * strides[3] + (begin * step + origin[2]) * strides[4];
    body(index_t(run.offset + begin - run.position[2]), index_t(end - begin),
         Block<const T>{static_cast<const T*>(conv.input.data) + offset, step * strides[4],
                        strides[1]});
  }
}

// Clears a patch of `size` elements but for a box: `rows` runs of `length`, from `first` on and
// `line` apart. Between its rows, the end of one and the start of the next are one run.
template <class Real>
void clear_around(const Context& context, Real* patch, index_t size, index_t first, index_t line,
                  index_t rows, index_t length) {
  const index_t last = rows ? first + (rows - 1) * line + length : first;
  clear(context, Block<Real>{patch, 0, 1}, 1, first);
  clear(context, Block<Real>{patch + first + length, line, 1}, rows - 1, line - length);
  clear(context, Block<Real>{patch + last, 0, 1}, 1, size - last);
}

// With few channels, a tap is too short a copy. But a row of the filter meets one run of the input,
// if that is dense.
CK_INLINE bool has_dense_rows(const Terms& order) {
  const ConvArguments& conv = order.conv;
  const offset_t* stride = conv.input.stride;
  return order.channels_inside && conv.in_channels <= 64 && conv.filter_size[2] > 2 &&
         conv.dilation[2] == 1 && stride[1] == 1 && stride[4] == conv.in_channels;
}

template <class T, class To>
void pack_dense_rows(const Context& context, const ConvArguments& conv, offset_t channel,
                     Range pixels, Range terms, const Block<To>& to) {
  const offset_t* stride = conv.input.stride;
  const index_t across = conv.filter_size[2] * conv.in_channels;
  const offset_t step = conv.stride[2] * stride[4], width = conv.input_size[2] * stride[4];
  for (index_t done = 0, count; done < terms.count; done += count) {
    const index_t term = index_t(terms.first) + done, row = term / across;
    count = min(across - term % across, terms.count - done);
    for (PixelRun run = first_run(conv, pixels); run.count > 0; advance(run, conv, pixels)) {
      const offset_t d = input_position(conv, 0, run.position[0], row / conv.filter_size[1]);
      const offset_t h = input_position(conv, 1, run.position[1], row % conv.filter_size[1]);
      const offset_t length =
          d >= 0 && d < conv.input_size[0] && h >= 0 && h < conv.input_size[1] ? width : 0;
      const offset_t line = run.image * stride[0] + channel + d * stride[2] + h * stride[3];
      offset_t first = input_position(conv, 2, run.position[2], 0) * stride[4] + term % across;
      // Windows that reach into the padding go one at a time.
      for (index_t pixel = 0, some; pixel < run.count; pixel += some, first += some * step) {
        const offset_t begin = max<offset_t>(first, 0), end = min(first + count, length);
        const bool whole = end - begin == count;
        some = index_t(min<offset_t>(whole    ? (length - end) / step + 1
                                     : length ? 1
                                              : run.count,
                                     run.count - pixel));
        const Block<To> target = part_from(to, run.offset + pixel, done);
        if (!whole) clear(context, target, some, count);
        if (begin >= end) continue;
        copy(context,
             Block<const T>{static_cast<const T*>(conv.input.data) + line + begin, step, 1},
             part_from(target, 0, begin - first), some, index_t(end - begin));
      }
    }
  }
}

// Fills `to` with pixels by terms of one group's windows.
template <class T, class To>
void pack_windows(const Context& context, const Terms& order, index_t group, Range pixels,
                  Range terms, const Block<To>& to) {
  if (has_dense_rows(order)) {
    return pack_dense_rows<T>(context, order.conv, offset_t(group) * order.conv.in_channels, pixels,
                              terms, to);
  }
  for (index_t index = 0, runs = order.runs(terms); index < runs; ++index) {
    const TermRun term = order.run(terms, index);
    const Block<To> target = term.columns_of(to);
    index_t filled = 0;  // padding is cleared late, so that one call spans the ends of two rows
    const auto pad_until = [&](index_t row) {
      clear(context, part_from(target, filled, 0), row - filled, term.count);
    };
    const offset_t channel = offset_t(group) * order.conv.in_channels + term.channel;
    for_each_inside<T>(order.conv, term.tap, channel, pixels,
                       [&](index_t row, index_t count, const Block<const T>& source) {
                         pad_until(row);
                         copy(context, source, part_from(target, row, 0), count, term.count);
                         filled = row + count;
                       });
    pad_until(pixels.count);
  }
}

// Whether each output takes just the input at its own position along an axis.
inline bool is_pointwise(const ConvArguments& conv, int axis) {
  return conv.filter_size[axis] == 1 && conv.stride[axis] == 1 && conv.padding[axis] == 0 &&
         conv.input_size[axis] == conv.output_size[axis];
}

// Joins h, and then d, to w where the filter does not look along either and the tensors allow it.
// That gives a 1x1 convolution runs as long as its images.
inline void join_pointwise_axes(ConvArguments& conv) {
  const ConvOperand* const images[] = {&conv.input, &conv.output, &conv.d0, &conv.d1};
  for (int axis = 1; axis >= 0 && is_pointwise(conv, axis) && is_pointwise(conv, 2); --axis) {
    for (const ConvOperand* image : images) {
      if (image->data && image->stride[2 + axis] != image->stride[4] * conv.input_size[2]) return;
    }
    conv.output_size[2] = conv.input_size[2] *= conv.input_size[axis];
    conv.output_size[axis] = conv.input_size[axis] = 1;
  }
}

// The windows as pixels by terms, without data unless the input is that matrix. Its axes are
// joined.
inline Block<const void> window_matrix(const ConvArguments& conv) {
  const offset_t* stride = conv.input.stride;
  bool plain = conv.groups == 1 && stride[1] == 1 &&
               (conv.batch == 1 || stride[0] == stride[4] * conv.input_size[2]);
  for (int axis = 0; axis < 3; ++axis) {
    plain &= is_pointwise(conv, axis) && (axis == 2 || conv.input_size[axis] == 1);
  }
  return {plain ? conv.input.data : nullptr, stride[4], 1};
}

// For the results alone: with h, d and n joined to w, as far as their tensors allow it.
inline ConvArguments with_joined_output(ConvArguments conv) {
  const ConvOperand* const images[] = {&conv.output, &conv.d0, &conv.d1};
  index_t* const lengths[] = {conv.output_size + 1, conv.output_size, &conv.batch};
  for (int nth = 0; nth < 3; ++nth) {
    for (const ConvOperand* image : images) {
      const offset_t stride = image->stride[nth < 2 ? 3 - nth : 0];
      if (image->data && *lengths[nth] > 1 && stride != image->stride[4] * conv.output_size[2])
        return conv;
    }
    conv.output_size[2] *= *lengths[nth];
    *lengths[nth] = 1;
  }
  return conv;
}

}  // namespace ck::cpu
