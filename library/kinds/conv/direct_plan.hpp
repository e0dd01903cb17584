// Shares out a convolution of small groups (small_groups.hpp).
#pragma once

#include "kinds/conv/inputs.hpp"

namespace ck::conv_kind {

// A thread has a run of channels of a strip of pixels, and then the same of further strips.
class DirectPlan {
 public:
  DirectPlan() = default;

  // `strips` are those of the largest phase.
  DirectPlan(const Problem& conv, const Facts& facts, const Gpu& gpu, index_t strips,
             offset_t phases)
      : summed(conv.summed_channels() / facts.group_width),
        made_(conv.made_channels()),
        run_(facts.run),
        pixels_inside_(facts.layout == 1) {
    const index_t runs = ceil_div(conv.groups * made_, run_);
    const index_t neighbours = max(1 << ceil_log2(min(strips, facts.threads)), 16);
    const index_t wanted = pixels_inside_ ? facts.threads / neighbours : run_ < 8 ? 32 : 16;
    const index_t most =
        min(wanted, index_t(direct_filter_bytes(facts.slides) / run_bytes(conv, facts)));
    runs_ = ceil_div(runs, ceil_div(runs, most));
    lanes_ = facts.threads / runs_;
    // A small problem is spread over more compute units, with half of the waves at work in each.
    if (2.0 * ceil_div(strips, lanes_) * ceil_div(runs, runs_) * phases <= gpu.compute_units)
      lanes_ = max(lanes_ / 2, 1);
    // More turns share one reading of the filters, while the GPU is still filled several times.
    const double tasks = double(ceil_div(strips, lanes_)) * ceil_div(runs, runs_) * phases;
    turns = index_t(max(min(tasks / (4 * facts.resident * gpu.compute_units), 8.0), 1.0));
  }

  static Fit fit(const Problem& conv, const Facts& facts, const Input& image, Runs output_runs) {
    const index_t channels = conv.groups * image.channels;
    if (facts.any_group) {
      if (image.channels == 0 || max(conv.in_channels, conv.out_channels) > facts.run)
        return rejected("a group does not have from one to eight channels and filters");
    } else if (conv.in_channels != facts.group_width || conv.out_channels != facts.group_width) {
      return rejected("a group does not have as many channels and filters as the tile");
    }
    if (facts.vector_bytes > 1 &&
        !in_vectors(image.operand.view, channels, facts.run, facts.vector_bytes)) {
      return rejected(" is not channels-last and aligned, with its strides in whole vectors",
                      image.name);
    }
    if (facts.vector_bytes > 1 && output_runs != Runs::whole) {
      return rejected("the result or its bias is not channels-last and aligned");
    }
    if (!compact(image.operand.view, conv.batch, channels, image.size) ||
        !compact(conv.weight, conv.groups * conv.out_channels, conv.in_channels,
                 conv.filter_size)) {
      return rejected("an input spans 2^31 elements or more");
    }
    // A phase of an input gradient has a step of one, and a dilation of one if that is the stride.
    const bool dense = conv.pass == Pass::data ? conv.stride[2] % conv.dilation[2] == 0
                                               : conv.stride[2] == 1 && conv.dilation[2] == 1;
    if (facts.slides && !dense) return rejected("neighbouring windows are not one tap apart");
    if (run_bytes(conv, facts) > direct_filter_bytes(facts.slides))
      return rejected("the filter has too many taps");
    return {};
  }

  index_t turns = 1;
  index_t summed = 1;                                // how often a thread goes over the taps
  index_t strips() const { return lanes_ * turns; }  // of a workgroup
  index_t columns() const { return runs_ * run_; }

  // How far apart the loads of neighbouring threads lie, from zero for side by side.
  float scatter() const { return pixels_inside_ ? 0 : 1.0f / runs_ + float(summed - 1) / summed; }

  DirectShares shares() const {
    return {
        Divisor::of(runs_), Divisor::of(lanes_), pixels_inside_, turns, Divisor::of(made_), summed};
  }

 private:
  static offset_t run_bytes(const Problem& conv, const Facts& facts) {
    return volume(conv.filter_size) * conv.summed_channels() * facts.run * sizeof(float);
  }

  index_t made_ = 1, run_ = 1;
  bool pixels_inside_ = false;
  index_t runs_ = 0, lanes_ = 0;
};

}  // namespace ck::conv_kind
