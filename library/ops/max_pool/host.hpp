// Ops that combine each window of each channel into one value. They have the parameters `window`,
// `stride`, `padding` and `ceil_mode`, and may have `dilation` and a second result, of positions.
#pragma once

#include "arguments.hpp"
#include "ck/host/images.hpp"
#include "ck/host/launches.hpp"

namespace ck::pool_kind {

using namespace host;

inline int dimensions_of(const Call& call) {
  const ck_tensor& x = call.operands[1];
  if (x.rank < 2 || x.rank > 5) {
    call.reject(1,
                "has shape %s, but must have axes for channels and 1 to 3 dimensions, after one "
                "for the batch if it likes",
                call.shape_text(x));
  }
  constexpr Name lists[] = {"window", "stride", "padding", "dilation"};
  for (const Name name : lists) {
    const ck_parameter* list = call.parameter(name);
    if (list && list->count == x.rank - 1 && x.rank < 5) return list->count;
  }
  return max(x.rank - 2, 1);
}

// Checks the window along each spatial axis, and finds the result's length.
inline void read_axes(const Call& call, int dimensions, PoolAxis* axes) {
  const ck_tensor& x = call.operands[1];
  const PerAxis windows(call, "window", dimensions), strides(call, "stride", dimensions),
      paddings(call, "padding", dimensions), dilations(call, "dilation", dimensions, 1);
  for (int i = 0; i < dimensions; ++i) {
    const int axis = x.rank - dimensions + i;
    const int64_t input = x.shape[axis], window = windows[i], padding = paddings[i];
    const int64_t stride = strides.has_numbers() ? strides[i] : window;
    const int64_t padded = input + 2 * padding, span = (window - 1) * dilations[i] + 1;
    if (input == 0)
      call.reject(1, "has shape %s, and is empty along axis %d", call.shape_text(x), axis);
    if (2 * padding > window) {
      call.reject(-1, "padding is %ld, but must be at most half the window of %ld", padding,
                  window);
    }
    if (max(padded, span) > index_limit) {
      call.reject(-1, "the padded length is %ld and the window spans %ld, but the limit is %ld",
                  padded, span, index_limit);
    }
    const int64_t room = padded - span + (call.number("ceil_mode") ? stride - 1 : 0);
    if (room < 0) {
      call.reject(1,
                  "has length %ld with its padding on axis %d, below the %ld that the window spans",
                  padded, axis, span);
    }
    // The last window starts in the image, or in the padding before it.
    const int64_t output = room / stride + (room / stride * stride < input + padding);
    axes[i] = {index_t(input),
               index_t(window),
               index_t(stride),
               index_t(padding),
               Divisor::of(index_t(output)),
               Divisor::of(index_t(dilations[i])),
               Divisor::of(index_t(min(window, ceil_div(input, dilations[i]))))};
  }
}

inline PoolOperand operand_of(const Call& call, int slot, int dimensions) {
  if (!call.has(slot)) return {};
  const ck_tensor image = with_batch(call.operands[slot], dimensions);
  PoolOperand operand{image.data, {image.strides[0], image.strides[1]}};
  for (int i = 0; i < dimensions; ++i) operand.stride[5 - dimensions + i] = image.strides[2 + i];
  return operand;
}

inline bool in_vectors(const PoolOperand& operand, int width) {
  const offset_t* stride = operand.stride;
  return stride[1] == 1 && (stride[0] | stride[2] | stride[3] | stride[4]) % width == 0 &&
         chunk_aligned(operand.data);
}

struct Pool : KindOf<PoolArguments> {
  struct Facts {
    int threads, items, vectors, width;  // the last is the channels of one thread

    explicit Facts(const Record& record)
        : threads(record.number("threads")),
          items(record.number("items")),
          vectors(record.number("vector_bytes")),
          width(vectors ? chunk_elements(record.bits[1]) : pool_thread_channels) {}

    size_t argument_bytes() const { return sizeof(PoolLaunch); }
  };

