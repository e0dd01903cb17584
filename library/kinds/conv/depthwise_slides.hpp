// A depthwise convolution with its vectors along the channels, whose inner loop slides along a line
// and needs no padding in memory. It reads and writes channels-last images where they lie. Small
// planes of other images are turned into that form first.
#pragma once

#include "ck/core/epilogues.hpp"
#include "kinds/conv/window.hpp"

namespace ck::cpu {

// `Kernel` is the Correlation whose problem this is.
template <class Kernel, class T>
class DepthwiseSlides {
 public:
  explicit DepthwiseSlides(const Kernel& kernel)
      : kernel_(kernel),
        conv_(kernel.conv),
        taps_(kernel.order.taps()),
        // An odd number of cache lines keeps the taps out of each other's sets.
        pitch_((ceil_div<offset_t>(conv_.groups, vector) | 1) * vector) {}

  // For a kernel whose epilogue is a bias and a ReLU, and whose result is of T.
  bool suits_in_place() const {
    const offset_t* bias = conv_.d0.stride;
    return suits() && loop<T>() && conv_.input.stride[1] == 1 && conv_.output.stride[1] == 1 &&
           (bias[0] | bias[2] | bias[3] | bias[4]) == 0;
  }

  // Lines that fill no vector, or so many taps that turning costs little.
  bool suits_turned() const {
    return suits() && (conv_.output_size[2] <= vector || taps_ >= 25) &&
           max(volume(conv_.input_size), volume(conv_.output_size)) <= 4096;
  }

  void run_in_place(Context& context) {
    if (!hold_weights(context)) return;
    const T zero{};
    const auto* const bias = static_cast<const T*>(conv_.d0.data);
    Real* const biases = weights_ + taps_ * pitch_;
    copy(kernel_.context, Block<const T>{bias ? bias : &zero, 0, bias ? conv_.d0.stride[1] : 0},
         Block<Real>{biases, 0, 1}, 1, conv_.groups);
    const index_t width = conv_.output_size[2];
    const offset_t* stride = conv_.input.stride;
    for_each_item(context, pixel_count(conv_) / width,
                  offset_t(width) * conv_.groups * ceil_div(max(taps_, 1), 9),
                  sizeof(Slide) * taps_, [&](offset_t line, void* slides) {
                    const PixelRun run = first_run(conv_, {line * width, width});
                    SlidingSums<Real> sums{
                        .x = static_cast<const T*>(conv_.input.data) + run.image * stride[0],
                        .weights = weights_,
                        .to = pixel_block<T>(conv_.output, run, 0).data,
                        .to_stride = conv_.output.stride[4],
                        .columns = conv_.groups,
                        .bias = biases,
                        .relu = conv_.scalars.relu != 0,
                        .x_ahead = conv_.stride[1] * stride[3],
                        .to_ahead = conv_.output.stride[3]};
                    run_line<T>(sums, run.position[0], run.position[1], stride + 2,
                                static_cast<Slide*>(slides));
                  });
  }

  void run_turned(Context& context) {
    if (!hold_weights(context)) return;
    const auto inputs = index_t(volume(conv_.input_size)),
               pixels = index_t(volume(conv_.output_size));
    const index_t most = min(max(8192 / max(inputs, pixels) / vector, 1), 4) * vector;
    const index_t blocks = ceil_div(conv_.groups, most);
    const offset_t bytes = sizeof(Real) * most * (inputs + 2 * pixels) + sizeof(Slide) * taps_;
    const auto item = [&](offset_t nth, void* memory) {
      run_planes(index_t(nth / blocks), range_at(nth % blocks * most, most, conv_.groups), most,
                 static_cast<Real*>(memory));
    };
    for_each_item(context, offset_t(conv_.batch) * blocks, pixels * most * ceil_div(taps_, 3),
                  bytes, item);
  }

 private:
  using Real = real_t<T>;
  static constexpr index_t vector = 16, least_channels = SlidingSums<Real>::least_columns;

  template <class Element>
  auto loop() const {
    return routines<T>(kernel_.context).sum_slides[int(storage_of<Element>())];
  }

  bool suits() const {
    return conv_.in_channels == 1 && conv_.out_channels == 1 && conv_.groups >= least_channels &&
           taps_ <= 1024;
  }

