// Where the sums of a matrix product go.
#pragma once

#include "ck/tile/store.hpp"
#include "kinds/gemm/arguments.hpp"

namespace ck::ops {

// Of the matrix at `batch`, along the outer and the inner axis.
template <class P>
CK_INLINE auto gemm_destination(const GemmArguments& gemm, Quotient batch, Runs runs) {
  using Epilogue = typename P::epilogue;
  using Output = typename P::output;
  using D0 = const typename Epilogue::template d0_type<Output>;
  using D1 = const typename Epilogue::template d1_type<Output>;
  const auto [outer, inner] = batch;
  return tile::Destination<Epilogue, Output, MatrixView<Output>, MatrixView<D0>, MatrixView<D1>>{
      .e = gemm.e.matrix<Output>(outer, inner),
      .d0 = gemm.d0.matrix<D0>(outer, inner),
      .d1 = gemm.d1.matrix<D1>(outer, inner),
      .rows = gemm.m,
      .columns = gemm.n,
      .scalars = gemm.scalars,
      .runs = runs,
      .down_first = gemm.e.row_stride == 1};
}

}  // namespace ck::ops
