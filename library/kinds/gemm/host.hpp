// Matrix products. The inputs are a, b and up to two D operands; further results are statistics.
#pragma once

#include "ck/host/axes.hpp"
#include "kinds/gemm/vector_plan.hpp"

namespace ck::gemm_kind {

// By slot.
inline constexpr MatrixOperand GemmArguments::* matrices[] = {&GemmArguments::e, &GemmArguments::a,
                                                              &GemmArguments::b, &GemmArguments::d0,
                                                              &GemmArguments::d1};

struct Problem {
  GemmArguments gemm;
  Axes launches;  // the batch axes beyond the two that a kernel covers; their strides count bytes

  GemmArguments moved(GemmArguments from, int axis, int64_t times) const {
    for (int slot = 0; slot < 5; ++slot) {
      void*& data = (from.*matrices[slot]).data;
      data = static_cast<char*>(data) + times * launches.axis[axis].strides[slot];
    }
    return from;
  }

  template <class Body>
  void for_each_launch(const Body& body, const GemmArguments& from, int axis = 0) const {
    if (axis == launches.rank) return body(from);
    for (int64_t i = 0; i < launches.axis[axis].length; ++i) {
      for_each_launch(body, moved(from, axis, i), axis + 1);
    }
  }
};

// A matrix with an axis of length one, or a broadcast axis, fits either layout.
inline unsigned layouts_of(const MatrixOperand& matrix, unsigned row_major) {
  const int64_t row = magnitude(matrix.row_stride), column = magnitude(matrix.column_stride);
  return row == 0 || column == 0 ? 0b1111 : column <= row ? row_major : row_major ^ 0b1111;
}

inline float* statistic(const Call& call, int slot) {
  if (!call.has(slot)) return nullptr;
  const ck_tensor& values = call.operands[slot];
  if (values.shape[0] > 1 && values.strides[0] != 1) {
    call.reject(slot, "has stride %ld, but must be contiguous", values.strides[0]);
  }
  return static_cast<float*>(values.data);
}

inline auto with_plan(const GemmArguments& gemm, const Facts& facts, const Gpu& gpu,
                      const auto& use) {
  if (facts.of_vectors()) return use(VectorPlan(gemm, facts, gpu));
  // A tile stores a single column an element at a time, so that may be better made as a row.
  const Plan given(gemm, facts, gpu);
  if (gemm.n != 1 || !facts.turns || facts.layout != mk_nk || facts.a_bits != facts.b_bits ||
      given.fit().rejection) {
    return use(given);
  }
  const Plan row(turned(gemm), facts, gpu);
  return use(!row.fit().rejection && row.fit().cost < given.fit().cost ? row : given);
}

struct Gemm : KindOf<Problem> {
  using Facts = gemm_kind::Facts;
  static constexpr const char* layouts = layout_names;

  static void infer(Call& call, ck_tensor& result) {
    if (call.has(call.op.inputs + 1) && result.shape[0] > 0 && result.shape[1] == 0) {
      call.reject(2, "has no columns, so the rows of the result have no mean");
    }
  }

  static void lower(Call& call, Problem& problem) {
    const ck_tensor& out = call.operands[0];
    const int batch_rank = out.rank - 2, slots = min(call.op.inputs + 1, 5);
    Axes& batch = problem.launches;
    for (int axis = 0; axis < batch_rank; ++axis) {
      Axis added{out.shape[axis], {}};
      for (int slot = 0; slot < slots; ++slot) {
        if (call.has(slot)) added.strides[slot] = call.operands[slot].strides[axis];
      }
      batch.add(added);
    }
    batch.sort_by_stride_of(0);
    batch.merge();
    const Axis inner = batch.pop(), outer = batch.pop();

    GemmArguments& gemm = problem.gemm;
    for (int slot = 0; slot < slots; ++slot) {
      if (!call.has(slot)) continue;
      const ck_tensor& operand = call.operands[slot];
      gemm.*matrices[slot] = {operand.data, outer.strides[slot], inner.strides[slot],
                              operand.strides[batch_rank], operand.strides[batch_rank + 1]};
      for (int axis = 0; axis < batch.rank; ++axis) {
        batch.axis[axis].strides[slot] = batch.axis[axis].strides[slot] * call.bits(slot) / 8;
      }
    }
    gemm.mean = statistic(call, call.op.inputs + 1);
    gemm.mean_square = statistic(call, call.op.inputs + 2);
    gemm.m = index_t(out.shape[batch_rank]);
    gemm.n = index_t(out.shape[batch_rank + 1]);
    gemm.k = index_t(call.operands[1].shape[batch_rank + 1]);
    gemm.batch = call.count(0, "the batch", {outer.length, inner.length});
    gemm.batch_inner = index_t(inner.length);
    gemm.scalars = epilogue_scalars(call);
    // An op without instances for a transposed a takes one through its any-stride tile.
    const unsigned of_a =
        call.offered_layouts & ~mk_layouts ? layouts_of(gemm.a, mk_layouts) : mk_layouts;
    call.layouts = of_a & layouts_of(gemm.b, kn_layouts);
  }

  static void sizes(const Problem& problem, Sizes& sizes) {
    sizes.add("batch", problem.gemm.batch);
    sizes.add("m", problem.gemm.m);
    sizes.add("n", problem.gemm.n);
    sizes.add("k", problem.gemm.k);
  }

  static Fit fit_cpu(const Problem& problem, const Facts& facts) {
    const GemmArguments& gemm = problem.gemm;
    const bool a_is_larger = gemm.m >= gemm.n;
    const offset_t depth_stride = a_is_larger ? gemm.a.column_stride : gemm.b.row_stride;
    const offset_t other_stride = a_is_larger ? gemm.a.row_stride : gemm.b.column_stride;
    return facts.fit_cpu(min(gemm.m, gemm.n), gemm.k,
                         other_stride == 0 || max(gemm.m, gemm.n) < 16 ||
                             magnitude(depth_stride) <= magnitude(other_stride));
  }

  // Launches differ only in alignment, and one step along each axis shows the worst.
  static Fit fit_gpu(const Problem& problem, const Facts& facts, const Gpu& gpu) {
    const auto fit = [](const auto& plan) { return plan.fit(); };
    Fit verdict = with_plan(problem.gemm, facts, gpu, fit);
    for (int axis = 0; !verdict.rejection && axis < problem.launches.rank; ++axis) {
      verdict = with_plan(problem.moved(problem.gemm, axis, 1), facts, gpu, fit);
    }
    return verdict;
  }

  static void launch_cpu(const Problem& problem, Launcher& launcher) {
    problem.for_each_launch([&](const auto& gemm) { launcher.launch({}, gemm); }, problem.gemm);
  }

  static void launch_gpu(const Problem& problem, const Facts& facts, const Gpu& gpu,
                         Launcher& launcher) {
    const auto launch = [&](const GemmArguments& gemm) {
      with_plan(gemm, facts, gpu, [&](const auto& plan) { plan.launch(launcher); });
      launcher.free_workspaces();
    };
    problem.for_each_launch(launch, problem.gemm);
  }
};

}  // namespace ck::gemm_kind

CK_KIND(ck::gemm_kind::Gemm)
