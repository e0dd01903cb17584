// Fits and launches convolutions, by restating each as dense products over a Window.
#pragma once

#include "ck/host/products.hpp"
#include "kinds/conv/phases.hpp"

namespace ck::conv_kind {

using namespace host;

enum class Pass { forward, data, weight };

struct Problem : ConvArguments {
  Pass pass;
  bool compact_d;  // a kernel that may read two D operands reaches them with 32-bit offsets
};

struct Facts : ProductFacts {
  bool of_weights;

  explicit Facts(const Record& record)
      : ProductFacts(record), of_weights(record.is("pass", "weight")) {}
  size_t argument_bytes() const {
    return of_weights ? sizeof(ConvWeightLaunch) : sizeof(ConvLaunch);
  }
};

inline offset_t volume(const index_t (&size)[3]) { return offset_t(size[0]) * size[1] * size[2]; }

// Whether a group's channels are contiguous runs of whole, aligned vectors of `width`.
inline bool in_vectors(const ConvOperand& operand, index_t channels, int width) {
  const offset_t* stride = operand.stride;
  return stride[1] == 1 && chunk_aligned(operand.data) &&
         (channels | stride[0] | stride[2] | stride[3] | stride[4]) % width == 0;
}

// Whether 32-bit offsets reach all of one group.
inline bool compact(const ConvOperand& operand, index_t count, index_t channels,
                    const index_t (&size)[3]) {
  const index_t sizes[] = {count, channels, size[0], size[1], size[2]};
  double span = 0;
  for (int axis = 0; axis < 5; ++axis) {
    span += double(sizes[axis]) * magnitude(operand.stride[axis]);
  }
  return span < 0x1p31;
}

inline const char* wide_rejection(const ConvArguments& conv, Pass pass, int width) {
#define CK_CHECK(operand, name, count, channels, size)                                   \
  if (!in_vectors(operand, channels, width)) {                                           \
    return name                                                                          \
        " is not channels-last with a group's channels, its address and its strides in " \
        "multiples of 16 bytes";                                                         \
  }                                                                                      \
  if (!compact(operand, count, channels, size)) return name " spans 2^31 elements or more"
  if (pass != Pass::data) {
    CK_CHECK(conv.input, "x", conv.batch, conv.in_channels, conv.input_size);
  }
  if (pass != Pass::weight) {
    CK_CHECK(conv.weight, "w", conv.out_channels, conv.in_channels, conv.filter_size);
  }
  if (pass != Pass::forward) {
    CK_CHECK(conv.output, "dy", conv.batch, conv.out_channels, conv.output_size);
  }
#undef CK_CHECK
  return nullptr;
}

inline GroupedOperand grouped_image(const ConvOperand& image, index_t channels) {
  return {image, channels * image.stride[1]};
}

inline GroupedOperand grouped_filter(const ConvArguments& conv) {
  return {conv.weight, conv.out_channels * conv.weight.stride[0]};
}

inline Window forward_window(const ConvArguments& conv) {
  Window window{{}, {}, {}, Divisor::of(conv.in_channels)};
  for (int axis = 0; axis < 3; ++axis) {
    window.image_size[axis] = conv.input_size[axis];
    window.step[axis] = conv.stride[axis];
    window.dilation[axis] = conv.dilation[axis];
  }
  return window;
}

inline WindowExtent forward_extent(const ConvArguments& conv) {
  WindowExtent extent{{},
                      {},
                      {},
                      index_t(conv.batch * volume(conv.output_size)),
                      index_t(conv.in_channels * volume(conv.filter_size))};
  for (int axis = 0; axis < 3; ++axis) {
    extent.pixels[axis] = Divisor::of(conv.output_size[axis]);
    extent.taps[axis] = Divisor::of(conv.filter_size[axis]);
    extent.origin[axis] = -conv.padding[axis];
  }
  return extent;
}

// Gathers phases, and launches them a few at a time.
class PhaseLauncher {
 public:
  ConvLaunch record{};

