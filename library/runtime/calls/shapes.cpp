// Matches a call's operands to the shapes of op.toml, such as "... m k".
#include <cstring>

#include "calls/call.hpp"

namespace ck::runtime {

void Call::match_shapes() {
  for (std::size_t i = 0; i < declared.named_axes.size(); ++i) bound_by_[i] = -1;
  leading_.rank = 0;
  int widest = 1;  // the slot with the most leading axes
  const auto is_matched = [this](int slot) {
    return has(slot) && op.operands[slot].shaped && !declared.rules[slot].broadcasts;
  };
  // Lengths are kept from the last axis backwards, until all are known.
  int64_t common[CK_MAX_RANK];
  bool broadcasts = false;
  for (int slot = 1; slot <= op.inputs; ++slot) {
    if (!is_matched(slot) || declared.rules[slot].per_row) continue;
    match_named_axes(slot);
    const ck_tensor& tensor = operands[slot];
    const int rank = tensor.rank - op.operands[slot].named;
    broadcasts |= slot > 1 && op.operands[slot].leading && rank != leading_.rank;
    for (int back = 0; back < rank; ++back) {
      const int64_t length = tensor.shape[rank - 1 - back];
      broadcasts |= back < leading_.rank && length != common[back];
      if (back >= leading_.rank || common[back] == 1) common[back] = length;
      if (length == 1 || length == common[back]) continue;
      reject(slot, "has shape %s, which does not broadcast with the shape %s of %s",
             shape_text(tensor), shape_text(operands[widest]), name(widest));
    }
    if (rank > leading_.rank) leading_.rank = rank, widest = slot;
  }
  for (int axis = 0; axis < leading_.rank; ++axis) {
    leading_.shape[axis] = common[leading_.rank - 1 - axis];
  }
  for (int slot = 1; slot <= op.inputs; ++slot) {
    if (!is_matched(slot) || !op.operands[slot].leading) continue;
    if (declared.rules[slot].per_row) {
      expect_declared_shape(slot);
    } else if (leading_.rank && broadcasts) {
      ck_tensor whole;
      declared_shape(slot, whole);
      broadcast(slot, whole);
    }
  }
  declared_shape(0, result_);
}

void Call::match_named_axes(int slot) {
  const host::Operand& operand = op.operands[slot];
  const ck_tensor& tensor = operands[slot];
  if (tensor.rank < operand.named || (tensor.rank > operand.named && !operand.leading)) {
    reject(slot, "has shape %s, but must have %s%d %s", shape_text(tensor),
           operand.leading ? "at least " : "", operand.named, operand.named == 1 ? "axis" : "axes");
  }
  for (int i = 0; i < operand.named; ++i) {
    const int named = declared.rules[slot].axes[i], back = operand.named - i;
    const int64_t length = tensor.shape[tensor.rank - back];
    if (bound_by_[named] < 0) bound_by_[named] = slot, lengths_[named] = length;
    if (length == lengths_[named]) continue;
    const std::string entries = tensor.rank == 1 ? "elements"
                                : back > 2       ? format("entries on axis %d", tensor.rank - back)
                                : back == 2      ? "rows"
                                                 : "columns";
    reject(slot, "has shape %s, but must have %ld %s, as %s has shape %s", shape_text(tensor),
           lengths_[named], entries.c_str(), name(bound_by_[named]),
           shape_text(operands[bound_by_[named]]));
  }
}

void Call::declared_shape(int slot, ck_tensor& tensor) const {
  const host::Operand& operand = op.operands[slot];
  if (slot != 0 && !operand.shaped) {
    tensor = result_;
    return;
  }
  tensor.rank = operand.leading ? leading_.rank : 0;
  if (tensor.rank + operand.named > CK_MAX_RANK) {
    reject(slot, "would have %d axes; the limit is %d", tensor.rank + operand.named, CK_MAX_RANK);
  }
  std::memcpy(tensor.shape, leading_.shape, sizeof tensor.shape);
  for (int i = 0; i < operand.named; ++i) {
    tensor.shape[tensor.rank++] = lengths_[declared.rules[slot].axes[i]];
  }
}

// Values for each row may keep the axis of the rows, with length one.
void Call::expect_declared_shape(int slot) {
  ck_tensor &given = operands[slot], wanted;
  declared_shape(slot, wanted);
  const bool keeps_axis =
      op.operands[slot].shaped && given.rank == wanted.rank + 1 && given.shape[wanted.rank] == 1;
  if (keeps_axis) wanted.shape[wanted.rank++] = 1;
  expect_shape(slot, wanted);
  given.rank -= keeps_axis;
}

void Call::expect_shape(int slot, const ck_tensor& model) const {
  const ck_tensor& tensor = operands[slot];
  bool same = tensor.rank == model.rank;
  for (int axis = 0; same && axis < model.rank; ++axis)
    same = tensor.shape[axis] == model.shape[axis];
  if (same) return;
  reject(slot, "has shape %s, but must have shape %s", shape_text(tensor), shape_text(model));
}

void Call::broadcast(int slot, const ck_tensor& model) {
  ck_tensor& tensor = operands[slot];
  const int added = model.rank - tensor.rank;
  bool fits = added >= 0;
  for (int own = 0; fits && own < tensor.rank; ++own) {
    fits = tensor.shape[own] == 1 || tensor.shape[own] == model.shape[added + own];
  }
  if (!fits) {
    reject(slot, "has shape %s, which does not broadcast to %s", shape_text(tensor),
           shape_text(model));
  }
  tensor.rank = model.rank;
  for (int axis = model.rank - 1; axis >= 0; --axis) {
    tensor.shape[axis] = model.shape[axis];
    tensor.strides[axis] = axis < added ? 0 : tensor.strides[axis - added];
  }
}

ck_tensor Call::dense_result(int slot) const {
  ck_tensor result = slot ? ck_tensor{} : result_;
  if (slot) declared_shape(slot, result);
  result.dtype = dtype_for(slot);
  result.device = device();
  int order[CK_MAX_RANK];  // fastest first
  for (int i = 0; i < result.rank; ++i) order[i] = result.rank - 1 - i;
  // By the strides that the kind has left. An axis that has none keeps its place.
  for (int i = 0; i < result.rank; ++i) {
    for (int j = i + 1; j < result.rank; ++j) {
      const int64_t early = magnitude(result.strides[order[i]]);
      const int64_t late = magnitude(result.strides[order[j]]);
      if (late != 0 && late < early) std::swap(order[i], order[j]);
    }
  }
  int64_t stride = 1;
  for (int i = 0; i < result.rank; ++i) {
    result.strides[order[i]] = stride;
    const int64_t length = result.shape[order[i]];
    if (__builtin_mul_overflow(stride, length ? length : 1, &stride) || stride >> 50) {
      reject(slot, "would have shape %s, past the limit of 2^50 elements", shape_text(result));
    }
  }
  return result;
}

void Call::add_sizes(host::Sizes& sizes) const {
  std::uint64_t batch = 1;
  for (int axis = 0; axis < leading_.rank; ++axis) batch *= leading_.shape[axis];
  sizes.add("batch", static_cast<int64_t>(batch));
  for (std::size_t i = 0; i < declared.named_axes.size(); ++i) {
    if (bound_by_[i] >= 0) sizes.add(declared.named_axes[i].c_str(), lengths_[i]);
  }
}

}  // namespace ck::runtime
