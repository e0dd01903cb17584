// Convolutions. All three passes are checked as the forward one that they belong to. The inputs are
// the two tensors that the pass reads, and then up to two D operands.
#pragma once

#include "kinds/conv/plan.hpp"

namespace ck::conv_kind {

inline constexpr unsigned channels_last = 1, channels_first = 2;

// Which slot holds each tensor of the forward pass.
struct Roles {
  Pass pass;
  int input, weight, output;
};

inline Roles roles_of(const Call& call) {
  if (call.is("pass", "data")) return {Pass::data, 0, 2, 1};
  return call.is("pass", "weight") ? Roles{Pass::weight, 1, 0, 2} : Roles{Pass::forward, 1, 2, 0};
}

// A parameter of the window, which has one value for all spatial axes or one for each.
class PerAxis {
 public:
  PerAxis(const Call& call, Name name) : values_(*call.parameter(name)) {
    const int dimensions = call.operands[1].rank - 2;
    if (values_.count == 1 || values_.count == dimensions) return;
    call.reject(-1, "%s has %d values, and %s has %d spatial axes; give one value, or one for each",
                values_.name, values_.count, call.op.operands[1].name, dimensions);
  }
  int64_t operator[](int axis) const {
    return int64_t(values_.numbers[values_.count > 1 ? axis : 0]);
  }

