// The weight gradient of a depthwise convolution, from channels-first images as they lie. A thread
// sums a few taps of one channel. Its strip is one position of several images, so that the window
// is worked out only once.
#pragma once

#include "tasks.hpp"

namespace ck::ops {

template <class P>
struct DepthwisePlanes {
  using Launch = ConvWeightLaunch;
  using family = typename P::family;
  static constexpr int threads = P::threads, resident_blocks = P::resident;
  static constexpr int shared_bytes =
      P::taps * (threads * sizeof(float) + threads / least_plane_lanes * chunk_bytes);

  static CK_INLINE void run(const Launch& launch, arch::Shared shared) {
    if (Tasks::is_side_job(launch)) return Tasks::run_side_job(arch::reread(launch));
    const TapShares& shares = launch.direct;
    const auto [part, block] = shares.blocks.divide(arch::block_index());
    const int thread = arch::thread_of<threads>();
    const auto [run, lane] = shares.lanes.divide(thread);
    const auto [channel, group] = shares.groups.divide(block * shares.runs.value + run);
    const index_t begin = part * launch.split.length, lanes = shares.lanes.value;
    const bool exists = channel < index_t(launch.split.rows.value);
    const index_t end = exists ? begin + min(launch.split.length, shares.strip_count - begin) : 0;
    CK_UNROLL
    for (int t = 0; t < P::taps; ++t) arch::store_shared(slot(shared, t, thread), 0.0f);
    // In registers, the taps would crowd out the loads.
    const arch::Shared taps = slot(shared, P::taps, 0) + run * P::taps * sizeof(Tap);
    if (lane < P::taps)
      arch::store_shared(taps + lane * sizeof(Tap),
                         Tap{image_of(launch).term(group * P::taps + lane)});
    arch::barrier();
    CK_NO_UNROLL
    for (index_t strip = begin + lane; strip < end; strip += lanes)
      add_strip(arch::reread(launch), slot(shared, 0, thread), taps, strip, channel);
    arch::barrier();

    // The lanes of a run add up its slots, a few of them each tap's.
    const int sharers = lanes / tap_lanes, t = shares.lanes.divide(lane * tap_lanes).quotient;
    const int first = run * lanes + lane - t * sharers;
    float total = 0;
    CK_UNROLL
    for (int i = 0; i < tap_lanes; ++i)
      total += arch::load_shared<float>(slot(shared, min(t, P::taps - 1), first + i * sharers));
    CK_NO_UNROLL
    for (int mask = 1; mask < sharers; mask *= 2) total += arch::exchange(total, mask);
    const index_t tap = group * P::taps + t;
    if (exists && lane == t * sharers && t < P::taps && tap < launch.extent.term_count)
      Tasks::leave_tap(arch::reread(launch), part, channel, tap, total);
  }

 private:
  using Tasks = WeightTasks<P>;
  using T = typename P::input0;
  static constexpr int tap_lanes = least_plane_lanes;
  static_assert(P::taps % 3 == 0 && P::taps <= tap_lanes && threads <= 32 * tap_lanes);

  using Image = tile::ImageSource<T, P::dims, true, true>;
  struct alignas(chunk_bytes) Tap {
    typename Image::Row term;
  };

  static CK_INLINE Image image_of(const Launch& launch) {
    return {{launch.image, 0, 0, launch.window, launch.extent}};
  }

  // Every third, so that the first loads reach all rows of a window.
  static constexpr int nth_tap(int i) { return i % (P::taps / 3) * 3 + i / (P::taps / 3); }

  // Each thread keeps its sums here, which leaves its registers to the loads.
  static CK_INLINE arch::Shared slot(arch::Shared shared, int tap, int thread) {
    return shared + (tap * threads + thread) * sizeof(float);
  }

  static CK_INLINE void add_strip(const Launch& launch, arch::Shared slots, arch::Shared taps,
                                  index_t strip, index_t channel) {
    const TapShares& shares = launch.direct;
    const Image image = image_of(launch);
    const tile::ConvTensor<const T, P::dims, true> gradient(launch.gradient, 0, 0, launch.window,
                                                            launch.extent);
    const auto [slice, position] = shares.strips.divide(strip);
    const index_t pixel = slice * shares.images * shares.strips.value + position;
    const index_t images = min(shares.images, shares.batch - slice * shares.images);
    // A tap in the padding reads the plane's first element, and its sum is dropped.
    const auto origin = image.row(pixel);
    unsigned offsets[P::taps], inside = 0;
    CK_UNROLL
    for (int t = 0; t < P::taps; ++t) {
      const auto tap = arch::load_shared<Tap>(taps + t * sizeof(Tap)).term;
      const bool counts = image.contains(origin, tap);
      offsets[t] = image.along(1, channel) + (counts ? origin.offset + tap.offset : 0);
      inside |= counts << t;
    }
    const unsigned place = gradient.along(1, channel) + gradient.pixel_offset(pixel);
    float sums[P::taps] = {};
    CK_NO_UNROLL
    for (index_t first = 0; first < images; first += P::items) {
      // Tap by tap, so that the first loads reach every image's lines.
      T dy[P::items], x[P::taps * P::items];
      CK_UNROLL
      for (int i = 0; i < P::items; ++i) {
        dy[i] = arch::load_global_ahead<T>(gradient.element(place + gradient.along(0, first + i)),
                                           first + i < images);
      }
      CK_UNROLL
      for (int at = 0; at < P::taps * P::items; ++at) {
        const int t = nth_tap(at / P::items), i = at % P::items;
        x[at] = arch::load_global_ahead<T>(image.element(offsets[t] + image.along(0, first + i)),
                                           i == 0 || first + i < images);
      }
      CK_UNROLL
      for (int at = 0; at < P::taps * P::items; ++at) {
        float& sum = sums[nth_tap(at / P::items)];
        sum = multiply_add(widen(x[at]), widen(dy[at % P::items]), sum);
      }
    }
    CK_UNROLL
    for (int t = 0; t < P::taps; ++t) {
      const arch::Shared own = slot(slots, t, 0);
      arch::store_shared(own, arch::load_shared<float>(own) + (inside >> t & 1 ? sums[t] : 0));
    }
  }
};

}  // namespace ck::ops
