// The arithmetic of row ops, as plain loops that the compiler vectorises.
#pragma once

#include "sums.hpp"

namespace ck::cpu {
namespace {

template <class Real, int Lanes>
struct Spans {
  static void apply(Function function, const Real* x, const Real* y, Real* to, index_t count) {
    visit<Real>(function, [=](auto f) CK_ALWAYS_INLINE {
      CK_INDEPENDENT
      for (index_t i = 0; i < count; ++i) to[i] = f(x[i], y[i]);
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
