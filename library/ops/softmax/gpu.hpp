// Softmax along a row. The largest value is subtracted first, so nothing overflows.
#pragma once

#include "kinds/rows/teams.hpp"

namespace ck::ops {

template <class P>
struct softmax : tile::RowKernel<P> {
  using Real = accumulator_t<typename P::input0>;

  // One instruction, which skips NaN. A NaN still reaches every result, through the sum.
  struct Largest {
    static constexpr Real identity = -infinity<Real>;
    CK_INLINE float operator()(float a, float b) const { return __builtin_fmaxf(a, b); }
    CK_INLINE double operator()(double a, double b) const { return __builtin_fmax(a, b); }
  };

  static CK_INLINE void run(const RowLaunch& launch, arch::Shared shared) {
    const tile::RowTeam<P> team(launch, shared);
    const tile::HeldRow<P> row(team, P::operand::x);
    const auto out = team.template view<typename P::output>(P::operand::out);
    const Real largest = row.total(Largest{}, [](Real x) CK_ALWAYS_INLINE { return x; });
    const auto weight = [=](Real x) CK_ALWAYS_INLINE { return fast_exp(x - largest); };
    const Real factor = reciprocal(row.total(Sum<Real>{}, weight));
    row.each([&](index_t column, auto x) CK_ALWAYS_INLINE {
      out.store(column, map(weight, x) * broadcast<softmax::width>(factor));
    });
  }
};

}  // namespace ck::ops
