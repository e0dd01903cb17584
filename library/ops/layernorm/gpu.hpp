// Layer normalisation. The variance is taken about the mean, so a large mean costs no precision.
#pragma once

#include "kinds/rows/teams.hpp"

namespace ck::ops {

template <class P>
struct layernorm : tile::RowKernel<P> {
  using Real = accumulator_t<typename P::input0>;

  static CK_INLINE void run(const RowLaunch& launch, arch::Shared shared) {
    const tile::RowTeam<P> team(launch, shared);
    const tile::HeldRow<P> row(team, P::operand::x);
    const tile::NormalizedRow<P> out(team);
    const Real length = Real(launch.rows.length);
    const Real mean = row.total(Sum<Real>{}, [](Real x) CK_ALWAYS_INLINE { return x; }) / length;
    const Real squares =
        row.total(Sum<Real>{}, [=](Real x) CK_ALWAYS_INLINE { return (x - mean) * (x - mean); });
    const Real factor =
        inverse_deviation(squares / length, launch.rows.parameters[P::parameter::eps]);
    row.each([&](index_t column, auto x) CK_ALWAYS_INLINE { out.store(column, x, mean, factor); });
  }
};

}  // namespace ck::ops
