// A vector times a matrix, at any strides and with no matrix unit. A few threads share each result.
#pragma once

#include "destination.hpp"

namespace ck::ops {

template <class P>
struct VectorProduct {
  using Launch = VectorLaunch;
  using family = typename P::family;
  using T = typename P::input0;
  using Sum = accumulator_t<T>;
  static constexpr int threads = P::threads, resident_blocks = P::resident;
  static constexpr int shared_bytes = threads * sizeof(Sum);

  static CK_INLINE void run(const Launch& launch, arch::Shared shared) {
    const GemmArguments& gemm = launch.gemm;
    // Neighbouring threads read neighbours in b: terms of one result, or else results.
    const int thread = arch::thread_of<threads>(), lanes = launch.lanes.value;
    const Quotient place = (launch.along_k ? launch.lanes : launch.width).divide(thread);
    const int lane = launch.along_k ? place.remainder : place.quotient;
    const index_t result = arch::block_index() * launch.width.value +
                           (launch.along_k ? place.quotient : place.remainder);
    const bool exists = result < gemm.batch * gemm.n;
    const auto [matrix, column] = launch.columns.divide(exists ? result : 0);
    const Quotient batch = launch.batch_inner.divide(matrix);

    const T* a = gemm.a.matrix<const T>(batch.quotient, batch.remainder).at(0, lane);
    const T* b = gemm.b.matrix<const T>(batch.quotient, batch.remainder).at(lane, column);
    // The plan has found that 32 bits span the terms. Offsets past the last may wrap around.
    const unsigned a_step = lanes * gemm.a.column_stride, b_step = lanes * gemm.b.row_stride;
    unsigned in_a = 0, in_b = 0;
    Sum sum = 0;
    CK_NO_UNROLL
    for (index_t left = exists ? gemm.k - lane : 0; left > 0;) {
      T x[P::items], y[P::items];
      CK_UNROLL
      for (int i = 0; i < P::items; ++i, in_a += a_step, in_b += b_step, left -= lanes) {
        x[i] = arch::load_global_ahead<T>(a + int(in_a), left > 0);
        y[i] = arch::load_global_ahead<T>(b + int(in_b), left > 0);
      }
      CK_UNROLL
      for (int i = 0; i < P::items; ++i) sum = multiply_add(widen(x[i]), widen(y[i]), sum);
    }

    const arch::Shared slot = shared + thread * sizeof(Sum);
    const int apart = (launch.along_k ? 1 : launch.width.value) * sizeof(Sum);
    CK_NO_UNROLL
    for (int half = lanes / 2; half > 0; half /= 2) {
      if (lane >= half && lane < 2 * half) arch::store_shared(slot, sum);
      arch::barrier();
      if (lane < half) sum += arch::load_shared<Sum>(slot + half * apart);
    }
    if (exists && lane == 0)
      gemm_destination<P>(gemm, batch, Runs::elements).scatter(Vector<Sum, 1>{sum}, 0, column);
  }
};

}  // namespace ck::ops