  // As taps by channels, with room for one more line.
  bool hold_weights(Context& context) {
    weights_ = static_cast<Real*>(context.workspace(sizeof(Real) * (taps_ + 1) * pitch_));
    const Terms& order = kernel_.order;
    const index_t run = order.match_the_weight() ? taps_ : conv_.filter_size[2];
    const offset_t step = run == conv_.filter_size[2] ? conv_.weight.stride[4] : 1;
    for (index_t tap = 0; weights_ && tap < taps_; tap += run) {
      const T* const first =
          weight_block<const T>(conv_.weight, 0, order.run({0, taps_}, tap)).data;
      copy(kernel_.context, Block<const T>{first, step, kernel_.group_stride},
           Block<Real>{weights_ + tap * pitch_, pitch_, 1}, run, conv_.groups);
    }
    return weights_;
  }

  // Some channels of one image, in scratch memory whose pixels are `pitch` apart.
  void run_planes(index_t image, Range own, index_t pitch, Real* x) const {
    const auto &size = conv_.input_size, &made = conv_.output_size;
    const auto inputs = index_t(volume(size)), pixels = index_t(volume(made));
    Real* const sums = x + inputs * pitch;
    Real* const turned = sums + pixels * pitch;
    // Too few channels for the loop are taken with some of those before them.
    const index_t lead = max(least_channels - own.count, 0), columns = own.count + lead;
    const offset_t first = own.first - lead, *stride = conv_.input.stride;
    const index_t run = stride[3] == size[2] * stride[4] ? size[1] * size[2] : size[2];
    for (index_t done = 0; done < inputs; done += run) {
      const PixelRun from{image, {done / size[2] / size[1], done / size[2] % size[1], 0}};
      copy(kernel_.context, pixel_block<const T>(conv_.input, from, first),
           Block<Real>{x + done * pitch, pitch, 1}, run, columns);
    }
    const offset_t steps[] = {size[1] * size[2] * pitch, size[2] * pitch, pitch};
    SlidingSums<Real> line{
        .x = x, .weights = weights_ + first, .to_stride = pitch, .columns = columns};
    for (index_t nth = 0; nth < made[0] * made[1]; ++nth) {
      line.to = sums + nth * made[2] * pitch;
      run_line<Real>(line, nth / made[1], nth % made[1], steps,
                     reinterpret_cast<Slide*>(turned + pixels * pitch));
    }
    copy(kernel_.context, Block<const Real>{sums + lead, 1, pitch}, Block<Real>{turned, pixels, 1},
         own.count, pixels);
    kernel_.finish(0, own, {offset_t(image) * pixels, pixels}, {turned, pixels, 1});
  }

  // Fills in the rest of `sums` for one line of results, and runs it. `steps` are the input's.
  template <class Element>
  void run_line(SlidingSums<Real> sums, index_t depth, index_t height, const offset_t* steps,
                Slide* slides) const {
    const index_t* size = conv_.filter_size;
    // Without gaps, taps that are a stride apart meet the same inputs, one result later.
    const index_t stride = conv_.stride[2],
                  apart = magnitude(conv_.dilation[2]) == 1 ? min(stride, size[2]) : size[2];
    const bool backwards = conv_.dilation[2] < 0;
    sums.x_stride = stride * steps[2];
    sums.weight_stride = (backwards ? -apart : apart) * pitch_;
    sums.rows = conv_.output_size[2];
    sums.slides = slides;
    for (index_t nth = 0; nth < apart; ++nth) {
      const index_t tap = backwards ? size[2] - 1 - nth : nth,
                    taps = ceil_div(size[2] - nth, apart);
      const offset_t w = input_position(conv_, 2, 0, tap);
      const auto reaching = [&](offset_t position) {
        return ceil_div<offset_t>(max<offset_t>(position - w, 0), stride);
      };
      const offset_t begin = reaching(0), count = reaching(conv_.input_size[2]) - begin;
      for (index_t z = 0; z < size[0]; ++z) {
        const offset_t d = input_position(conv_, 0, depth, z);
        for (index_t y = 0; d >= 0 && d < conv_.input_size[0] && y < size[1]; ++y) {
          const offset_t h = input_position(conv_, 1, height, y);
          if (h < 0 || h >= conv_.input_size[1]) continue;
          slides[sums.slide_count++] = {d * steps[0] + h * steps[1] + w * steps[2], begin, count,
                                        ((z * size[1] + y) * size[2] + tap) * pitch_, taps};
        }
      }
    }
    loop<Element>()(sums);
  }

  const Kernel& kernel_;
  const ConvArguments& conv_;
  const index_t taps_;
  const offset_t pitch_;
  Real* weights_ = nullptr;
};

}  // namespace ck::cpu
