// Shares out the weight gradient of a small layer (ops/conv_bwd_weight/direct.hpp).
#pragma once

#include "kinds/conv/inputs.hpp"

namespace ck::conv_kind {

class DirectWeightPlan {
 public:
  DirectWeightPlan(const Problem& conv, const Facts& facts, const Gpu& gpu)
      : conv_(conv),
        facts_(facts),
        gpu_(gpu),
        inputs_{Input::x(conv), Input::dy(conv), Input::w(conv)},
        extent_(forward_extent(conv, conv.in_channels)),
        blocks_(ceil_div(conv.out_channels, direct_filters)),
        tasks_(double(conv.groups) * blocks_ * extent_.term_count) {
    const double room = double(facts.resident) * facts.threads * gpu.compute_units;
    while (lanes_ < facts.threads && lanes_ * facts.items < extent_.pixel_count &&
           (lanes_ < 8 || 2 * lanes_ * tasks_ <= room))
      lanes_ *= 2;
  }

  Fit fit() const {
    double bytes = 0;
    for (const Input& each : inputs_) {
      if (!compact(each.operand.view, each.count, each.channels, each.size))
        return rejected(" spans 2^31 elements or more", each.name);
      bytes += each.bytes(facts_.a_bits);
    }
    if (max(tasks_ * lanes_, double(extent_.pixel_count)) > index_limit / 2) return too_many_blocks;
    Costs work;
    work.spread(grid().blocks, ceil_div(extent_.pixel_count, lanes_ * facts_.items),
                facts_.resident, gpu_);
    work.move(bytes);
    work.ragged_step =
        work.task_step * (magnitude(conv_.output.stride[4]) > 1) * min(lanes_, 32) / 32;
    work.scattered_task = work.task * ceil_log2(lanes_);
    return facts_.costs.of_work(work);
  }

  void launch(Launcher& launcher) const {
    ConvWeightLaunch record{inputs_[0].operand, inputs_[1].operand, inputs_[2].operand,
                            forward_window(conv_, conv_.in_channels), extent_};
    record.columns = conv_.out_channels, record.tasks = index_t(tasks_);
    record.split.rows = Divisor::of(blocks_), record.split.runs = Divisor::of(extent_.term_count);
    record.direct.lanes = Divisor::of(lanes_);
    launcher.launch(grid(), record);
  }

 private:
  Grid grid() const { return {ceil_div(index_t(tasks_) * lanes_, facts_.threads), facts_.threads}; }

  const Problem& conv_;
  const Facts& facts_;
  const Gpu& gpu_;
  const Input inputs_[3];
  const WindowExtent extent_;
  const index_t blocks_;  // of a group's filters
  const double tasks_;
  index_t lanes_ = 1;
};

}  // namespace ck::conv_kind
