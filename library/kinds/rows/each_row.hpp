// The short way to write a row op for the CPU: plain loops over rows of any type and stride.
// blocks.hpp and passes.hpp are faster, as they convert whole blocks with vector instructions.
#pragma once

#include "ck/core/functions.hpp"
#include "kinds/rows/blocks.hpp"

namespace ck::cpu {

// One row of an operand.
template <class T>
struct RowView {
  T* data;  // null if the operand is absent
  offset_t stride;

  CK_INLINE accumulator_t<T> load(index_t column) const { return widen(data[column * stride]); }

  template <class Real>
  CK_INLINE void store(index_t column, Real value) const {
    data[column * stride] = convert<T>(value);
  }
};

// The columns [begin, end) of one row.
struct RowPart {
  const RowArguments& arguments;
  index_t row, begin, end;

  // By its P::operand::NAME. An operand with one value for each row has it in column 0.
  template <class T>
  CK_INLINE RowView<T> view(int slot) const {
    const RowOperand& operand = arguments.operands[slot];
    T* const data = static_cast<T*>(operand.data);
    const offset_t offset = flat_offset(operand, arguments.shape, 0, arguments.outer_rank, row);
    return {data ? data + offset : nullptr, operand.stride[arguments.rank - 1]};
  }
};

// Calls body(part) for parts of up to `width` columns, on the runtime's threads.
template <class Body>
void for_each_part(const RowArguments& arguments, Context& context, const Body& body,
                   index_t width = 1 << 14) {
  const offset_t parts = max(ceil_div<offset_t>(arguments.length, width), offset_t{1});
  for_each_item(context, arguments.rows * parts, min(arguments.length, width), 0,
                [&](offset_t index, void*) {
                  const Range columns = range_at(index % parts * width, width, arguments.length);
                  const index_t begin = index_t(columns.first);
                  body(RowPart{arguments, index_t(index / parts), begin, begin + columns.count});
                });
}

// The same for whole rows.
template <class Body>
void for_each_row(const RowArguments& arguments, Context& context, const Body& body) {
  for_each_part(arguments, context, body, max(arguments.length, 1));
}

}  // namespace ck::cpu
