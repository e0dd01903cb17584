// Reductions of contiguous values. The compiler may not reorder a sum, so these spell out vectors.
#pragma once

#include "blocks.hpp"
#include "ck/core/functions.hpp"

namespace ck::cpu {
namespace {

template <class Real, int Lanes>
class Sums {
  using V = native_t<Real, Lanes>;
  static constexpr int wide_lanes = Lanes * sizeof(Real) / sizeof(double), ways = 4;
  using Wide = native_t<double, wide_lanes>;

 public:
  static double reduce(Reduction reduction, const Real* x, index_t count) {
    if (reduction == Reduction::max) return extreme<Max<Real>>(x, count);
    if (reduction == Reduction::min) return extreme<Min<Real>>(x, count);
    return sum_of(x, count, [](auto value) CK_ALWAYS_INLINE { return value; });
  }

  static double square_deviation(const Real* x, double center, index_t count) {
    return sum_of(x, count,
                  [=](auto value) CK_ALWAYS_INLINE { return (value - center) * (value - center); });
  }

  template <class T>
  static void add_up(const Block<const void>& block, double* totals, index_t rows,
                     index_t columns) {
    const auto x = block_cast<const T>(block);
    if (x.column_stride == 1) {
      for (index_t row = 0; row < rows; ++row)
        totals[row] += sum_of_row(part_from(x, row, 0).data, columns);
      return;
    }
    index_t column = 0;
    for (; column + run<T> <= columns; column += run<T>)
      add_columns<run<T>>(part_from(x, 0, column), totals, rows);
    for (; column < columns; ++column) add_columns<1>(part_from(x, 0, column), totals, rows);
  }

 private:
  // The vectors that are added at once. Without an instruction, each of fp16 takes much code.
  template <class T>
  static constexpr int run = is_same<T, dtype::fp16> && !has_conversion<T, Lanes> ? 1 : 8;

  template <class Term>
  static CK_INLINE double sum_of(const Real* x, index_t count, Term term) {
    Wide totals[ways] = {};
    index_t i = 0;
    for (; i + ways * wide_lanes <= count; i += ways * wide_lanes) {
      CK_UNROLL_FULLY
      for (int way = 0; way < ways; ++way) totals[way] += term(doubles(x + i + way * wide_lanes));
    }
    for (; i + wide_lanes <= count; i += wide_lanes) totals[0] += term(doubles(x + i));
    double total =
        sum_of_lanes<double, wide_lanes>(totals[0] + totals[1] + (totals[2] + totals[3]));
    _Pragma("GCC unroll 1") for (; i < count; ++i) total += term(double(x[i]));
    return total;
  }

  template <class Pick>
  static CK_INLINE Real extreme(const Real* x, index_t count) {
    const auto better = [](auto a, auto b) CK_ALWAYS_INLINE {
      return (Pick::identity < 0 ? a > b : a < b) | (a != a) ? a : b;
    };
    Real result = Pick::identity;
    if (count < Lanes) {
      _Pragma("GCC unroll 1") for (index_t i = 0; i < count; ++i) result = Pick{}(result, x[i]);
      return result;
    }
    V found[ways];
    CK_UNROLL_FULLY
    for (V& each : found) each = load<Real, Lanes>(x + count - Lanes);
    index_t i = 0;
    for (; i + ways * Lanes <= count; i += ways * Lanes) {
      CK_UNROLL_FULLY
      for (int way = 0; way < ways; ++way)
        found[way] = better(load<Real, Lanes>(x + i + way * Lanes), found[way]);
    }
    for (; i + Lanes <= count; i += Lanes) found[0] = better(load<Real, Lanes>(x + i), found[0]);
    return fold_lanes<Real, Lanes>(better(better(found[0], found[1]), better(found[2], found[3])),
                                   better);
  }

  // The sum of `Count` vectors. Floats have 13 bits to spare for those of a 16-bit type, and hold
  // their mean, which cannot overflow.
  template <int Count, class T>
  static CK_INLINE void add_vectors(const T* x, offset_t stride,
                                    Wide (&totals)[Lanes / wide_lanes]) {
    Real means[Lanes];
    if constexpr (!is_same<T, Real>) {
      V mean = load<Real, Lanes>(x) * (Real(1) / Count);
      CK_UNROLL_FULLY
      for (int i = 1; i < Count; ++i) mean += load<Real, Lanes>(x + i * stride) * (Real(1) / Count);
      store_bytes(means, mean);
    }
    CK_UNROLL_FULLY
    for (int part = 0; part < Lanes / wide_lanes; ++part) {
      if constexpr (is_same<T, Real>) {
        CK_UNROLL_FULLY
        for (int i = 0; i < Count; ++i) totals[part] += doubles(x + i * stride + part * wide_lanes);
      } else {
        totals[part] += doubles(means + part * wide_lanes) * double(Count);
      }
    }
  }

  template <class T>
  static CK_INLINE double sum_of_row(const T* x, index_t count) {
    if constexpr (is_same<T, float>) {
      // Widening takes twice as long as reading, so it is done to sums of four, unless they
      // overflow.
      Wide totals[2] = {};
      index_t i = 0;
      for (; i + 4 * Lanes <= count; i += 4 * Lanes) {
        const auto at = [&](int nth)
                            CK_ALWAYS_INLINE { return load<T, Lanes>(x + i + nth * Lanes); };
        float sums[Lanes];
        store_bytes(sums, at(0) + at(1) + (at(2) + at(3)));
        totals[0] += doubles(sums), totals[1] += doubles(sums + wide_lanes);
      }
      const double total = sum_of_lanes<double, wide_lanes>(totals[0] + totals[1]);
      if (!is_finite(total)) return reduce(Reduction::sum, x, count);
      return i < count ? total + reduce(Reduction::sum, x + i, count - i) : total;
    } else if constexpr (is_same<T, Real>) {
      return reduce(Reduction::sum, x, count);
    } else {
      Wide totals[2] = {};
      index_t i = 0;
      for (; i + run<T> * Lanes <= count; i += run<T> * Lanes)
        add_vectors<run<T>>(x + i, Lanes, totals);
      for (; i + Lanes <= count; i += Lanes) add_vectors<1>(x + i, Lanes, totals);
      double total = sum_of_lanes<double, wide_lanes>(totals[0] + totals[1]);
      _Pragma("GCC unroll 1") for (; i < count; ++i) total += to_real<Real>(x[i]);
      return total;
    }
  }

  template <int Count, class T>
  static CK_INLINE void add_columns(const Block<const T> x, double* totals, index_t rows) {
    index_t row = 0;
    for (; row + Lanes <= rows; row += Lanes) {
      Wide own[Lanes / wide_lanes];
      CK_UNROLL_FULLY
      for (int i = 0; i < Lanes / wide_lanes; ++i)
        own[i] = load_bytes<Wide>(totals + row + i * wide_lanes);
      add_vectors<Count>(x.data + row, x.column_stride, own);
      CK_UNROLL_FULLY
      for (int i = 0; i < Lanes / wide_lanes; ++i)
        store_bytes(totals + row + i * wide_lanes, own[i]);
    }
    _Pragma("GCC unroll 1") for (; row < rows; ++row) {
      _Pragma("GCC unroll 1") for (int i = 0; i < Count; ++i) {
        totals[row] += to_real<Real>(x.data[row + i * x.column_stride]);
      }
    }
  }

  static CK_INLINE Wide doubles(const Real* x) { return load<double, wide_lanes>(x); }
};

}  // namespace
}  // namespace ck::cpu
