// The register tiles, and the loops that move one over a block of packed operands.
//
// Each sum of a block is formed from zero in the order of k and then added to c, wherever in a tile
// it lies. So no way of cutting the result changes a bit of it. Packed rows are longer by a cache
// line than what they hold, which spreads them over all sets of the cache.
#pragma once

#include "../loops.hpp"
#include "registers.hpp"

namespace ck::cpu {
namespace {

// A column of tiles reuses 16 KB of b (with AVX2) from the first-level cache, while a streams from
// the second. Lower tiles finish the last rows.
template <int Rows>
struct WideShape {
  static constexpr int rows = Rows, row_step = Rows / 3, vectors = 2;
  static constexpr int block_rows = 96, block_row_bytes = 256, block_depth = 256;
};

// Nothing is reused, so b is read in long rows and in blocks that stay in the first-level cache.
struct FlatShape {
  static constexpr int rows = 2, row_step = 2, vectors = 4;
  static constexpr int block_rows = 8, block_row_bytes = 1024, block_depth = 16;
};

// How a tile adds up its terms. word_tiles.hpp has the other ways.
template <class Real, int Lanes>
struct RealTerms {
  using V = native_t<Real, Lanes>;
  using Result = Real;
  static constexpr int depth_step = 1, turn_cost = 0;
  static constexpr bool integers = false;

  static CK_INLINE V first(const Real*) { return V{}; }
  static CK_INLINE V factor(V b) { return b; }
  static CK_INLINE void add(V& sum, const Real* a, V b) { sum += *a * b; }
  static CK_INLINE V total(V x, V y) { return x + y; }

  // The first `count` of two vectors.
  static CK_INLINE void store_row(auto* to, V low, V high, int count) {
    store_first(to, low, min(count, Lanes));
    if (count > Lanes) store_first(to + Lanes, high, count - Lanes);
  }
};

template <class Real, int Lanes, class Shape, class Terms = RealTerms<Real, Lanes>>
class OuterProductTile {
  using V = native_t<Real, Lanes>;
  static constexpr int line = 64 / sizeof(Real), columns = Shape::vectors * Lanes;
  static constexpr int block_columns = Shape::block_row_bytes / sizeof(Real);
  static constexpr int a_stride = Shape::block_depth + line, b_stride = block_columns + line;
  // Layers have 16 or 48 filters, which would leave half of such wide tiles empty.
  static constexpr bool halves = Lanes == 16 && Shape::vectors == 2 && !Terms::integers;
  // Storing the result itself saves a short sum a pass as long as its own. That takes masks.
  static constexpr bool stores = halves && has_masks;

 public:
  static constexpr Blocking blocking{.row_step = Shape::row_step,
                                     .column_step = halves ? Lanes : columns,
                                     .depth_step = Terms::depth_step,
                                     .rows = Shape::block_rows,
                                     .columns = block_columns,
                                     .depth = Shape::block_depth,
                                     .a_stride = a_stride,
                                     .b_column_stride = 1,
                                     .b_depth_stride = b_stride,
                                     .b_elements = Shape::block_depth * b_stride,
                                     .integers = Terms::integers,
                                     .turn_cost = Terms::turn_cost,
                                     .stores = stores,
                                     .in_place_columns = halves ? Lanes : 0,
                                     .in_place_bytes = sizeof(Real)};

  static void run(const PackedProduct<Real>& block) {
    Real starts[Shape::block_rows];
    if constexpr (Terms::integers) {
      for (index_t row = 0; row < block.rows; ++row) {
        starts[row] = Terms::start(block.a + row * a_stride, block.depth);
      }
    }
    index_t column = 0;
    for (; column + columns <= block.columns; column += columns)
      run_column<Shape::rows, Shape::vectors>(block, starts, 0, column);
    if constexpr (halves) {
      if (column < block.columns) run_column<Shape::rows, 1>(block, starts, 0, column);
    }
  }

 private:
  template <int Rows, int Vectors>
  static CK_INLINE void run_column(const PackedProduct<Real>& block, const Real* starts,
                                   index_t row, index_t column) {
    for (; row + Rows <= block.rows; row += Rows) {
      tile<Rows, Vectors>(block, starts + row, row, column);
    }
    if constexpr (Rows > Shape::row_step)
      run_column<Vectors == 1 ? Shape::row_step : Rows - Shape::row_step, Vectors>(block, starts,
                                                                                   row, column);
  }

