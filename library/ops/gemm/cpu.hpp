// Batched matrix products with a fused epilogue.
#pragma once

#include "ck/cpu/epilogue.hpp"
#include "ck/cpu/product.hpp"
#include "kinds/gemm/arguments.hpp"

namespace ck::cpu {

// Packing reads any strides, so the instance's layout only says which calls it serves.
template <class Instance>
struct gemm {
  using Arguments = GemmArguments;
  using A = typename Instance::input0;
  using B = typename Instance::input1;
  using Result = typename Instance::output;
  using Real = real_t<A>;
  using Target = Destination<typename Instance::epilogue, Result>;

  const GemmArguments& arguments;
  const Context& context;

  static void run(const GemmArguments& arguments, Context& context) {
    // The loops for thin results read the larger operand in place, if it is the second.
    const Tile tile{Instance::tile_n};
    const bool turns = is_same<A, B> && arguments.n < arguments.m &&
                       (tile != Tile::wide || (arguments.batch > 1 && arguments.n == 1));
    const GemmArguments product = turns ? turned(arguments) : arguments;
    const gemm kernel{product, context};
    multiply<A, B>(context, kernel, tile, product.batch, product.m, product.n, product.k,
                   kernel.stored(product.a), transposed(kernel.stored(product.b)));
    if constexpr (requires { requires Instance::statistics != 0; }) {
      for_each_item(context, arguments.m, arguments.n, 0,
                    [&](offset_t row, void*) { gemm{arguments, context}.take_statistics(row); });
    }
  }

  template <class To>
  void pack_a(index_t entry, Range rows, Range depth, const Block<To>& to) const {
    copy(context, block<const A>(arguments.a, entry, rows, depth), to, rows.count, depth.count);
  }

  template <class To>
  void pack_b(index_t entry, Range columns, Range depth, const Block<To>& to) const {
    copy(context, transposed(block<const B>(arguments.b, entry, depth, columns)), to, columns.count,
         depth.count);
  }

  const void* b_of(index_t entry) const { return block<const B>(arguments.b, entry, {}, {}).data; }

  void finish(index_t entry, Range rows, Range columns,
              const Block<const accumulator_t<A>>& sums) const {
    target(entry, rows, columns)
        .finish(context, arguments.scalars, sums, rows.count, columns.count);
  }

  PlainResult place(index_t entry, Range rows, Range columns) const {
    return target(entry, rows, columns).plain(arguments.scalars);
  }

 private:
  Target target(index_t entry, Range rows, Range columns) const {
    return {block<Result>(arguments.e, entry, rows, columns),
            block<const typename Target::D0>(arguments.d0, entry, rows, columns),
            block<const typename Target::D1>(arguments.d1, entry, rows, columns)};
  }

  CK_INLINE Block<const void> stored(const MatrixOperand& operand) const {
    return {arguments.batch == 1 ? operand.data : nullptr, operand.row_stride,
            operand.column_stride};
  }

  template <class T>
  CK_INLINE Block<T> block(const MatrixOperand& operand, index_t entry, Range rows,
                           Range columns) const {
    if (!operand.data) return {};
    const index_t inner = arguments.batch_inner;
    const MatrixView<T> view = operand.matrix<T>(entry / inner, entry % inner);
    return {view.at(rows.first, columns.first), view.row_stride, view.column_stride};
  }

  // Reads the row back, since the statistics are of the rounded values.
  void take_statistics(offset_t row) const {
    constexpr index_t capacity = 2048;
    alignas(64) Real buffer[capacity];
    double sum = 0, square_sum = 0;
    for (offset_t first = 0; first < arguments.n; first += capacity) {
      const Range columns = range_at(first, capacity, arguments.n);
      const auto stored = block<const Result>(arguments.e, 0, {row, 1}, columns);
      const Real* values = staged(context, stored, 1, columns.count, buffer).data;
      sum += routines<A>(context).reduce(Reduction::sum, values, columns.count);
      square_sum += routines<A>(context).square_deviation(values, 0, columns.count);
    }
    arguments.mean[row] = float(sum / arguments.n);
    arguments.mean_square[row] = float(square_sum / arguments.n);
  }
};

}  // namespace ck::cpu
