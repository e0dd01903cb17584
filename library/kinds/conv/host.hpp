// Convolutions. All three passes are checked as the forward one that they belong to. The inputs are
// the two tensors that the pass reads, and then up to two D operands.
#pragma once

#include "ck/host/images.hpp"
#include "kinds/conv/depthwise_weight_plan.hpp"
#include "kinds/conv/direct_weight_plan.hpp"
#include "kinds/conv/plan.hpp"

namespace ck::conv_kind {

// Which slot holds each tensor of the forward pass.
struct Roles {
  Pass pass;
  int input, weight, output;
};

inline Roles roles_of(const Call& call) {
  if (call.is("pass", "data")) return {Pass::data, 0, 2, 1};
  return call.is("pass", "weight") ? Roles{Pass::weight, 1, 0, 2} : Roles{Pass::forward, 1, 2, 0};
}

// The images lack their batch axis if they have one axis less than the weights.
inline int dimensions_of(const Call& call, const Roles& roles) {
  const int rank = call.operands[1].rank;
  return rank - 2 + (call.operands[roles.weight].rank == rank + 1 && rank >= 2 && rank <= 4);
}

// The window's parameters. Of an odd total that "same" needs, the larger half comes after the
// image.
struct WindowParameters {
  PerAxis stride, padding, dilation;
  const int64_t* taps;
  bool same;

  WindowParameters(const Call& call, const Roles& roles, int dimensions)
      : stride(call, "stride", dimensions),
        padding(call, "padding", dimensions),
        dilation(call, "dilation", dimensions),
        taps(call.operands[roles.weight].shape + 2),
        same(call.is("padding", "same")) {}

  int64_t span(int axis) const { return (taps[axis] - 1) * dilation[axis] + 1; }
  int64_t total_padding(int axis) const { return same ? span(axis) - 1 : 2 * padding[axis]; }
};

// Of a result that is only described, nothing has been checked, so this relies on nothing.
inline void check_image(const Call& call, int slot, int rank, int dimensions) {
  const ck_tensor& tensor = call.operands[slot];
  if (tensor.rank != rank) {
    call.reject(slot, "has %d axes, but must have %d, as %s has", tensor.rank, rank,
                call.op.operands[1].name);
  }
  for (int axis = 0; axis < rank; ++axis) {
    const int minimum = axis >= rank - dimensions;
    if (tensor.shape[axis] < minimum || tensor.shape[axis] > index_limit) {
      call.reject(slot, "has shape %s; the length of axis %d must be from %d to %ld",
                  call.shape_text(tensor), axis, minimum, index_limit);
    }
  }
}

inline void forward_shape(const Call& call, const Roles& roles, int dimensions, ck_tensor& y) {
  const ck_tensor &x = call.operands[roles.input], &w = call.operands[roles.weight];
  const auto groups = int64_t(call.number("groups"));
  const int channels = x.rank - dimensions - 1;
  if (w.shape[0] % groups) {
    call.reject(roles.weight, "has %ld filters, which groups = %ld does not divide", w.shape[0],
                groups);
  }
  if (x.shape[channels] != w.shape[1] * groups) {
    call.reject(roles.input,
                "has %ld channels, but must have %ld: %s has shape %s, and groups is %ld",
                x.shape[channels], w.shape[1] * groups, call.op.operands[roles.weight].name,
                call.shape_text(w), groups);
  }
  const WindowParameters window(call, roles, dimensions);
  y.rank = x.rank;
  y.shape[0] = x.shape[0];
  y.shape[channels] = w.shape[0];
  for (int i = 0; i < dimensions; ++i) {
    const int axis = channels + 1 + i;
    const int64_t padded = x.shape[axis] + window.total_padding(i), span = window.span(i);
    if (window.same && window.stride[i] != 1) {
      call.reject(-1, "stride is %ld, but padding \"same\" needs a stride of 1; give numbers",
                  window.stride[i]);
    }
    if (padded > index_limit) {
      call.reject(-1, "the padded length is %ld, but must be from 1 to %ld", padded, index_limit);
    }
    if (span > padded) {
      call.reject(roles.input,
                  "has length %ld with its padding on axis %d, below the %ld that the filter spans",
                  padded, axis, span);
    }
    y.shape[axis] = (padded - span) / window.stride[i] + 1;
  }
}

// Bias and scale: one axis means the channels, and more broadcast as usual.
inline void broadcast_channels(Call& call, int slot, const ck_tensor& result, int dimensions) {
  ck_tensor& d = call.operands[slot];
  if (d.rank == 1 && d.shape[0] != 1) {
    ck_tensor channels{};
    channels.shape[channels.rank++] = result.shape[result.rank - dimensions - 1];
    call.expect_shape(slot, channels);
    for (; d.rank <= dimensions; ++d.rank) d.shape[d.rank] = 1, d.strides[d.rank] = 0;
  }
  call.broadcast(slot, result);
}

inline ConvOperand conv_operand(const ck_tensor& tensor) {
  ConvOperand operand{tensor.data, {tensor.strides[0], tensor.strides[1]}};
  for (int axis = 2; axis < tensor.rank; ++axis) {
    operand.stride[axis + 5 - tensor.rank] = tensor.strides[axis];
  }
  return operand;
}

inline auto with_plan(const Problem& conv, const Facts& facts, const Gpu& gpu, const auto& use) {
  if (!facts.of_weights) return use(Plan(conv, facts, gpu));
  if (facts.group_width) return use(DepthwiseWeightPlan(conv, facts, gpu));
  if (facts.vector_bytes == 1) return use(DirectWeightPlan(conv, facts, gpu));
  return use(WeightPlan(conv, facts, gpu));
}

struct Conv : KindOf<Problem> {
  using Facts = conv_kind::Facts;
  static constexpr const char* layouts = "channels_last,channels_first";

