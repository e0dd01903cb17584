// What the kernels of a row op are given.
#pragma once

#include "ck/core/launch.hpp"

namespace ck {

struct RowOperand {
  void* data;
  offset_t stride[max_rank];
};

// Every operand is broadcast to `shape`; one with a value for each row has stride zero along it.
// Axes [0, outer_rank) count the rows and axes [outer_rank, rank) run along one row; axes that can
// be merged have been. Only an op with a parameter of type `axes` has more than one row axis.
struct RowArguments {
  RowOperand operands[max_operands];  // P::operand::NAME is an index of these,
  double parameters[max_parameters];  // and P::parameter::NAME of these
  index_t shape[max_rank];
  int outer_rank, rank;
  index_t rows, length;  // the products of the two parts of the shape

  CK_INLINE const RowOperand& result() const { return operands[0]; }
  CK_INLINE const RowOperand& first_input() const { return operands[1]; }
};

// A workgroup takes one segment of several rows, with a power of two of threads on each.
struct RowLaunch {
  RowArguments rows;
  Divisor shape[max_rank];
  Divisor segments;
  index_t segment_length;
  int lanes_log2;
  int across_rows;  // neighbouring threads take neighbouring rows, which is where memory is dense
  Partials partials;
};

}  // namespace ck
