// Layer normalisation. The variance is summed around the mean, in fp64, so it does not cancel.
#pragma once

#include "ck/core/functions.hpp"
#include "kinds/rows/passes.hpp"

namespace ck::cpu {

template <class P>
struct layernorm {
  using Arguments = RowArguments;
  using T = typename P::input0;
  using Span = typename RowPasses<T>::Span;

  static void run(const RowArguments& arguments, Context& context) {
    const Routines<real_t<T>>& loops = routines<T>(context);
    RowPasses<T>::for_each_group(arguments, context, [&](RowPasses<T>& passes) {
      double sums[max_group_rows] = {}, squares[max_group_rows] = {};
      const auto mean = [&](index_t row) { return sums[row] / arguments.length; };
      passes.scan([&](const Span& span) {
        sums[span.row] += loops.reduce(Reduction::sum, span.x, span.columns.count);
      });
      passes.scan([&](const Span& span) {
        squares[span.row] += loops.square_deviation(span.x, mean(span.row), span.columns.count);
      });
      Standardization by[max_group_rows];
      for (index_t row = 0; row < passes.group().rows.count; ++row) {
        by[row] = {mean(row), inverse_deviation(squares[row] / arguments.length,
                                                arguments.parameters[P::parameter::eps])};
      }
      passes.write_standardized(by, P::operand::gamma, P::operand::beta);
    });
  }
};

}  // namespace ck::cpu
