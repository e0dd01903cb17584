// The kernel for the CPU. Without this file, the op is for GPUs alone.
#pragma once

#include "kinds/rows/each_row.hpp"

namespace ck::cpu {

// P describes one instance: its data types, and the names of op.toml.
template <class P>
struct my_op_kernel {
  using Arguments = RowArguments;
  using T = typename P::input0;
  using Real = accumulator_t<T>;  // float, for fp16 and bf16 too

  static void run(const RowArguments& arguments, Context& context) {
    const Real alpha = Real(arguments.parameters[P::parameter::alpha]);
    // Threads share the parts out. for_each_row gives whole rows.
    for_each_part(arguments, context, [&](const RowPart& part) {
      const auto x = part.view<T>(P::operand::x);
      const auto y = part.view<T>(P::operand::y);
      const auto out = part.view<T>(P::operand::out);
      for (index_t column = part.begin; column < part.end; ++column) {
        out.store(column, alpha * x.load(column) + y.load(column));
      }
    });
  }
};

}  // namespace ck::cpu
