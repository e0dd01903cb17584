// Fits and launches the weight gradient of a depthwise convolution, for the tiles that sum it
// directly. Its parts are those of a product of channels by taps.
#pragma once

#include "kinds/conv/weight_plan.hpp"

namespace ck::conv_kind {

class DepthwiseWeightPlan {
 public:
  DepthwiseWeightPlan(const Problem& conv, const Facts& facts, const Gpu& gpu)
      : conv_(conv), facts_(facts), gpu_(gpu), image_(Input::x(conv)), gradient_(Input::dy(conv)) {
    const index_t taps = index_t(volume(conv.filter_size)), across = conv.filter_size[2];
    products_ = {1, conv.groups, taps, 0,
                 image_.bytes(facts.a_bits) + gradient_.bytes(facts.a_bits)};
    row_groups_ = ceil_div(across, facts.taps);
    groups_ = wide() ? taps / across * row_groups_ : ceil_div(taps, facts.taps);
    schedule_.fit = prepare();
    if (schedule_.fit.rejection) return;
    schedule_.fit = too_many_blocks;
    wide() ? try_chunks() : try_planes();
  }

  Fit fit() const { return schedule_.fit; }

  void launch(Launcher& launcher) {
    Repacker repacker(launcher, facts_.threads);
    image_.repack(repacker, facts_.a_bits);
    gradient_.repack(repacker, facts_.a_bits);
    ConvWeightLaunch record{image_.operand, gradient_.operand, Input::w(conv_).operand,
                            forward_window(conv_, 1), forward_extent(conv_, 1)};
    record.gather = weight_gather(conv_, 1, 1);
    record.direct = shares_;
    repacker.launch(record, record.repacking);
    record.split = {
        .rows = Divisor::of(conv_.groups), .parts = schedule_.parts, .length = schedule_.length};
    const Grid grid{index_t(shares_.blocks.value) * schedule_.parts, facts_.threads};
    if (schedule_.parts == 1) return launcher.launch(grid, record);
    launch_in_parts(launcher, grid, record, record.split.partials, record.gather.weights,
                    schedule_.parts, sizeof(float));
  }

 private:
  bool wide() const { return facts_.vector_bytes > 1; }

  // Eight runs are a line of the cache. Fewer fill the GPU without cutting the sums into parts.
  void try_chunks() {
    const index_t across = conv_.output_size[2], strips = ceil_div(across, facts_.items);
    const auto count = index_t(conv_.batch * (volume(conv_.output_size) / across) * strips);
    const index_t all = ceil_div(conv_.groups, chunk_elements(facts_.a_bits));
    for (index_t most = 8; most >= 2; most /= 2) {
      const index_t blocks = ceil_div(all, min(facts_.threads / groups_, most));
      const index_t runs = ceil_div(all, blocks);
      const index_t lanes = min(facts_.threads / (runs * groups_), count);
      consider({blocks, runs, strips, lanes, count}, 1);
      if (most == 8) consider({blocks, runs, strips, lanes, count}, room() / blocks);
    }
  }

  void try_planes() {
    const auto plane = index_t(volume(conv_.output_size));
    for (index_t most = facts_.items;; most *= 2) {
      const index_t images = min(most, conv_.batch), count = plane * ceil_div(conv_.batch, images);
      for (index_t lanes = least_plane_lanes; lanes <= facts_.threads; lanes *= 2) {
        const index_t runs = facts_.threads / lanes,
                      blocks = ceil_div(conv_.groups * groups_, runs);
        consider({blocks, runs, plane, lanes, count, images}, 1);
        for (index_t rounds = 1; runs == 1 && rounds <= 4; rounds *= 2)
          consider({blocks, runs, plane, lanes, count, images}, rounds * room() / blocks);
      }
      if (most >= min(conv_.batch, 64)) return;
    }
  }

  index_t room() const { return facts_.resident * gpu_.compute_units; }

  struct Way {
    index_t blocks, runs, strips, lanes, count, images = 1;
  };

  // Keeps it if it is the cheapest so far.
  void consider(const Way& way, index_t wanted_parts) {
    const index_t turns = ceil_div(ceil_div(way.count, max(wanted_parts, 1)), way.lanes);
    const index_t parts = ceil_div(way.count, turns * way.lanes);
    const double tasks = double(way.blocks) * parts;
    if (!launchable(tasks, facts_.threads)) return;
    Costs work;
    work.spread(tasks, double(turns) * ceil_div(way.images, facts_.items), facts_.resident, gpu_);
    work.move(products_.bytes);
    if (wide()) {
      work.loaded_mb =
          float(1e-6 * chunk_bytes * facts_.items * way.count * way.blocks * way.runs * groups_);
      work.unaligned_step = work.task_step * (conv_.groups * facts_.a_bits % 1024 != 0);
      work.ragged_step = work.task_step / way.runs;
      work.scattered_task = work.round * way.lanes;
    } else {
      work.ragged_step = work.task_step * (conv_.stride[2] > 1);
      work.unaligned_step = work.task_step * least_plane_lanes / way.lanes;
      work.scattered_task = work.task * turns;  // each works out a window
    }
    facts_.add_other_launches(work, products_, parts);
    const Fit fit = facts_.costs.of_work(work);
    if (!schedule_.fit.rejection && fit.cost >= schedule_.fit.cost) return;
    schedule_ = {fit, parts, turns * way.lanes};
    shares_ = {Divisor::of(way.blocks),
               Divisor::of(way.runs),
               Divisor::of(groups_),
               Divisor::of(row_groups_),
               Divisor::of(way.strips),
               Divisor::of(way.lanes),
               way.count,
               way.images,
               conv_.batch};
  }

  Fit prepare() {
    if (conv_.in_channels != 1 || conv_.out_channels != 1)
      return rejected("a group does not have one channel and one filter");
    if (image_.bytes(8) == 0 || gradient_.bytes(8) == 0) return rejected("an image is empty");
    if (facts_.slides && (conv_.stride[2] != 1 || conv_.dilation[2] != 1))
      return rejected("neighbouring windows are not one tap apart");
    if ((wide() && groups_ > facts_.threads) ||
        double(products_.n + facts_.taps) * conv_.groups > index_limit / 2)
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
  const Gpu& gpu_;
  Input image_, gradient_;
  index_t groups_, row_groups_;
  Products products_;
  TapShares shares_;
  Schedule schedule_{};
};

}  // namespace ck::conv_kind
