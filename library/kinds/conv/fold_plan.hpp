// Plans the copies that turn taps into channels (folding.hpp).
#pragma once

#include "kinds/conv/inputs.hpp"

namespace ck::conv_kind {

class FoldPlan {
 public:
  // It folds the axes from `first_axis_` on, as long as a pixel fits one line of 128 bytes.
  FoldPlan(const Problem& conv, const Facts& facts) : conv_(conv), facts_(facts) {
    const int width = chunk_elements(facts.a_bits);
    if (!facts.folds || conv.pass == Pass::data || conv.groups != 1 || conv.in_channels >= width ||
        !compact(conv.input, conv.batch, conv.in_channels, conv.input_size) ||
        !compact(conv.weight, conv.out_channels, conv.in_channels, conv.filter_size)) {
      return;
    }
    for (offset_t terms = conv.in_channels; first_axis_ > 0; --first_axis_) {
      // Without a stride, more taps only swell the copy. The engine alone gains by whole lines.
      if (terms >= width && conv.stride[first_axis_ - 1] == 1 && !facts.tensor_copy) break;
      if ((terms *= conv.filter_size[first_axis_ - 1]) > 8 * width) break;
      taps *= conv.filter_size[first_axis_ - 1];
    }
    if (taps * conv.in_channels == 0 || bytes() > Copies::most_bytes) taps = 1;
  }

  index_t taps = 1;  // that become channels; with one, nothing is folded

  // The convolution of the copies, which have no address yet.
  Problem folded() const {
    Problem result = conv_;
    if (taps == 1) return result;
    result.in_channels = channels();
    for (int axis = first_axis_; axis < 3; ++axis) {
      result.input_size[axis] = conv_.output_size[axis];
      result.filter_size[axis] = result.stride[axis] = result.dilation[axis] = 1;
      result.padding[axis] = 0;
    }
    result.input = dense(result.input_size);
    result.weight = dense(result.filter_size);
    return result;
  }

  void count(Products& products) const {
    products.folded = taps > 1;
    if (taps > 1) products.copies.bytes += bytes(), products.copies.gathered_bytes += bytes();
  }

  // Gives `image`, and `filter` if there is one, the address of its copy.
  Folding prepare(Launcher& launcher, Input& image, Input* filter) const {
    Folding folding{};
    if (taps == 1) return folding;
    ConvArguments of_filter = conv_;
    of_filter.input = conv_.weight;
    of_filter.batch = conv_.out_channels;
    for (int axis = 0; axis < 3; ++axis) {
      of_filter.input_size[axis] = conv_.filter_size[axis];
      of_filter.output_size[axis] = of_filter.stride[axis] = of_filter.dilation[axis] = 1;
      of_filter.padding[axis] = 0;
    }
    for (int i = 0; i < (filter ? 2 : 1); ++i) {
      Fold& job = folding.operands[i] = i ? fold_of(of_filter) : fold_of(conv_);
      job.to = launcher.workspace(size_t(job.extent.pixel_count) * job.chunks.value * chunk_bytes);
      (i ? *filter : image).operand.view.data = job.to;
      folding.blocks +=
          ceil_div<index_t>(job.spread * job.chunks.value, side_threads(facts_.threads));
      if (i == 0) folding.first_blocks = folding.blocks;
    }
    return folding;
  }

  // `folding` is a member of `arguments`.
  template <class Arguments>
  void launch(Launcher& launcher, const Arguments& arguments, Folding& folding) const {
    if (folding.blocks) launcher.launch({folding.blocks, side_threads(facts_.threads)}, arguments);
    folding.blocks = 0;
  }

 private:
  index_t channels() const {
    return round_up(taps * conv_.in_channels, facts_.line_chunks(taps < volume(conv_.filter_size)) *
                                                  chunk_elements(facts_.a_bits));
  }

  double bytes() const {
    double pixels = conv_.batch, filters = conv_.out_channels;
    for (int axis = 0; axis < 3; ++axis) {
      pixels *= axis < first_axis_ ? conv_.input_size[axis] : conv_.output_size[axis];
      filters *= axis < first_axis_ ? conv_.filter_size[axis] : 1;
    }
    return (pixels + filters) * channels() * facts_.a_bits / 8;
  }

  ConvOperand dense(const index_t (&size)[3]) const {
    const offset_t w = channels(), h = w * size[2], d = h * size[1];
    return {nullptr, {d * size[0], 1, d, h, w}};
  }

  // Along the other axes, its window is one tap of every position.
  Fold fold_of(ConvArguments conv) const {
    for (int axis = 0; axis < first_axis_; ++axis) {
      conv.output_size[axis] = conv.input_size[axis];
      conv.filter_size[axis] = conv.stride[axis] = 1;
      conv.padding[axis] = 0;
    }
    const WindowExtent extent = forward_extent(conv, conv.in_channels);
    return {{conv.input, 0},
            forward_window(conv, conv.in_channels),
            extent,
            Divisor::of(channels() / chunk_elements(facts_.a_bits)),
            ceil_div(extent.pixel_count, Fold::pixels),
            nullptr};
  }

  const Problem& conv_;
  const Facts& facts_;
  int first_axis_ = 3;
};

}  // namespace ck::conv_kind
