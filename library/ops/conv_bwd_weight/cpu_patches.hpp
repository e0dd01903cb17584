// The weight gradient of a layer with few filters: terms by filters, summed over the pixels of
// patches of its input.
#pragma once

#include "kinds/conv/patch.hpp"

namespace ck::cpu {

template <class T, class Output>
class PatchWeights {
 public:
  static bool suits(const ConvArguments& conv, const Context& context) {
    // Words of two pixels are quick to pack from planes.
    if (has_pairs<T>(context) && (conv.input.stride[1] != 1 || conv.out_channels <= 8))
      return false;
    return conv.out_channels <= (conv.in_channels <= 4 ? 128 : 32) && conv.batch > 0 &&
           Terms{conv}.taps() > 4 && volume(conv.output_size) >= 400 && !has_squares<T>(context) &&
           Patch<T>::suits(conv);
  }

  PatchWeights(const ConvArguments& conv, const Context& context)
      : conv_(conv),
        context_(context),
        patch_(conv, magnitude(conv.input.stride[4]) < magnitude(conv.input.stride[1]), false),
        line_(round_up(conv.out_channels, vector)),
        pitch_(round_up(patch_.groups * conv.out_channels, vector) + vector),
        held_(patch_.terms * line_),
        both_(index_t(patch_.size()) + patch_.pixels() * pitch_) {}

  void run(Context& context) const {
    const bool pairs = has_pairs<T>(context);
    const offset_t bands = ceil_div<offset_t>(patch_.bands(), 1 + pairs),
                   blocks = ceil_div(conv_.groups, patch_.groups);
    const offset_t all = offset_t(held_) * conv_.groups;
    // They depend on the sizes alone, so that any number of threads gives the same bits.
    const offset_t slices =
        min(min(ceil_div<offset_t>(pixel_count(conv_), 1024), bands),
            min<offset_t>(ceil_div<offset_t>(64, blocks), ceil_div<offset_t>(1 << 19, all)));
    auto* const totals = static_cast<double*>(context.workspace(
        sizeof(double) * all * slices + sizeof(index_t) * (patch_.terms + patch_.pixels())));
    if (!totals) return;
    auto* const terms = reinterpret_cast<index_t*>(totals + all * slices);
    patch_.list_terms(terms), patch_.list_pixels(terms + patch_.terms);
    const offset_t room = round_up(patch_.terms, WindowSums::row_step) * line_;

    const auto item = [&](offset_t nth, void* memory) {
      const offset_t slice = nth / blocks;
      const Range groups = range_at(nth % blocks * patch_.groups, patch_.groups, conv_.groups);
      float *const sums = static_cast<float*>(memory), *const copies = sums + room;
      double* const own = totals + slice * all + groups.first * held_;
      __builtin_memset(own, 0, sizeof(double) * groups.count * held_);
      clear(context_, Block<float>{copies, 0, 1}, 1, both_ << pairs);
      const auto add = [&](auto sum, const float* copy, index_t pixels) {
        for (index_t i = 0; i < groups.count; ++i) {
          sum({copy + patch_.group_offset(i), terms, terms + patch_.terms,
               copy + patch_.size() + i * conv_.out_channels, pitch_, sums, line_, patch_.terms,
               line_, pixels});
          routines<T>(context_).accumulate(Reduction::sum, sums, own + i * held_, held_);
        }
      };
      // Two bands of one size make the halves of words.
      const offset_t end = min(bands * (slice + 1) / slices << pairs, patch_.bands());
      for (offset_t band = bands * slice / slices << pairs; band < end; band += 1 + pairs) {
        const index_t first = copy_band(band, groups, copies);
        const index_t second =
            pairs && band + 1 < end ? copy_band(band + 1, groups, copies + both_) : 0;
        if (first == second) pair_up(context_, copies, copies + both_, copies, both_);
        add(first == second ? context_.sum_bf16_windows : context_.block_routines->sum_windows,
            copies, first);
        if (second && first != second)
          add(context_.block_routines->sum_windows, copies + both_, second);
      }
    };
    for_each_item(context, blocks * slices,
                  pixel_count(conv_) / slices * patch_.groups * held_ / 32,
                  sizeof(float) * (room + (both_ << pairs)), item);
    for_each_item(context, conv_.groups, held_ * slices, sizeof(float) * held_,
                  [&](offset_t group, void* memory) {
                    double* const total = totals + group * held_;
                    for (offset_t slice = 1; slice < slices; ++slice)
                      for (index_t i = 0; i < held_; ++i) total[i] += total[slice * all + i];
                    finish(group, total, static_cast<float*>(memory));
                  });
  }

 private:
  static constexpr index_t vector = Patch<T>::vector;

  // Its patch, and then its part of dy. Gives the number of its pixels.
  index_t copy_band(offset_t band, Range groups, float* to) const {
    const Range pixels = patch_.fill(context_, band, groups, to);
    for (PixelRun run = first_run(joined_, pixels); run.count > 0; advance(run, joined_, pixels)) {
      copy(context_, pixel_block<const T>(conv_.output, run, groups.first * conv_.out_channels),
           Block<float>{to + patch_.size() + run.offset * pitch_, pitch_, 1}, run.count,
           groups.count * conv_.out_channels);
    }
    return pixels.count;
  }

  void finish(offset_t group, const double* totals, float* sums) const {
    for (index_t i = 0; i < held_; ++i) sums[i] = float(totals[i]);
    const Terms order{conv_, true};
    for (index_t tap = 0; tap < order.taps(); ++tap) {
      const TermRun run = order.run({0, patch_.terms}, tap);
      copy(context_, run.columns_of(Block<const float>{sums, 1, line_}),
           weight_block<Output>(conv_.weight, group * conv_.out_channels * conv_.weight.stride[0],
                                run),
           conv_.out_channels, run.count);
    }
  }

  const ConvArguments& conv_;
  const ConvArguments joined_ = with_joined_output(conv_);
  const Context& context_;
  const Patch<T> patch_;
  const index_t line_, pitch_;  // of a group's sums, and of the copy of dy
  const index_t held_;          // the sums of a group
  const index_t both_;          // the floats of a band's copies
};

}  // namespace ck::cpu
