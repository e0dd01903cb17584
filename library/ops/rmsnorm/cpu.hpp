// Normalisation by the root mean square, which is summed in fp64.
#pragma once

#include "ck/core/functions.hpp"
#include "kinds/rows/passes.hpp"

namespace ck::cpu {

template <class P>
struct rmsnorm {
  using Arguments = RowArguments;
  using T = typename P::input0;

  static void run(const RowArguments& arguments, Context& context) {
    RowPasses<T>::for_each_group(arguments, context, [&](RowPasses<T>& passes) {
      double squares[max_group_rows] = {};
      passes.scan([&](const auto& span) {
        squares[span.row] += routines<T>(context).square_deviation(span.x, 0, span.columns.count);
      });
      const double eps = arguments.parameters[P::parameter::eps];
      Standardization by[max_group_rows];
      for (index_t row = 0; row < passes.group().rows.count; ++row) {
        by[row] = {0, inverse_deviation(squares[row] / arguments.length, eps)};
      }
      passes.write_standardized(by, P::operand::gamma, -1);
    });
  }
};

}  // namespace ck::cpu
