// The kind of attention.
#pragma once

#include "plan.hpp"
#include "shapes.hpp"

namespace ck::attention {

struct Kind : host::KindOf<Problem> {
  using Facts = attention::Facts;
  static constexpr auto infer = attention::infer;
  static constexpr auto lower = attention::lower;

  static void sizes(const Problem& problem, host::Sizes& sizes) {
    const Arguments& arguments = problem.arguments;
    uint64_t batch = uint64_t(arguments.outer) * arguments.inner;
    for (int axis = 0; axis < problem.further.rank; ++axis) {
      batch *= problem.further.axis[axis].length;
    }
    sizes.add("batch", int64_t(batch));
    sizes.add("heads", arguments.heads);
    sizes.add("key_heads", arguments.heads / arguments.group);
    sizes.add("queries", arguments.queries);
    sizes.add("keys", arguments.keys);
    sizes.add("size", arguments.key_size);
    sizes.add("value_size", arguments.value_size);
    // A size of zero would mark the problem as empty.
    if (arguments.mask_bytes) sizes.add("masks", 1);
    if (arguments.causal) sizes.add("is_causal", 1);
  }

  static void launch_cpu(const Problem& problem, host::Launcher& launcher) {
    problem.for_each_entry([&](const Arguments& arguments) { launcher.launch({}, arguments); });
  }

  static host::Fit fit_gpu(const Problem& problem, const Facts& facts, const host::Gpu& gpu) {
    return Plan(problem.arguments, facts, gpu).fit();
  }

  static void launch_gpu(const Problem& problem, const Facts& facts, const host::Gpu& gpu,
                         host::Launcher& launcher) {
    // The entries would each need a workspace, so their keys stay whole.
    const Plan plan(problem.arguments, facts, gpu, problem.further.rank == 0);
    problem.for_each_entry([&](const Arguments& arguments) { plan.launch(arguments, launcher); });
  }
};

}  // namespace ck::attention

CK_KIND(ck::attention::Kind)
