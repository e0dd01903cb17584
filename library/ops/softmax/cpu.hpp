// Softmax. The row's maximum is taken off first, so nothing overflows and a -inf mask gives zero.
#pragma once

#include "ck/core/math.hpp"
#include "kinds/rows/passes.hpp"

namespace ck::cpu {

template <class P>
struct softmax {
  using Arguments = RowArguments;
  using T = typename P::input0;
  using Real = real_t<T>;
  using Span = typename RowPasses<T>::Span;

  static void run(const RowArguments& arguments, Context& context) {
    const Routines<Real>& loops = routines<T>(context);
    RowPasses<T>::for_each_group(arguments, context, [&](RowPasses<T>& passes) {
      Real largest[max_group_rows];
      double sums[max_group_rows] = {};
      passes.scan([&](const Span& span) {
        const auto part = Real(loops.reduce(Reduction::max, span.x, span.columns.count));
        largest[span.row] = span.columns.first == 0 ? part : maximum(largest[span.row], part);
      });
      const auto exponentiate = [&](const Span& span) {
        return loops.exponentiate(span.x, largest[span.row], span.spare, span.columns.count);
      };
      passes.scan([&](const Span& span) { sums[span.row] += exponentiate(span); });
      passes.write([&](const Span& span, Real* to) {
        if (!passes.held()) exponentiate(span);
        loops.standardize(span.spare, {0, 1 / sums[span.row]}, nullptr, nullptr, to,
                          span.columns.count);
      });
    });
  }
};

}  // namespace ck::cpu
