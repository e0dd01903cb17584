// Images and filters as the rows and terms that a Stager reads.
#pragma once

#include "ck/core/tags.hpp"
#include "kinds/conv/arguments.hpp"

namespace ck::tile {

// The tile loads chunks along the pixels of channels-first images, for a filter of one tap.
template <class P>
concept ReadsPlanes = P::planes != 0;

// Else a wide tile gets channels-first images repacked.
template <class P>
inline constexpr bool along_pixels =
    is_same<typename P::layout, layout::channels_first> && (P::vector_bytes == 0 || ReadsPlanes<P>);

// An index along (n, d, h, w) or (z, y, x, channel), of which only the last Dims spatial axes
// exist.
template <int Dims>
struct Digits {
  index_t spatial[Dims];
  index_t other;

  static CK_INLINE Digits split(index_t index, const Divisor (&sizes)[3], int first_axis) {
    Digits digits;
    CK_UNROLL
    for (int axis = Dims - 1; axis >= first_axis; --axis) {
      const Quotient parts = sizes[3 - Dims + axis].divide(index);
      digits.spatial[axis] = parts.remainder;
      index = parts.quotient;
    }
    digits.other = index;
    return digits;
  }

  static CK_INLINE Digits of_pixel(index_t pixel, const WindowExtent& extent) {
    return split(pixel, extent.pixels, 0);
  }

  static CK_INLINE Digits of_term(index_t term, const Window& window, const WindowExtent& extent) {
    const auto [tap, channel] = window.channels.divide(term);
    Digits digits = split(tap, extent.taps, 1);
    digits.spatial[0] = digits.other;
    digits.other = channel;
    return digits;
  }

  // `other_axis` is 0 for a pixel and 1 for a term.
  template <class Offset>
  CK_INLINE Offset offset(const ConvOperand& operand, int other_axis) const {
    Offset sum = Offset(other) * Offset(operand.stride[other_axis]);
    CK_UNROLL
    for (int axis = 0; axis < Dims; ++axis) {
      sum += Offset(spatial[axis]) * Offset(operand.stride[5 - Dims + axis]);
    }
    return sum;
  }
};

// The tensors of one group of a convolution. With `Wide`, the planner has found that 32-bit
// offsets span the tensor. Offsets are unsigned, because those into the padding may wrap around.
template <class T, int Dims, bool Wide>
struct ConvTensor {
  using Element = T;
  using Offset = conditional_t<Wide, unsigned, unsigned long long>;
  const ConvOperand& operand;
  const Window& window;
  const WindowExtent& extent;
  T* data;

  CK_INLINE ConvTensor(const GroupedOperand& grouped, index_t group, offset_t offset,
                       const Window& window, const WindowExtent& extent)
      : operand(grouped.view),
        window(window),
        extent(extent),
        data(operand.data ? static_cast<T*>(operand.data) + group * grouped.group_stride + offset
                          : nullptr) {}

  CK_INLINE Offset along(int axis, index_t index) const {
    return Offset(index) * Offset(operand.stride[axis]);
  }
  CK_INLINE Offset pixel_offset(index_t pixel) const {
    return Digits<Dims>::of_pixel(pixel, extent).template offset<Offset>(operand, 0);
  }
  CK_INLINE Offset term_offset(index_t term) const {
    return Digits<Dims>::of_term(term, window, extent).template offset<Offset>(operand, 1);
  }
  CK_INLINE T* element(Offset offset) const {
    return data + conditional_t<Wide, int, offset_t>(offset);
  }
};

// A filter as columns by terms, or with `Pixels`, a gradient as channels by pixels.
template <class T, int Dims, bool Wide, bool Pixels>
struct DenseSource : ConvTensor<const T, Dims, Wide> {
  using Element = T;
  using Row = typename ConvTensor<const T, Dims, Wide>::Offset;
  static constexpr bool read_by_many = true;
  index_t rows;

  CK_INLINE Row row(index_t i) const { return this->along(Pixels ? 1 : 0, i); }
  CK_INLINE Row term(index_t k) const {
    return Pixels ? this->pixel_offset(k) : this->term_offset(k);
  }
  static CK_INLINE bool contains(Row, Row) { return true; }
  CK_INLINE const T* at(Row row, Row term) const { return this->element(row + term); }
};

// An image as the matrix that im2col would make of it: pixels by terms, or the transpose of that.
template <class T, int Dims, bool Wide, bool RowsArePixels>
struct ImageSource : ConvTensor<const T, Dims, Wide> {
  using Element = T;
  using Offset = typename ConvTensor<const T, Dims, Wide>::Offset;
  struct Row {
    Offset offset;
    unsigned position[Dims];
  };
  static constexpr bool read_by_many = !RowsArePixels;
  index_t rows;

  CK_INLINE Row row(index_t i) const { return locate<RowsArePixels>(i); }
  CK_INLINE Row term(index_t k) const { return locate<!RowsArePixels>(k); }
  CK_INLINE const T* at(const Row& row, const Row& term) const {
    return this->element(row.offset + term.offset);
  }

  // The same term, `by` positions further along the image's rows.
  CK_INLINE Row moved(Row term, unsigned by) const {
    term.position[Dims - 1] += by;
    term.offset += this->along(4, by);
    return term;
  }

  CK_INLINE bool contains(const Row& row, const Row& term) const {
    bool inside = true;
    CK_UNROLL
    for (int axis = 0; axis < Dims; ++axis) {
      const unsigned size = this->window.image_size[3 - Dims + axis];
      inside &= row.position[axis] + term.position[axis] < size;
    }
    return inside;
  }

  template <bool Pixel>
  CK_INLINE Row locate(index_t index) const {
    const Window& window = this->window;
    Digits<Dims> digits = Pixel ? Digits<Dims>::of_pixel(index, this->extent)
                                : Digits<Dims>::of_term(index, window, this->extent);
    Row result;
    CK_UNROLL
    for (int axis = 0; axis < Dims; ++axis) {
      const int full = 3 - Dims + axis;
      const unsigned digit = digits.spatial[axis];
      result.position[axis] = Pixel ? digit * window.step[full] + this->extent.origin[full]
                                    : digit * window.dilation[full];
      digits.spatial[axis] = result.position[axis];
    }
    result.offset = digits.template offset<Offset>(this->operand, Pixel ? 0 : 1);
    return result;
  }
};

// The result of a convolution, or a tensor of its shape, as pixels by channels.
template <class T, int Dims, bool Compact>
struct PixelView : ConvTensor<T, Dims, Compact> {
  using ConvTensor<T, Dims, Compact>::ConvTensor;
  const conditional_t<Compact, int, offset_t> column_stride = this->operand.stride[1];

  CK_INLINE bool repeats_row() const {
    const offset_t* stride = this->operand.stride;
    return (stride[0] | stride[2] | stride[3] | stride[4]) == 0;
  }

  CK_INLINE T* at(index_t pixel, index_t channel) const {
    return this->element(this->pixel_offset(pixel) + this->along(1, channel));
  }
};

}  // namespace ck::tile
