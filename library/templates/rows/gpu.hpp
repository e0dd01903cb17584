// The kernel for AMD and NVIDIA GPUs. Without this file, the op is for the CPU alone.
#pragma once

#include "kinds/rows/teams.hpp"

namespace ck::ops {

// P describes one instance: its data types, its tile, and the names of op.toml.
template <class P>
struct my_op_kernel : tile::RowKernel<P> {
  using T = typename P::input0;
  using Real = accumulator_t<T>;  // float, for fp16 and bf16 too

  static CK_INLINE void run(const RowLaunch& launch, arch::Shared shared) {
    const tile::RowTeam<P> team(launch, shared);  // the threads that share a part of a row
    const auto x = team.template view<T>(P::operand::x);
    const auto y = team.template view<T>(P::operand::y);
    const auto out = team.template view<T>(P::operand::out);
    const Real alpha = Real(launch.rows.parameters[P::parameter::alpha]);
    // Nothing may stay a call on a GPU, hence CK_INLINE and CK_ALWAYS_INLINE.
    const auto formula = [=](Real a, Real b) CK_ALWAYS_INLINE { return alpha * a + b; };
    for (index_t column = team.begin; column < team.end; column += team.step()) {
      out.store(column, map(formula, x.load(column), y.load(column)));  // a short vector at a time
    }
  }
};

}  // namespace ck::ops
