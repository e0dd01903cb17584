// The weight gradient of a depthwise convolution. Both images are taken a band of pixels at a time,
// with their channels side by side and the input's padding in place. The images of a single small
// group take the place of the channels.
#pragma once

#include "kinds/conv/window.hpp"

namespace ck::cpu {

template <class T, class Output>
class DepthwiseWeights {
 public:
  static bool suits(const ConvArguments& conv) {
    return offset_t(conv.in_channels) * conv.out_channels <= 4 && pixel_count(conv) > 0 &&
           Terms{conv}.taps() <= 1024 &&
           double(reach(conv, 1, side(conv, 1))) * reach(conv, 2, side(conv, 2)) <= 1 << 14;
  }

  // Each channel of a group and each of its filters make one depthwise problem.
  static void run(const ConvArguments& conv, Context& context) {
    for (index_t nth = 0; nth < conv.in_channels * conv.out_channels; ++nth) {
      const index_t filter = nth / conv.in_channels, channel = nth % conv.in_channels;
      ConvArguments one = conv;
      one.in_channels = one.out_channels = 1;
      one.input.data = static_cast<T*>(conv.input.data) + channel * conv.input.stride[1];
      one.output.data = static_cast<T*>(conv.output.data) + filter * conv.output.stride[1];
      one.weight.data = static_cast<Output*>(conv.weight.data) + filter * conv.weight.stride[0] +
                        channel * conv.weight.stride[1];
      one.input.stride[1] *= conv.in_channels;
      one.output.stride[1] *= conv.out_channels;
      one.weight.stride[0] *= conv.out_channels;
      if (conv.groups == 1) {
        one.groups = conv.batch, one.batch = 1;
        one.input.stride[1] = conv.input.stride[0], one.output.stride[1] = conv.output.stride[0];
      }
      run_one({one, true}, conv.groups == 1, context);
    }
  }

 private:
  using Real = real_t<T>;
  static constexpr index_t vector = 16, band = 512;  // pixels

  static void run_one(const Terms& order, bool of_images, Context& context) {
    const DepthwiseWeights self(order, context);
    const index_t groups = order.conv.groups, blocks = ceil_div(groups, self.channels_);
    const offset_t sums = offset_t(order.taps()) * self.channels_, pixels = pixel_count(order.conv);
    const offset_t bands = self.bands_ * order.conv.batch * order.conv.output_size[0];
    // They depend on the sizes alone, so that any number of threads gives the same bits.
    const offset_t slices =
        min(min(ceil_div<offset_t>(pixels, 2048), bands), offset_t(ceil_div(128, blocks)));
    auto* const totals =
        static_cast<double*>(context.workspace(sizeof(double) * sums * blocks * slices));
    if (!totals) return;
    const auto block = [&](offset_t nth) {
      return range_at(nth % blocks * self.channels_, self.channels_, groups);
    };
    const offset_t reals = self.patch_ + self.height_ * self.width_ * self.channels_ + sums;
    for_each_item(context, blocks * slices, pixels / slices * self.channels_,
                  reals * sizeof(Real) + order.taps() * sizeof(offset_t),
                  [&](offset_t nth, void* memory) {
                    const offset_t slice = nth / blocks;
                    __builtin_memset(totals + nth * sums, 0, sizeof(double) * sums);
                    self.add_up(bands * slice / slices, bands * (slice + 1) / slices, block(nth),
                                totals + nth * sums, static_cast<Real*>(memory));
                  });
    if (of_images) {
      for (offset_t nth = 0; nth < blocks * slices; ++nth) {
        for (offset_t tap = 0; tap < sums; tap += self.channels_)
          for (index_t i = nth == 0; i < block(nth).count; ++i)
            totals[tap] += totals[nth * sums + tap + i];
      }
      return for_each_task(context, 1, sums * sizeof(Real), [&](offset_t, void* memory) {
        self.finish({0, 1}, totals, static_cast<Real*>(memory));
      });
    }
    for_each_item(context, blocks, sums * slices, sums * sizeof(Real),
                  [&](offset_t nth, void* memory) {
                    double* const total = totals + nth * sums;
                    for (offset_t slice = 1; slice < slices; ++slice)
                      for (offset_t i = 0; i < sums; ++i)
                        total[i] += total[slice * blocks * sums + i];
                    self.finish(block(nth), total, static_cast<Real*>(memory));
                  });
  }

  // Of a band.
  static index_t side(const ConvArguments& conv, int axis) {
    const index_t size = conv.output_size[axis];
    const index_t most = axis == 1 ? band / side(conv, 2) : max(64, band / conv.output_size[1]);
    return even_part(size, most);
  }

