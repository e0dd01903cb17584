// Convolution with one channel in each group. As a product it would use one lane of each vector and
// pack every element once for each tap. So a patch of the input is copied once, with its padding,
// and each tap is an offset into that copy. A group may have a few channels and filters,
// which then share the patches.
#pragma once

#include "kinds/conv/strands.hpp"
#include "kinds/conv/window.hpp"

namespace ck::cpu {

// `Kernel` is the Correlation whose problem this is, and which finishes the sums.
template <class Kernel, class T>
class Depthwise {
 public:
  static bool suits(const Kernel& kernel) {
    const ConvArguments& conv = kernel.conv;
    const index_t most = conv.groups == 1 ? 1 : rotates(kernel) ? conv.in_channels : widest;
    return conv.in_channels > 0 && max(conv.in_channels, conv.out_channels) <= most &&
           kernel.order.count() <= max_taps && (!channels_last || conv.groups >= 8);
  }

  explicit Depthwise(const Kernel& kernel)
      : kernel_(kernel),
        conv_(kernel.conv),
        taps_(kernel.order.taps()),
        together_(rotates(kernel) ? conv_.out_channels : 1),
        channels_(channels_last ? round_up(even_part(conv_.groups, 192 / conv_.in_channels), vector)
                                : 1),
        height_(min(conv_.output_size[1], 256)),
        width_(min(conv_.output_size[2], 512)) {
    fit_band(conv_, height_, width_,
             [&] { return patch_size() > (channels_last ? 96 << 10 : 6 << 10); });
    if (!channels_last)
      channels_ = ceil_div(min(ceil_div(4096, height_ * width_), 64), conv_.out_channels);
  }

  void run(Context& context) const {
    const index_t* size = conv_.output_size;
    const offset_t blocks = ceil_div(conv_.groups, channels_), across = ceil_div(size[2], width_);
    const offset_t down = ceil_div(size[1], height_), planes = offset_t(conv_.batch) * size[0];
    const offset_t sums =
        round_up((channels_last ? 1 : height_) * width_ * max(filters(), pitch()) + vector, vector);
    const offset_t patch = round_up(patch_size() + vector, vector);
    const offset_t reals = 2 * sums + patch,
                   held = round_up(taps_ * conv_.in_channels * filters(), vector);
    auto* const weights =
        static_cast<Real*>(context.workspace(sizeof(Real) * (blocks * held + vector)));
    if (!weights) return;
    const auto block = [&](offset_t nth) {
      return range_at(nth % blocks * channels_, channels_, conv_.groups);
    };
    for_each_item(context, blocks, 4 * held, 0,
                  [&](offset_t nth, void*) { hold_weights(block(nth), weights + nth * held); });
    for_each_item(context, planes * down * across * blocks,
                  offset_t(filters()) * conv_.in_channels * height_ * width_,
                  sizeof(Tables) + reals * sizeof(Real), [&](offset_t index, void* memory) {
                    const offset_t line = index / blocks / across, plane = line / down;
                    Tables* const tables = static_cast<Tables*>(memory);
                    Real* const first = reinterpret_cast<Real*>(tables + 1);
                    run_item(
                        {plane, range_at(line % down * height_, height_, size[1]),
                         range_at(index / blocks % across * width_, width_, size[2]), block(index)},
                        *tables,
                        {first, first + sums, first + 2 * sums, weights + index % blocks * held});
                  });
  }

 private:
  using Real = real_t<T>;
  static constexpr bool channels_last = Kernel::channels_last;
  // A float holds the sum of this many int8 products exactly.
  static constexpr index_t max_taps = 1024, vector = 16, widest = 4;

  struct Item {
    offset_t plane;  // (n, d)
    Range rows, columns, channels;
  };

  // The part of one strand of each axis that is not padding.
  struct Box {
    offset_t from;
    index_t to, first_row, rows, columns;
  };

  struct Tables {
    Tap taps[max_taps];
    Box boxes[max_taps];
  };

  struct Scratch {
    Real *sums, *spare, *patch, *weights;
  };

