// The ops that work along rows: elementwise, reduce, softmax, normalize and layernorm.
#include "calls/lower.hpp"

namespace ck::runtime {
namespace {

using StrideTable = int64_t[CK_MAX_OPERANDS][CK_MAX_RANK];
using Member = RowOperand RowArguments::*;

// Where each slot goes.
struct RowSlots {
  Member member[CK_MAX_OPERANDS];
};
using Row = RowArguments;
constexpr RowSlots plain_slots{{&Row::out, &Row::x, &Row::y}};
constexpr RowSlots layernorm_slots{{&Row::out, &Row::x, &Row::gamma, &Row::beta}};
constexpr RowSlots normalize_slots{
    {&Row::out, &Row::x, &Row::mean, &Row::mean_square, &Row::gamma, &Row::beta}};

Function function_of(const Call& call) {
  return static_cast<Function>(
      call.variant_among({"add", "subtract", "multiply", "divide", "maximum", "minimum", "copy",
                          "negative", "abs", "relu", "gelu", "sigmoid", "tanh", "exp", "sqrt"}));
}

Reduction reduction_of(const Call& call) {
  return static_cast<Reduction>(call.variant_among({"sum", "mean", "max", "min"}));
}

ck_tensor infer_elementwise(const Call& call) {
  const bool binary = is_binary(function_of(call)), number = call.flags & CK_Y_IS_ALPHA;
  if (number && call.has(2)) call.reject(2, "must be absent with the flag CK_Y_IS_ALPHA");
  const bool given = number || call.has(2);
  if (binary && !given) call.reject(2, "is required by %s", call.variant);
  if (!binary && given) call.reject(2, "must be absent: %s reads only x", call.variant);
  call.expect_dtype(2, call.operands[1].dtype);
  return call.common_shape(1, 2, 0);
}

ck_tensor infer_reduce(const Call& call) {
  const ck_tensor& x = call.operands[1];
  const Reduction reduction = reduction_of(call);
  if (call.axes >> x.rank) {
    call.reject(1, "has shape %s, and no axis %d", shape_text(x).c_str(),
                31 - __builtin_clz(call.axes));
  }
  ck_tensor result{};
  for (int axis = 0; axis < x.rank; ++axis) {
    const bool reduced = call.axes >> axis & 1;
    if (reduced && x.shape[axis] == 0 && reduction >= Reduction::max) {
      call.reject(1, "is empty along axis %d, so it has no %s", axis, call.variant);
    }
    if (!reduced || (call.flags & CK_KEEP_DIMS)) {
      result.shape[result.rank++] = reduced ? 1 : x.shape[axis];
    }
  }
  return result;
}

// The axis along which softmax and the normalisations work.
int row_axis(const Call& call) {
  const ck_tensor& x = call.operands[1];
  const int axis = call.op == CK_OP_SOFTMAX ? call.axis : -1;
  if (axis < -x.rank || axis >= x.rank) {
    call.reject(1, "has shape %s, and no axis %d", shape_text(x).c_str(), axis);
  }
  return axis < 0 ? axis + x.rank : axis;
}

void check_normalisation(const Call& call) {
  const ck_tensor& x = call.operands[1];
  check_epsilon(call);
  int slot = 2;
  for (; call.op == CK_OP_NORMALIZE && slot < 4; ++slot) check_statistic(call, slot, x);
  call.expect_broadcast(slot, x.dtype, x);
  call.expect_broadcast(slot + 1, x.dtype, x);
}

// Fills in the shape and strides. `row_axes` has a bit for each axis that runs along a row; with
// none given (elementwise), the fastest axis after merging is the row.
void lay_out(const Call& call, const ck_tensor& whole, const StrideTable& strides,
             const unsigned* row_axes, const RowSlots& slots, RowArguments& arguments) {
  Axes outer, row;
  for (int axis = 0; axis < whole.rank; ++axis) {
    (row_axes && (*row_axes >> axis & 1) ? row : outer).add(whole.shape[axis], strides, axis);
  }
  outer.sort_by_stride_of(row_axes ? 1 : 0);
  outer.merge();
  row.sort_by_stride_of(1);
  row.merge();
  if (row.rank == 0) row.axis[row.rank++] = row_axes ? Axis{1, {}} : outer.pop();
  if (outer.rank + row.rank > max_rank) {
    call.reject(1, "has %d axes that do not merge; reduce along at least one", max_rank);
  }
  arguments.outer_rank = outer.rank;
  arguments.rank = outer.rank + row.rank;
  arguments.rows = arguments.length = is_empty(call.operands[0]) ? 0 : 1;
  if (is_empty(whole)) arguments.length = 0;
  for (int i = 0; i < arguments.rank; ++i) {
    const bool counts_rows = i < outer.rank;
    const Axis& axis = counts_rows ? outer.axis[i] : row.axis[i - outer.rank];
    index_t& product = counts_rows ? arguments.rows : arguments.length;
    product = call.count(1, counts_rows ? "the number of rows" : "the length of a row",
                         {product, axis.length});
    arguments.shape[i] = static_cast<index_t>(axis.length);
    for (int slot = 0; slots.member[slot]; ++slot) {
      (arguments.*slots.member[slot]).stride[i] = axis.strides[slot];
    }
  }
}

Kind row_kind(const char* op, int dtype) { return {op, "", dtype, CK_ABSENT, dtype, no_layout, 0}; }

}  // namespace

ck_tensor infer_rows(const Call& call) {
  const ck_tensor& x = call.operands[1];
  ck_tensor result{};
  if (call.op == CK_OP_ELEMENTWISE) {
    result = infer_elementwise(call);
  } else if (call.op == CK_OP_REDUCE) {
    result = infer_reduce(call);
  } else {
    row_axis(call);
    if (call.op != CK_OP_SOFTMAX) check_normalisation(call);
    result = call.common_shape(1, 1, 0);
  }
  result.dtype = x.dtype;
  const bool keeps_order = call.op == CK_OP_ELEMENTWISE || call.op == CK_OP_SOFTMAX;
  make_dense(call, result, keeps_order && x.rank == result.rank ? x.strides : nullptr);
  return result;
}

void lower_rows(const Call& call, Lowered& lowered) {
  const bool reduce = call.op == CK_OP_REDUCE, normalize = call.op == CK_OP_NORMALIZE;
  const RowSlots& slots = normalize                    ? normalize_slots
                          : call.op == CK_OP_LAYERNORM ? layernorm_slots
                                                       : plain_slots;
  const ck_tensor& whole = call.operands[reduce ? 1 : 0];
  RowArguments& arguments = lowered.steps[0].problem.emplace<RowArguments>();
  StrideTable strides = {};
  for (int slot = 0; slots.member[slot]; ++slot) {
    if (!call.has(slot)) continue;
    const ck_tensor& tensor = call.operands[slot];
    (arguments.*slots.member[slot]).data = tensor.data;
    if (reduce && slot == 0 && !(call.flags & CK_KEEP_DIMS)) {
      for (int axis = 0, own = 0; axis < whole.rank; ++axis) {
        if (!(call.axes >> axis & 1)) strides[0][axis] = tensor.strides[own++];
      }
    } else if (normalize && (slot == 2 || slot == 3)) {
      for (int axis = 0; axis < whole.rank - 1; ++axis) strides[slot][axis] = tensor.strides[axis];
    } else {
      call.broadcast(slot, whole.rank, whole.shape, strides[slot]);
    }
  }
  arguments.epsilon = call.epsilon;
  if (call.op == CK_OP_ELEMENTWISE) {
    arguments.function = function_of(call);
    arguments.number = call.alpha;
    lay_out(call, whole, strides, nullptr, slots, arguments);
  } else {
    if (reduce) arguments.reduction = reduction_of(call);
    const unsigned row_axes = reduce ? call.axes : 1u << row_axis(call);
    lay_out(call, whole, strides, &row_axes, slots, arguments);
  }
  lowered.steps[0].kind = row_kind(call.facts().name, whole.dtype);
}

Step lower_final_normalize(const Call& call) {
  const ck_tensor& out = call.operands[0];
  RowArguments arguments{};
  arguments.out.data = arguments.x.data = out.data;
  arguments.gamma.data = call.operands[5].data;
  arguments.beta.data = call.operands[6].data;
  arguments.epsilon = call.epsilon;
  StrideTable strides = {{}, {}, {1}};
  call.broadcast(0, 2, out.shape, strides[0]);
  call.broadcast(0, 2, out.shape, strides[1]);
  call.broadcast(5, 2, out.shape, strides[4]);
  call.broadcast(6, 2, out.shape, strides[5]);
  const unsigned columns = 0b10;
  lay_out(call, out, strides, &columns, normalize_slots, arguments);
  return {row_kind(find_op(CK_OP_NORMALIZE)->name, out.dtype), arguments};
}

}  // namespace ck::runtime
