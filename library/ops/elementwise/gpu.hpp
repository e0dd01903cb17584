// A function of one or two arrays. The function is a run-time choice, so one kernel has them all.
#pragma once

#include "kinds/rows/teams.hpp"

namespace ck::ops {

template <class P>
struct elementwise : tile::RowKernel<P> {
  using T = typename P::input0;

  static CK_INLINE void run(const RowLaunch& launch, arch::Shared shared) {
    const tile::RowTeam<P> team(launch, shared);
    const auto x = team.template view<T>(P::operand::x);
    const auto y = team.template view<T>(P::operand::y);
    const auto out = team.template view<T>(P::operand::out);
    const auto number = accumulator_t<T>(launch.rows.parameters[P::parameter::y]);
    const auto chosen = Function(launch.rows.parameters[P::parameter::function]);
    CK_NO_UNROLL
    for (index_t column = team.begin; column < team.end; column += team.step()) {
      auto values = x.load(column);
      const auto others = y.data ? y.load(column) : broadcast<elementwise::width>(number);
      visit<accumulator_t<T>>(
          chosen, [&](auto function) CK_ALWAYS_INLINE { values = map(function, values, others); });
      out.store(column, values);
    }
  }
};

}  // namespace ck::ops
