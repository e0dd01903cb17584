// Sums that span workgroups: each leaves its part, and a second launch combines them in order.
#pragma once

#include "ck/arch/device.hpp"
#include "ck/core/launch.hpp"

namespace ck::tile {

template <class T>
CK_INLINE T* partial(const Partials& partials, index_t part, index_t result) {
  return static_cast<T*>(partials.data) + offset_t(part) * partials.results + result;
}

struct Add {
  CK_INLINE auto operator()(auto a, auto b) const { return a + b; }
};

// The whole of the second launch. It gets each part from load(part, result, exists), `Depth` at a
// time, and calls store(result, total) once for each result. `total` starts as the value that
// changes no sum.
template <int Threads, int Depth, class T, class Combine, class Load, class Store>
CK_INLINE void finish(const Partials& partials, index_t parts, T total, Combine combine, Load load,
                      Store store) {
  const int thread = arch::thread_of<Threads>(), lanes = 1 << partials.lanes_log2;
  const index_t result =
      arch::block_index() * (Threads >> partials.lanes_log2) + (thread >> partials.lanes_log2);
  const int lane = thread & (lanes - 1);
  // Lanes past the last result stay, with nothing to do, because the exchanges need them.
  const index_t end = result < partials.results ? parts : 0;
  const T nothing = total;
  CK_NO_UNROLL
  for (index_t first = lane; first < end; first += Depth * lanes) {
    T loads[Depth];
    CK_UNROLL
    for (int i = 0; i < Depth; ++i)
      loads[i] = load(first + i * lanes, result, first + i * lanes < end);
    CK_UNROLL
    for (int i = 0; i < Depth; ++i) {
      total = combine(total, first + i * lanes < end ? loads[i] : nothing);
    }
  }
  CK_NO_UNROLL
  for (int mask = 1; mask < lanes; mask *= 2) total = combine(total, arch::exchange(total, mask));
  if (lane == 0 && result < partials.results) store(result, total);
}

// For partials that lie as they are declared.
template <int Threads, class T, class Combine, class Store>
CK_INLINE void finish(const Partials& partials, index_t parts, T total, Combine combine,
                      Store store) {
  const auto load = [&](index_t part, index_t result, bool exists) CK_ALWAYS_INLINE {
    return arch::load_global_ahead<T>(partial<T>(partials, part, result), exists);
  };
  finish<Threads, 4>(partials, parts, total, combine, load, store);
}

}  // namespace ck::tile
