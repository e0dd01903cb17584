// The operands of the row ops as stacks of two-dimensional blocks, so that short rows and rows with
// a stride are converted many at a time.
#pragma once

#include "ck/cpu/kernel.hpp"
#include "kinds/rows/arguments.hpp"

namespace ck::cpu {

// The offset of the `index`th element, in C order, of the axes [first, last) of a row operand.
CK_INLINE offset_t flat_offset(const RowOperand& operand, const index_t* shape, int first, int last,
                               index_t index) {
  offset_t offset = 0;
  for (int axis = last - 1; axis > first; --axis) {
    offset += index % shape[axis] * operand.stride[axis];
    index /= shape[axis];
  }
  return first < last ? offset + index * operand.stride[first] : 0;
}

// Neighbours along the last outer axis. `plane` counts the axes before that one.
struct RowGroup {
  index_t plane;
  Range rows;
};

class Rows {
 public:
  explicit Rows(const RowArguments& arguments)
      : arguments_(arguments),
        axis_(arguments.outer_rank - 1),
        height_(axis_ < 0 ? 1 : arguments.shape[axis_]) {}

  // The number of rows in a plane.
  index_t height() const { return height_; }

  offset_t groups(index_t size) const {
    return offset_t(arguments_.rows / height_) * ceil_div(height_, size);
  }

  RowGroup group(offset_t index, index_t size) const {
    const index_t in_plane = ceil_div(height_, size);
    return {index_t(index) / in_plane, range_at(index_t(index) % in_plane * size, size, height_)};
  }

  // Its columns run along the last axis.
  template <class T>
  Block<T> block(const RowOperand& operand, const RowGroup& group, offset_t column) const {
    const offset_t plane = flat_offset(operand, arguments_.shape, 0, axis_, group.plane);
    const Block<T> whole{static_cast<T*>(operand.data) + plane, row_stride(operand),
                         column_stride(operand)};
    return part_from(whole, group.rows.first, column);
  }

  // Whether the operand's rows lie side by side in memory.
  bool interleaves(const RowOperand& operand) const {
    return row_stride(operand) != 0 &&
           magnitude(row_stride(operand)) < magnitude(column_stride(operand));
  }

 private:
  offset_t row_stride(const RowOperand& operand) const {
    return axis_ < 0 ? 0 : operand.stride[axis_];
  }
  offset_t column_stride(const RowOperand& operand) const {
    return operand.stride[arguments_.rank - 1];
  }

  const RowArguments& arguments_;
  int axis_;
  index_t height_;
};

}  // namespace ck::cpu
