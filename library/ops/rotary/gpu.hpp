// Rotary position embedding.
#pragma once

#include "kinds/rows/teams.hpp"

namespace ck::ops {

template <class P>
struct rotary : tile::RowKernel<P> {
  using T = typename P::input0;
  using Values = typename rotary::Values;
  static constexpr int width = rotary::RowKernel::width;

  static CK_INLINE void run(const RowLaunch& launch, arch::Shared shared) {
    const tile::RowTeam<P> team(launch, shared);
    const auto x = team.template view<T>(P::operand::x);
    const auto cos = team.template view<T>(P::operand::cos);
    const auto sin = team.template view<T>(P::operand::sin);
    const auto out = team.template view<T>(P::operand::out);
    const index_t half = launch.rows.length / 2, rest = launch.rows.length - half;
    const auto partner = [=](index_t i) CK_ALWAYS_INLINE { return i < rest ? i + half : i - rest; };
    CK_NO_UNROLL
    for (index_t column = team.begin; column < team.end; column += team.step()) {
      Vector<T, width> partners;
      if (half % width == 0) {
        partners = x.load_dense(partner(column));
      } else {
        CK_UNROLL
        for (int i = 0; i < width; ++i)
          partners[i] = arch::load_global<T>(x.at(partner(column + i)));
      }
      Values turned = convert_each<float>(partners);
      CK_UNROLL
      for (int i = 0; i < width; ++i) turned[i] = column + i < rest ? -turned[i] : turned[i];
      out.store(column, x.load(column) * cos.load(column) + turned * sin.load(column));
    }
  }
};

}  // namespace ck::ops
