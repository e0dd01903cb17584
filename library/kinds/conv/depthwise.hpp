// Convolution with one channel in each group. As a product it would use one lane of each vector and
// pack every element once for each tap, so it is summed tap by tap, many groups at a time.
#pragma once

#include "kinds/conv/window.hpp"

namespace ck::cpu {

// `Kernel` is the Correlation whose problem this is, and which finishes the sums.
template <class Kernel, class T>
struct Depthwise {
  const Kernel& kernel;

  static bool suits(const Terms& order) {
    const ConvArguments& conv = order.conv;
    return conv.in_channels == 1 && conv.out_channels == 1 && order.taps() <= max_taps &&
           (!channels_last || conv.groups >= 8);
  }

  void run(Context& context) const {
    const offset_t pixels = pixel_count(kernel.conv), taps = kernel.order.taps();
    const offset_t across = ceil_div(kernel.conv.groups, height);
    for_each_item(context, across * ceil_div(pixels, item_pixels),
                  height * min(pixels, item_pixels), sizeof(Scratch) + taps * height * sizeof(Real),
                  [&](offset_t index, void* memory) {
                    Scratch* scratch = static_cast<Scratch*>(memory);
                    run_item(range_at(index % across * height, height, kernel.conv.groups),
                             range_at(index / across * item_pixels, item_pixels, pixels), *scratch,
                             reinterpret_cast<Real*>(scratch + 1));
                  });
  }

 private:
  using Real = real_t<T>;
  static constexpr bool channels_last = Kernel::channels_last;
  // A float holds the sum of this many int8 products exactly.
  static constexpr index_t max_taps = 1024;
  // The groups and pixels of a block, and the pixels that share one conversion of the weights.
  static constexpr index_t height = channels_last ? 64 : 16, width = 4096 / height;
  static constexpr offset_t item_pixels = 1024;

  struct Scratch {
    Real sums[height * width], inputs[height * width];
    int integers[is_integer<T> ? height * width : 16];
  };

  void run_item(Range groups, Range item, Scratch& scratch, Real* weights) const {
    const Context& context = kernel.context;
    const Range taps{0, kernel.order.taps()};
    for (index_t index = 0; index < taps.count; ++index) {
      const T* first = weight_block<const T>(kernel.conv.weight, groups.first * kernel.group_stride,
                                             kernel.order.run(taps, index))
                           .data;
      copy(context, Block<const T>{first, 0, kernel.group_stride},
           Block<Real>{weights + index * height, 0, 1}, 1, groups.count);
    }

    const Block<Real> sums{scratch.sums, channels_last ? height : width, 1};
    for (index_t done = 0; done < item.count; done += width) {
      const Range pixels = range_at(item.first + done, width, item.first + item.count);
      const Range rows = channels_last ? pixels : groups, columns = channels_last ? groups : pixels;
      routines<T>(context).clear(sums, rows.count, columns.count);
      for (index_t index = 0; index < taps.count; ++index) {
        const auto weight =
            oriented<channels_last>(Block<const Real>{weights + index * height, 0, 1});
        const auto add = [&](index_t offset, index_t count, const Block<const T>& source) {
          const index_t m = channels_last ? count : groups.count;
          const index_t n = channels_last ? groups.count : count;
          routines<T>(context).add_products(
              staged(context, oriented<channels_last>(source), m, n, scratch.inputs), weight,
              channels_last ? part_from(sums, offset, 0) : part_from(sums, 0, offset), m, n);
        };
        for_each_inside<T>(kernel.conv, kernel.order.run(taps, index).tap, groups.first, pixels,
                           add);
      }
      if constexpr (is_integer<T>) {
        const Block<int> integers{scratch.integers, sums.row_stride, 1};
        copy(context, block_cast<const Real>(sums), integers, rows.count, columns.count);
        kernel.finish(0, rows, columns, block_cast<const int>(integers));
      } else {
        kernel.finish(0, rows, columns, block_cast<const Real>(sums));
      }
    }
  }
};

}  // namespace ck::cpu