  PhaseLauncher(const ConvArguments& conv, const ConvOperand& result, index_t columns,
                const Facts& facts, Launcher& launcher)
      : groups_(conv.groups), facts_(facts), launcher_(launcher) {
    record.result = grouped_image(result, columns);
    record.d0 = grouped_image(conv.d0, columns);
    record.d1 = grouped_image(conv.d1, columns);
    record.columns = columns;
    record.scalars = conv.scalars;
    const int width = epilogue_width(facts.output_bits);
    record.wide_output = in_vectors(result, columns, width) &&
                         (!conv.d0.data || in_vectors(conv.d0, columns, width)) &&
                         (!conv.d1.data || in_vectors(conv.d1, columns, width));
  }

  void add(ConvPhase phase) {
    if (count_ == phases_per_launch) flush();
    phase.grid = facts_.tile_grid(phase.extent.pixel_count, record.columns);
    phase.first_block = blocks_;
    blocks_ += index_t(facts_.tile_count(phase.extent.pixel_count, record.columns) * groups_);
    record.phases[count_++] = phase;
  }

  void flush() {
    for (int i = count_; i < phases_per_launch; ++i) record.phases[i].first_block = blocks_;
    launcher_.launch({blocks_, facts_.threads, facts_.shared_bytes()}, record);
    count_ = blocks_ = 0;
  }

