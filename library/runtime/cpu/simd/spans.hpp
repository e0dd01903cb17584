// The arithmetic of row ops, as plain loops that the compiler vectorises.
#pragma once

#include "sums.hpp"

namespace ck::cpu {
namespace {

template <class Real, int Lanes>
struct Spans {
  // The last values are filled up to a vector, so that no function is compiled a second time.
  static void apply(Function function, const Real* x, const Real* y, Real* to, index_t count) {
    const index_t whole = count & -Lanes, rest = count - whole;
    apply_whole(function, x, y, to, whole);
    if (rest == 0) return;
    Real last[2][Lanes] = {};
    __builtin_memcpy(last[0], x + whole, sizeof(Real) * rest);
    __builtin_memcpy(last[1], y + whole, sizeof(Real) * rest);
    apply_whole(function, last[0], last[1], last[0], Lanes);
    __builtin_memcpy(to + whole, last[0], sizeof(Real) * rest);
  }

  [[gnu::noinline]] static void apply_whole(Function function, const Real* x, const Real* y,
                                            Real* to, index_t count) {
    const auto whole = unsigned(count) & -unsigned(Lanes);
    visit<Real>(function, [=](auto f) CK_ALWAYS_INLINE {
      CK_INDEPENDENT
      for (unsigned i = 0; i < whole; ++i) to[i] = f(x[i], y[i]);
    });
  }

  static void accumulate(Reduction reduction, const Real* x, double* totals, index_t count) {
    visit<double>(reduction, [=](auto combine) CK_ALWAYS_INLINE {
      CK_INDEPENDENT
      for (index_t i = 0; i < count; ++i) totals[i] = combine(totals[i], x[i]);
    });
  }

  static double exponentiate(const Real* x, Real shift, Real* to, index_t count) {
    CK_INDEPENDENT
    for (index_t i = 0; i < count; ++i) to[i] = ck::exp(x[i] - shift);
    return Sums<Real, Lanes>::reduce(Reduction::sum, to, count);
  }

  static void standardize(const Real* x, Standardization by, const Real* gamma, const Real* beta,
                          Real* to, index_t count) {
    // In two parts, the centre keeps its accuracy when it is far larger than the deviation.
    const Real high = by.center, low = is_finite(high) ? by.center - high : 0, scale = by.scale;
    CK_INDEPENDENT
    for (index_t i = 0; i < count; ++i) {
      Real value = (x[i] - high - low) * scale;
      if (gamma) value *= gamma[i];
      if (beta) value += beta[i];
      to[i] = value;
    }
  }
};

}  // namespace
}  // namespace ck::cpu
