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

// The whole of the second launch. Calls store(result, total) once for each result.
template <int Threads, class T, class Combine, class Store>
CK_INLINE void finish(const Partials& partials, index_t parts, T total, Combine combine,
                      Store store) {
  const int thread = arch::thread_of<Threads>(), lanes = 1 << partials.lanes_log2;
  const index_t result =
      arch::block_index() * (Threads >> partials.lanes_log2) + (thread >> partials.lanes_log2);
  const int lane = thread & (lanes - 1);
  // Lanes past the last result stay, with nothing to do, because the exchanges need them.
  const index_t end = result < partials.results ? parts : 0;
  for (index_t part = lane; part < end; part += lanes) {
    total = combine(total, arch::load_global<T>(partial<T>(partials, part, result)));
  }
  CK_NO_UNROLL
  for (int mask = 1; mask < lanes; mask *= 2) total = combine(total, arch::exchange(total, mask));
  if (lane == 0 && result < partials.results) store(result, total);
}

}  // namespace ck::tile
