// A copy that converts its elements.
#pragma once

#include "kinds/rows/teams.hpp"

namespace ck::ops {

template <class P>
struct converting_copy : tile::RowKernel<P> {
  static CK_INLINE void run(const RowLaunch& launch, arch::Shared shared) {
    const tile::RowTeam<P> team(launch, shared);
    const auto x = team.template view<typename P::input0>(P::operand::x);
    const auto out = team.template view<typename P::output>(P::operand::out);
    CK_NO_UNROLL
    for (index_t column = team.begin; column < team.end; column += team.step()) {
      out.store(column, x.load(column));
    }
  }
};

}  // namespace ck::ops
