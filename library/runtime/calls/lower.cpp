#include "calls/lower.hpp"

#include "calls/memory_rules.hpp"

namespace ck::runtime {
namespace {

constexpr Slot in(const char* name) { return {name, Slot::input}; }
constexpr Slot maybe(const char* name) { return {name, Slot::optional}; }
constexpr Slot out{"out", Slot::output};
constexpr Slot mean{"mean", Slot::output}, mean_square{"mean_square", Slot::output};
constexpr Slot a = in("a"), b = in("b"), x = in("x"), w = in("w"), dy = in("dy");
constexpr Slot bias = maybe("bias"), scale = maybe("scale");
constexpr Slot gamma = maybe("gamma"), beta = maybe("beta");

// In the order of ck_op.
constexpr Op ops[] = {
    {"gemm", infer_gemm, lower_gemm, {out, a, b}},
    {"batched_gemm", infer_gemm, lower_gemm, {out, a, b}},
    {"gemm_multi_d", infer_gemm, lower_gemm, {out, a, b, in("d0"), maybe("d1")}},
    {"batched_gemm_multi_d", infer_gemm, lower_gemm, {out, a, b, in("d0"), maybe("d1")}},
    {"gemm_reduce", infer_gemm, lower_gemm, {out, a, b, {}, {}, mean, mean_square}},
    {"gemm_bias_add_reduce",
     infer_gemm,
     lower_gemm,
     {out, a, b, in("bias"), in("d"), mean, mean_square}},
    {"gemm_quant", infer_gemm, lower_gemm, {out, a, b, bias, scale}},
    {"gemm_add_add_layernorm",
     infer_gemm,
     lower_gemm,
     {out, a, b, in("d0"), in("d1"), gamma, beta}},
    {"conv_fwd", infer_conv, lower_conv, {out, x, w, bias}},
    {"conv_bwd_data", infer_conv, lower_conv, {out, dy, w, bias}},
    {"conv_bwd_weight", infer_conv, lower_conv, {out, x, dy}},
    {"conv_fwd_quant", infer_conv, lower_conv, {out, x, w, bias, scale}},
    {"elementwise", infer_rows, lower_rows, {out, x, maybe("y")}},
    {"reduce", infer_rows, lower_rows, {out, x}},
    {"softmax", infer_rows, lower_rows, {out, x}},
    {"normalize", infer_rows, lower_rows, {out, x, in("mean"), in("mean_square"), gamma, beta}},
    {"layernorm", infer_rows, lower_rows, {out, x, gamma, beta}},
};

int in_place_inputs(int op) {
  if (op == CK_OP_ELEMENTWISE) return 2;
  return op == CK_OP_SOFTMAX || op == CK_OP_NORMALIZE || op == CK_OP_LAYERNORM;
}

}  // namespace

const Op* find_op(int op) {
  return op >= 1 && op <= static_cast<int>(sizeof ops / sizeof *ops) ? &ops[op - 1] : nullptr;
}

ck_tensor infer_result(const Call& call) {
  if (call.operands[1].dtype == CK_INT32) {
    call.refuse(CK_INVALID_DTYPE, 1, "has dtype int32, which is only for results and biases");
  }
  ck_tensor result = call.facts().infer(call);
  call.expect_dtype(0, result.dtype);
  result.device = call.device();
  return result;
}

void lower(const Call& call, Lowered& lowered) {
  const ck_tensor result = infer_result(call);
  call.expect_shape(0, result.rank, result.shape);
  check_minimum_strides(call, 0);
  lowered.empty = is_empty(result);
  call.facts().lower(call, lowered);
  if (call.purpose() == Purpose::run) check_overlap(call, in_place_inputs(call.op));
}

void make_dense(const Call& call, ck_tensor& result, const int64_t* model) {
  if (call.purpose() != Purpose::infer) return;  // the caller has brought its own strides
  int order[CK_MAX_RANK];                        // fastest first
  for (int i = 0; i < result.rank; ++i) order[i] = result.rank - 1 - i;
  // An axis that has no stride in the model keeps its place.
  for (int i = 0; model && i < result.rank; ++i) {
    for (int j = i + 1; j < result.rank; ++j) {
      const int64_t early = magnitude(model[order[i]]), late = magnitude(model[order[j]]);
      if (late != 0 && late < early) std::swap(order[i], order[j]);
    }
  }
  int64_t stride = 1;
  for (int i = 0; i < result.rank; ++i) {
    result.strides[order[i]] = stride;
    const int64_t length = result.shape[order[i]];
    if (__builtin_mul_overflow(stride, length ? length : 1, &stride) || stride >> 50) {
      call.reject(0, "would have shape %s, past the limit of 2^50 elements",
                  shape_text(result).c_str());
    }
  }
}

bool is_quantised(const Call& call) {
  return call.op == CK_OP_GEMM_QUANT || call.op == CK_OP_CONV_FWD_QUANT;
}

int product_dtype(const Call& call) {
  const int first = call.operands[1].dtype, second = call.operands[2].dtype;
  if (is_quantised(call) && first != CK_INT8) {
    call.refuse(CK_INVALID_DTYPE, 1, format("has dtype %s, but must be int8", dtypes[first].name));
  }
  const bool mixed = (first == CK_FP16 && dtypes[second].indexed == "fp8") ||
                     (first == CK_BF16 && second == CK_INT8);
  if (!mixed || call.op != CK_OP_GEMM) call.expect_dtype(2, first);
  if (first == CK_INT8) return is_quantised(call) ? CK_INT8 : CK_INT32;
  if (dtypes[first].fp8_encoding.empty()) return first;
  const int wanted = call.operands[0].dtype;
  if (wanted == CK_ABSENT) return CK_FP16;
  if (wanted == CK_FP16 || wanted == CK_BF16) return wanted;
  call.refuse(CK_INVALID_DTYPE, 0,
              format("has dtype %s, but must be fp16 or bf16 when %s is %s", dtypes[wanted].name,
                     call.name(1), dtypes[first].name));
}

EpilogueScalars epilogue_scalars(const Call& call) {
  return {call.alpha, call.beta, (call.flags & CK_RELU) != 0, call.zero_point};
}

void check_quantisation(const Call& call) {
  if (call.zero_point < -128 || call.zero_point > 127) {
    call.reject(-1, "zero_point is %d, but must be from -128 to 127", call.zero_point);
  }
  if (!call.has(4) && !__builtin_isfinite(static_cast<float>(call.alpha))) {
    call.reject(-1, "the scale is %g, but must be finite in fp32", call.alpha);
  }
}

void check_epsilon(const Call& call) {
  if (call.epsilon >= 0 && __builtin_isfinite(call.epsilon)) return;
  call.reject(-1, "epsilon is %g, but must be finite and not negative", call.epsilon);
}

void check_statistic(const Call& call, int slot, const ck_tensor& rows) {
  call.expect_dtype(slot, CK_FP32);
  ck_tensor kept = rows;
  kept.shape[rows.rank - 1] = 1;
  const ck_tensor& given = call.operands[slot];
  const bool keeps_axis = given.rank == rows.rank && given.shape[given.rank - 1] == 1;
  call.expect_shape(slot, keeps_axis ? rows.rank : rows.rank - 1, kept.shape);
}

}  // namespace ck::runtime
