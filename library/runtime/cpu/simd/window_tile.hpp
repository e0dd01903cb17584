// The register tile whose first operand is found through two lists of offsets.
#pragma once

#include "tiles.hpp"

namespace ck::cpu {
namespace {

template <int Lanes, class Terms = RealTerms<float, Lanes>>
class WindowTile {
  using V = native_t<float, Lanes>;
  // Each row's address takes a general register.
  static constexpr int rows = Lanes == 16 ? 10 : 6;
  static_assert(WindowSums::row_step % rows == 0);

 public:
  static void run(const WindowSums& sums) {
    for (index_t column = 0; column < sums.columns; column += 2 * Lanes) {
      for (index_t row = 0; row < sums.rows; row += rows)
        (sums.columns - column > Lanes ? tile<2> : tile<1>)(sums, row, column);
    }
  }

 private:
  template <int Vectors>
  [[gnu::noinline]] static void tile(const WindowSums& sums, index_t row, index_t column) {
    const float* starts[rows];
    V totals[rows * Vectors];
    CK_UNROLL_FULLY
    for (V& total : totals) total = V{};
    CK_UNROLL_FULLY
    for (int i = 0; i < rows; ++i) {
      starts[i] = sums.x + sums.row_offsets[min(row + i, sums.rows - 1)];
      asm("" : "+r"(starts[i]));  // else x takes a register of its own
    }
    const float* y = sums.y + column;
    const offset_t step = sums.y_stride;
    for (const index_t *term = sums.term_offsets, *end = term + sums.depth; term != end;
         ++term, y += step) {
      V factors[Vectors];
      CK_UNROLL_FULLY
      for (int j = 0; j < Vectors; ++j) factors[j] = load<float, Lanes>(y + j * Lanes);
      CK_UNROLL_FULLY
      for (int i = 0; i < rows * Vectors; ++i)
        Terms::add(totals[i], starts[i / Vectors] + *term, factors[i % Vectors]);
    }
    const offset_t stride = sums.to_stride;
    float* const to = sums.to + row * stride + column;
    CK_UNROLL_FULLY
    for (int i = 0; i < rows * Vectors; ++i)
      store<Lanes>(to + i / Vectors * stride + i % Vectors * Lanes, totals[i]);
  }
};

}  // namespace
}  // namespace ck::cpu
