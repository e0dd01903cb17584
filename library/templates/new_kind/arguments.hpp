// What host.hpp hands to the kernels.
#pragma once

#include "ck/core/launch.hpp"

namespace ck {

struct my_op_arguments {
  void *x, *out;
  offset_t x_strides[2], out_strides[2];  // in elements
  index_t elements;
  Divisor columns;  // of the result; GPUs have no integer divider

  // Moves the result's `index`th element.
  template <class T>
  CK_INLINE void move(index_t index) const {
    const auto [row, column] = columns.divide(index);
    static_cast<T*>(out)[row * out_strides[0] + column * out_strides[1]] =
        static_cast<const T*>(x)[column * x_strides[0] + row * x_strides[1]];
  }
};

}  // namespace ck