  static void infer(Call& call, ck_tensor& result) {
    if (call.number("divisor_override", 1) == 0)
      call.reject(-1, "divisor_override must not be zero");
    const ck_tensor& x = call.operands[1];
    const int dimensions = dimensions_of(call), leading = x.rank - dimensions;
    PoolAxis axes[3];
    read_axes(call, dimensions, axes);
    result.rank = x.rank;
    for (int axis = 0; axis < x.rank; ++axis) {
      result.shape[axis] = axis < leading ? x.shape[axis] : axes[axis - leading].output.value;
    }
    if (layouts_of(with_batch(x, dimensions)) == channels_last)
      order_channels_last(result, dimensions);
  }

  static void lower(Call& call, Problem& pool) {
    const int dimensions = pool.dimensions = dimensions_of(call);
    const ck_tensor x = with_batch(call.operands[1], dimensions);
    const Divisor one = Divisor::of(1);
    for (PoolAxis& axis : pool.axes) axis = {1, 1, 1, 0, one, one, one};
    read_axes(call, dimensions, pool.axes + 3 - dimensions);
    pool.out = operand_of(call, 0, dimensions);
    pool.x = operand_of(call, 1, dimensions);
    pool.indices = operand_of(call, 2, dimensions);
    pool.batch = index_t(x.shape[0]);
    pool.channels = index_t(x.shape[1]);
    pool.channels_last = layouts_of(x) == channels_last;
    for (int i = 0; i < call.op.parameter_count; ++i) pool.parameters[i] = call.numbers[i];
    call.count(1, "the number of positions",
               {pool.axes[0].input, pool.axes[1].input, pool.axes[2].input});
  }

  static void sizes(const Problem& pool, Sizes& sizes) {
    sizes.add("batch", pool.batch);
    sizes.add("channels", pool.channels);
    const auto add = [&](const char* name, auto of) {
      for (int i = 3 - pool.dimensions; i < 3; ++i, name = nullptr)
        sizes.add(name, of(pool.axes[i]));
    };
    add("input", [](const PoolAxis& axis) { return axis.input; });
    add("window", [](const PoolAxis& axis) { return axis.window; });
    add("stride", [](const PoolAxis& axis) { return axis.stride; });
    add("padding", [](const PoolAxis& axis) { return axis.padding; });
    add("dilation", [](const PoolAxis& axis) { return axis.dilation.value; });
    sizes.add("channels_last", pool.channels_last);
  }

  static double teams_of(const Problem& pool, const Facts& facts) {
    double teams = double(pool.batch) * ceil_div(pool.channels, facts.width);
    for (const PoolAxis& axis : pool.axes) teams *= axis.output.value;
    return teams;
  }

  static Fit fit_gpu(const Problem& pool, const Facts& facts, const Gpu&) {
    if (facts.vectors) {
      const char* const misfit = " is not channels-last in whole, aligned vectors of 16 bytes";
      if (pool.channels % facts.width || !in_vectors(pool.x, facts.width))
        return rejected(misfit, "x");
      if (!in_vectors(pool.out, facts.width)) return rejected(misfit, "out");
    }
    if (teams_of(pool, facts) > index_limit)
      return rejected("the problem needs 2^31 threads or more");
    return {facts.vectors ? 1.0 : 2.0};
  }

  static void launch_gpu(const Problem& pool, const Facts& facts, const Gpu& gpu, Launcher& to) {
    PoolLaunch launch{pool, Divisor::of(ceil_div(pool.channels, facts.width)),
                      index_t(teams_of(pool, facts)), 1, 0};
    for (const PoolAxis& axis : pool.axes) launch.taps *= axis.most_taps.value;
    // Lanes share a window while the GPU has threads to spare, or while neighbouring windows would
    // be further apart in memory than neighbouring taps. No wave has fewer than 32.
    const int spare = ceil_log2(512ll * gpu.compute_units) - ceil_log2(launch.teams);
    const int apart = pool.channels_last ? 0 : ceil_log2(pool.axes[2].stride) - 1;
    const int most =
        min(ceil_log2(ceil_div(launch.taps, facts.items)), 31 - ceil_log2(launch.teams));
    launch.lanes_log2 = max(min(min(max(spare, apart), most), 5), 0);
    to.launch({ceil_div(launch.teams, facts.threads >> launch.lanes_log2), facts.threads}, launch);
  }
};

}  // namespace ck::pool_kind

CK_KIND(ck::pool_kind::Pool)
