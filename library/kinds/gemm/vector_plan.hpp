// Shares out a product of one row or column (ops/gemm/vector.hpp).
#pragma once

#include "kinds/gemm/plan.hpp"

namespace ck::gemm_kind {

class VectorPlan {
 public:
  VectorPlan(const GemmArguments& given, const Facts& facts, const Gpu& gpu)
      : gemm_(given.m == 1 || !facts.turns ? given : turned(given)),
        facts_(facts),
        gpu_(gpu),
        results_(double(gemm_.batch) * gemm_.n),
        along_k_(gemm_.n == 1 ||
                 magnitude(gemm_.b.row_stride) <= magnitude(gemm_.b.column_stride)) {
    while (along_k_ && lanes_ < 32 && lanes_ * facts.items < gemm_.k) lanes_ *= 2;
    // More of them fill the GPU, as long as neighbours still read whole sectors.
    const int most = facts.threads >> (along_k_ ? 0 : ceil_log2(min(gemm_.n, 16)));
    const double room = double(facts.resident) * facts.threads * gpu.compute_units;
    while (lanes_ < most && 2 * lanes_ * results_ <= room && lanes_ * facts.items < gemm_.k)
      lanes_ *= 2;
  }

  Fit fit() const {
    if (gemm_.m != 1 || results_ == 0) return rejected("the result is not one row or column");
    const offset_t stride = max(magnitude(gemm_.a.column_stride), magnitude(gemm_.b.row_stride));
    if (double(gemm_.k) * stride > index_limit)
      return rejected("a sum spans 2^31 elements or more");
    if (!launchable(2 * blocks(), facts_.threads)) return too_many_blocks;
    Costs work;
    work.spread(blocks(), ceil_div(gemm_.k, lanes_ * facts_.items), facts_.resident, gpu_);
    work.move(results_ * (gemm_.k + 1.0) * facts_.b_bits / 8);
    work.scattered_task = work.task * ceil_log2(lanes_);
    work.ragged_step = work.task_step / (along_k_ ? lanes_ : min(width(), gemm_.n));
    return facts_.costs.of_work(work);
  }

  void launch(Launcher& launcher) const {
    launcher.launch({index_t(blocks()), facts_.threads},
                    VectorLaunch{gemm_, Divisor::of(gemm_.batch_inner), Divisor::of(gemm_.n),
                                 Divisor::of(lanes_), Divisor::of(width()), along_k_});
  }

 private:
  index_t width() const { return facts_.threads / lanes_; }
  double blocks() const { return double(ceil_div<offset_t>(offset_t(results_), width())); }

  const GemmArguments gemm_;
  const Facts& facts_;
  const Gpu& gpu_;
  const double results_;
  const bool along_k_;
  index_t lanes_ = 1;
};

}  // namespace ck::gemm_kind
