// Products of small blocks, read where they lie.
#pragma once

#include "ck/cpu/tasks.hpp"
#include "registers.hpp"

namespace ck::cpu {
namespace {

template <int Lanes>
class UnpackedProduct {
 public:
  static void run(const BlockProduct& product) {
    if (product.b.column_stride != 1 || product.to.column_stride != 1) return dots(product);
    strips<Lanes, Lanes == 16 ? 4 : 2>(product, 0);  // six rows of these fill the registers
  }

 private:
  template <int N, int Vectors>
  static CK_INLINE void strips(const BlockProduct& product, index_t column) {
    for (; column + N * Vectors <= product.columns; column += N * Vectors) {
      index_t row = 0;
      for (; row + 6 <= product.rows; row += 6) tile<6, N, Vectors>(product, row, column);
      for (; row + 2 <= product.rows; row += 2) tile<2, N, Vectors>(product, row, column);
      if (row < product.rows) tile<1, N, Vectors>(product, row, column);
    }
    if constexpr (Vectors > 1) {
      strips<N, Vectors / 2>(product, column);
    } else if constexpr (N > 1) {
      strips<N == 4 ? 1 : 4, 1>(product, column);
    }
  }

  // Not inlined, so that the loop has the registers to itself.
  template <int Rows, int N, int Vectors>
  [[gnu::noinline]] static void tile(const BlockProduct& product, index_t row, index_t column) {
    using V = native_t<float, N>;
    const auto [first, a_row, a_step] = part_from(product.a, row, 0);
    const float *a = first, *b = product.b.data + column;
    const offset_t b_step = product.b.row_stride;
    V sums[Rows * Vectors];
    CK_UNROLL_FULLY
    for (V& sum : sums) sum = V{};
    for (index_t left = product.depth; left > 0; --left, a += a_step, b += b_step) {
      V line[Vectors];
      CK_UNROLL_FULLY
      for (int j = 0; j < Vectors; ++j) line[j] = load<float, N>(b + j * N);
      CK_UNROLL_FULLY
      for (int i = 0; i < Rows * Vectors; ++i)
        sums[i] += a[i / Vectors * a_row] * line[i % Vectors];
    }
    const Block<const float> kept = product.kept;
    const Block<float> result = part_from(product.to, row, column);
    if (kept.data) {
      CK_UNROLL_FULLY
      for (int i = 0; i < Rows * Vectors; ++i) {
        const float* by = part_from(kept, row + i / Vectors, column + i % Vectors * N).data;
        sums[i] += load<float, N>(result.data + i / Vectors * result.row_stride + i % Vectors * N) *
                   (kept.column_stride ? load<float, N>(by) : *by - V{});
      }
    }
    CK_UNROLL_FULLY
    for (int i = 0; i < Rows * Vectors; ++i) {
      store<N>(result.data + i / Vectors * result.row_stride + i % Vectors * N, sums[i]);
    }
  }

  static void dots(const BlockProduct& whole) {
    const BlockProduct product = whole;  // which no store can change
    for (index_t column = 0; column < product.columns; ++column) {
      for (index_t row = 0; row < product.rows; ++row) {
        const float *a = part_from(product.a, row, 0).data,
                    *b = part_from(product.b, 0, column).data;
        native_t<float, Lanes> sums = {};
        index_t k = 0;
        for (; k + Lanes <= product.depth; k += Lanes) {
          sums += load<float, Lanes>(a + k) * load<float, Lanes>(b + k);
        }
        float sum = sum_of_lanes<float, Lanes>(sums);
        _Pragma("GCC unroll 1") for (; k < product.depth; ++k) sum += a[k] * b[k];
        float& to = *part_from(product.to, row, column).data;
        to = product.kept.data ? sum + to * *part_from(product.kept, row, column).data : sum;
      }
    }
  }
};

}  // namespace
}  // namespace ck::cpu