  static void infer(Call& call, ck_tensor& result) {
    const Roles roles = roles_of(call);
    const ck_tensor& first = call.operands[1];
    const int dimensions = dimensions_of(call, roles);
    if (dimensions < 1 || dimensions > 3) {
      call.reject(1, "has shape %s, but must have axes for batch, channels and 1 to 3 dimensions",
                  call.shape_text(first));
    }
    call.select("dims", dimensions);
    check_image(call, roles.input, first.rank, dimensions);
    check_image(call, roles.weight, dimensions + 2, dimensions);
    forward_shape(call, roles, dimensions, result);
    if (roles.output != 0) {
      call.expect_shape(roles.output, result);
      result.rank = call.operands[0].rank;
      for (int i = 0; i < result.rank; ++i) result.shape[i] = call.operands[0].shape[i];
    }
    const auto layouts = [&](int slot) {
      return layouts_of(with_batch(call.operands[slot], dimensions));
    };
    const unsigned layout =
        layouts(1) == (channels_last | channels_first) ? layouts(2) : layouts(1);
    if (layout == channels_last) order_channels_last(result, dimensions);
    for (int slot = 3; slot <= call.op.inputs; ++slot) {
      if (call.has(slot)) broadcast_channels(call, slot, result, dimensions);
    }
  }