  // Whether the inner loop itself adds up the channels of a group.
  static bool rotates(const Kernel& kernel) {
    const index_t size = kernel.conv.in_channels;
    return channels_last && size > 0 && size == kernel.conv.out_channels &&
           routines<T>(kernel.context).widest_group % size == 0;
  }

  index_t filters() const { return channels_ * conv_.out_channels; }  // of an item

  // A patch of channels-first images is of one group, with a layer for each of its channels.
  index_t pitch() const { return channels_last ? channels_ * conv_.in_channels : 1; }
  index_t layers() const { return channels_last ? 1 : conv_.in_channels; }

  offset_t patch_size() const {
    // Fewer outputs may have more strands, but never more than this.
    const auto most = [&](int axis, index_t outputs) {
      const Strands strands(conv_, axis, {0, outputs});
      return offset_t(strands.count) * strands.length;
    };
    return max<offset_t>(conv_.filter_size[0] * most(1, height_) * most(2, width_),
                         height_ * width_) *
           pitch() * layers();
  }

  // As terms by filters, or for channels-last images as TapSums' sets, by taps, by channels.
  void hold_weights(Range groups, Real* held) const {
    const index_t summed = conv_.in_channels, made = conv_.out_channels;
    for (index_t term = 0; term < taps_ * summed; ++term) {
      const TermRun run = Terms{conv_, false}.run({0, taps_ * summed}, term);
      const auto own =
          weight_block<const T>(conv_.weight, groups.first * kernel_.group_stride, run);
      const Block<const T> from{own.data, kernel_.group_stride, own.row_stride};
      const Block<Real> to =
          channels_last
              ? Block<Real>{held + term % taps_ * pitch() + run.channel, summed, taps_ * pitch()}
              : Block<Real>{held + term * filters(), made, 1};
      const index_t first = together_ > 1 ? run.channel : 0;  // the filter of the first set
      copy(kernel_.context, part_from(from, 0, first), to, groups.count, made - first);
      if (first) copy(kernel_.context, from, part_from(to, 0, made - first), groups.count, first);
    }
  }

