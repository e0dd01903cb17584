// The matrix products. Slots 3 and 4 are the D operands, and slots 5 and 6 the statistics.
#define CK_PLATFORM_CPU 1  // for the epilogues, of which only the constants are read here
#include "calls/lower.hpp"
#include "ck/core/epilogues.hpp"
#include "packs/registry.hpp"

namespace ck::runtime {
namespace {

bool is_multi_d(int op) { return op == CK_OP_GEMM_MULTI_D || op == CK_OP_BATCHED_GEMM_MULTI_D; }

bool writes_statistics(int op) {
  return op == CK_OP_GEMM_REDUCE || op == CK_OP_GEMM_BIAS_ADD_REDUCE;
}

void check_matrix(const Call& call, int slot) {
  const ck_tensor& matrix = call.operands[slot];
  const bool batched = call.op == CK_OP_BATCHED_GEMM || call.op == CK_OP_BATCHED_GEMM_MULTI_D;
  if (matrix.rank < 2 || (matrix.rank > 2 && !batched)) {
    call.reject(slot, "has shape %s, but must have %s2 axes", shape_text(matrix).c_str(),
                batched ? "at least " : "");
  }
}

struct EpilogueFacts {
  std::string_view name;
  int operands;
  bool named_by_callers;
};

#define CK_EPILOGUE(name) {#name, epilogue::name::operands, epilogue::name::named_by_callers},
constexpr EpilogueFacts epilogues[] = {
#include "epilogues.inc"  // made by CMakeLists.txt, from ck/core/epilogues.hpp
};
#undef CK_EPILOGUE

void check_epilogue(const Call& call) {
  for (const EpilogueFacts& known : epilogues) {
    if (!known.named_by_callers || known.name != call.variant) continue;
    if (call.has(4) == (known.operands > 1)) return;
    call.reject(4, call.has(4) ? "must be absent: %s reads only d0" : "is required by %s",
                call.variant);
  }
  if (any_pack_has_epilogue(call.facts().name, call.variant)) return;
  std::string choices;
  for (const EpilogueFacts& known : epilogues) {
    if (known.named_by_callers) choices.append(choices.empty() ? "" : ", ") += known.name;
  }
  call.reject(-1, "unknown variant \"%s\"; choose from %s", call.variant, choices.c_str());
}

const char* epilogue_of(const Call& call) {
  if (is_multi_d(call.op)) return call.variant;
  if (is_quantised(call)) return "requantize";
  return call.has(3) ? "add_add" : "none";
}

// A matrix with an axis of length one, or a broadcast axis, fits either layout.
LayoutSet layouts_of(const MatrixOperand& matrix, LayoutSet row_major, LayoutSet column_major) {
  const int64_t row = magnitude(matrix.row_stride), column = magnitude(matrix.column_stride);
  if (row == 0 || column == 0) return row_major | column_major;
  return column <= row ? row_major : column_major;
}

Kind kind_of(const Call& call, const GemmArguments& arguments) {
  const LayoutSet of_b = layouts_of(arguments.b, kn_layouts, nk_layouts);
  const bool fused = call.op != CK_OP_GEMM && call.op != CK_OP_BATCHED_GEMM;
  const bool composed = call.op == CK_OP_GEMM_ADD_ADD_LAYERNORM;
  return {.op = composed ? find_op(CK_OP_GEMM_BIAS_ADD_REDUCE)->name : call.facts().name,
          .epilogue = epilogue_of(call),
          .a = call.operands[1].dtype,
          .b = call.operands[2].dtype,
          .output = call.operands[0].dtype,
          .layouts = layouts_of(arguments.a, mk_layouts, km_layouts) & of_b,
          .substitutes = fused ? mk_layouts & of_b : 0};
}

float* written_statistic(const Call& call, int slot) {
  const ck_tensor& statistic = call.operands[slot];
  check_statistic(call, slot, call.operands[0]);
  if (statistic.shape[0] > 1 && statistic.strides[0] != 1) {
    call.reject(slot, "has stride %ld, but must be contiguous", statistic.strides[0]);
  }
  return static_cast<float*>(statistic.data);
}

constexpr MatrixOperand GemmArguments::* matrix_of_slot[] = {&GemmArguments::e, &GemmArguments::a,
                                                             &GemmArguments::b, &GemmArguments::d0,
                                                             &GemmArguments::d1};

}  // namespace

ck_tensor infer_gemm(const Call& call) {
  const ck_tensor &a = call.operands[1], &b = call.operands[2];
  const int dtype = product_dtype(call);
  check_matrix(call, 1);
  check_matrix(call, 2);
  if (a.shape[a.rank - 1] != b.shape[b.rank - 2]) {
    call.reject(2, "has shape %s, but must have %ld rows, as a of shape %s has columns",
                shape_text(b).c_str(), a.shape[a.rank - 1], shape_text(a).c_str());
  }
  ck_tensor result = call.common_shape(1, 2, 2);
  result.dtype = dtype;
  result.shape[result.rank - 2] = a.shape[a.rank - 2];
  result.shape[result.rank - 1] = b.shape[b.rank - 1];
  make_dense(call, result, nullptr);

  const bool quantised = is_quantised(call);
  if (quantised) check_quantisation(call);
  if (is_multi_d(call.op)) check_epilogue(call);
  call.expect_broadcast(3, quantised ? CK_INT32 : dtype, result);
  call.expect_broadcast(4, quantised ? CK_FP32 : dtype, result);
  if (call.op == CK_OP_GEMM_ADD_ADD_LAYERNORM) {
    check_epsilon(call);
    call.expect_broadcast(5, dtype, result);
    call.expect_broadcast(6, dtype, result);
  }
  if (writes_statistics(call.op) && result.shape[0] > 0 && result.shape[1] == 0) {
    call.reject(2, "has no columns, so the rows of the result have no mean");
  }
  return result;
}

void lower_gemm(const Call& call, Lowered& lowered) {
  const ck_tensor &out = call.operands[0], &a = call.operands[1];
  const int batch_rank = out.rank - 2;
  int64_t strides[CK_MAX_OPERANDS][CK_MAX_RANK] = {};
  for (int slot = 0; slot < 5; ++slot) {
    if (!call.has(slot)) continue;
    const ck_tensor& tensor = call.operands[slot];
    for (int axis = 0; axis < tensor.rank; ++axis) {
      strides[slot][out.rank - tensor.rank + axis] = tensor.strides[axis];
    }
  }
  Axes& batch = lowered.launches;
  for (int axis = 0; axis < batch_rank; ++axis) batch.add(out.shape[axis], strides, axis);
  batch.sort_by_stride_of(0);
  batch.merge();
  const Axis inner = batch.pop(), outer = batch.pop();

  GemmArguments& arguments = lowered.steps[0].problem.emplace<GemmArguments>();
  for (int slot = 0; slot < 5; ++slot) {
    if (!call.has(slot)) continue;
    arguments.*matrix_of_slot[slot] = {call.operands[slot].data, outer.strides[slot],
                                       inner.strides[slot], strides[slot][batch_rank],
                                       strides[slot][batch_rank + 1]};
  }
  arguments.m = static_cast<index_t>(out.shape[batch_rank]);
  arguments.n = static_cast<index_t>(out.shape[batch_rank + 1]);
  arguments.k = static_cast<index_t>(a.shape[a.rank - 1]);
  arguments.batch = call.count(0, "the batch", {outer.length, inner.length});
  arguments.batch_inner = static_cast<index_t>(inner.length);
  arguments.scalars = epilogue_scalars(call);
  if (writes_statistics(call.op)) {
    arguments.mean = written_statistic(call, 5);
    arguments.mean_square = written_statistic(call, 6);
  }
  lowered.steps[0].kind = kind_of(call, arguments);
  if (call.op == CK_OP_GEMM_ADD_ADD_LAYERNORM) {
    lowered.steps[lowered.step_count++] = lower_final_normalize(call);
    lowered.use_scratch(static_cast<float*>(placeholder_address));
  }
}

void Lowered::advance(Problem& problem, int axis, int64_t times) const {
  const Kind& kind = steps[0].kind;
  const int dtype_of_slot[] = {kind.output, kind.a, kind.b, kind.output, kind.output};
  for (int slot = 0; slot < 5; ++slot) {
    void*& data = (std::get<GemmArguments>(problem).*matrix_of_slot[slot]).data;
    const int64_t elements = times * launches.axis[axis].strides[slot];
    data = static_cast<char*>(data) + elements * dtypes[dtype_of_slot[slot]].bytes;
  }
}

std::size_t Lowered::scratch_bytes() const {
  return step_count == 1 ? 0 : 2 * sizeof(float) * std::get<GemmArguments>(steps[0].problem).m;
}

void Lowered::use_scratch(float* statistics) {
  GemmArguments& product = std::get<GemmArguments>(steps[0].problem);
  RowArguments& rows = std::get<RowArguments>(steps[1].problem);
  rows.mean.data = product.mean = statistics;
  // The variance would cancel in a mean square, so the second step takes it from the row.
  product.mean_square = statistics + product.m;
}

}  // namespace ck::runtime
