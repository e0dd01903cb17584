// Pooling on GPUs. A thread takes one window in several channels, which share the work of finding
// its taps. `Rule` is as in largest.hpp, and needs `replaces` only for an op with `indices`.
#pragma once

#include "arguments.hpp"
#include "ck/arch/device.hpp"
#include "ck/core/tags.hpp"

namespace ck::tile {

template <class P, class Rule>
struct Pooling {
  using Launch = PoolLaunch;
  using family = typename P::family;
  using T = typename P::input0;
  using Real = accumulator_t<T>;
  static constexpr bool vectors = P::vector_bytes != 0;
  static constexpr int width = vectors ? P::vector_bytes / sizeof(T) : pool_thread_channels;
  static constexpr int threads = P::threads, resident_blocks = sizeof(T) == 8 ? 2 : 3,
                       shared_bytes = 0;

  static CK_INLINE void run(const Launch& launch, arch::Shared) {
    if constexpr (requires { P::operand::indices; }) {
      if (launch.pool.indices.data) return run<true>(arch::reread(launch));
    }
    run<false>(launch);
  }

 private:
  struct Window {
    index_t image, channel, z, y, x;
  };

  // Neighbouring teams are neighbours in memory.
  static CK_INLINE Window window_of(const Launch& launch, index_t team) {
    const auto take = [&team](const Divisor& length) CK_ALWAYS_INLINE {
      const Quotient parts = length.divide(team);
      team = parts.quotient;
      return parts.remainder;
    };
    const bool last = vectors || launch.pool.channels_last;
    index_t bunch = last ? take(launch.bunches) : 0;
    const PoolAxis* axes = launch.pool.axes;
    const index_t x = take(axes[2].output), y = take(axes[1].output), z = take(axes[0].output);
    if (!last) bunch = take(launch.bunches);
    return {team, bunch * width, z, y, x};
  }

  // Past the last channel, that one is read again.
  static CK_INLINE Vector<T, width> load(const T* from, offset_t stride, index_t channels) {
    if constexpr (vectors) return arch::load_global<Vector<T, width>>(from);
    Vector<T, width> values;
    CK_UNROLL
    for (int i = 0; i < width; ++i)
      values[i] = arch::load_global<T>(from + min(i, channels - 1) * stride);
    return values;
  }

  template <class Stored>
  static CK_INLINE void store(const PoolOperand& operand, const Window& at, index_t channels,
                              const Vector<Stored, width>& values) {
    Stored* const to = operand.at<Stored>(at.image, at.channel, at.z, at.y, at.x);
    if constexpr (vectors && is_same<Stored, T>) return arch::store_global(to, values);
    CK_UNROLL
    for (int i = 0; i < width; ++i) {
      if (vectors || i < channels) arch::store_global(to + i * operand.stride[1], values[i]);
    }
  }

  template <bool Locates>
  static CK_INLINE void run(const Launch& launch) {
    const PoolArguments& pool = launch.pool;
    const PoolAxis &depth = pool.axes[0], &height = pool.axes[1], &breadth = pool.axes[2];
    const int thread = arch::thread_of<threads>(), lanes = 1 << launch.lanes_log2;
    const int lane = thread & (lanes - 1);
    const index_t team =
        arch::block_index() * (threads >> launch.lanes_log2) + (thread >> launch.lanes_log2);
    // Teams past the last repeat its work, because the exchanges need them.
    const Window at = window_of(launch, min(team, launch.teams - 1));
    const index_t channels = pool.channels - at.channel;
    const Taps zs = depth.taps(at.z), ys = height.taps(at.y), xs = breadth.taps(at.x);
    const T* const corner = pool.x.at<T>(at.image, at.channel, zs.first, ys.first, xs.first);
    const index_t origin = pool.position(zs.first, ys.first, xs.first);

    auto totals = broadcast<width>(Rule::identity);
    auto places = broadcast<width>(origin);
    const index_t taps = zs.count && ys.count && xs.count ? launch.taps : 0;
    CK_NO_UNROLL
    for (index_t first = lane; first < taps; first += lanes * P::items) {
      Vector<T, width> values[P::items];
      index_t positions[P::items];  // negative for a tap outside the image, which reads the corner
      CK_UNROLL
      for (int i = 0; i < P::items; ++i) {
        const Quotient line = breadth.most_taps.divide(first + i * lanes);
        const Quotient plane = height.most_taps.divide(line.quotient);
        const bool inside = (plane.quotient < zs.count) & (plane.remainder < ys.count) &
                            (line.remainder < xs.count);
        const index_t z = inside ? plane.quotient * depth.dilation.value : 0;
        const index_t y = inside ? plane.remainder * height.dilation.value : 0;
        const index_t x = inside ? line.remainder * breadth.dilation.value : 0;
        const offset_t* stride = pool.x.stride;
        values[i] =
            load(corner + (z * stride[2] + y * stride[3] + x * stride[4]), stride[1], channels);
        positions[i] = !inside ? -1 : Locates ? origin + pool.position(z, y, x) : 0;
      }
      CK_UNROLL
      for (int i = 0; i < P::items; ++i) {
        CK_UNROLL
        for (int c = 0; c < width; ++c) {
          const Real value = select(positions[i] >= 0, widen(values[i][c]), Rule::identity);
          if constexpr (Locates)
            places[c] = Rule::replaces(totals[c], value) ? positions[i] : places[c];
          totals[c] = Rule::combine(totals[c], value);
        }
      }
    }
    CK_NO_UNROLL
    for (int distance = 1; distance < lanes; distance *= 2) {
      CK_UNROLL
      for (int c = 0; c < width; ++c) {
        const Real other = arch::exchange(totals[c], distance);
        if constexpr (Locates) {
          const index_t place = arch::exchange(places[c], distance);
          const bool takes = place >= places[c] ? Rule::replaces(totals[c], other)
                                                : !Rule::replaces(other, totals[c]);
          totals[c] = takes ? other : totals[c];
          places[c] = takes ? place : places[c];
        } else {
          totals[c] = Rule::combine(totals[c], other);
        }
      }
    }
    const Launch& again = arch::reread(launch);
    if (lane != 0 || team >= again.teams) return;
    store(again.pool.out, at, channels,
          convert_each<T>(map(Rule::finisher(again.pool, at.z, at.y, at.x), totals)));
    if constexpr (Locates)
      store(again.pool.indices, at, channels, convert_each<dtype::int64>(places));
  }
};

}  // namespace ck::tile
