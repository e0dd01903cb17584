// Takes a finished tile through its epilogue to global memory.
//
// A matrix unit scatters a row's sums over its lanes. So each wave passes its sums through a slab
// of shared memory, a piece at a time, and reads them back as runs of a row. That gives whole-chunk
// stores on every architecture, and one short copy of the epilogue's code.
#pragma once

#include "ck/core/epilogues.hpp"
#include "ck/tile/loop.hpp"

namespace ck::tile {

// The three views have `data`, null if absent, and `at(row, column)`.
template <class Epilogue, class Output, class E, class D0, class D1>
struct Destination {
  using Stored = Output;
  E e;
  D0 d0;
  D1 d1;
  index_t rows, columns;
  EpilogueScalars scalars;
  bool wide;        // whole runs of epilogue_width columns are contiguous and aligned
  bool down_first;  // rows lie closer together than columns

  template <class Sum, int N>
  CK_INLINE Vector<Output, N> finish(const Vector<Sum, N>& sums, index_t row,
                                     index_t column) const {
    using T0 = typename Epilogue::template d0_type<Output>;
    using T1 = typename Epilogue::template d1_type<Output>;
    const auto first = read<T0, N, 0>(d0, row, column);
    auto second = read<T1, N, 1>(d1, row, column);
    if (!d1.data) second = broadcast<N>(Epilogue::template absent_d1<accumulator_t<T1>>(scalars));
    const auto result =
        map([&](Sum c, accumulator_t<T0> x, accumulator_t<T1> y)
                CK_ALWAYS_INLINE { return convert<Output>(Epilogue::apply(c, x, y, scalars)); },
            sums, first, second);
    arch::store_global(e.at(row, column), result);
    return result;
  }

  // Without a branch, so that both loads are under way before either is waited for.
  template <class T, int N, int Index, class View>
  static CK_INLINE Vector<accumulator_t<T>, N> read(const View& view, index_t row, index_t column) {
    if constexpr (Index < Epilogue::operands) {
      return convert_each<accumulator_t<T>>(
          arch::load_global_or_zero<Vector<T, N>>(view.at(row, column), view.data != nullptr));
    } else {
      return {};
    }
  }
};

template <class Product>
struct Slab {
  using Unit = typename Product::Unit;
  using Sum = typename Unit::Sum;
  static constexpr int rows = 16, columns = min(Product::wave_n, 64);
  static constexpr int bytes = rows * columns * sizeof(Sum);
  static constexpr int fragments_m = rows / Unit::rows, fragments_n = columns / Unit::columns;
  static constexpr int pieces_n = Product::wave_n / columns;
  static constexpr int pieces = Product::wave_m / rows * pieces_n;
  static_assert(bytes <= slab_bytes_per_thread * arch::wave_size);

  arch::Shared start;

  // Runs of eight columns are permuted by row, so that a fragment's rows fall in different banks.
  CK_INLINE arch::Shared at(unsigned row, unsigned column) const {
    return start + (row * columns + (column ^ (row ^ row >> 1) % 4 * 8 % columns)) * sizeof(Sum);
  }

  // The row of the wave's rectangle that a row of the slab holds.
  static CK_INLINE int source_row(int piece, int row) {
    return Product::A::place(piece / pieces_n * fragments_m + row / Unit::rows, row % Unit::rows);
  }

  CK_INLINE void fill(const Product& product, int piece) const {
    const int lane = arch::lane_index();
    CK_UNROLL
    for (int p = 0; p < pieces; ++p) {
      if (p != piece) continue;
      CK_UNROLL
      for (int index = 0; index < fragments_m * fragments_n * Unit::results; ++index) {
        const int element = index % Unit::results, fragment = index / Unit::results;
        const int i = fragment / fragments_n, j = fragment % fragments_n;
        const Sum sum =
            product.sums[p / pieces_n * fragments_m + i][p % pieces_n * fragments_n + j][element];
        arch::store_shared(at(i * Unit::rows + Unit::result_row(lane, element),
                              Product::B::place(j, Unit::result_column(lane, element))),
                           sum);
      }
    }
  }
};

// For ops that keep nothing of the rows that they store.
struct NoStatistics {
  static constexpr bool enabled = false;
};

template <int Width, bool WriteBack, class Slab, class Destination>
CK_INLINE void drain(const Slab& slab, int piece, Corner corner, const Destination& destination) {
  using Sum = typename Slab::Sum;
  constexpr int runs = Slab::columns / Width;
  const bool down = Width == 1 && destination.down_first;
  CK_NO_UNROLL
  for (unsigned i = arch::lane_index(); i < Slab::rows * runs; i += arch::wave_size) {
    const int row = down ? i % Slab::rows : i / runs;
    const int column = down ? i / Slab::rows : i % runs * Width;
    const index_t m = corner.row + Slab::source_row(piece, row), n = corner.column + column;
    if (m >= destination.rows || n >= destination.columns) continue;
    const auto stored =
        destination.finish(arch::load_shared<Vector<Sum, Width>>(slab.at(row, column)), m, n);
    if constexpr (WriteBack) arch::store_shared(slab.at(row, column), convert_each<Sum>(stored));
  }
}

template <class P, class Product, class Destination, class Statistics = NoStatistics>
CK_INLINE void store(const Product& product, arch::Shared shared, Corner tile,
                     const Destination& destination, const Statistics& statistics = {}) {
  using Slab = tile::Slab<Product>;
  constexpr int width = epilogue_width(8 * sizeof(typename Destination::Stored));
  const Slab slab{shared + Product::wave() * Slab::bytes};
  CK_NO_UNROLL
  for (int piece = 0; piece < Slab::pieces; ++piece) {
    const Corner corner{
        tile.row + Product::first_row(),
        tile.column + Product::first_column() + piece % Slab::pieces_n * Slab::columns};
    slab.fill(product, piece);
    arch::wave_barrier();
    if (TiledKernel<P>::wide && destination.wide) {
      drain<TiledKernel<P>::wide ? width : 1, Statistics::enabled>(slab, piece, corner,
                                                                   destination);
    } else {
      drain<1, Statistics::enabled>(slab, piece, corner, destination);
    }
    arch::wave_barrier();
    if constexpr (Statistics::enabled) {
      statistics.collect(slab, piece, corner);
      arch::wave_barrier();
    }
  }
}

}  // namespace ck::tile
