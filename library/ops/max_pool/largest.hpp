// What max_pool makes of a window, on the CPU and on GPUs.
#pragma once

#include "arguments.hpp"
#include "ck/core/math.hpp"

namespace ck {

template <class P, Real T>
struct Largest {
  static constexpr T identity = -infinity<T>;

  // Of equal values the first counts, and of NaNs the last.
  static CK_INLINE bool replaces(T best, T later) { return (later > best) | (later != later); }
  static CK_INLINE T combine(T best, T later) { return select(replaces(best, later), later, best); }

  static CK_INLINE auto finisher(const PoolArguments&, index_t, index_t, index_t) {
    return [](T best) CK_ALWAYS_INLINE { return best; };
  }
};

}  // namespace ck
