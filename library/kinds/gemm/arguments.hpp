// What the kernels of a matrix product are given.
#pragma once

#include "ck/core/launch.hpp"

namespace ck {

// A batch of matrices. Batch entry i lies at
// (i / batch_inner) * outer_stride + (i % batch_inner) * inner_stride.
struct MatrixOperand {
  void* data;
  offset_t outer_stride;
  offset_t inner_stride;
  offset_t row_stride;
  offset_t column_stride;

  // The matrix at (outer, inner) of the two batch axes.
  template <class T>
  CK_INLINE MatrixView<T> matrix(index_t outer, index_t inner) const {
    return {data ? static_cast<T*>(data) + outer * outer_stride + inner * inner_stride : nullptr,
            row_stride, column_stride};
  }
};

// e[m, n] = epilogue(a[m, k] b[k, n], d0[m, n], d1[m, n]).
struct GemmArguments {
  MatrixOperand a, b, d0, d1, e;
  // Only for instances with `statistics`, whose batch is one: m contiguous values each, taken over
  // the rows of e as they are stored.
  float* mean;
  float* mean_square;
  index_t m, n, k;
  index_t batch;
  index_t batch_inner;
  EpilogueScalars scalars;
};

// The product of the transposed operands, into the transposed result.
CK_INLINE GemmArguments turned(GemmArguments gemm) {
  const auto turn = [](const MatrixOperand& x) CK_ALWAYS_INLINE {
    return MatrixOperand{x.data, x.outer_stride, x.inner_stride, x.column_stride, x.row_stride};
  };
  const GemmArguments given = gemm;
  gemm.a = turn(given.b), gemm.b = turn(given.a), gemm.e = turn(given.e);
  gemm.d0 = turn(given.d0), gemm.d1 = turn(given.d1);
  gemm.m = given.n, gemm.n = given.m;
  return gemm;
}

// Each run of at least this many columns leaves one pair of partial statistics for each row.
inline constexpr int least_statistics_columns = 32;

struct GemmLaunch {
  GemmArguments gemm;
  TileGrid grid;
  Divisor batch_inner;
  index_t tasks;
  Runs output_runs;
  SplitSum split;  // its partials are the statistics, if there are any
  Repacking repacking;
};

// A workgroup has `width` results of the single rows of a batch, and `lanes` threads for each.
struct VectorLaunch {
  GemmArguments gemm;
  Divisor batch_inner, columns, lanes, width;
  bool along_k;  // the terms of b lie closer together than its columns
};

// The maps have the axes (contiguous, strided, inner batch, outer batch).
struct TensorMapGemmLaunch {
  EdgedMap a, b;
  GemmLaunch product;
};

}  // namespace ck
