// Sum, mean, maximum and minimum over any axes. Totals are kept in fp64.
#pragma once

#include "ck/core/functions.hpp"
#include "kinds/rows/blocks.hpp"

namespace ck::cpu {

template <class P>
class reduce {
 public:
  using Arguments = RowArguments;

  // A few long rows are cut into slices for the threads. The cuts depend on the shape alone.
  static void run(const RowArguments& arguments, Context& context) {
    const reduce kernel(arguments, context);
    const index_t size = kernel.size_, length = arguments.length;
    const offset_t groups = kernel.rows_.groups(size), elements = offset_t(size) * length;
    const offset_t slices = max(1ll, min(64 / groups, elements / task_elements));
    const offset_t slice_length = ceil_div<offset_t>(length, slices);
    double* parts = nullptr;
    if (slices > 1) {
      parts = static_cast<double*>(context.workspace(groups * slices * size * sizeof(double)));
      if (!parts) return;
    }

    for_each_item(context, groups * slices, elements / slices, sizeof(Scratch),
                  [&](offset_t index, void* memory) {
                    Scratch& scratch = *static_cast<Scratch*>(memory);
                    const RowGroup group = kernel.rows_.group(index / slices, size);
                    const Range terms =
                        range_at(index % slices * slice_length, slice_length, length);
                    double* totals = parts ? parts + index * size : scratch.totals;
                    kernel.gather(group, terms, totals, scratch.values);
                    if (!parts) kernel.store(group, totals, scratch.values);
                  });
    if (!parts) return;

    for_each_item(context, groups, slices * size, sizeof(Scratch),
                  [&](offset_t index, void* memory) {
                    const RowGroup group = kernel.rows_.group(index, size);
                    double* totals = parts + index * slices * size;
                    for (offset_t slice = 1; slice < slices; ++slice) {
                      kernel.combine(totals + slice * size, totals, group.rows.count);
                    }
                    kernel.store(group, totals, static_cast<Scratch*>(memory)->values);
                  });
  }

 private:
  using T = typename P::input0;
  using Real = real_t<T>;
  static constexpr index_t capacity = 4096, max_size = 1024;

  struct Scratch {
    Real values[capacity];
    double totals[max_size];
  };

  reduce(const RowArguments& arguments, const Context& context)
      : arguments_(arguments),
        context_(context),
        reduction_(Reduction(arguments.parameters[P::parameter::reduction])),
        rows_(arguments),
        width_(max(1, arguments.shape[arguments.rank - 1])),
        across_(rows_.height() >= 8 &&
                (rows_.interleaves(arguments.operands[P::operand::x]) || width_ < 64)),
        size_(min(rows_.height(), across_ ? max_size
                                  : rows_.interleaves(arguments.operands[P::operand::x])
                                      ? 8
                                      : max(1, capacity / max(min(width_, 256), 64)))) {}

  [[gnu::noinline]] void combine(const double* terms, double* totals, index_t count) const {
    context_.double_routines->accumulate(reduction_, terms, totals, count);
  }

  // Reduces a range of each row's terms, which are counted in C order over the row axes.
  void gather(const RowGroup& group, Range terms, double* totals, Real* buffer) const {
    const Routines<Real>& loops = routines<T>(context_);
    const index_t rows = group.rows.count;
    double identity;
    visit<double>(reduction_, [&](auto kind) { identity = kind.identity; });
    for (index_t row = 0; row < rows; ++row) totals[row] = identity;

    for (index_t done = 0, count; done < terms.count; done += count) {
      const index_t term = index_t(terms.first) + done;
      count = min(terms.count - done, width_ - term % width_);
      Block<const T> block = rows_.block<const T>(arguments_.operands[P::operand::x], group, 0);
      block.data += flat_offset(arguments_.operands[P::operand::x], arguments_.shape,
                                arguments_.outer_rank, arguments_.rank, term);
      const bool sums = reduction_ == Reduction::sum || reduction_ == Reduction::mean;
      if (sums && (across_ ? block.row_stride : block.column_stride) == 1) {
        loops.add_up[int(storage_of<T>())](block_cast<const void>(block), totals, rows, count);
        continue;
      }
      count = min(count, capacity / rows);
      if (across_) {
        const auto values = staged(context_, transposed(block), count, rows, buffer);
        for (index_t i = 0; i < count; ++i) {
          loops.accumulate(reduction_, part_from(values, i, 0).data, totals, rows);
        }
      } else {
        const auto values = staged(context_, block, rows, count, buffer);
        for (index_t row = 0; row < rows; ++row) {
          const double part = loops.reduce(reduction_, part_from(values, row, 0).data, count);
          combine(&part, totals + row, 1);
        }
      }
    }
  }

  [[gnu::noinline]] void store(const RowGroup& group, const double* totals, Real* buffer) const {
    for (index_t row = 0; row < group.rows.count; ++row) {
      buffer[row] = Real(finish_reduction(reduction_, totals[row], arguments_.length));
    }
    copy(context_, Block<const Real>{buffer, 1, 0},
         rows_.block<T>(arguments_.operands[P::operand::out], group, 0), group.rows.count, 1);
  }

  const RowArguments& arguments_;
  const Context& context_;
  Reduction reduction_;
  Rows rows_;
  index_t width_;  // of the last axis
  bool across_;    // whether a vector holds one term of several rows, or several terms of one
  index_t size_;   // rows in a group
};

}  // namespace ck::cpu
