// A function of one or two broadcast arrays.
#pragma once

#include "kinds/rows/pieces.hpp"

namespace ck::cpu {

template <class P>
struct elementwise {
  using Arguments = RowArguments;
  using T = typename P::input0;
  using Real = real_t<T>;

  static void run(const RowArguments& arguments, Context& context) {
    const auto function = Function(arguments.parameters[P::parameter::function]);
    const Real number = Real(arguments.parameters[P::parameter::y]);
    for_each_piece<Real>(arguments, context, 3, [&](const Piece& piece, Real* buffer) {
      const index_t count = piece.columns.count;
      const Block<const Real> x = piece.read<T>(P::operand::x, buffer);
      Block<const Real> y = x;
      if (arguments.operands[P::operand::y].data) {
        y = piece.read<T>(P::operand::y, buffer + Piece::capacity);
      } else if (is_binary(function)) {
        y = staged(context, Block<const Real>{&number, 0, 0}, 1, count, buffer + Piece::capacity);
      }
      piece.write<T>(P::operand::out, buffer + 2 * Piece::capacity, [&](index_t row, Real* out) {
        routines<T>(context).apply(function, part_from(x, row, 0).data, part_from(y, row, 0).data,
                                   out, count);
      });
    });
  }
};

}  // namespace ck::cpu