  // Not inlined, so that the loop has the registers to itself.
  template <int Rows, int Vectors>
  [[gnu::noinline]] static void tile(const PackedProduct<Real>& block, const Real* starts,
                                     index_t row, index_t column) {
    const offset_t apart = halves && Vectors == 1 ? block.a_stride : a_stride;
    const Real *a = block.a + row * apart, *b = block.b + column;
    const offset_t c_stride = block.c_stride;
    Real* const c = block.c + row * c_stride + column;
    const bool add = block.add, kept = !stores || !block.result.data;
    V sums[Rows][Vectors];
    CK_UNROLL_FULLY
    for (int i = 0; i < Rows; ++i) {
      CK_UNROLL_FULLY
      for (int j = 0; j < Vectors; ++j) {
        sums[i][j] = Terms::first(starts + i);
        if (j * Lanes % line == 0 && (add || kept))
          __builtin_prefetch(c + i * c_stride + j * Lanes, 1);
      }
    }
    _Pragma("GCC unroll 4") for (const Real* end = a + block.depth; a != end; ++a, b += b_stride) {
      V factors[Vectors];
      CK_UNROLL_FULLY
      for (int j = 0; j < Vectors; ++j)
        factors[j] = Terms::factor(load<Real, Lanes>(b + j * Lanes));
      CK_UNROLL_FULLY
      for (int i = 0; i < Rows; ++i) {
        CK_UNROLL_FULLY
        for (int j = 0; j < Vectors; ++j) Terms::add(sums[i][j], a + i * apart, factors[j]);
      }
    }
    const auto each = [&](auto body) CK_ALWAYS_INLINE {
      CK_UNROLL_FULLY
      for (int at = 0; at < Rows * Vectors; ++at)
        body(sums[at / Vectors][at % Vectors], c + at / Vectors * c_stride + at % Vectors * Lanes);
    };
    if (add)
      each([](V& sum, Real* to)
               CK_ALWAYS_INLINE { sum = Terms::total(load<Real, Lanes>(to), sum); });
    if (kept) return each([](V& sum, Real* to) CK_ALWAYS_INLINE { store<Lanes>(to, sum); });
    if constexpr (stores) store_result(block, sums, row, column);
  }

  template <int Rows, int Vectors>
  static CK_INLINE void store_result(const PackedProduct<Real>& block,
                                     const V (&sums)[Rows][Vectors], index_t row, index_t column) {
    using T = typename Terms::Result;
    const auto [data, stride, bias] = block.result;
    const index_t first = block.first_column + column, rows = block.result_rows - row;
    T* to = static_cast<T*>(data) + row * stride + first;
    const int count = min(block.result_columns - column, Vectors * Lanes);
    V added[Vectors];
    CK_UNROLL_FULLY
    for (int j = 0; j < Vectors; ++j) {
      added[j] = bias ? load_first(static_cast<const T*>(bias) + first + j * Lanes,
                                   min(count - j * Lanes, Lanes))
                      : -V{};
    }
    CK_UNROLL_FULLY
    for (int i = 0; i < Rows; ++i, to += stride) {
      if (i >= rows) break;
      Terms::store_row(to, sums[i][0] + added[0], sums[i][Vectors - 1] + added[Vectors - 1], count);
      // The hardware does not foresee the rows of the next block.
      CK_UNROLL_FULLY
      for (int at = 0; at < Vectors * Lanes; at += 64 / sizeof(T))
        __builtin_prefetch(to + at + Shape::block_rows * stride, 1, 2);
    }
  }
};

// Both operands are packed along k, so neither is transposed if k is contiguous in memory.
template <class Real, int Lanes>
class DotProductTile {
  using V = native_t<Real, Lanes>;
  static constexpr int rows = 4, columns = 2, block_columns = 8;
  static constexpr int block_depth = 2048 / sizeof(Real), stride = block_depth + 64 / sizeof(Real);

 public:
  static constexpr Blocking blocking{.row_step = rows,
                                     .column_step = columns,
                                     .depth_step = Lanes,
                                     .rows = 2 * rows,
                                     .columns = block_columns,
                                     .depth = block_depth,
                                     .a_stride = stride,
                                     .b_column_stride = stride,
                                     .b_depth_stride = 1,
                                     .b_elements = block_columns * stride};

  static void run(const PackedProduct<Real>& block) {
    for (index_t row = 0; row < block.rows; row += rows) {
      for (index_t column = 0; column < block.columns; column += columns) {
        tile(block.a + row * stride, block.b + column * stride,
             block.c + row * block.c_stride + column, block.c_stride, block.depth, block.add);
      }
    }
  }

 private:
  static void tile(const Real* a, const Real* b, Real* c, offset_t c_stride, index_t depth,
                   bool add) {
    V sums[rows * columns] = {};
    for (index_t k = 0; k < depth; k += Lanes) {
      CK_UNROLL_FULLY
      for (int i = 0; i < rows * columns; ++i) {
        sums[i] += load<Real, Lanes>(a + i / columns * stride + k) *
                   load<Real, Lanes>(b + i % columns * stride + k);
      }
    }
    CK_UNROLL_FULLY
    for (int i = 0; i < rows * columns; ++i) {
      Real& to = c[i / columns * c_stride + i % columns];
      to = (add ? to : 0) + sum_of_lanes<Real, Lanes>(sums[i]);
    }
  }
};

}  // namespace
}  // namespace ck::cpu
