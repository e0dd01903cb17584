// Normalisation by a given mean and mean square.
#pragma once

#include "ck/core/functions.hpp"
#include "ops/layernorm/cpu.hpp"

namespace ck::cpu {

template <class P>
struct normalize {
  using Arguments = RowArguments;
  using T = typename P::input0;

  static void run(const RowArguments& arguments, Context& context) {
    if (!arguments.operands[P::operand::mean_square].data)
      return layernorm<P>::run(arguments, context);
    const Rows rows(arguments);
    RowPasses<T>::for_each_group(arguments, context, [&](RowPasses<T>& passes) {
      const auto means =
          rows.block<const float>(arguments.operands[P::operand::mean], passes.group(), 0);
      const auto squares =
          rows.block<const float>(arguments.operands[P::operand::mean_square], passes.group(), 0);
      Standardization by[max_group_rows];
      for (index_t row = 0; row < passes.group().rows.count; ++row) {
        const double mean = *part_from(means, row, 0).data;
        const double variance = *part_from(squares, row, 0).data - mean * mean;
        by[row] = {mean, inverse_deviation(variance, arguments.parameters[P::parameter::eps])};
      }
      passes.write_standardized(by, P::operand::gamma, P::operand::beta);
    });
  }
};

}  // namespace ck::cpu
