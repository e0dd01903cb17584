// The inner loops, as each loops_*.cpp provides them for one instruction set.
#pragma once

#include "ck/core/cpu_context.hpp"

namespace ck::cpu {

// c = a b, or c += a b, on packed operands. Every size is a multiple of its TileLoop step.
template <class Real>
struct PackedProduct {
  const Real* a;
  const Real* b;
  Real* c;
  offset_t c_stride;
  index_t rows, columns, depth;
  bool add;
};

// A register tile, and the blocks that keep its operands in the caches.
struct Blocking {
  int row_step, column_step, depth_step;
  int rows, columns, depth;  // the most that one PackedProduct may have
  int a_stride;              // between the rows of a, whose k is contiguous
  int b_column_stride, b_depth_stride;
  int b_elements;
};

template <class Real>
struct TileLoop {
  Blocking blocking;
  void (*run)(const PackedProduct<Real>& product);
};

template <class Real>
struct RealLoops {
  Routines<Real> routines;
  TileLoop<Real> wide, flat, dot;
};

struct Loops {
  RealLoops<float> floats;
  RealLoops<double> doubles;
  BlockRoutines blocks;
};

namespace baseline {
extern const Loops loops;
}
namespace avx2 {
extern const Loops loops;
}
namespace avx512 {
extern const Loops loops;
}

}  // namespace ck::cpu
