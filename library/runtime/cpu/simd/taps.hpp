// The arithmetic of a depthwise convolution.
#pragma once

#include "blocks.hpp"

namespace ck::cpu {
namespace {

template <class Real, int Lanes>
class Taps {
  using V = native_t<Real, Lanes>;

 public:
  static void run(const TapSums<Real>& sums) {
    if (sums.rows >= 7) return in_rows<7>(sums);
    sums.rows >= 3 ? in_rows<3>(sums) : in_rows<1>(sums);
  }

 private:
  // A row's last vector may reach into the next rows, so it is stored first.
  template <int Rows>
  static CK_INLINE void in_rows(const TapSums<Real> sums) {
    for (index_t next = 0; next < sums.rows; next += Rows) {
      const offset_t row = min(next, sums.rows - Rows);
      for (index_t column = (sums.columns - 1) / Lanes * Lanes; column >= 0; column -= Lanes) {
        V totals[Rows];
        CK_UNROLL_FULLY
        for (V& total : totals) total = V{};
        const Real* const x = sums.x + row * sums.x_stride + column;
        const bool uniform = sums.weights.column_stride == 0;
        const Real* weight = sums.weights.data + (uniform ? 0 : column);
        for (index_t tap = 0; tap < sums.taps; ++tap, weight += sums.weights.row_stride) {
          const V factor = uniform ? *weight - V{} : load<Real, Lanes>(weight);
          CK_UNROLL_FULLY
          for (int i = 0; i < Rows; ++i) {
            totals[i] += load<Real, Lanes>(x + sums.offsets[tap] + i * sums.x_stride) * factor;
          }
        }
        CK_UNROLL_FULLY
        for (int i = 0; i < Rows; ++i) {
          store<Lanes>(sums.to + (row + i) * sums.columns + column, totals[i]);
        }
        if (!sums.soon[0].data || column % 16 != 0) continue;
        for (const Block<const char>& block : sums.soon) {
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
