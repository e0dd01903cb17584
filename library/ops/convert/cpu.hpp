// A copy that converts its elements.
#pragma once

#include "kinds/rows/pieces.hpp"

namespace ck::cpu {

template <class P>
struct converting_copy {
  using Arguments = RowArguments;
  using From = typename P::input0;
  using To = typename P::output;

  static void run(const RowArguments& arguments, Context& context) {
    for_each_piece<double>(arguments, context, 2, [&](const Piece& piece, double* buffers) {
      const auto x = piece.read<From>(P::operand::x, reinterpret_cast<real_t<From>*>(buffers));
      auto* const spare = reinterpret_cast<real_t<To>*>(buffers + Piece::capacity);
      piece.write<To>(P::operand::out, spare, [&](index_t row, real_t<To>* out) {
        const real_t<From>* from = part_from(x, row, 0).data;
        for (index_t i = 0; i < piece.columns.count; ++i) out[i] = real_t<To>(from[i]);
      });
    });
  }
};

}  // namespace ck::cpu
