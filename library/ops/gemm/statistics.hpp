// The mean and mean square of each row of a matrix product, taken as its tiles are stored.
#pragma once

#include "ck/tile/split_sum.hpp"
#include "kinds/gemm/arguments.hpp"

namespace ck::tile {

// The workspace holds a sum and a sum of squares for each slab's width of each row.
template <class Product>
struct RowStatistics {
  using Slab = tile::Slab<Product>;
  using Pair = Vector<float, 2>;
  static constexpr bool enabled = true;
  static_assert(Slab::columns >= least_statistics_columns, "the workspace would be too small");

  const GemmArguments& gemm;
  const Partials& partials;

  CK_INLINE void collect(const Slab& slab, int piece, Corner corner) const {
    constexpr int lanes = arch::wave_size / Slab::rows;
    const int row = arch::lane_index() / lanes, lane = arch::lane_index() % lanes;
    Pair sums{};
    CK_NO_UNROLL
    for (int column = lane; column < min(Slab::columns, gemm.n - corner.column); column += lanes) {
      const float value = arch::load_shared<float>(slab.at(row, column));
      sums = sums + Pair{value, value * value};
    }
    CK_UNROLL
    for (int mask = 1; mask < lanes; mask *= 2) sums = sums + arch::exchange(sums, mask);
    const index_t m = corner.row + Slab::source_row(piece, row);
    if (lane == 0 && m < gemm.m && corner.column < gemm.n) {
      arch::store_global(partial<Pair>(partials, corner.column / Slab::columns, m), sums);
    }
  }

  template <int Threads>
  CK_INLINE void finish() const {
    tile::finish<Threads>(partials, ceil_div(gemm.n, Slab::columns), Pair{}, Add{},
                          [this](index_t row, Pair sums) CK_ALWAYS_INLINE {
                            arch::store_global(gemm.mean + row, sums[0] / float(gemm.n));
                            arch::store_global(gemm.mean_square + row, sums[1] / float(gemm.n));
                          });
  }
};

}  // namespace ck::tile
