// Rotary position embedding, as two maps: each half of the rows with its partners.
#pragma once

#include "kinds/rows/pieces.hpp"

namespace ck::cpu {

template <class P>
struct rotary {
  using Arguments = RowArguments;
  using T = typename P::input0;

  static void run(const RowArguments& arguments, Context& context) {
    const index_t half = arguments.length / 2, rest = arguments.length - half;
    turn(arguments, context, {0, rest}, half, -1);
    if (half > 0) turn(arguments, context, {rest, half}, 0, 1);
  }

 private:
  static constexpr int partners = P::operand::sin + 1;  // a slot that the op leaves free

  static void turn(RowArguments part, Context& context, Range columns, index_t first_partner,
                   float sign) {
    part.operands[partners] = part.operands[P::operand::x];
    for (int slot = 0; slot <= partners; ++slot) {
      RowOperand& operand = part.operands[slot];
      const offset_t first = slot == partners ? first_partner : columns.first;
      operand.data = static_cast<T*>(operand.data) + first * operand.stride[part.rank - 1];
    }
    part.length = part.shape[part.rank - 1] = columns.count;
    for_each_piece<float>(part, context, partners + 1, [&](const Piece& piece, float* buffers) {
      Block<const float> in[partners + 1];
      for (int slot = 1; slot <= partners; ++slot)
        in[slot] = piece.read<T>(slot, buffers + slot * Piece::capacity);
      piece.write<T>(P::operand::out, buffers, [&](index_t row, float* __restrict out) {
        const auto line = [&](int slot) { return part_from(in[slot], row, 0).data; };
        const float *x = line(P::operand::x), *cos = line(P::operand::cos);
        const float *other = line(partners), *sin = line(P::operand::sin);
        for (index_t i = 0; i < piece.columns.count; ++i)
          out[i] = x[i] * cos[i] + sign * other[i] * sin[i];
      });
    });
  }
};

}  // namespace ck::cpu
