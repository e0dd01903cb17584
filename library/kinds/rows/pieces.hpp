// Cuts a map of elements into pieces that stay in the first-level cache.
#pragma once

#include "kinds/rows/blocks.hpp"

namespace ck::cpu {

struct Piece {
  static constexpr index_t capacity = 2048;  // in elements
  const RowArguments& arguments;
  const Context& context;
  const Rows& rows;
  RowGroup group;
  Range columns;

  // An operand as contiguous rows: itself if possible, or else a copy in `buffer`.
  template <class T>
  CK_INLINE Block<const real_t<T>> read(int slot, real_t<T>* buffer) const {
    return staged(context, rows.block<const T>(arguments.operands[slot], group, columns.first),
                  group.rows.count, columns.count, buffer);
  }

  // Calls fill(row, to) for each row of a result.
  template <class T, class Fill>
  CK_INLINE void write(int slot, real_t<T>* buffer, const Fill& fill) const {
    produce(context, rows.block<T>(arguments.operands[slot], group, columns.first),
            group.rows.count, columns.count, buffer, [&](const Block<real_t<T>>& to) {
              for (index_t row = 0; row < group.rows.count; ++row) {
                fill(row, part_from(to, row, 0).data);
              }
            });
  }
};

// Calls body(piece, memory) on the runtime's threads. The memory holds `buffers` pieces.
template <class Value, class Body>
void for_each_piece(const RowArguments& arguments, Context& context, int buffers,
                    const Body& body) {
  const Rows rows(arguments);
  // A transposed input is read in squares, so that both sides use whole cache lines.
  bool squares = false;
  for (const RowOperand& operand : arguments.operands) squares |= rows.interleaves(operand);
  const index_t width = min(arguments.length, squares ? 64 : Piece::capacity);
  const index_t size = min(Piece::capacity / width, rows.height());
  const offset_t pieces = ceil_div(arguments.length, width);
  for_each_item(context, rows.groups(size) * pieces, size * width,
                buffers * Piece::capacity * sizeof(Value), [&](offset_t index, void* scratch) {
                  const Range columns = range_at(index % pieces * width, width, arguments.length);
                  body(Piece{arguments, context, rows, rows.group(index / pieces, size), columns},
                       static_cast<Value*>(scratch));
                });
}

}  // namespace ck::cpu
