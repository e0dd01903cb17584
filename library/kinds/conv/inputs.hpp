// The two tensors that a pass reads, and what it takes for a tile to load them.
#pragma once

#include "ck/host/products.hpp"
#include "kinds/conv/arguments.hpp"

namespace ck::conv_kind {

using namespace host;

enum class Pass { forward, data, weight };

struct Problem : ConvArguments {
  Pass pass;
  bool compact_d;  // a kernel that may read two D operands reaches them with 32-bit offsets

  // Of one group: those of the image that is read, and those of the result.
  index_t summed_channels() const { return pass == Pass::data ? out_channels : in_channels; }
  index_t made_channels() const { return pass == Pass::data ? in_channels : out_channels; }
};

struct Facts : ProductFacts {
  bool of_weights;
  int group_width, items, taps, run;  // of a tile that sums small groups directly
  int diagonal;  // the channels of a group, for a tile that takes several side by side
  bool slides, any_group, folds, planes;

  explicit Facts(const Record& record)
      : ProductFacts(record),
        of_weights(record.is("pass", "weight")),
        group_width(record.number("group_width")),
        items(record.number("items")),
        taps(record.number("taps")),
        run(direct_run(vector_bytes, a_bits)),
        diagonal(record.number("diagonal")),
        slides(record.number("slides")),
        any_group(record.number("any_group")),
        folds(record.number("folds")),
        planes(record.number("planes")) {
    if (group_width && costs.start == 0) {
      const double sums =
          threads * items * (of_weights ? taps : 1) * (of_weights && vector_bytes == 1 ? 1 : run);
      costs =
          Costs::guessed(sums * (group_width + (vector_bytes > 1 ? 2 : 6) - slides) / 150, sums);
    }
    if (costs.start == 0) costs = Costs::guessed(threads * items, threads);
  }

  size_t argument_bytes() const {
    if (of_weights) return tensor_copy ? sizeof(TensorMapWeightLaunch) : sizeof(ConvWeightLaunch);
    return tensor_copy ? sizeof(TensorMapConvLaunch) : sizeof(ConvLaunch);
  }

  // The engine loads windows a third slower from lines that end within a sector of 32 bytes.
  int line_chunks(bool windows) const { return tensor_copy && windows ? 2 : 1; }

  // What a group's channels are rounded up to a multiple of, as terms of a sum.
  index_t channel_step() const {
    return tensor_copy ? step() : vector_bytes && !group_width ? 8 * line_bytes() / a_bits : 1;
  }

