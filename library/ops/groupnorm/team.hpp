// What both GPU kernels of a norm over channels are made of.
#pragma once

#include "arguments.hpp"
#include "ck/arch/device.hpp"
#include "statistics.hpp"

namespace ck::tile {

// Either type is read without a branch, so that several such loads can be under way together.
template <class T>
CK_INLINE accumulator_t<T> channel_value(const NormVector& vector, index_t channel,
                                         accumulator_t<T> absent = 0) {
  const bool present = vector.data != nullptr, halves = sizeof(T) == 2 && vector.single;
  const T* const at = static_cast<const T*>(vector.data) + channel * vector.stride * (1 + halves);
  const T low = arch::load_global_or_zero<T>(at, present);
  accumulator_t<T> value = widen(low);
  if constexpr (sizeof(T) == 2) {
    const unsigned high = arch::load_global_or_zero<T>(at + halves, present).bits;
    value = select(halves, bit_cast<float>(high << 16 | low.bits), value);
  }
  return select(present, value, absent);
}

template <class T>
CK_INLINE auto given_rescaling(const ChannelNormArguments& norm, index_t channel) {
  const auto gamma = channel_value<T>(norm.gamma, channel, 1);
  const auto beta = channel_value<T>(norm.beta, channel);
  return Rescaling<accumulator_t<T>>::of(channel_value<T>(norm.mean, channel),
                                         channel_value<T>(norm.variance, channel), norm.eps)
      .then(gamma, beta);
}

// The neighbouring threads that find the moments of one group.
template <class P>
struct GroupTeam {
  using Real = accumulator_t<typename P::input0>;
  using Found = Moments<Real>;
  static constexpr int shared_bytes = P::threads / 32 * 4 * sizeof(Real);

  const ChannelNormLaunch& launch;
  int lanes, lane, index;

  CK_INLINE explicit GroupTeam(const ChannelNormLaunch& launch)
      : launch(launch),
        lanes(1 << launch.lanes_log2),
        lane(arch::thread_of<P::threads>() & (lanes - 1)),
        index(arch::thread_of<P::threads>() >> launch.lanes_log2) {}

  // Every thread of the workgroup calls this, once, and gets its own team's total.
  CK_INLINE Found total(Found own, arch::Shared shared) const {
    CK_NO_UNROLL
    for (int distance = 1; distance < min(lanes, arch::wave_size); distance *= 2) {
      const Found other = arch::exchange(own, distance);
      const bool second = lane & distance;  // both add in one order, and so get the same bits
      own = pick(second, other, own) + pick(second, own, other);
    }
    if (lanes <= arch::wave_size) return own;
    using Slot = Vector<Real, 4>;
    const int thread = arch::thread_of<P::threads>(), first = (thread - lane) / arch::wave_size;
    if (arch::lane_index() == 0) {
      arch::store_shared(shared + thread / arch::wave_size * sizeof(Slot),
                         Slot{own.count, own.mean, own.squares, 0});
    }
    arch::barrier();
    own = {};
    CK_NO_UNROLL
    for (int wave = first; wave < first + lanes / arch::wave_size; ++wave) {
      const Slot slot = arch::load_shared<Slot>(shared + wave * sizeof(Slot));
      own = own + Found{slot[0], slot[1], slot[2]};
    }
    return own;
  }

  // For the second launch. `group` counts through the batch.
  CK_INLINE void leave(const Found& found, index_t group, index_t segment) const {
    Real* const to = place(group, segment);
    arch::store_global(to, found.count);
    arch::store_global(to + 1, found.mean);
    arch::store_global(to + 2, found.squares);
  }

  // This lane's share of what the first launch left.
  CK_INLINE Found collect(index_t group) const {
    Found own{};
    for (index_t segment = lane; segment < index_t(launch.segments.value); segment += lanes) {
      const Real* const from = place(group, segment);
      own = own + Found{arch::load_global<Real>(from), arch::load_global<Real>(from + 1),
                        arch::load_global<Real>(from + 2)};
    }
    return own;
  }

 private:
  static CK_INLINE Found pick(bool first, const Found& a, const Found& b) {
    return {first ? a.count : b.count, first ? a.mean : b.mean, first ? a.squares : b.squares};
  }

  CK_INLINE Real* place(index_t group, index_t segment) const {
    return static_cast<Real*>(launch.moments) +
           3 * (offset_t(group) * launch.segments.value + segment);
  }
};

// One thread's loads, at `begin` and every `step` from there. They are made a round of `items` at a
// time, and the first round is made at once and kept.
template <class P, int Width, class Address>
class Loads {
  using T = typename P::input0;

 public:
  using Values = Vector<accumulator_t<T>, Width>;

  CK_INLINE Loads(index_t begin, index_t step, index_t end, Address address)
      : begin_(begin), step_(step), end_(end), address_(address), first_(fetch(begin)) {}

  // Zeros if there is none.
  CK_INLINE Values first() const { return values(first_[0]); }

  // Calls body(index, values, prepare(index)). A round is prepared as a whole, for valid indices.
  template <class Prepare, class Body>
  CK_INLINE void each(Prepare prepare, Body body) const {
    Round round = first_;
    CK_NO_UNROLL
    for (index_t at = begin_; at < end_;) {
      Vector<decltype(prepare(at)), P::items> prepared;
      CK_UNROLL
      for (int i = 0; i < P::items; ++i) {
        prepared[i] = prepare(at + i * step_ < end_ ? at + i * step_ : at);
      }
      CK_UNROLL
      for (int i = 0; i < P::items; ++i, at += step_) {
        if (at < end_) body(at, values(round[i]), prepared[i]);
      }
      if (at < end_) round = fetch(at);
    }
  }

  template <class Body>
  CK_INLINE void each(Body body) const {
    each([](index_t) CK_ALWAYS_INLINE { return 0; },
         [&](index_t at, const Values& x, int) CK_ALWAYS_INLINE { body(at, x); });
  }

 private:
  using Chunk = typename arch::Raw<sizeof(T) * Width>::type;
  using Round = Vector<Chunk, P::items>;

  static CK_INLINE Values values(Chunk chunk) {
    return convert_each<accumulator_t<T>>(__builtin_bit_cast(Vector<T, Width>, chunk));
  }

  CK_INLINE Round fetch(index_t at) const {
    Round round;
    CK_UNROLL
    for (int i = 0; i < P::items; ++i, at += step_) {
      round[i] = arch::load_global_or_zero<Chunk>(address_(at), at < end_);
    }
    return round;
  }

  index_t begin_, step_, end_;
  Address address_;
  Round first_;
};

}  // namespace ck::tile
