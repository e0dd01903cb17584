// A loop nest over several operands, which can be reordered and shortened.
#pragma once

#include "ck/host/call.hpp"

namespace ck::host {

struct Axis {
  int64_t length;
  int64_t strides[CK_MAX_OPERANDS];  // by slot
};

// Outermost first.
struct Axes {
  int rank = 0;
  Axis axis[CK_MAX_RANK];

  // An axis of length one is no loop.
  void add(const Axis& inner) {
    if (inner.length != 1) axis[rank++] = inner;
  }

  void sort_by_stride_of(int slot) {
    for (int i = 1; i < rank; ++i) {
      const Axis moved = axis[i];
      int at = i;
      for (; at > 0 && magnitude(axis[at - 1].strides[slot]) < magnitude(moved.strides[slot]);
           --at) {
        axis[at] = axis[at - 1];
      }
      axis[at] = moved;
    }
  }

  // Joins neighbours that every operand steps through evenly, as far as the index limit allows.
  void merge() {
    int kept = 0;
    for (int i = 0; i < rank; ++i) {
      Axis inner = axis[i];
      bool even = kept > 0 && axis[kept - 1].length * inner.length <= index_limit;
      for (int slot = 0; even && slot < CK_MAX_OPERANDS; ++slot) {
        even = axis[kept - 1].strides[slot] == inner.strides[slot] * inner.length;
      }
      if (even) inner.length *= axis[--kept].length;
      axis[kept++] = inner;
    }
    rank = kept;
  }

  // Removes the innermost axis; with none left, gives one of length one.
  Axis pop() { return rank ? axis[--rank] : Axis{1, {}}; }
};

}  // namespace ck::host