  // Of a load along the channels.
  int line_bytes() const { return planes || group_width ? chunk_bytes : vector_bytes; }
};

// Whether a group's channels are contiguous runs of whole vectors of `width`, from an address
// aligned to `bytes`.
inline bool in_vectors(const ConvOperand& operand, index_t channels, int width,
                       int bytes = chunk_bytes) {
  const offset_t* stride = operand.stride;
  return stride[1] == 1 && aligned_to(operand.data, bytes) &&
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

// Whether each plane of an image is contiguous, aligned and of whole vectors.
inline bool in_planes(const ConvOperand& image, const index_t (&size)[3], int width,
                      int bytes = chunk_bytes) {
  offset_t expected = 1;
  for (int axis = 2; axis >= 0; expected *= size[axis--]) {
    if (size[axis] > 1 && image.stride[2 + axis] != expected) return false;
  }
  return aligned_to(image.data, bytes) &&
         (expected | image.stride[0] | image.stride[1]) % width == 0;
}

// Whether each filter is contiguous as (z, y, x, channel), or else as (channel, z, y, x).
inline bool in_dense_filters(const ConvArguments& conv, bool channels_inside) {
  offset_t expected = channels_inside ? conv.in_channels : 1;
  for (int axis = 2; axis >= 0; expected *= conv.filter_size[axis--]) {
    if (conv.filter_size[axis] > 1 && conv.weight.stride[2 + axis] != expected) return false;
  }
  return conv.in_channels == 1 || conv.weight.stride[1] == (channels_inside ? 1 : expected);
}

inline GroupedOperand grouped_image(const ConvOperand& image, index_t channels) {
  return {image, channels * image.stride[1]};
}

inline Window forward_window(const ConvArguments& conv, index_t channels) {
  Window window{{}, {}, {}, Divisor::of(channels)};
  for (int axis = 0; axis < 3; ++axis) {
    window.image_size[axis] = conv.input_size[axis];
    window.step[axis] = conv.stride[axis];
    window.dilation[axis] = conv.dilation[axis];
  }
  return window;
}

inline WindowExtent forward_extent(const ConvArguments& conv, index_t channels) {
  WindowExtent extent{{},
                      {},
                      {},
                      index_t(conv.batch * volume(conv.output_size)),
                      index_t(channels * volume(conv.filter_size))};
  for (int axis = 0; axis < 3; ++axis) {
    extent.pixels[axis] = Divisor::of(conv.output_size[axis]);
    extent.taps[axis] = Divisor::of(conv.filter_size[axis]);
    extent.origin[axis] = -conv.padding[axis];
  }
  return extent;
}

// An image, whose `count` is its batch, or a filter, whose `count` is the filters of a group.
struct Input {
  const char* name;
  GroupedOperand operand;
  bool is_filter;
  index_t groups, count, channels;
  index_t size[3];
  index_t padding = 0;  // filters of zeros that the tile needs after each group's
  int chunks = 1;       // that the lines of a copy are a multiple of
  bool repacked = false;

  static Input image(const char* name, const ConvArguments& conv, const ConvOperand& view,
                     index_t channels, const index_t (&size)[3]) {
    return {name,     grouped_image(view, channels), false, conv.groups, conv.batch,
            channels, {size[0], size[1], size[2]}};
  }
  static Input x(const ConvArguments& conv) {
    return image("x", conv, conv.input, conv.in_channels, conv.input_size);
  }
  static Input dy(const ConvArguments& conv) {
    return image("dy", conv, conv.output, conv.out_channels, conv.output_size);
  }
  static Input w(const ConvArguments& conv) {
    const index_t* size = conv.filter_size;
    return {"w",
            {conv.weight, conv.out_channels * conv.weight.stride[0]},
            true,
            conv.groups,
            conv.out_channels,
            conv.in_channels,
            {size[0], size[1], size[2]}};
  }

  double bytes(int bits) const {
    return double(groups) * count * channels * volume(size) * bits / 8;
  }

  void count_as(int nth, Products& products, const Facts& facts) const {
    // Only a direct tile reads across the groups.
    const offset_t pixel = offset_t(is_filter || !facts.group_width ? 1 : groups) *
                           (repacked ? lines(facts.a_bits).padded_length() : channels);
    const offset_t line = facts.planes && !is_filter ? volume(size) : pixel;
    products.count_input(nth, bytes(facts.a_bits), line, line, facts.a_bits);
  }

  // Decides whether it is repacked. If it can be neither that nor loaded, this says why.
  Fit prepare(const Facts& facts, Copies& copies) {
    if (facts.planes && !is_filter) return fit_planes(facts);
    const char* why = facts.vector_bytes ? obstacle(facts) : nullptr;
    repacked = (why || repacked) && facts.repacks;
    if (repacked) why = add_copy(copies, lines(facts.a_bits));
    return why ? rejected(why, name) : Fit{};
  }

  void repack(Repacker& repacker, int bits) {
    if (!repacked) return;
    const Lines all = lines(bits);
    const int first = is_filter;
    operand = {{repacker.add(all),
                {all.copy_stride(first), 1, all.copy_stride(first + 1), all.copy_stride(first + 2),
                 all.copy_stride(first + 3)}},
               all.copy_stride(is_filter ? 0 : 4)};
    channels = all.padded_length();
    count += padding;
  }

  // The tensor copy engine is slow to fill in what a box lacks, so a copy of a filter has whole
  // ones. Over many steps of a compute unit, that pays for a copy that nothing else asks for.
  void pad_to_boxes(const Facts& facts, bool sums_filters, double steps) {
    sums_filters &= groups == 1;
    const float lacking =
        max(shortfall(channels, facts.a_bits), sums_filters ? shortfall(count, facts.a_bits) : 0);
    repacked = lacking * steps > 40 || obstacle(facts);
    if (!repacked) return;
    chunks = facts.k_bytes / chunk_bytes;
    if (sums_filters) padding = round_up(count, facts.step()) - count;
  }

  // For the tensor copy engine, of two dimensions. A box has lines of one step's channels.
  TensorMapRequest tensor_map(const Facts& facts, int box_filters = 1) const {
    const offset_t* stride = operand.view.stride;
    const auto bytes = [&](offset_t elements) -> uint64_t {
      return elements ? elements * facts.a_bits / 8 : chunk_bytes;
    };
    return {operand.view.data,
            4,
            {uint64_t(is_filter ? channels : groups * channels), uint64_t(size[2]),
             uint64_t(size[1]), uint64_t(is_filter ? groups * count : count)},
            {bytes(stride[4]), bytes(stride[3]), bytes(stride[0])},
            {uint32_t(facts.step()), 1, 1, uint32_t(box_filters)},
            facts.a_bits / 8};
  }

  // For an image as (pixel, channel, n). A box has one step's pixels of that many channels.
  TensorMapRequest plane_map(const Facts& facts, int box_channels) const {
    TensorMapRequest request = tensor_map(facts);
    request.size[0] = volume(size), request.size[1] = channels, request.size[2] = 1;
    request.stride_bytes[0] = max<uint64_t>(operand.view.stride[1] * facts.a_bits / 8, chunk_bytes);
    request.stride_bytes[1] = chunk_bytes;
    request.box[1] = box_channels;
    return request;
  }

  // The same for an image as the windows of an extent, `pixels` to a box.
  TensorMapRequest window_map(const Facts& facts, const Window& window, const WindowExtent& extent,
                              int pixels) const {
    TensorMapRequest request = tensor_map(facts);
    request.pixels = pixels;
    for (int i = 0; i < 2; ++i) {
      const int axis = 2 - i;
      const index_t first = extent.origin[axis] - reach_back(window, extent, axis);
      request.before[i] = -first;
      request.step[i] = window.step[axis];
      request.after[i] =
          first + (extent.pixels[axis].value - 1) * window.step[axis] + 1 - size[axis];
    }
    return request;
  }

 private:
  Lines lines(int bits) const {
    const offset_t* stride = operand.view.stride;
    const Lines::Axis group{groups, operand.group_stride}, own{count, stride[0], padding};
    const Lines::Axis d{size[0], stride[2]}, h{size[1], stride[3]}, w{size[2], stride[4]};
    if (is_filter)
      return {operand.view.data, bits, channels, stride[1], {group, own, d, h, w}, chunks};
    return {operand.view.data, bits, channels, stride[1], {own, d, h, w, group}, chunks};
  }

  Fit fit_planes(const Facts& facts) const {
    const offset_t* stride = operand.view.stride;
    const bool forwards = (count == 1 || stride[0] > 0) && (channels == 1 || stride[1] > 0);
    if (in_planes(operand.view, size, facts.vector(facts.a_bits), facts.vector_bytes) && forwards &&
        compact(operand.view, count, channels, size)) {
      return {};
    }
    return rejected("'s planes are not contiguous, aligned, and of whole vectors", name);
  }

  const char* obstacle(const Facts& facts) const {
    const int bytes = facts.line_bytes();
    if (padding || !in_vectors(operand.view, channels, 8 * bytes / facts.a_bits, bytes)) {
#define CK_SCATTERED \
  " is not channels-last with a group's channels, its address and its strides in multiples of "
      return bytes == chunk_bytes ? CK_SCATTERED "16 bytes" : CK_SCATTERED "8 bytes";
#undef CK_SCATTERED
    }
    if (!compact(operand.view, count, channels, size)) return " spans 2^31 elements or more";
    for (const Lines::Axis& axis : lines(facts.a_bits).axes) {
      if (facts.tensor_copy && axis.length > 1 && axis.stride <= 0) {
        return " has a stride that is zero or negative";
      }
    }
    return nullptr;
  }
};

// A tile with `planes` reads channels-first images as they lie, as the matrices of a product.
inline Fit fit_to_planes(const ConvArguments& conv) {
  bool pointwise = conv.groups == 1;
  for (int axis = 0; axis < 3; ++axis) {
    pointwise &= conv.filter_size[axis] == 1 && conv.stride[axis] == 1 && conv.padding[axis] == 0;
  }
  return pointwise ? Fit{} : rejected("it has a stride, padding, groups, or more than one tap");
}

// The engine has eight bits for each bound of its windows. Within this limit, so do all phases.
inline Fit fit_to_engine(const ConvArguments& conv) {
  for (int axis = 0; axis < 3; ++axis) {
    const offset_t span = offset_t(conv.filter_size[axis] - 1) * conv.dilation[axis];
    if (conv.stride[axis] > 8 || span > 112 || conv.padding[axis] > 112) {
      return rejected("the stride is over 8, or the padding or the filter's span over 112");
    }
  }
  return {};
}

}  // namespace ck::conv_kind
