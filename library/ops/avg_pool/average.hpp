// What avg_pool makes of a window, on the CPU and on GPUs.
#pragma once

#include "ck/core/math.hpp"
#include "ops/max_pool/arguments.hpp"

namespace ck {

template <class P, Real T>
struct Average {
  static constexpr T identity = 0;

  static CK_INLINE T combine(T sum, T later) { return sum + later; }

  static CK_INLINE auto finisher(const PoolArguments& pool, index_t z, index_t y, index_t x) {
    const bool padded = pool.parameters[P::parameter::count_include_pad] != 0;
    const auto count = [=](const PoolAxis& axis, index_t index) CK_ALWAYS_INLINE {
      return T(padded ? axis.padded_taps(index) : axis.taps(index).count);
    };
    const T given = T(pool.parameters[P::parameter::divisor_override]);
    const T divisor =
        given != 0 ? given
                   : count(pool.axes[0], z) * count(pool.axes[1], y) * count(pool.axes[2], x);
    return [=](T sum) CK_ALWAYS_INLINE { return sum / divisor; };
  }
};

}  // namespace ck
