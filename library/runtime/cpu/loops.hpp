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
  // Only for a tile with `in_place_columns`.
  offset_t a_stride;
  bool a_continues;  // as many rows again are wanted next, and are not in the cache
  // Only for a tile that `stores`. With data, this part of the sums goes there, and not to c.
  PlainResult result;
  index_t first_column, result_rows, result_columns;
};

// A register tile, and the blocks that keep its operands in the caches.
struct Blocking {
  int row_step, column_step, depth_step;
  int rows, columns, depth;  // the most that one PackedProduct may have
  int a_stride;              // between the rows of a, whose k is contiguous
  int b_column_stride, b_depth_stride;
  int b_elements;
  bool integers = false;  // whether c holds the bits of int32
  int turn_cost = 0;      // of transposing an element, in multiply-adds. Zero if it hardly counts
  bool stores = false;    // whether it can, for operands and results of its own type
  int in_place_columns = 0;  // with this many at most, the tile reads a where it lies,
  int in_place_bytes = 64;   // if its rows are aligned to this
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

// For operands whose elements are words of two bf16, or of four int8.
struct WordLoops {
  TileLoop<float> tile;
  // Of `rows` rows of words, and whole vectors of columns. Column strides are one.
  void (*interleave)(const Block<const void>& from, const Block<float>& to, index_t rows,
                     index_t columns);
};

// c = a b for a few rows of a, on b as it lies. For int8, c holds the bits of int32.
struct ThinProduct {
  static constexpr int max_rows = 4, max_depth = 1 << 14;

  const float* a;  // one row or max_rows of them, each `depth` long
  const void* b;
  offset_t b_stride;  // of its axis that is not contiguous
  float* c;           // as many rows, each `columns` long
  index_t rows, columns, depth;
};

// c' = b' a', on lines of b as they lie. Elements are words of 32 bits: a float, or two bf16.
struct LineProduct {
  const float* a;  // panels of `depth` by InPlaceLoops::panel_rows
  const float* b;
  offset_t b_stride;
  float* c;  // `lines` by `rows`
  index_t rows, lines, depth;
};

struct InPlaceLoops {
  // By b's Storage, and null for those that are better packed.
  void (*along_k[int(Storage::count)])(const ThinProduct& product);
  void (*along_n[int(Storage::count)])(const ThinProduct& product);

  int least_lines, row_step, panel_rows;
  void (*floats)(const LineProduct& product);
  void (*bf16_pairs)(const LineProduct& product);  // needs Machine::bf16_pairs
};

struct Loops {
  RealLoops<float> floats;
  RealLoops<double> doubles;
  BlockRoutines blocks;
  InPlaceLoops in_place;
  // Of AVX-512, where Machine has the extension of that name, and the squares with AMX.
  WordLoops bf16_pairs = {}, int8_quads = {}, bf16_squares = {}, int8_squares = {};
  void (*sum_bf16_windows)(const WindowSums& sums) = nullptr;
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
