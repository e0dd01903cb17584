// A matrix as the rows and terms that a Stager reads.
#pragma once

#include "ck/core/arguments.hpp"

namespace ck::tile {

// A wide tile knows that the stride of its contiguous axis is one.
template <class T, bool Wide, bool AlongK>
struct MatrixSource {
  using Element = T;
  using Row = const T*;
  static constexpr bool read_by_many = true;
  MatrixView<const T> view;
  index_t rows;

  CK_INLINE Row row(index_t i) const {
    return view.data + (Wide && !AlongK ? i : i * view.row_stride);
  }
  CK_INLINE offset_t term(index_t k) const { return Wide && AlongK ? k : k * view.column_stride; }
  static CK_INLINE bool contains(Row, offset_t) { return true; }
  static CK_INLINE const T* at(Row row, offset_t term) { return row + term; }
};

}  // namespace ck::tile
