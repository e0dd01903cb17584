// Matrix products: plain, batched, fused and quantised, with or without row statistics.
#pragma once

#include "ck/tile/matrix_source.hpp"
#include "ck/tile/wave_product.hpp"
#include "statistics.hpp"

namespace ck::ops {

template <class P>
concept HasStatistics = P::statistics != 0;

// The part of a matrix product that follows its tile loop.
template <class P, class Product>
struct GemmOutput {
  using Epilogue = typename P::epilogue;
  using Output = typename P::output;
  using D0 = const typename Epilogue::template d0_type<Output>;
  using D1 = const typename Epilogue::template d1_type<Output>;

  // Runs the second launch of an op with statistics, and says whether this was one.
  static CK_INLINE bool finish_statistics(const GemmLaunch& launch) {
    if constexpr (HasStatistics<P>) {
      if (launch.partials.finishing) {
        tile::RowStatistics<Product>{launch.gemm, launch.partials}.template finish<P::threads>();
        return true;
      }
    }
    return false;
  }

  static CK_INLINE void store(const Product& product, arch::Shared shared, const GemmLaunch& launch,
                              TileIndex tile) {
    const GemmArguments& gemm = launch.gemm;
    const auto [outer, inner] = launch.batch_inner.divide(tile.matrix);
    const tile::Destination<Epilogue, Output, MatrixView<Output>, MatrixView<D0>, MatrixView<D1>>
        destination{.e = gemm.e.matrix<Output>(outer, inner),
                    .d0 = gemm.d0.matrix<D0>(outer, inner),
                    .d1 = gemm.d1.matrix<D1>(outer, inner),
                    .rows = gemm.m,
                    .columns = gemm.n,
                    .scalars = gemm.scalars,
                    .wide = launch.wide_output != 0,
                    .down_first = gemm.e.row_stride == 1};
    if constexpr (HasStatistics<P>) {
      tile::store<P>(product, shared, tile::corner_of<P>(tile), destination,
                     tile::RowStatistics<Product>{gemm, launch.partials});
    } else {
      tile::store<P>(product, shared, tile::corner_of<P>(tile), destination);
    }
  }
};

template <class P>
struct gemm : tile::TiledKernel<P> {
  using Launch = GemmLaunch;
  using Layout = typename P::layout;
  using Product = tile::WaveProduct<P, Layout::a_along_k, Layout::b_along_k>;
  using A = typename P::input0;
  using B = typename P::input1;

  static CK_INLINE void run(const Launch& launch, arch::Shared shared) {
    if (GemmOutput<P, Product>::finish_statistics(launch)) return;
    const GemmArguments& problem = launch.gemm;
    const TileIndex tile = launch.grid.locate(arch::block_index());
    const auto [outer, inner] = launch.batch_inner.divide(tile.matrix);
    const tile::MatrixSource<A, gemm::wide, Layout::a_along_k> a{
        problem.a.matrix<const A>(outer, inner), problem.m};
    const tile::MatrixSource<B, gemm::wide, Layout::b_along_k> b{
        problem.b.matrix<const B>(outer, inner).transposed(), problem.n};
    Product product;
    tile::accumulate<P>(product, shared, a, b, tile::corner_of<P>(tile), 0, problem.k);
    GemmOutput<P, Product>::store(product, shared, launch, tile);
  }
};

}  // namespace ck::ops