 private:
  const ck_parameter& values_;
};

// Of a result that is only described, nothing has been checked, so this relies on nothing.
inline void check_image(const Call& call, int slot, int rank) {
  const ck_tensor& tensor = call.operands[slot];
  if (tensor.rank != rank) {
    call.reject(slot, "has %d axes, but must have %d, as %s has", tensor.rank, rank,
                call.op.operands[1].name);
  }
  for (int axis = 0; axis < rank; ++axis) {
    const int minimum = axis >= 2;
    if (tensor.shape[axis] < minimum || tensor.shape[axis] > index_limit) {
      call.reject(slot, "has shape %s; the length of axis %d must be from %d to %ld",
                  call.shape_text(tensor), axis, minimum, index_limit);
    }
  }
}

inline void forward_shape(const Call& call, const Roles& roles, ck_tensor& y) {
  const ck_tensor &x = call.operands[roles.input], &w = call.operands[roles.weight];
  const auto groups = int64_t(call.number("groups"));
  if (w.shape[0] % groups) {
    call.reject(roles.weight, "has %ld filters, which groups = %ld does not divide", w.shape[0],
                groups);
  }
  if (x.shape[1] != w.shape[1] * groups) {
    call.reject(roles.input,
                "has %ld channels, but must have %ld: %s has shape %s, and groups is %ld",
                x.shape[1], w.shape[1] * groups, call.op.operands[roles.weight].name,
                call.shape_text(w), groups);
  }
  const PerAxis stride(call, "stride"), padding(call, "padding"), dilation(call, "dilation");
  y.rank = x.rank;
  y.shape[0] = x.shape[0];
  y.shape[1] = w.shape[0];
  for (int i = 0; i < x.rank - 2; ++i) {
    const int64_t padded = x.shape[i + 2] + 2 * padding[i];
    const int64_t window = (w.shape[i + 2] - 1) * dilation[i] + 1;
    if (padded > index_limit) {
      call.reject(-1, "the padded length is %ld, but must be from 1 to %ld", padded, index_limit);
    }
    if (window > padded) {
      call.reject(roles.input,
                  "has length %ld with its padding on axis %d, below the %ld that the filter spans",
                  padded, i + 2, window);
    }
    y.shape[i + 2] = (padded - window) / stride[i] + 1;
  }
}

inline unsigned layouts_of(const ck_tensor& image) {
  int64_t spatial = 0;
  for (int axis = 2; axis < image.rank; ++axis) {
    const int64_t stride = magnitude(image.strides[axis]);
    if (stride != 0 && (spatial == 0 || stride < spatial)) spatial = stride;
  }
  const int64_t channel = magnitude(image.strides[1]);
  if (channel == 0 || spatial == 0) return channels_last | channels_first;
  return channel < spatial ? channels_last : channels_first;
}

// Bias and scale: one axis means the channels, and more broadcast as usual.
inline void broadcast_channels(Call& call, int slot, const ck_tensor& result) {
  ck_tensor& d = call.operands[slot];
  if (d.rank == 1 && d.shape[0] != 1) {
    ck_tensor channels{};
    channels.shape[channels.rank++] = result.shape[1];
    call.expect_shape(slot, channels);
    for (; d.rank < result.rank - 1; ++d.rank) d.shape[d.rank] = 1, d.strides[d.rank] = 0;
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

struct Conv : KindOf<Problem> {
  using Facts = conv_kind::Facts;
  static constexpr const char* layouts = "channels_last,channels_first";

  static void infer(Call& call, ck_tensor& result) {
    const Roles roles = roles_of(call);
    const ck_tensor& first = call.operands[1];
    if (first.rank < 3 || first.rank > 5) {
      call.reject(1, "has shape %s, but must have axes for batch, channels and 1 to 3 dimensions",
                  call.shape_text(first));
    }
    call.select("dims", first.rank - 2);
    check_image(call, roles.input, first.rank);
    check_image(call, roles.weight, first.rank);
    forward_shape(call, roles, result);
    if (roles.output != 0) {
      call.expect_shape(roles.output, result);
      for (int i = 0; i < result.rank; ++i) result.shape[i] = call.operands[0].shape[i];
    }
    unsigned layout = layouts_of(first);
    if (layout == (channels_last | channels_first)) layout = layouts_of(call.operands[2]);
    constexpr int64_t channels_last_order[] = {5, 1, 4, 3, 2};
    for (int axis = 0; layout == channels_last && axis < result.rank; ++axis) {
      result.strides[axis] = channels_last_order[axis];
    }
    for (int slot = 3; slot <= call.op.inputs; ++slot) {
      if (call.has(slot)) broadcast_channels(call, slot, result);
    }
  }

  static void lower(Call& call, Problem& problem) {
    const Roles roles = roles_of(call);
    const ck_tensor &x = call.operands[roles.input], &w = call.operands[roles.weight],
                    &y = call.operands[roles.output];
    problem.pass = roles.pass;
    problem.compact_d = call.op.inputs > 3;
    problem.input = conv_operand(x);
    problem.weight = conv_operand(w);
    problem.output = conv_operand(y);
    if (call.has(3)) problem.d0 = conv_operand(call.operands[3]);
    if (call.has(4)) problem.d1 = conv_operand(call.operands[4]);
    problem.batch = index_t(x.shape[0]);
    problem.groups = index_t(call.number("groups"));
    problem.in_channels = index_t(w.shape[1]);
    problem.out_channels = index_t(w.shape[0] / problem.groups);
    const PerAxis stride(call, "stride"), padding(call, "padding"), dilation(call, "dilation");
    for (int i = 0; i < 3; ++i) {
      const int own = i + x.rank - 5;  // negative for an axis that the call lacks
      problem.input_size[i] = own < 0 ? 1 : index_t(x.shape[2 + own]);
      problem.output_size[i] = own < 0 ? 1 : index_t(y.shape[2 + own]);
      problem.filter_size[i] = own < 0 ? 1 : index_t(w.shape[2 + own]);
      problem.stride[i] = own < 0 ? 1 : index_t(stride[own]);
      problem.padding[i] = own < 0 ? 0 : index_t(padding[own]);
      problem.dilation[i] = own < 0 ? 1 : index_t(dilation[own]);
    }
    const auto check_count = [&](int slot, const char* what, int64_t lead, const index_t* size) {
      call.count(slot, what, {lead, size[0], size[1], size[2]});
    };
    check_count(roles.input, "batch x positions", x.shape[0], problem.input_size);
    check_count(roles.output, "batch x positions", x.shape[0], problem.output_size);
    check_count(roles.weight, "channels x positions", x.shape[1], problem.filter_size);
    check_count(roles.weight, "filters x positions", w.shape[0], problem.filter_size);
    problem.scalars = epilogue_scalars(call);
    call.layouts = layouts_of(call.operands[1]);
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
    const bool backward = conv.pass == Pass::data;
    const double summed_channels = backward ? conv.out_channels : conv.in_channels;
    double depth = summed_channels;
    for (int axis = 0; axis < 3; ++axis) {
      depth *= max(1, conv.filter_size[axis] / (backward ? conv.stride[axis] : 1));
    }
    // With fewer channels than a vector holds, nothing is contiguous along k for long enough.
    return facts.fit_cpu(backward ? conv.in_channels : conv.out_channels, depth,
                         1u << facts.layout == channels_last && summed_channels >= 8);
  }

  static constexpr auto fit_gpu = fit;
  static constexpr auto launch_gpu = launch;
};

}  // namespace ck::conv_kind

CK_KIND(ck::conv_kind::Conv)