  DepthwiseWeights(const Terms& order, const Context& context)
      : order_(order),
        conv_(order.conv),
        context_(context),
        channels_(round_up(even_part(conv_.groups, 64), vector)),
        height_(side(conv_, 1)),
        width_(side(conv_, 2)),
        line_(index_t(reach(conv_, 2, width_)) * channels_),
        patch_(index_t(reach(conv_, 1, height_)) * line_),
        across_(ceil_div(conv_.output_size[2], width_)),
        bands_(ceil_div(conv_.output_size[1], height_) * across_) {}

  // The pixels from a corner on: where they lie if the loop can read them so, or else as a copy. A
  // `start` is that of the copy's first pixel, behind its padding.
  Block<const Real> pixels_of(const ConvOperand& image, const PixelRun& corner, Range channels,
                              bool padded, Real* copied, index_t start, index_t line, index_t rows,
                              index_t columns) const {
    Block<const T> from = pixel_block<const T>(image, corner, channels.first);
    const offset_t* stride = image.stride;
    if constexpr (is_same<T, Real>) {
      if (!padded && stride[1] == 1 && channels.count >= vector)
        return {from.data, stride[3], stride[4]};
    }
    if (stride[3] == columns * stride[4] && line == columns * channels_) columns *= rows, rows = 1;
    for (index_t row = 0; row < rows && columns > 0; ++row, from.data += stride[3])
      copy(context_, from, Block<Real>{copied + start + row * line, channels_, 1}, columns,
           channels.count);
    return {copied, line, channels_};
  }

  void add_up(offset_t first, offset_t end, Range channels, double* totals, Real* patch) const {
    const index_t *size = conv_.output_size, *filter = conv_.filter_size,
                  taps = filter[1] * filter[2];
    Real *const dy = patch + patch_, *const sums = dy + height_ * width_ * channels_;
    auto* const places = reinterpret_cast<offset_t*>(sums + taps * channels_);
    if (channels.count < vector)
      clear(context_, Block<Real>{patch, 0, 1}, 1, index_t(sums - patch));
    clear(context_, Block<Real>{sums, 0, 1}, 1, taps * channels_);
    for (offset_t nth = first; nth < end; ++nth) {
      const offset_t place = nth % bands_, plane = nth / bands_;
      const Range rows = range_at(place / across_ * height_, height_, size[1]);
      const Range columns = range_at(place % across_ * width_, width_, size[2]);
      const Inside h = inside(conv_, 1, rows), w = inside(conv_, 2, columns);
      const bool padded =
          h.count < reach(conv_, 1, rows.count) || w.count < reach(conv_, 2, columns.count);
      const index_t start = h.to * line_ + w.to * channels_;
      if (padded && (nth == first || bands_ > 1))
        clear_around(context_, patch, patch_, start, line_, h.count, w.count * channels_);
      const PixelRun corner{
          index_t(plane / size[0]),
          {index_t(plane % size[0]), index_t(rows.first), index_t(columns.first)}};
      const auto y = pixels_of(conv_.output, corner, channels, false, dy, 0,
                               columns.count * channels_, rows.count, columns.count);
      for (index_t z = 0; z < filter[0]; ++z) {
        const offset_t d = input_position(conv_, 0, corner.position[0], z);
        if (d < 0 || d >= conv_.input_size[0]) continue;
        const auto x = pixels_of(conv_.input, {corner.image, {index_t(d), h.from, w.from}},
                                 channels, padded, patch, start, line_, h.count, w.count);
        for (index_t i = 0; i < filter[1]; ++i)
          for (index_t j = 0; j < filter[2]; ++j)
            places[i * filter[2] + j] =
                i * conv_.dilation[1] * x.row_stride + j * conv_.dilation[2] * x.column_stride;
        routines<T>(context_).sum_pixels(
            {.x = {x.data, conv_.stride[1] * x.row_stride, conv_.stride[2] * x.column_stride},
             .y = y,
             .height = rows.count,
             .width = columns.count,
             .taps = places,
             .tap_count = taps,
             .columns = max(channels.count, vector),
             .to = sums,
             .to_stride = channels_});
        routines<T>(context_).accumulate(Reduction::sum, sums,
                                         totals + offset_t(z) * taps * channels_, taps * channels_);
      }
    }
  }

  void finish(Range channels, const double* totals, Real* sums) const {
    const index_t taps = order_.taps();
    for (offset_t i = 0; i < offset_t(taps) * channels_; ++i) sums[i] = Real(totals[i]);
    const offset_t first = channels.first * conv_.weight.stride[0];
    for (index_t tap = 0; tap < taps; ++tap) {
      copy(context_, Block<const Real>{sums + offset_t(tap) * channels_, 1, 0},
           weight_block<Output>(conv_.weight, first, order_.run({0, taps}, tap)), channels.count,
           1);
    }
  }

  const Terms& order_;
  const ConvArguments& conv_;
  const Context& context_;
  const index_t channels_, height_, width_;  // of a band
  const index_t line_, patch_;               // the elements of the input's copy
  const offset_t across_, bands_;            // of one plane
};

}  // namespace ck::cpu
