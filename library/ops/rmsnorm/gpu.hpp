// Normalisation by the root mean square.
#pragma once

#include "kinds/rows/teams.hpp"

namespace ck::ops {

template <class P>
struct rmsnorm : tile::RowKernel<P> {
  using T = typename P::input0;
  using Real = accumulator_t<T>;

  static CK_INLINE void run(const RowLaunch& launch, arch::Shared shared) {
    const tile::RowTeam<P> team(launch, shared);
    const tile::HeldRow<P> row(team, P::operand::x);
    const auto gamma = team.template view<T>(P::operand::gamma);
    const auto out = team.template view<T>(P::operand::out);
    const Real squares = row.total(Sum<Real>{}, [](Real x) CK_ALWAYS_INLINE { return x * x; });
    const Real factor = inverse_deviation(squares / Real(launch.rows.length),
                                          launch.rows.parameters[P::parameter::eps]);
    row.each([&](index_t column, auto x) CK_ALWAYS_INLINE {
      x = x * broadcast<rmsnorm::width>(factor);
      out.store(column, gamma.data ? x * convert_each<Real>(gamma.load_dense(column)) : x);
    });
  }
};

}  // namespace ck::ops
