// The shape rule of attention, and how a call becomes its Arguments.
#pragma once

#include "arguments.hpp"
#include "ck/host/axes.hpp"
#include "ck/host/launches.hpp"

namespace ck::attention {

using host::Call;

enum Slot { out_slot, q_slot, k_slot, v_slot, mask_slot, slots };

// Axes are counted from the last, and those that a tensor lacks have length one.
enum Back { column_axis = 1, row_axis, head_axis };

inline int64_t length_of(const ck_tensor& tensor, int back) {
  return back <= tensor.rank ? tensor.shape[tensor.rank - back] : 1;
}

inline int64_t stride_of(const ck_tensor& tensor, int back) {
  return back <= tensor.rank ? tensor.strides[tensor.rank - back] : 0;
}

inline void check_matrices(const Call& call) {
  const auto text = [&](int slot) { return call.shape_text(call.operands[slot]); };
  const auto length = [&](int slot, int back) { return length_of(call.operands[slot], back); };
  for (int slot = q_slot; slot <= v_slot; ++slot) {
    if (call.operands[slot].rank < row_axis) {
      call.reject(slot, "has shape %s, but must have at least 2 axes", text(slot));
    }
    if (length(slot, column_axis) > max_head_size) {
      call.reject(slot, "has shape %s, whose head size passes the limit of %d", text(slot),
                  max_head_size);
    }
  }
  if (length(k_slot, column_axis) != length(q_slot, column_axis)) {
    call.reject(k_slot, "has shape %s, but must have %ld columns, as q has shape %s", text(k_slot),
                length(q_slot, column_axis), text(q_slot));
  }
  if (length(v_slot, row_axis) != length(k_slot, row_axis)) {
    call.reject(v_slot, "has shape %s, but must have %ld rows, as k has shape %s", text(v_slot),
                length(k_slot, row_axis), text(k_slot));
  }
}

// Of the result. Heads broadcast as batch axes do, but k and v may also have any divisor of them.
inline int64_t leading_length(const Call& call, int back) {
  int from = q_slot;
  for (int slot = k_slot; slot <= v_slot; ++slot) {
    const ck_tensor &tensor = call.operands[slot], &model = call.operands[from];
    const int64_t length = length_of(tensor, back), wanted = length_of(model, back);
    if (wanted == 1) from = slot;
    if (wanted == 1 || length == 1 || length == wanted) continue;
    if (back > head_axis) {
      call.reject(slot, "has shape %s, whose batch axes do not broadcast with the shape %s of %s",
                  call.shape_text(tensor), call.shape_text(model), call.op.operands[from].name);
    }
    if (length == 0 || wanted % length) {
      call.reject(slot, "has shape %s, but its %ld heads must divide the %ld of %s",
                  call.shape_text(tensor), length, wanted, call.op.operands[from].name);
    }
  }
  return length_of(call.operands[from], back);
}

inline void infer(Call& call, ck_tensor& result) {
  const ck_tensor &q = call.operands[q_slot], &k = call.operands[k_slot],
                  &v = call.operands[v_slot];
  check_matrices(call);
  const int rank = result.rank = max(q.rank, max(k.rank, v.rank));
  for (int back = head_axis; back <= rank; ++back) {
    result.shape[rank - back] = leading_length(call, back);
  }
  result.shape[rank - row_axis] = length_of(q, row_axis);
  if (call.has(mask_slot)) {
    if (call.number("is_causal")) {
      call.reject(mask_slot, "must be absent with is_causal; let it hide the later keys too");
    }
    result.shape[rank - column_axis] = length_of(k, row_axis);
    call.broadcast(mask_slot, result);
  }
  result.shape[rank - column_axis] = length_of(v, column_axis);
  // Models keep the heads of a position together, and then need no copy of the result. Its rows are
  // always contiguous.
  for (int back = row_axis; back <= rank; ++back) result.strides[rank - back] = stride_of(q, back);
}

struct Problem {
  Arguments arguments;
  host::Axes further;  // batch axes beyond a kernel's two, which take a launch for each entry
  int element_bytes;

