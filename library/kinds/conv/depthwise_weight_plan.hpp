// Fits and launches the weight gradient of a depthwise convolution, for the tiles that sum it
// directly. Its parts are those of a product of channels by taps.
#pragma once

#include "kinds/conv/weight_plan.hpp"

namespace ck::conv_kind {

class DepthwiseWeightPlan {
 public:
  DepthwiseWeightPlan(const Problem& conv, const Facts& facts, const Gpu& gpu)
      : conv_(conv), facts_(facts), image_(Input::x(conv)), gradient_(Input::dy(conv)) {
    const index_t taps = index_t(volume(conv.filter_size)), across = conv.filter_size[2];
    products_ = {1, conv.groups, taps, 0,
                 image_.bytes(facts.a_bits) + gradient_.bytes(facts.a_bits)};
    const index_t row_groups = ceil_div(across, facts.taps),
                  groups = wide() ? taps / across * row_groups : ceil_div(taps, facts.taps);
    fit_ = prepare(groups);
    if (fit_.rejection) return;
    products_.gathered_results = ceil_div(conv.groups * taps, WeightGather::run);

    const index_t strips = ceil_div(conv.output_size[2], facts.items);
    const auto plane = index_t(volume(conv.output_size));
    const index_t count = wide() ? conv.batch * (plane / conv.output_size[2]) * strips : plane;
    // Eight runs are a line of the cache. A single channel gets at most 64 lanes, in even turns.
    const index_t width = wide() ? chunk_elements(facts.a_bits) : 1,
                  sharers = facts.threads / groups;
    const index_t most =
        wide() ? min(sharers, 8) : max(sharers / ceil_div(plane, ceil_div(plane, 64)), 1);
    const index_t all_runs = ceil_div(conv.groups, width), blocks = ceil_div(all_runs, most);
    const index_t runs = ceil_div(all_runs, blocks), lanes = facts.threads / (runs * groups);
    shares_ = {Divisor::of(blocks),
               Divisor::of(runs),
               Divisor::of(groups),
               Divisor::of(row_groups),
               Divisor::of(strips),
               Divisor::of(lanes),
               count,
               conv.batch};
    const index_t wanted = max((wide() ? 1 : 2) * facts.resident * gpu.compute_units / blocks, 1);
    const index_t turns = ceil_div(ceil_div(count, wanted), lanes);
    schedule_ = {{}, ceil_div(count, turns * lanes), turns * lanes};
    Costs work;
    // Working out a window takes about as long as three loads of its taps.
    const index_t steps = wide() ? 1 : ceil_div(conv.batch, facts.items) + 3;
    work.spread(double(blocks) * schedule_.parts, double(turns) * steps, facts.resident, gpu);
    work.move(products_.bytes);
    work.loaded_mb =
        float(1e-6 / 8 * width * facts.a_bits * facts.items * count * steps * all_runs * groups);
    work.unaligned_step = work.task_step * (wide() && all_runs % 8 != 0);
    work.scattered_task = work.task * lanes;
    facts.add_other_launches(work, products_, schedule_.parts);
    fit_ = launchable(double(blocks) * schedule_.parts, facts.threads) ? facts.costs.of_work(work)
                                                                       : too_many_blocks;
  }

  Fit fit() const { return fit_; }

  void launch(Launcher& launcher) {
    Repacker repacker(launcher, facts_.threads);
    image_.repack(repacker, facts_.a_bits);
    gradient_.repack(repacker, facts_.a_bits);
    ConvWeightLaunch record{image_.operand, gradient_.operand, Input::w(conv_).operand,
                            forward_window(conv_, 1), forward_extent(conv_, 1)};
    record.gather = weight_gather(conv_, 1, 1);
    record.direct = shares_;
    repacker.launch(record, record.repacking);
    facts_.launch(launcher, {index_t(shares_.blocks.value) * schedule_.parts, facts_.threads},
                  record, record.split, products_, schedule_);
  }

 private:
  bool wide() const { return facts_.vector_bytes > 1; }

  Fit prepare(index_t groups) {
    if (conv_.in_channels != 1 || conv_.out_channels != 1)
      return rejected("a group does not have one channel and one filter");
    if (image_.bytes(8) == 0 || gradient_.bytes(8) == 0) return rejected("an image is empty");
    if (facts_.slides && (conv_.stride[2] != 1 || conv_.dilation[2] != 1))
      return rejected("neighbouring windows are not one tap apart");
    if (groups > facts_.threads ||
        double(products_.n + WeightGather::run) * conv_.groups > index_limit)
      return rejected("the filter has too many taps");
    Input* const inputs[] = {&image_, &gradient_};
    for (Input* input : inputs) {
      // Lines are whole pixels.
      input->channels = input->groups, input->groups = 1;
      if (wide()) {
        const Fit verdict = input->prepare(facts_, products_.copies);
        if (verdict.rejection) return verdict;
      } else if (!compact(input->operand.view, input->count, input->channels, input->size)) {
        return rejected(" spans 2^31 elements or more", input->name);
      }
    }
    return {};
  }

  const Problem& conv_;
  const Facts& facts_;
  Input image_, gradient_;
  Products products_;
  TapShares shares_;
  Schedule schedule_;
  Fit fit_;
};

}  // namespace ck::conv_kind
