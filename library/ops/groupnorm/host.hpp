// Norms over the channels of (N, C, spatial...). The inputs are the image, a mean and a variance if
// they are given, gamma and beta. Without a parameter `groups`, each channel is a group.
#pragma once

#include "ck/host/axes.hpp"
#include "ck/host/images.hpp"
#include "plan.hpp"

namespace ck::channel_norm_kind {

inline NormVector vector_of(const Call& call, int slot) {
  if (!call.has(slot)) return {};
  return {call.operands[slot].data, call.operands[slot].strides[0], call.bits(slot) == 32};
}

inline Axis axis_of(const Call& call, int axis) {
  return {call.operands[1].shape[axis],
          {call.operands[0].strides[axis], call.operands[1].strides[axis]}};
}

struct ChannelNorm : KindOf<Problem> {
  using Facts = channel_norm_kind::Facts;

  static void infer(Call& call, ck_tensor& result) {
    const ck_tensor& x = call.operands[1];
    if (x.rank < 2) {
      call.reject(1, "has shape %s, but must have axes for batch and channels", call.shape_text(x));
    }
    if (const auto groups = int64_t(call.number("groups", 1)); x.shape[1] % groups) {
      call.reject(1, "has %ld channels, which groups = %ld does not divide", x.shape[1], groups);
    }
    ck_tensor channels{};
    channels.shape[channels.rank++] = x.shape[1];
    for (int slot = 2; slot <= call.op.inputs; ++slot) {
      if (!call.has(slot)) continue;
      call.expect_shape(slot, channels);
      if (call.bits(slot) < call.bits(1)) call.reject(slot, "is fp32, but must be fp64, as x is");
    }
    result.rank = x.rank;
    for (int i = 0; i < x.rank; ++i) result.shape[i] = x.shape[i], result.strides[i] = x.strides[i];
  }

  static void lower(Call& call, Problem& norm) {
    const ck_tensor &out = call.operands[0], &x = call.operands[1];
    const bool given = call.op.inputs > 3;
    norm.x = {x.data, x.strides[0], x.strides[1], {}};
    norm.out = {out.data, out.strides[0], out.strides[1], {}};
    if (given) norm.mean = vector_of(call, 2), norm.variance = vector_of(call, 3);
    norm.gamma = vector_of(call, call.op.inputs - 1);
    norm.beta = vector_of(call, call.op.inputs);
    norm.batch = index_t(x.shape[0]);
    norm.channels = index_t(x.shape[1]);
    norm.groups = index_t(call.number("groups", max(norm.channels, 1)));
    norm.group_channels = Divisor::of(norm.channels / norm.groups);
    norm.channels_last = norm.channels > 1 && (layouts_of(x) & channels_last);
    norm.relu = call.number("relu") != 0;
    norm.eps = call.number("eps");
    if (is_empty(x)) return;

    Axes spatial;
    for (int axis = 2; axis < x.rank; ++axis) spatial.add(axis_of(call, axis));
    spatial.sort_by_stride_of(1);
    spatial.merge();
    if (given) {  // then the images of a batch are only further positions
      Axes all;
      all.add(axis_of(call, 0));
      for (int i = 0; i < spatial.rank; ++i) all.add(spatial.axis[i]);
      all.merge();
      if (all.rank == 1 && (norm.channels_last || spatial.rank)) spatial = all, norm.batch = 1;
    }
    norm.positions = 1;
    do {
      const Axis axis = spatial.pop();
      norm.positions = call.count(1, "the number of positions", {norm.positions, axis.length});
      norm.shape[norm.rank] = Divisor::of(index_t(axis.length));
      norm.out.strides[norm.rank] = axis.strides[0];
      norm.x.strides[norm.rank++] = axis.strides[1];
    } while (spatial.rank);
    call.count(1, "the size of a group", {norm.group_channels.value, norm.positions});
    call.count(1, "batch x groups", {norm.batch, norm.groups});
  }

  static void sizes(const Problem& norm, Sizes& sizes) {
    sizes.add("batch", norm.batch);
    sizes.add("channels", norm.channels);
    sizes.add("input", norm.positions);
    sizes.add("groups", norm.groups);
    sizes.add("channels_last", norm.channels_last);
  }

  static constexpr auto fit_gpu = fit;
  static constexpr auto launch_gpu = launch;
};

}  // namespace ck::channel_norm_kind

CK_KIND(ck::channel_norm_kind::ChannelNorm)
