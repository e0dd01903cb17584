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

// The positions that this many neighbouring windows span.
inline offset_t reach(const ConvArguments& conv, int axis, index_t pixels) {
  return offset_t(pixels - 1) * conv.stride[axis] +
         (conv.filter_size[axis] - 1) * magnitude(conv.dilation[axis]) + 1;
}

// Those that lie before the first tap, since a phase of an input gradient walks backwards.
inline index_t lead(const ConvArguments& conv, int axis) {
  return max(-conv.dilation[axis], 0) * (conv.filter_size[axis] - 1);
}

// The part of them that is not padding: where it lies in the input, and among them.
struct Inside {
  index_t from, to, count;
};

inline Inside inside(const ConvArguments& conv, int axis, Range pixels) {
  const offset_t first = input_position(conv, axis, pixels.first, 0) - lead(conv, axis);
  const offset_t from = max<offset_t>(first, 0),
                 end =
                     min<offset_t>(first + reach(conv, axis, pixels.count), conv.input_size[axis]);
  return from < end ? Inside{index_t(from), index_t(from - first), index_t(end - from)} : Inside{};
}

// The length of the fewest equal parts of at most `most`.
inline index_t even_part(index_t size, index_t most) {
  return ceil_div(size, ceil_div(size, most));
}

// Shrinks a band of the output while it is `too_large()`. Its pixels are a range: whole rows, or a
// part of one.
inline void fit_band(const ConvArguments& conv, index_t& height, index_t& width,
                     const auto& too_large) {
  if (width < conv.output_size[2]) height = 1;
  while (too_large() && height * width > 1) {
    index_t& longer = height > 1 ? height : width;
    longer = longer * 3 / 4;
  }
  height = even_part(conv.output_size[1], height);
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

// With few channels, a tap is too short a copy, and with a long stride its pixels are scattered.
// But a row of the filter meets one run of the input, if that is dense. This is its length, or
// zero.
CK_INLINE index_t dense_row(const Terms& order) {
  const ConvArguments& conv = order.conv;
  const offset_t *stride = conv.input.stride, taps = conv.filter_size[2];
  const bool dense = order.channels_inside
                         ? conv.in_channels <= 64 && stride[1] == 1 && stride[4] == conv.in_channels
                         : conv.stride[2] > 2 && stride[4] == 1;
  return dense && taps > 2 && conv.dilation[2] == 1 ? index_t(taps * stride[4]) : 0;
}

template <class T, class To>
void pack_dense_rows(const Context& context, const Terms& order, offset_t channel, Range pixels,
                     Range terms, const Block<To>& to) {
  constexpr index_t capacity = 1024;
  T padded[capacity];
  const ConvArguments& conv = order.conv;
  const offset_t* stride = conv.input.stride;
  const index_t across = dense_row(order), rows = conv.filter_size[0] * conv.filter_size[1];
  const offset_t step = conv.stride[2] * stride[4], width = conv.input_size[2] * stride[4];
  for (index_t done = 0, count; done < terms.count; done += count) {
    const index_t term = index_t(terms.first) + done, row = term / across % rows;
    const index_t z = row / conv.filter_size[1], y = row % conv.filter_size[1];
    const offset_t plane = (channel + term / across / rows) * stride[1], within = term % across;
    count = min(min<index_t>(across - within, terms.count - done), capacity);
    const auto most = index_t((capacity - count) / step + 1);  // windows in the copy
    for (PixelRun run = first_run(conv, pixels); run.count > 0; advance(run, conv, pixels)) {
      const offset_t d = input_position(conv, 0, run.position[0], z);
      const offset_t h = input_position(conv, 1, run.position[1], y);
      if (d < 0 || d >= conv.input_size[0] || h < 0 || h >= conv.input_size[1]) {
        clear(context, part_from(to, run.offset, done), run.count, count);
        continue;
      }
      const T* const line = static_cast<const T*>(conv.input.data) + run.image * stride[0] + plane +
                            d * stride[2] + h * stride[3];
      offset_t first = input_position(conv, 2, run.position[2], 0) * stride[4] + within;
      for (index_t pixel = 0, some; pixel < run.count; pixel += some, first += some * step) {
        some = min(run.count - pixel, most);
        // The middle of a long line is worth a call of its own.
        if (run.count > 32 && first + count <= width) {
          const offset_t alike =
              first < 0 ? ceil_div(-first, step) : (width - count - first) / step + 1;
          some = index_t(min<offset_t>(some, alike));
        }
        const offset_t last = first + (some - 1) * step + count;
        const offset_t begin = max<offset_t>(first, 0), end = min(last, width);
        // Windows that reach into the padding come from a copy that has it.
        const bool whole = end - begin == last - first;
        if (!whole) __builtin_memset(padded, 0, sizeof(T) * (last - first));
        if (!whole && begin < end)
          __builtin_memcpy(padded + (begin - first), line + begin, sizeof(T) * (end - begin));
        copy(context, Block<const T>{whole ? line + first : padded, step, 1},
             part_from(to, run.offset + pixel, done), some, count);
      }
    }
  }
}

// Copies the runs of one tap, and clears what lies between them. Lines that follow each other in
// the input as they do among the pixels are one copy, whose few pixels of padding are cleared
// afterwards.
template <class T, class To>
struct TapCopier {
  const Context& context;
  const Block<To> to;
  const index_t channels, width;
  Block<const T> from = {};
  index_t begin = 0, end = 0;                // the pixels that are yet to be copied
  index_t gaps = 0, gap = 0, first_gap = 0;  // among those

  CK_INLINE void add(index_t row, index_t count, const Block<const T>& source) {
    const bool follows = from.data && row - end < min(width, 4) &&
                         source.data - from.data == (row - begin) * from.row_stride;
    if (!follows) flush(row), from = source, begin = row, gaps = 0;
    if (follows && gaps++ == 0) gap = row - end, first_gap = end;
    end = row + count;
  }

  void flush(index_t next) const {
    if (from.data) copy(context, from, part_from(to, begin, 0), end - begin, channels);
    for (index_t i = 0; gaps > 0 && i < gap; ++i) {
      To* const first = part_from(to, first_gap + i, 0).data;
      clear(context, Block<To>{first, width * to.row_stride, to.column_stride}, gaps, channels);
    }
    clear(context, part_from(to, end, 0), next - end, channels);
  }
};

// Fills `to` with pixels by terms of one group's windows.
template <class T, class To>
void pack_windows(const Context& context, const Terms& order, index_t group, Range pixels,
                  Range terms, const Block<To>& to) {
  if (dense_row(order)) {
    return pack_dense_rows<T>(context, order, offset_t(group) * order.conv.in_channels, pixels,
                              terms, to);
  }
  for (index_t index = 0, runs = order.runs(terms); index < runs; ++index) {
    const TermRun term = order.run(terms, index);
    const offset_t channel = offset_t(group) * order.conv.in_channels + term.channel;
    TapCopier<T, To> copier{context, term.columns_of(to), term.count, order.conv.output_size[2]};
    for_each_inside<T>(order.conv, term.tap, channel, pixels,
                       [&](index_t row, index_t count, const Block<const T>& source) {
                         copier.add(row, count, source);
                       });
    copier.flush(pixels.count);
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

inline void swap_height_and_width(ConvArguments& conv) {
  const auto swap = [](auto* pair) {
    const auto first = pair[0];
    pair[0] = pair[1], pair[1] = first;
  };
  index_t* const sizes[] = {conv.input_size, conv.output_size, conv.filter_size,
                            conv.stride,     conv.padding,     conv.dilation};
  ConvOperand* const operands[] = {&conv.input, &conv.weight, &conv.output, &conv.d0, &conv.d1};
  for (index_t* each : sizes) swap(each + 1);
  for (ConvOperand* each : operands) swap(each->stride + 3);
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
