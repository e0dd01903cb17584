// What the arguments of every kind are made of. A kernel is handed one validated problem, in the
// same form on every platform.
//
// Strides count elements and may be zero (broadcast) or negative; the stride of an axis of length
// one is zero. Pointers are aligned to their element. The result is never empty, though a summed
// axis may be. An optional operand that is absent has a null pointer.
#pragma once

#include "ck/core/number.hpp"

namespace ck {

using index_t = int;
using offset_t = long long;

inline constexpr int max_rank = 8, max_operands = 8, max_parameters = 12;

// The run-time constants of an epilogue (ck/core/epilogues.hpp says which reads which).
struct EpilogueScalars {
  double alpha;
  double beta;
  int relu;
  int zero_point;
};

// One matrix. `data` is null if the operand is absent.
template <class T>
struct MatrixView {
  T* data;
  offset_t row_stride, column_stride;

  CK_INLINE T* at(index_t row, index_t column) const {
    return data + row * row_stride + column * column_stride;
  }
  CK_INLINE bool repeats_row() const { return row_stride == 0; }
  CK_INLINE MatrixView transposed() const { return {data, column_stride, row_stride}; }
};

}  // namespace ck
