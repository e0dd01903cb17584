// The arithmetic of a depthwise convolution.
#pragma once

#include "blocks.hpp"
#include "ck/core/math.hpp"

namespace ck::cpu {
namespace {

template <class Real, int Lanes>
class Taps {
  using V = native_t<Real, Lanes>;

 public:
  static void run(const TapSums<Real>& sums) {
    if (is_same<Real, float> && sums.rows >= 7) return in_rows<7>(sums);
    sums.rows >= 3 ? in_rows<3>(sums) : in_rows<1>(sums);
  }

 private:
  template <int Rows>
  static CK_INLINE void in_rows(const TapSums<Real> sums) {
    for (index_t next = 0; next < sums.rows; next += Rows) {
      const offset_t row = min(next, sums.rows - Rows);
      for (index_t first = 0; first < sums.columns; first += Lanes) {
        const index_t column = max(min(first, sums.columns - Lanes), 0);
        V totals[Rows];
        CK_UNROLL_FULLY
        for (V& total : totals) total = V{};
        const Real* const x = sums.x + row * sums.x_stride + column;
        for (const Tap* tap = sums.taps; tap < sums.taps + sums.tap_count; ++tap) {
          const Real* weight = sums.weights + tap->weight;
          const V factor = sums.uniform ? *weight - V{} : load<Real, Lanes>(weight + column);
          CK_UNROLL_FULLY
          for (int i = 0; i < Rows; ++i)
            totals[i] += load<Real, Lanes>(x + tap->x + i * sums.x_stride) * factor;
        }
        if (sums.bias) {
          const V bias = load<Real, Lanes>(sums.bias + column);
          const V least = (sums.relu ? 0 : -infinity<Real>)-V{};
          CK_UNROLL_FULLY
          for (V& total : totals) total += bias, total = total < least ? least : total;
        }
        CK_UNROLL_FULLY
        for (int i = 0; i < Rows; ++i)
          store<Lanes>(sums.to + (row + i) * sums.to_stride + column, totals[i]);
        for (const Block<const char>& block : sums.soon) {
          if (!block.data || first % 16 != 0) break;
          CK_UNROLL_FULLY
          for (int i = 0; i < Rows; ++i)
            __builtin_prefetch(part_from(block, row + i, column).data, 0, 2);
        }
      }
    }
  }
};

}  // namespace
}  // namespace ck::cpu
