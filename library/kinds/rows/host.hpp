// Ops that work along rows of their first input. A row runs along its last axis if its shape names
// that ("... n"), or else along a parameter of type `axis` or `axes`. With neither, elements do not
// depend on each other. A result without a shape is the first input less the axes of a row, which
// `keepdims` keeps.
#pragma once

#include "ck/host/axes.hpp"
#include "kinds/rows/plan.hpp"

namespace ck::rows_kind {

// A bit for each axis of the first input that runs along a row.
inline unsigned row_axes(const Call& call) {
  return call.op.operands[1].named ? 1u << (call.operands[1].rank - 1) : call.axes;
}

inline bool has_row_axis(const Call& call, int slot) {
  const Operand& operand = call.op.operands[slot];
  return operand.shaped && (operand.named || (operand.leading && !call.op.operands[1].named));
}

// Enters an operand's strides along the first input's axes. It may lack the leading ones, or those
// of a row.
inline void add_strides(const Call& call, int slot, unsigned row, Axis* axes) {
  const ck_tensor& operand = call.operands[slot];
  const int rank = call.operands[1].rank;
  const unsigned own_axes = operand.rank == rank ? ~0u : has_row_axis(call, slot) ? row : ~row;
  for (int axis = 0, own = 0; axis < rank && own < operand.rank; ++axis) {
    if (own_axes >> axis & 1) axes[axis].strides[slot] = operand.strides[own++];
  }
}

struct Rows : KindOf<Problem> {
  using Facts = rows_kind::Facts;

  static void infer(Call& call, ck_tensor& result) {
    const ck_tensor& x = call.operands[1];
    if (call.op.operands[0].shaped) {
      const bool keeps_order = !call.op.operands[1].named;
      for (int i = 0; keeps_order && i < x.rank; ++i) result.strides[i] = x.strides[i];
      return;
    }
    const unsigned row = row_axes(call);
    for (int axis = 0; axis < x.rank; ++axis) {
      const bool reduced = row >> axis & 1;
      if (reduced && x.shape[axis] == 0 &&
          (call.is("reduction", "max") || call.is("reduction", "min"))) {
        call.reject(1, "is empty along axis %d, so it has no %s", axis,
                    call.parameter("reduction")->word);
      }
      if (!reduced || call.number("keepdims")) {
        result.shape[result.rank++] = reduced ? 1 : x.shape[axis];
      }
    }
  }

  static void lower(Call& call, Problem& problem) {
    const ck_tensor& whole = call.operands[1];
    const unsigned in_row = row_axes(call);
    problem.op = &call.op;
    problem.maps = call.op.operands[0].shaped && !in_row;
    problem.partial_sums = call.number("partial_sums") != 0;
    problem.two_passes = call.number("two_passes") != 0;
    problem.odd_rows = call.number("odd_rows") != 0;
    RowArguments& rows = problem.rows;
    Axis axes[max_rank];
    for (int axis = 0; axis < whole.rank; ++axis) axes[axis] = {whole.shape[axis], {}};
    for (int slot = 0; slot < call.op.operand_count; ++slot) {
      if (!call.has(slot)) continue;
      add_strides(call, slot, in_row, axes);
      rows.operands[slot].data = call.operands[slot].data;
      problem.along_rows |= has_row_axis(call, slot) << slot;
    }
    Axes outer, row;
    for (int axis = 0; axis < whole.rank; ++axis)
      (in_row >> axis & 1 ? row : outer).add(axes[axis]);
    outer.sort_by_stride_of(problem.maps ? 0 : 1);
    outer.merge();
    row.sort_by_stride_of(1);
    row.merge();
    // Where elements are independent, the fastest axis after merging is the row.
    if (row.rank == 0) row.axis[row.rank++] = problem.maps ? outer.pop() : Axis{1, {}};
    if (row.rank > 1 && call.op.operands[0].shaped) {
      call.reject(1, "has axes that do not merge into one row; make it contiguous");
    }
    if (outer.rank + row.rank > max_rank) {
      call.reject(1, "has %d axes that do not merge; reduce along at least one", max_rank);
    }
    rows.outer_rank = outer.rank;
    rows.rank = outer.rank + row.rank;
    rows.rows = !is_empty(call.operands[0]);
    rows.length = rows.rows && !is_empty(whole);
    for (int i = 0; i < rows.rank; ++i) {
      const bool counts_rows = i < outer.rank;
      const Axis& axis = counts_rows ? outer.axis[i] : row.axis[i - outer.rank];
      index_t& product = counts_rows ? rows.rows : rows.length;
      product = call.count(1, counts_rows ? "the number of rows" : "the length of a row",
                           {product, axis.length});
      rows.shape[i] = index_t(axis.length);
      for (int slot = 0; slot < call.op.operand_count; ++slot) {
        rows.operands[slot].stride[i] = axis.strides[slot];
      }
    }
    for (int i = 0; i < call.op.parameter_count; ++i) rows.parameters[i] = call.numbers[i];
  }

  static void sizes(const Problem& problem, Sizes& sizes) {
    sizes.add("rows", problem.rows.rows);
    sizes.add("length", problem.rows.length);
  }

  static constexpr auto fit_gpu = fit;
  static constexpr auto launch_gpu = launch;
};

}  // namespace ck::rows_kind

CK_KIND(ck::rows_kind::Rows)