  // Calls launch(arguments) for each of those entries.
  template <class Launch>
  void for_each_entry(Launch launch) const {
    const auto walk = [&](const auto& self, int axis, Arguments entry) -> void {
      if (axis == further.rank) return launch(entry);
      Operand* const operands[slots] = {&entry.out, &entry.q, &entry.k, &entry.v, &entry.mask};
      for (int64_t i = 0; i < further.axis[axis].length; ++i) {
        self(self, axis + 1, entry);
        for (int slot = 0; slot < slots; ++slot) {
          const int bytes = slot == mask_slot ? entry.mask_bytes : element_bytes;
          void*& data = operands[slot]->data;
          data = static_cast<char*>(data) + further.axis[axis].strides[slot] * bytes;
        }
      }
    };
    walk(walk, 0, arguments);
  }
};

inline Operand operand_of(const Call& call, int slot, const host::Axis& outer,
                          const host::Axis& inner, index_t heads) {
  const ck_tensor& tensor = call.operands[slot];
  const int bytes = call.bits(slot) / 8, width = slot == mask_slot ? 2 : chunk_bytes / bytes;
  const int64_t head_stride = stride_of(tensor, head_axis);
  int64_t strides = length_of(tensor, column_axis);
  for (int back = row_axis; back <= tensor.rank; ++back) strides |= stride_of(tensor, back);
  return {tensor.data,
          outer.strides[slot],
          inner.strides[slot],
          head_stride,
          stride_of(tensor, row_axis),
          stride_of(tensor, column_axis),
          Divisor::of(index_t(head_stride ? heads / length_of(tensor, head_axis) : heads)),
          reinterpret_cast<uintptr_t>(tensor.data) % (width * bytes) == 0 &&
              stride_of(tensor, column_axis) == 1 && strides % width == 0};
}

inline void lower(Call& call, Problem& problem) {
  const ck_tensor &out = call.operands[out_slot], &k = call.operands[k_slot];
  for (int back = out.rank; back > head_axis; --back) {
    host::Axis axis{length_of(out, back), {}};
    for (int slot = 0; slot < slots; ++slot)
      axis.strides[slot] = stride_of(call.operands[slot], back);
    problem.further.add(axis);
  }
  problem.further.merge();
  const host::Axis inner = problem.further.pop(), outer = problem.further.pop();
  problem.element_bytes = call.bits(q_slot) / 8;

  Arguments& to = problem.arguments;
  to.outer = index_t(outer.length);
  to.inner = index_t(inner.length);
  to.heads = index_t(length_of(out, head_axis));
  to.queries = index_t(length_of(out, row_axis));
  to.keys = index_t(length_of(k, row_axis));
  to.key_size = index_t(length_of(k, column_axis));
  to.value_size = index_t(length_of(out, column_axis));
  call.count(out_slot, "the number of rows", {outer.length, inner.length, to.heads, to.queries});
  Operand* const operands[slots] = {&to.out, &to.q, &to.k, &to.v, &to.mask};
  for (int slot = 0; slot < slots; ++slot) {
    if (call.has(slot)) *operands[slot] = operand_of(call, slot, outer, inner, to.heads);
  }
  to.group = to.k.sharing.value;
  for (index_t other = to.v.sharing.value; other != 0;) {
    const index_t rest = to.group % other;
    to.group = other, other = rest;
  }
  to.mask_bytes = call.has(mask_slot) ? call.bits(mask_slot) / 8 : 0;
  to.causal = call.number("is_causal") != 0;
  to.scale = float(call.number("scale", 1 / __builtin_sqrt(max(to.key_size, 1))));

  call.select("head_dim", 1 << ceil_log2(max(max(to.key_size, to.value_size), 64)));
  call.select_word("mask", to.causal ? "causal" : to.mask_bytes ? "array" : "none");
}

}  // namespace ck::attention
