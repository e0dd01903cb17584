// Normalises rows by a given mean and mean square, or about an estimate of the mean.
#pragma once

#include "kinds/rows/teams.hpp"

namespace ck::ops {

template <class P>
struct normalize : tile::RowKernel<P> {
  using Real = accumulator_t<typename P::input0>;

  static CK_INLINE void run(const RowLaunch& launch, arch::Shared shared) {
    const tile::RowTeam<P> team(launch, shared);
    const tile::NormalizedRow<P> out(team);
    const Real mean = team.template view<float, 1>(P::operand::mean).load(0)[0];
    const tile::HeldRow<P> row(team, P::operand::x);
    Real error = 0, variance;  // `error` is what `mean` lacks of the row's own
    if (launch.rows.operands[P::operand::mean_square].data) {
      variance = team.template view<float, 1>(P::operand::mean_square).load(0)[0] - mean * mean;
    } else {
      const Real length = Real(launch.rows.length);
      const auto offset = [=](Real x) CK_ALWAYS_INLINE { return x - mean; };
      error = row.total(Sum<Real>{}, offset) / length;
      const auto square = [=](Real x) CK_ALWAYS_INLINE {
        return (offset(x) - error) * (offset(x) - error);
      };
      variance = row.total(Sum<Real>{}, square) / length;
    }
    const Real factor = inverse_deviation(variance, launch.rows.parameters[P::parameter::eps]);
    row.each([&](index_t column, auto x) CK_ALWAYS_INLINE {
      out.store(column, x - broadcast<normalize::width>(mean), error, factor);
    });
  }
};

}  // namespace ck::ops