 private:
  index_t groups_, count_ = 0, blocks_ = 0;
  const Facts& facts_;
  Launcher& launcher_;
};

inline void launch_forward(const ConvArguments& conv, const Facts& facts, Launcher& launcher) {
  PhaseLauncher phases(conv, conv.output, conv.out_channels, facts, launcher);
  phases.record.image = grouped_image(conv.input, conv.in_channels);
  phases.record.filter = grouped_filter(conv);
  phases.record.window = forward_window(conv);
  ConvPhase phase{};
  phase.extent = forward_extent(conv);
  phases.add(phase);
  phases.flush();
}

inline ConvPhase data_phase(const ConvArguments& conv, const index_t (&first)[3]) {
  ConvPhase phase{};
  WindowExtent& extent = phase.extent;
  extent.pixel_count = conv.batch;
  extent.term_count = conv.out_channels;
  for (int axis = 0; axis < 3; ++axis) {
    const StridePhase part = stride_phase(conv, axis, first[axis]);
    extent.pixels[axis] = Divisor::of(part.inputs);
    extent.taps[axis] = Divisor::of(part.taps);
    extent.origin[axis] = part.first_output;
    extent.pixel_count *= part.inputs;
    extent.term_count *= part.taps;
    phase.filter_offset += part.first_tap * conv.weight.stride[2 + axis];
    phase.result_offset += first[axis] * conv.input.stride[2 + axis];
    phase.d0_offset += first[axis] * conv.d0.stride[2 + axis];
    phase.d1_offset += first[axis] * conv.d1.stride[2 + axis];
  }
  return phase;
}

// dy is the image, walked backwards, and the filter's two channel axes change places.
inline void launch_data(const ConvArguments& conv, const Facts& facts, Launcher& launcher) {
  PhaseLauncher phases(conv, conv.input, conv.in_channels, facts, launcher);
  ConvLaunch& record = phases.record;
  record.image = grouped_image(conv.output, conv.out_channels);
  record.filter = grouped_filter(conv);
  record.filter.view.stride[0] = conv.weight.stride[1];
  record.filter.view.stride[1] = conv.weight.stride[0];
  record.window.channels = Divisor::of(conv.out_channels);
  index_t count[3];
  for (int axis = 0; axis < 3; ++axis) {
    const StridePhase part = stride_phase(conv, axis, 0);
    count[axis] = min(conv.stride[axis], conv.input_size[axis]);
    record.window.image_size[axis] = conv.output_size[axis];
    record.window.step[axis] = 1;
    record.window.dilation[axis] = -part.output_step;
    // A step past the end of its axis is never taken, and must not overflow the stride.
    record.filter.view.stride[2 + axis] *= min(part.tap_step, conv.filter_size[axis]);
    GroupedOperand* const of_result[] = {&record.result, &record.d0, &record.d1};
    for (GroupedOperand* operand : of_result) operand->view.stride[2 + axis] *= count[axis];
  }
  // With the usual padding the last phase has the most taps, and long tiles should start first.
  for (index_t i = index_t(volume(count)) - 1; i >= 0; --i) {
    phases.add(data_phase(conv, {i / count[2] / count[1], i / count[2] % count[1], i % count[2]}));
  }
  phases.flush();
}

struct Slices {
  index_t count, length;
};

// Enough slices to fill the GPU a few times, each long enough to pay for its partial sums.
inline Slices slices_of(offset_t tiles, index_t pixels, const Facts& facts, const Gpu& gpu) {
  constexpr index_t shortest = 256;
  const index_t wanted = index_t(max<offset_t>(4 * gpu.compute_units / tiles, 1));
  const index_t least = max(ceil_div(pixels, wanted), shortest);
  const index_t length = ceil_div(least, facts.k_bytes) * facts.k_bytes;  // whole steps of any type
  return {max(ceil_div(pixels, length), 1), length};
}

inline void launch_weight(const ConvArguments& conv, const Facts& facts, const Gpu& gpu,
                          Launcher& launcher) {
  const WindowExtent extent = forward_extent(conv);
  const offset_t tiles = facts.tile_count(conv.out_channels, extent.term_count) * conv.groups;
  const Slices slices = slices_of(tiles, extent.pixel_count, facts, gpu);
  const index_t weights = conv.groups * conv.out_channels * extent.term_count;
  ConvWeightLaunch record{grouped_image(conv.input, conv.in_channels),
                          grouped_image(conv.output, conv.out_channels),
                          grouped_filter(conv),
                          forward_window(conv),
                          extent,
                          facts.tile_grid(conv.out_channels, extent.term_count),
                          Divisor::of(conv.groups),
                          Divisor::of(conv.out_channels),
                          Divisor::of(extent.term_count),
                          slices.count,
                          slices.length,
                          {}};
  const Grid grid{index_t(tiles * slices.count), facts.threads, facts.shared_bytes()};
  launch_in_parts(launcher, grid, record, record.partials, weights, slices.count,
                  accumulator_bytes(facts.a_bits));
}

inline Fit fit(const Problem& conv, const Facts& facts, const Gpu& gpu) {
  const Pass pass = conv.pass;
  if (facts.vector_bytes) {
    const char* rejection = wide_rejection(conv, pass, chunk_elements(facts.a_bits));
    if (rejection) return rejected(rejection);
  }
  const auto too_far = [&](const ConvOperand& d) {
    return d.data && !compact(d, conv.batch, conv.out_channels, conv.output_size);
  };
  if (conv.compact_d && (too_far(conv.d0) || too_far(conv.d1))) {
    return rejected("bias or scale spans 2^31 elements or more");
  }
  const index_t pixels = index_t(conv.batch * volume(conv.output_size));
  const index_t terms = index_t(conv.in_channels * volume(conv.filter_size));
  double tiles, k;
  if (pass == Pass::forward) {
    tiles = double(facts.tile_count(pixels, conv.out_channels)) * conv.groups;
    k = terms;
  } else if (pass == Pass::data) {
    offset_t phases = 1, largest = conv.batch;
    for (int axis = 0; axis < 3; ++axis) {
      phases *= min(conv.stride[axis], conv.input_size[axis]);
      largest *= ceil_div(conv.input_size[axis], conv.stride[axis]);
    }
    tiles = double(facts.tile_count(index_t(largest), conv.in_channels)) * phases * conv.groups;
    k = double(conv.out_channels) * volume(conv.filter_size) / phases;
  } else {
    if (double(terms) * conv.out_channels * conv.groups >= 0x1p31 - facts.threads) {
      return rejected("w has 2^31 elements or more");
    }
    const offset_t whole = facts.tile_count(conv.out_channels, terms) * conv.groups;
    const Slices slices = slices_of(whole, pixels, facts, gpu);
    tiles = double(whole) * slices.count;
    k = min(slices.length, pixels);
  }
  return facts.fit_gpu(tiles, k, facts.shared_bytes(), gpu);
}

inline void launch(const Problem& conv, const Facts& facts, const Gpu& gpu, Launcher& launcher) {
  switch (conv.pass) {
    case Pass::forward:
      return launch_forward(conv, facts, launcher);
    case Pass::data:
      return launch_data(conv, facts, launcher);
    case Pass::weight:
      return launch_weight(conv, facts, gpu, launcher);
  }
}

}  // namespace ck::conv_kind
