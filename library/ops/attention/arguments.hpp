// What host.hpp hands to the kernels.
#pragma once

#include "ck/core/launch.hpp"

namespace ck::attention {

inline constexpr int max_head_size = 256;

// A head of q, in one entry of the two batch axes that a kernel knows.
struct Head {
  index_t outer, inner, index;
};

// A stack of matrices.
struct Operand {
  void* data;
  offset_t outer_stride, inner_stride, head_stride, row_stride, column_stride;
  Divisor sharing;  // how many heads of q one of its own serves
  int wide;         // whether its rows can be moved in whole chunks

  CK_INLINE offset_t offset(Head head) const {
    return head.outer * outer_stride + head.inner * inner_stride +
           sharing.divide(head.index).quotient * head_stride;
  }
  template <class T>
  CK_INLINE MatrixView<T> matrix(Head head) const {
    return {static_cast<T*>(data) + offset(head), row_stride, column_stride};
  }
};

struct Arguments {
  Operand out, q, k, v, mask;
  index_t outer, inner, heads, queries, keys, key_size, value_size;
  index_t group;   // so many neighbouring heads of q have the same keys and values
  int mask_bytes;  // of an element: 1 for bool, and 0 without a mask
  int causal;
  float scale;
};

}  // namespace ck::attention
