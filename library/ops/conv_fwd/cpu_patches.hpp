// A forward convolution with few filters, on patches of its input.
#pragma once

#include "kinds/conv/patch.hpp"

namespace ck::cpu {

// `Kernel` is the Correlation whose problem this is, which packs its filters and finishes its sums.
template <class Kernel, class T>
class PatchCorrelation {
 public:
  // Packing costs most for channels-first images, and least for a first layer's dense rows.
  static bool suits(const Kernel& kernel) {
    const ConvArguments& conv = kernel.conv;
    // The last word of an odd number of channels needs a plane of zeros for its second half.
    const bool whole_words = conv.in_channels % 2 == 0 || (!channels_last && conv.groups == 1);
    const index_t most = has_squares<T>(kernel.context)           ? 16
                         : channels_last || conv.in_channels <= 4 ? 32
                                                                  : 128;
    return conv.out_channels <= most && pixel_count(conv) >= 12 * conv.out_channels &&
           (whole_words || !has_pairs<T>(kernel.context)) && Patch<T>::suits(conv);
  }

  explicit PatchCorrelation(const Kernel& kernel)
      : kernel_(kernel),
        conv_(kernel.conv),
        pairs_(has_pairs<T>(kernel.context)),
        patch_(conv_, !channels_last, pairs_),
        line_(index_t(round_up(conv_.out_channels, vector)) |
              (conv_.out_channels > 2 * vector) * vector),
        pitch_(round_up(patch_.groups * conv_.out_channels, vector) + vector) {}

  void run(Context& context) const {
    const offset_t held = offset_t(patch_.terms) * line_, all = held * conv_.groups;
    auto* const weights = static_cast<float*>(
        context.workspace(sizeof(float) * (all + patch_.terms + patch_.pixels())));
    if (!weights) return;
    auto* const terms = reinterpret_cast<index_t*>(weights + all);
    index_t* const pixels = terms + patch_.terms;
    patch_.list_terms(terms), patch_.list_pixels(pixels);
    for_each_item(
        context, conv_.groups, 2 * held, sizeof(float) * (kernel_.order.count() + 1) * line_,
        [&](offset_t group, void* memory) {
          hold_weights(index_t(group), static_cast<float*>(memory), weights + group * held);
        });
    const auto sum = pairs_ ? context.sum_bf16_windows : context.block_routines->sum_windows;
    const offset_t bands = patch_.bands(), blocks = ceil_div(conv_.groups, patch_.groups);
    const auto item = [&](offset_t nth, void* memory) {
      float *const sums = static_cast<float*>(memory), *const patch = sums + 2 * strip * pitch_;
      const Range groups = range_at(nth / bands * patch_.groups, patch_.groups, conv_.groups);
      const Range band = patch_.fill(context, nth % bands, groups, patch);
      for (index_t done = 0; done < band.count; done += strip) {
        const Range some = range_at(band.first + done, strip, band.first + band.count);
        for (index_t i = 0; i < groups.count; ++i) {
          sum({patch + patch_.group_offset(i), pixels + done, terms,
               weights + (groups.first + i) * held, line_, sums + i * conv_.out_channels, pitch_,
               some.count, conv_.out_channels, patch_.terms});
        }
        finish(some, {groups.first * conv_.out_channels, groups.count * conv_.out_channels}, sums);
      }
    };
    for_each_item(context, blocks * bands, patch_.pixels() * patch_.groups * held / 32,
                  sizeof(float) * (2 * strip * pitch_ + patch_.size()), item);
  }

 private:
  static constexpr bool channels_last = Kernel::channels_last;
  static constexpr index_t vector = Patch<T>::vector, strip = 2 * WindowSums::row_step;

  // As the patch's terms by filters.
  void hold_weights(index_t group, float* staged, float* held) const {
    const Context& context = kernel_.context;
    const index_t count = index_t(kernel_.order.count()), taps = kernel_.order.taps();
    clear(context, Block<float>{staged, 0, 1}, 1, (count + 1) * line_);
    kernel_.pack_filters(group, {0, conv_.out_channels}, {0, count},
                         Block<float>{staged, 1, line_});
    const auto row = [&](index_t tap, index_t channel) {
      const index_t term =
          kernel_.order.channels_inside ? tap * conv_.in_channels + channel : channel * taps + tap;
      return staged + (channel < conv_.in_channels ? term : count) * line_;
    };
    for (index_t tap = 0; tap < taps; ++tap) {
      for (index_t word = 0; word < patch_.words; ++word, held += line_) {
        if (pairs_) pair_up(context, row(tap, 2 * word), row(tap, 2 * word + 1), held, line_);
        if (!pairs_) __builtin_memcpy(held, row(tap, word), sizeof(float) * line_);
      }
    }
  }

  void finish(Range pixels, Range filters, float* sums) const {
    if (channels_last) return kernel_.finish(0, pixels, filters, {sums, pitch_, 1});
    float* const turned = sums + strip * pitch_;
    copy(kernel_.context, Block<const float>{sums, 1, pitch_},
         Block<float>{turned, pixels.count, 1}, filters.count, pixels.count);
    kernel_.finish(0, filters, pixels, {turned, pixels.count, 1});
  }

  const Kernel& kernel_;
  const ConvArguments& conv_;
  const bool pairs_;
  const Patch<T> patch_;
  const index_t line_, pitch_;  // of a group's weights, and of a patch's sums
};

}  // namespace ck::cpu
