// The weight gradient of a depthwise convolution. As a product, all but one sum in 64 would be
// dropped. So a thread sums a few neighbouring taps of a chunk of channels by itself, over strips
// of pixels, and leaves it to the cache that its workgroup's other taps read the same lines.
#pragma once

#include "tasks.hpp"

namespace ck::ops {

template <class P>
struct DepthwiseWeights {
  using Launch = ConvWeightLaunch;
  using family = typename P::family;
  static constexpr int threads = P::threads, resident_blocks = P::resident;
  // The sums of this many channels are added up at a time, from lines that start in different
  // banks.
  static constexpr int batch = 4, line = threads + 1;
  static constexpr int shared_bytes = round_up<int>(batch * P::taps * line * sizeof(float), 16);

  static CK_INLINE void run(const Launch& launch, arch::Shared shared) {
    if (Tasks::is_side_job(launch)) return Tasks::run_side_job(arch::reread(launch));
    const TapShares& shares = launch.direct;
    const auto [part, block] = shares.blocks.divide(arch::block_index());
    const int thread = arch::thread_of<threads>();
    const auto [rest, run] = shares.runs.divide(thread);
    const auto [lane, group] = shares.groups.divide(rest);
    const index_t lanes = shares.lanes.value;
    const index_t first_channel = block * shares.runs.value * width;
    const index_t channel = first_channel + run * width, begin = part * launch.split.length;
    Sums sums[P::taps] = {};
    if (lane < lanes && channel < index_t(launch.split.rows.value)) {
      const index_t end = begin + min(launch.split.length, shares.strip_count - begin);
      CK_NO_UNROLL
      for (index_t strip = begin + lane; strip < end; strip += lanes)
        add_strip(arch::reread(launch), sums, strip, channel, taps_of(launch, group).first);
    }
    CK_UNROLL
    for (int first = 0; first < width; first += batch) {
      if (first > 0) arch::barrier();
      CK_UNROLL
      for (int i = 0; i < batch * P::taps; ++i)
        arch::store_shared(shared + (i * line + thread) * sizeof(float),
                           sums[i % P::taps][first + i / P::taps]);
      arch::barrier();
      leave_part(arch::reread(launch), shared, part, first_channel + first);
    }
  }

 private:
  using Tasks = WeightTasks<P>;
  using T = typename P::input0;
  static constexpr int width = chunk_bytes / sizeof(T);
  static constexpr int span = Slides<P> ? P::items + P::taps - 1 : P::items * P::taps;
  using Sums = Vector<float, width>;
  using Chunk = typename arch::Raw<width * sizeof(T)>::type;

  struct Taps {
    index_t first, count;
  };

  static CK_INLINE Taps taps_of(const Launch& launch, index_t group) {
    const auto [row, nth] = launch.direct.row_groups.divide(group);
    const index_t across = launch.extent.taps[2].value;
    return {row * across + nth * P::taps, across - nth * P::taps};
  }

  static CK_INLINE void add_strip(const Launch& launch, Sums (&sums)[P::taps], index_t strip,
                                  index_t channel, index_t first_tap) {
    const Window& window = launch.window;
    const tile::ImageSource<T, P::dims, true, true> image{
        {launch.image, 0, channel, window, launch.extent}};
    const tile::ConvTensor<const T, P::dims, true> gradient(launch.gradient, 0, channel, window,
                                                            launch.extent);
    const auto [row, nth] = launch.direct.strips.divide(strip);
    const index_t pixel = row * launch.extent.pixels[2].value + nth * P::items;
    const index_t count = launch.extent.pixels[2].value - nth * P::items;
    Chunk dy[P::items], x[span];
    CK_UNROLL
    for (int i = 0; i < P::items; ++i) {
      dy[i] = arch::load_global_ahead<Chunk>(
          gradient.element(gradient.pixel_offset(pixel) + gradient.along(4, i)), i < count);
    }
    const auto origin = image.row(pixel), tap = image.term(first_tap);
    CK_UNROLL
    for (int j = 0; j < span; ++j) {
      const unsigned by =
          Slides<P> ? j : j / P::taps * unsigned(window.step[2]) + j % P::taps * window.dilation[2];
      const auto moved = image.moved(tap, by);
      x[j] = arch::load_global_ahead<Chunk>(image.at(origin, moved), image.contains(origin, moved));
    }
    // A pixel past the row's end must not count, as its window may hold an infinity.
    CK_UNROLL
    for (int i = 0; i < P::items; ++i) {
      if (i > 0 && i >= count) break;
      const Sums factors = widened(dy[i]);
      CK_UNROLL
      for (int t = 0; t < P::taps; ++t) {
        const Sums values = widened(x[Slides<P> ? i + t : i * P::taps + t]);
        CK_UNROLL
        for (int c = 0; c < width; ++c)
          sums[t][c] = multiply_add(values[c], factors[c], sums[t][c]);
      }
    }
  }

  static CK_INLINE Sums widened(const Chunk& chunk) {
    return convert_each<float>(bit_cast<Vector<T, width>>(chunk));
  }

  // Adds up the lanes. Neighbouring threads take neighbouring taps.
  static CK_INLINE void leave_part(const Launch& launch, arch::Shared shared, index_t part,
                                   index_t first_channel) {
    const TapShares& shares = launch.direct;
    const int owners = shares.runs.value * shares.groups.value;
    CK_NO_UNROLL
    for (unsigned i = arch::thread_of<threads>(); i < owners * batch * P::taps; i += threads) {
      const auto [rest, group] = shares.groups.divide(i / P::taps);
      const int t = i % P::taps, nth = unsigned(rest) % batch, run = unsigned(rest) / batch;
      const index_t channel = first_channel + run * width + nth;
      const Taps taps = taps_of(launch, group);
      if (t >= taps.count || channel >= index_t(launch.split.rows.value)) continue;
      const int first = (nth * P::taps + t) * line + group * shares.runs.value + run;
      const int lanes = shares.lanes.value;
      float totals[2] = {};
      CK_NO_UNROLL
      for (int lane = 0; lane < lanes; lane += 4) {
        CK_UNROLL
        for (int j = 0; j < 4; ++j) {
          const int at = first + min(lane + j, lanes - 1) * owners;
          const float sum = arch::load_shared<float>(shared + at * sizeof(float));
          totals[j % 2] += lane + j < lanes ? sum : 0;
        }
      }
      Tasks::leave_tap(launch, part, channel, taps.first + t, totals[0] + totals[1]);
    }
  }
};

}  // namespace ck::ops
