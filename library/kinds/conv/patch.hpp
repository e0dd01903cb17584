// For a layer with few filters, packing its windows takes as long as its sums. So a band of the
// input is copied just once, with its padding, and a term of a window is found by two offsets.
#pragma once

#include "kinds/conv/window.hpp"

namespace ck::cpu {

// Makes words of two rows of bf16 values, which are held as floats. `to` may be `even`.
inline void pair_up(const Context& context, const float* even, const float* odd, float* to,
                    offset_t count) {
  vectorized(context, [=]() CK_ALWAYS_INLINE {
    CK_INDEPENDENT
    for (offset_t i = 0; i < count; ++i)
      to[i] = bit_cast<float>(bit_cast<unsigned>(even[i]) >> 16 | bit_cast<unsigned>(odd[i]));
  });
}

// Whether the machine multiplies T as words of two, and whether AMX does.
template <class T>
bool has_pairs(const Context& context) {
  return is_same<T, dtype::bf16> && context.sum_bf16_windows;
}
template <class T>
bool has_squares(const Context& context) {
  return is_same<T, dtype::bf16> && context.instruction_set == InstructionSet::amx;
}

// It keeps the input's layout. With `pairs`, a word holds two channels of bf16, and else one float.
template <class T>
class Patch {
 public:
  static constexpr index_t vector = 16, most_terms = 1200, most_words = 1 << 16;

  static bool suits(const ConvArguments& conv) {
    const Terms order{conv};
    bool fits = conv.input_size[0] == 1 && is_pointwise(conv, 0) && order.taps() > 1 &&
                conv.out_channels > 4 && conv.in_channels > 0 && order.count() <= most_terms &&
                volume(conv.output_size) >= 25;
    for (int axis = 1; axis < 3; ++axis)
      fits &= conv.stride[axis] <= 4 && magnitude(conv.dilation[axis]) <= 4;
    return fits;
  }

  Patch(const ConvArguments& conv, bool planar, bool pairs)
      : groups(even_part(conv.groups, max(128 / max(conv.in_channels, conv.out_channels), 1))),
        words(ceil_div(conv.in_channels, 1 + pairs)),
        terms(words * Terms{conv}.taps()),
        conv_(conv),
        planar_(planar),
        pairs_(pairs),
        width_(min(conv.output_size[2], 512)),
        height_(min(conv.output_size[1], max(512 / width_, 4))) {
    fit_band(conv, height_, width_, [&] { return size() > most_words; });
  }

  const index_t groups;        // of one patch
  const index_t words, terms;  // of one group's pixel, and of its window

  index_t pixels() const { return height_ * width_; }
  offset_t size() const {
    return round_up(plane() * (planar_ ? groups * words << pairs_ : pixel_pitch()), vector);
  }
  offset_t bands() const { return offset_t(conv_.batch) * down() * across(); }
  index_t group_offset(index_t group) const { return group * words * word_pitch(); }

  // These fill in the offsets. Terms are in the order (tap, channel).
  void list_pixels(index_t* to) const {
    for (index_t y = 0; y < height_; ++y)
      for (index_t x = 0; x < width_; ++x) *to++ = offset(y * conv_.stride[1], x * conv_.stride[2]);
  }

  void list_terms(index_t* to) const {
    for (index_t y = 0; y < conv_.filter_size[1]; ++y) {
      for (index_t x = 0; x < conv_.filter_size[2]; ++x) {
        const index_t tap =
            offset(y * conv_.dilation[1] + lead(conv_, 1), x * conv_.dilation[2] + lead(conv_, 2));
        for (index_t word = 0; word < words; ++word) *to++ = tap + word * word_pitch();
      }
    }
  }

  // Copies some groups of a band, and gives the pixels of the result that it is for.
  Range fill(const Context& context, offset_t band, Range some, float* to) const {
    const index_t* size = conv_.output_size;
    const offset_t image = band / across() / down(), *stride = conv_.input.stride;
    const Range rows = range_at(band / across() % down() * height_, height_, size[1]);
    const Range columns = range_at(band % across() * width_, width_, size[2]);
    const Inside h = inside(conv_, 1, rows), w = inside(conv_, 2, columns);
    const index_t lines = w.count ? h.count : 0, channels = some.count * conv_.in_channels;
    const T* const from = static_cast<const T*>(conv_.input.data) + image * stride[0] +
                          some.first * conv_.in_channels * stride[1] + h.from * stride[3] +
                          w.from * stride[4];
    float* const first = to + (lines ? offset(h.to, w.to) : 0);
    const index_t line = offset(1, 0), pitch = offset(0, 1), area = index_t(plane());
    if (planar_) {
      clear(context, Block<float>{to, 0, 1}, 1, index_t(this->size()));
    } else {
      clear_around(context, to, area * pitch, index_t(first - to), line, lines, w.count * pitch);
    }
    const bool by_planes = planar_ && channels < lines;
    for (index_t c = 0; by_planes && c < channels; ++c) {
      copy(context, Block<const T>{from + c * stride[1], stride[3], stride[4]},
           Block<float>{first + c * area, line, 1}, lines, w.count);
    }
    for (index_t y = 0; !by_planes && y < lines; ++y) {
      const Block<const T> source{from + y * stride[3], stride[4], stride[1]};
      if constexpr (sizeof(T) == 2) {
        if (pairs_ && !planar_) {
          copy(context, source, Block<T>{reinterpret_cast<T*>(first + y * line), 2 * pitch, 1},
               w.count, channels);
          continue;
        }
      }
      copy(context, source, Block<float>{first + y * line, pitch, word_pitch()}, w.count, channels);
    }
    for (index_t i = 0; pairs_ && planar_ && i < some.count * words; ++i)
      pair_up(context, to + 2 * i * area, to + (2 * i + 1) * area, to + i * area, area);
    return {(image * size[1] + rows.first) * size[2] + columns.first, rows.count * columns.count};
  }

 private:
  index_t down() const { return ceil_div(conv_.output_size[1], height_); }
  index_t across() const { return ceil_div(conv_.output_size[2], width_); }
  offset_t plane() const { return reach(conv_, 1, height_) * reach(conv_, 2, width_); }
  index_t word_pitch() const { return planar_ ? index_t(plane()) : 1; }
  index_t offset(index_t y, index_t x) const {
    return index_t(y * reach(conv_, 2, width_) + x) * pixel_pitch();
  }
  // An odd number of cache lines keeps a group's pixels out of each other's sets.
  index_t pixel_pitch() const {
    return planar_ ? 1 : groups * words + (groups * words % (2 * vector) == 0) * vector;
  }

  const ConvArguments& conv_;
  const bool planar_, pairs_;
  index_t width_, height_;  // of a band
};

}  // namespace ck::cpu
