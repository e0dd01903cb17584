// A function of one or two broadcast arrays.
#pragma once

#include "kinds/rows/blocks.hpp"

namespace ck::cpu {

template <class P>
struct elementwise {
  using Arguments = RowArguments;
  using T = typename P::input0;
  using Real = real_t<T>;

  static void run(const RowArguments& arguments, Context& context) {
    const Rows rows(arguments);
    const bool has_y = arguments.operands[P::operand::y].data != nullptr;
    const auto function = Function(arguments.parameters[P::parameter::function]);
    const Real number = Real(arguments.parameters[P::parameter::y]);
    // A transposed input is read in squares, so that both sides use whole cache lines.
    const bool squares = rows.interleaves(arguments.operands[P::operand::x]) ||
                         (has_y && rows.interleaves(arguments.operands[P::operand::y]));
    const index_t width = min(arguments.length, squares ? 64 : capacity);
    const index_t size = min(capacity / width, rows.height());
    const offset_t pieces = ceil_div(arguments.length, width);

    const auto run_piece = [&](offset_t index, void* scratch) {
      const RowGroup group = rows.group(index / pieces, size);
      const Range columns = range_at(index % pieces * width, width, arguments.length);
      const auto read = [&](const RowOperand& operand, Real* buffer) {
        return staged(context, rows.block<const T>(operand, group, columns.first), group.rows.count,
                      columns.count, buffer);
      };
      Real* buffer = static_cast<Real*>(scratch);
      const Block<const Real> x = read(arguments.operands[P::operand::x], buffer);
      Block<const Real> y = x;
      if (has_y) {
        y = read(arguments.operands[P::operand::y], buffer + capacity);
      } else if (is_binary(function)) {
        y = staged(context, Block<const Real>{&number, 0, 0}, 1, columns.count, buffer + capacity);
      }
      produce(context, rows.block<T>(arguments.operands[P::operand::out], group, columns.first),
              group.rows.count, columns.count, buffer + 2 * capacity, [&](const Block<Real>& out) {
                for (index_t row = 0; row < group.rows.count; ++row) {
                  routines<T>(context).apply(function, part_from(x, row, 0).data,
                                             part_from(y, row, 0).data, part_from(out, row, 0).data,
                                             columns.count);
                }
              });
    };
    for_each_item(context, rows.groups(size) * pieces, size * width, 3 * capacity * sizeof(Real),
                  run_piece);
  }

 private:
  static constexpr index_t capacity = 2048;  // three buffers stay in the first-level cache
};

}  // namespace ck::cpu
