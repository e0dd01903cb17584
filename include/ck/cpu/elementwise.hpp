// A function of one or two broadcast arrays.
#pragma once

#include "ck/cpu/rows.hpp"

namespace ck::cpu {

template <class Instance>
struct elementwise {
  using Arguments = RowArguments;
  using T = typename Instance::input0;
  using Real = real_t<T>;

  static void run(const RowArguments& arguments, Context& context) {
    const Rows rows(arguments);
    const bool has_y = arguments.y.data != nullptr;
    const Real number = Real(arguments.number);
    // A transposed input is read in squares, so that both sides use whole cache lines.
    const bool squares = rows.interleaves(arguments.x) || (has_y && rows.interleaves(arguments.y));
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
      const Block<const Real> x = read(arguments.x, buffer);
      Block<const Real> y = x;
      if (has_y) {
        y = read(arguments.y, buffer + capacity);
      } else if (is_binary(arguments.function)) {
        y = staged(context, Block<const Real>{&number, 0, 0}, 1, columns.count, buffer + capacity);
      }
      produce(context, rows.block<T>(arguments.out, group, columns.first), group.rows.count,
              columns.count, buffer + 2 * capacity, [&](const Block<Real>& out) {
                for (index_t row = 0; row < group.rows.count; ++row) {
                  routines<T>(context).apply(arguments.function, part_from(x, row, 0).data,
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