  static void lower(Call& call, Problem& problem) {
    const Roles roles = roles_of(call);
    const int dimensions = dimensions_of(call, roles);
    const auto image = [&](int slot) { return with_batch(call.operands[slot], dimensions); };
    const ck_tensor x = image(roles.input), &w = call.operands[roles.weight],
                    y = image(roles.output);
    problem.pass = roles.pass;
    problem.compact_d = call.op.inputs > 3;
    problem.input = conv_operand(x);
    problem.weight = conv_operand(w);
    problem.output = conv_operand(y);
    if (call.has(3)) problem.d0 = conv_operand(image(3));
    if (call.has(4)) problem.d1 = conv_operand(image(4));
    problem.batch = index_t(x.shape[0]);
    problem.groups = index_t(call.number("groups"));
    problem.in_channels = index_t(w.shape[1]);
    problem.out_channels = index_t(w.shape[0] / problem.groups);
    const WindowParameters window(call, roles, dimensions);
    for (int i = 0; i < 3; ++i) {
      const int own = i + x.rank - 5;  // negative for an axis that the call lacks
      problem.input_size[i] = own < 0 ? 1 : index_t(x.shape[2 + own]);
      problem.output_size[i] = own < 0 ? 1 : index_t(y.shape[2 + own]);
      problem.filter_size[i] = own < 0 ? 1 : index_t(w.shape[2 + own]);
      problem.stride[i] = own < 0 ? 1 : index_t(window.stride[own]);
      problem.padding[i] = own < 0 ? 0 : index_t(window.total_padding(own) / 2);
      problem.dilation[i] = own < 0 ? 1 : index_t(window.dilation[own]);
    }
    const auto check_count = [&](int slot, const char* what, int64_t lead, const index_t* size) {
      call.count(slot, what, {lead, size[0], size[1], size[2]});
    };
    check_count(roles.input, "batch x positions", x.shape[0], problem.input_size);
    check_count(roles.output, "batch x positions", x.shape[0], problem.output_size);
    check_count(roles.weight, "channels x positions", x.shape[1], problem.filter_size);
    check_count(roles.weight, "filters x positions", w.shape[0], problem.filter_size);
    problem.scalars = epilogue_scalars(call);
    call.layouts = layouts_of(roles.input == 1 ? x : y);
  }

  static void sizes(const Problem& conv, Sizes& sizes) {
    sizes.add("batch", conv.batch);
    sizes.add("groups", conv.groups);
    sizes.add("c", conv.in_channels);
    sizes.add("k", conv.out_channels);
    const auto add_three = [&sizes](const char* name, const index_t* values) {
      for (int i = 0; i < 3; ++i) sizes.add(i == 0 ? name : nullptr, values[i]);
    };
    add_three("input", conv.input_size);
    add_three("filter", conv.filter_size);
    add_three("stride", conv.stride);
    add_three("padding", conv.padding);
    add_three("dilation", conv.dilation);
  }

  // The windows are the larger operand, unless there are hardly any pixels.
  static Fit fit_cpu(const Problem& conv, const Facts& facts) {
    // Images of one channel have both layouts, and only pixels can fill their vectors.
    const bool last = 1u << facts.layout == channels_last, backward = conv.pass == Pass::data;
    if (last && conv.groups == 1 && conv.in_channels == 1 && conv.out_channels == 1)
      return {4 * facts.fit_cpu(1, 1, false).cost};
    double depth = conv.summed_channels();
    for (int axis = 0; axis < 3; ++axis) {
      depth *= max(1, conv.filter_size[axis] / (backward ? conv.stride[axis] : 1));
    }
    const offset_t pixels = conv.batch * volume(backward ? conv.input_size : conv.output_size);
    if (last && conv.pass != Pass::weight && conv.groups == 1 && pixels <= 4)
      return facts.fit_cpu(pixels, depth, !backward);
    // With fewer channels than a vector holds, nothing is contiguous along k for long enough.
    return facts.fit_cpu(conv.made_channels(), depth, last && conv.summed_channels() >= 8);
  }

  static Fit fit_gpu(const Problem& conv, const Facts& facts, const Gpu& gpu) {
    return with_plan(conv, facts, gpu, [](const auto& plan) { return plan.fit(); });
  }

  static void launch_gpu(const Problem& conv, const Facts& facts, const Gpu& gpu,
                         Launcher& launcher) {
    with_plan(conv, facts, gpu, [&](auto&& plan) { plan.launch(launcher); });
  }
};

}  // namespace ck::conv_kind

CK_KIND(ck::conv_kind::Conv)