  void run_item(const Item& item, Tables& tables, const Scratch& scratch) const {
    const Context& context = kernel_.context;
    const index_t* size = conv_.output_size;
    const Strands d(conv_, 0, {item.plane % size[0], 1}), h(conv_, 1, item.rows),
        w(conv_, 2, item.columns);
    const index_t line = w.length * pitch(), channels = item.channels.count;
    const auto start_of = [&](index_t z, index_t y, index_t x) {
      return ((z * h.count + y) * w.count + x) * h.length * line;
    };

    const index_t summed = conv_.in_channels, made = conv_.out_channels;
    const index_t plane = start_of(d.count, 0, 0);  // of one channel of a group
    for (index_t term = 0; term < taps_ * layers(); ++term) {
      const TermRun run = Terms{conv_, false}.run({0, taps_ * layers()}, term);
      const auto z = d.place_of(run.tap[0]), y = h.place_of(run.tap[1]), x = w.place_of(run.tap[2]);
      tables.taps[term] = {run.channel * plane + start_of(z.strand, y.strand, x.strand) +
                               y.shift * line + x.shift * pitch(),
                           term * (channels_last ? pitch() : filters())};
    }

    const offset_t* stride = conv_.input.stride;
    index_t boxes = 0;
    for (index_t index = 0; index < layers() * d.count * h.count * w.count; ++index) {
      const index_t layer = index / w.count / h.count;
      const auto z = d.inside(layer % d.count), y = h.inside(index / w.count % h.count),
                 x = w.inside(index % w.count);
      const index_t rows = z.count && x.count ? y.count : 0, start = index * h.length * line;
      const index_t first = rows ? y.begin * line + x.begin * pitch() : 0;
      clear_around(context, scratch.patch + start, h.length * line, first, line, rows,
                   x.count * pitch());
      if (rows == 0) continue;
      tables.boxes[boxes++] = {layer / d.count * stride[1] + z.position * stride[2] +
                                   y.position * stride[3] + x.position * stride[4],
                               start + first, y.begin, rows, x.count};
    }

    const T* image = static_cast<const T*>(conv_.input.data) + item.plane / size[0] * stride[0] +
                     item.channels.first * summed * stride[1];
    const offset_t down = conv_.stride[1] * stride[3], along = conv_.stride[2] * stride[4];
    const offset_t pixel = (item.plane * size[1] + item.rows.first) * size[2] + item.columns.first;
    const index_t width = item.columns.count, pixels = item.rows.count * width;
    const auto sum_taps = routines<T>(context).sum_taps;
    if constexpr (channels_last) {
      // Line by line, so that the arithmetic hides the waits for the next one.
      const ConvOperand& output = conv_.output;
      const PixelRun corner = first_run(conv_, {pixel, width});
      const auto results =
          pixel_block<const typename Kernel::Result>(output, corner, item.channels.first * made);
      for (index_t row = item.rows.count - h.length; row < item.rows.count; ++row) {
        Block<const T> next{image, along, stride[1]};
        for (const Box* box = tables.boxes; box < tables.boxes + boxes; ++box) {
          const index_t nth = row + h.length - item.rows.count - box->first_row;
          if (nth < 0 || nth >= box->rows) continue;
          next.data = image + box->from + nth * down;
          copy(context, next, Block<Real>{scratch.patch + box->to + nth * line, pitch(), 1},
               box->columns, channels * summed);
        }
        if (row < 0) continue;
        const bool whole = together_ == max(summed, made);
        for (index_t filter = 0; filter < made; filter += together_) {
          sum_taps({.x = scratch.patch + row * line,
                    .x_stride = pitch(),
                    .taps = tables.taps,
                    .tap_count = taps_,
                    .weights = scratch.weights + filter * taps_ * pitch(),
                    .to = whole ? scratch.sums : scratch.spare,
                    .to_stride = channels * summed,
                    .rows = width,
                    .columns = channels * summed,
                    .group = together_,
                    .set_stride = taps_ * pitch(),
                    .soon = {in_bytes(next, down), in_bytes(results, row * output.stride[3])}});
          if (!whole) add_channels(scratch.spare, scratch.sums + filter, width * channels);
        }
        finish({pixel + row * width, width}, {item.channels.first * made, channels * made},
               scratch);
      }
    } else {
      for (index_t channel = 0; channel < channels; ++channel, image += summed * stride[1]) {
        for (const Box* box = tables.boxes; box < tables.boxes + boxes; ++box) {
          copy(context, Block<const T>{image + box->from, down, along},
               Block<Real>{scratch.patch + box->to, line, 1}, box->rows, box->columns);
        }
        for (index_t filter = channel * made; filter < (channel + 1) * made; ++filter) {
          sum_taps({.x = scratch.patch,
                    .x_stride = line,
                    .taps = tables.taps,
                    .tap_count = taps_ * summed,
                    .weights = scratch.weights + filter,
                    .uniform = true,
                    .to = scratch.sums + filter * pixels,
                    .to_stride = width,
                    .rows = item.rows.count,
                    .columns = width});
        }
      }
      finish({item.channels.first * made, channels * made}, {pixel, pixels}, scratch);
    }
  }

  // Of one filter of `count` groups, whose channels were summed as if each were a group.
  void add_channels(const Real* from, Real* to, index_t count) const {
    const index_t summed = conv_.in_channels, made = conv_.out_channels;
    for (index_t i = 0; i < count; ++i, from += summed, to += made) {
      Real total = from[0];
      for (index_t channel = 1; channel < min(summed, widest); ++channel) total += from[channel];
      *to = total;
    }
  }

  void finish(Range rows, Range columns, const Scratch& scratch) const {
    const Block<const Real> sums{scratch.sums, columns.count, 1};
    if constexpr (is_integer<T>) {
      const Block<int> integers{reinterpret_cast<int*>(scratch.spare), columns.count, 1};
      copy(kernel_.context, sums, integers, rows.count, columns.count);
      kernel_.finish(0, rows, columns, block_cast<const int>(integers));
    } else {
      kernel_.finish(0, rows, columns, sums);
    }
  }

  const Kernel& kernel_;
  const ConvArguments& conv_;
  const index_t taps_, together_;      // the second are the filters of one call of the loop
  index_t channels_, height_, width_;  // of an item
};

}  // namespace ck::cpu
