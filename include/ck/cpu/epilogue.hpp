// Takes finished sums through an epilogue of ck/core/epilogues.hpp to the output.
#pragma once

#include "ck/core/epilogues.hpp"
#include "ck/cpu/kernel.hpp"

namespace ck::cpu {

// Where one block of sums goes, and the D operands that belong to it. An absent one has no data.
template <class Epilogue, class Output>
struct Destination {
  using D0 = typename Epilogue::template d0_type<Output>;
  using D1 = typename Epilogue::template d1_type<Output>;
  using Sum = accumulator_t<Output>;

  Block<Output> out;
  Block<const D0> d0;
  Block<const D1> d1;

  PlainResult plain(const EpilogueScalars& scalars) const {
    bool adds = is_same<Epilogue, epilogue::none> || is_same<Epilogue, epilogue::bias>;
    if constexpr (requires { Epilogue::only_adds(scalars); }) adds = Epilogue::only_adds(scalars);
    const bool one_row = !d0.data || (d0.row_stride == 0 && d0.column_stride == 1);
    if (!adds || !one_row || out.column_stride != 1) return {};
    return {out.data, out.row_stride, d0.data};
  }

  void finish(const Context& context, const EpilogueScalars& scalars, const Block<const Sum>& sums,
              index_t rows, index_t columns) const {
    if constexpr (is_same<Epilogue, epilogue::none>) {
      copy(context, sums, out, rows, columns);
    } else {
      if constexpr (requires { Epilogue::only_adds(scalars); }) {
        if (!d0.data && Epilogue::only_adds(scalars))
          return copy(context, sums, out, rows, columns);
      }
      const index_t width = min(columns, capacity), height = capacity / width;
      for (index_t row = 0; row < rows; row += height) {
        if (out.row_stride == columns) expect(rows + row, min(height, rows - row) * columns);
        for (index_t column = 0; column < columns; column += width) {
          finish_piece(context, scalars, sums, range_at(row, height, rows),
                       range_at(column, width, columns));
        }
      }
    }
  }

 private:
  using Wide0 = accumulator_t<D0>;
  using Wide1 = accumulator_t<D1>;
  static constexpr index_t capacity = 1024;  // elements in each of three buffers on the stack

  struct Piece {
    Block<const Sum> sums;
    Block<const Wide0> d0;
    Block<const Wide1> d1;
    Block<Sum> out;
    index_t rows, columns;
    EpilogueScalars scalars;
  };

  // Whole rows are followed by as many more, and stores would wait for each of their lines.
  void expect(offset_t row, index_t count) const {
    const Output* const first = part_from(out, row, 0).data;
    for (index_t i = 0; i < count; i += 64 / sizeof(Output)) __builtin_prefetch(first + i, 0, 2);
  }

  template <class Wide, class T>
  static CK_INLINE Block<const Wide> operand(const Context& context, const Block<const T>& block,
                                             Range rows, Range columns, Wide absent, Wide* buffer) {
    if (block.data) {
      return staged(context, part_from(block, rows.first, columns.first), rows.count, columns.count,
                    buffer);
    }
    return staged(context, Block<const Wide>{&absent, 0, 0}, rows.count, columns.count, buffer);
  }

  void finish_piece(const Context& context, const EpilogueScalars& scalars,
                    const Block<const Sum>& sums, Range rows, Range columns) const {
    alignas(64) Wide0 d0_buffer[capacity];
    alignas(64) Wide1 d1_buffer[capacity];
    alignas(64) Sum out_buffer[capacity];
    Piece piece{
        part_from(sums, rows.first, columns.first), {}, {}, {}, rows.count, columns.count, scalars};
    if constexpr (Epilogue::operands > 0) {
      piece.d0 = operand(context, d0, rows, columns, Wide0(0), d0_buffer);
    }
    if constexpr (Epilogue::operands > 1) {
      const Wide1 absent = Epilogue::template absent_d1<Wide1>(scalars);
      piece.d1 = operand(context, d1, rows, columns, absent, d1_buffer);
    }
    produce(context, part_from(out, rows.first, columns.first), rows.count, columns.count,
            out_buffer, [&](const Block<Sum>& target) {
              piece.out = target;
              vectorized(context, [piece]() CK_ALWAYS_INLINE { apply(piece); });
            });
  }

  static CK_INLINE void apply(const Piece piece) {
    for (index_t row = 0; row < piece.rows; ++row) {
      const Sum* sums = part_from(piece.sums, row, 0).data;
      const Wide0* d0 = part_from(piece.d0, row, 0).data;
      const Wide1* d1 = part_from(piece.d1, row, 0).data;
      Sum* out = part_from(piece.out, row, 0).data;
      CK_INDEPENDENT
      for (index_t i = 0; i < piece.columns; ++i) {
        out[i] = Epilogue::apply(sums[i], Epilogue::operands > 0 ? d0[i] : Wide0(0),
                                 Epilogue::operands > 1 ? d1[i] : Wide1(0), piece.scalars);
      }
    }
  }
};

}  // namespace ck::cpu
