// A function for each op that ck_call numbers. The result comes first; ck.h has the rules for each
// operand.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "ck/api/call.hpp"

namespace ck_kernels {

// What gemm_multi_d computes from c = a b. An epilogue that was added to the catalog is
// Epilogue{"its_name"}.
struct Epilogue {
  std::string_view name;
  double alpha = 1, beta = 1;

  static constexpr Epilogue bias() { return {"bias"}; }            // c + d0
  static constexpr Epilogue bias_relu() { return {"bias_relu"}; }  // max(c + d0, 0)
  static constexpr Epilogue add_add() { return {"add_add"}; }      // c + d0 + d1
  static constexpr Epilogue add_add_fastgelu() { return {"add_add_fastgelu"}; }
  static constexpr Epilogue bilinear(double of_c, double of_d0) {
    return {"bilinear", of_c, of_d0};
  }
};

enum class Activation { none, relu };

// out = clamp(round(activation((c + bias) * scale)) + zero_point)
struct Quantization {
  double scale = 1;
  int zero_point = 0;
  Activation activation = Activation::none;
  Tensor bias{};    // int32
  Tensor scales{};  // fp32, one for each channel, in place of `scale`
};

// Each list has one value for all dimensions, or one for each.
struct Window {
  Sizes stride{1}, padding{0}, dilation{1};
  std::int64_t groups = 1;
};

// The first six take two operands.
enum class Function {
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  copy,
  negative,
  abs,
  relu,
  gelu,
  sigmoid,
  tanh,
  exp,
  sqrt,
};

enum class Reduction { sum, mean, max, min };

namespace detail {

inline Call with_variant(Call call, std::string_view name) {
  name.copy(call.raw().variant, sizeof call.raw().variant - 1);
  return call;
}

inline Call with_epilogue(Call call, const Epilogue& epilogue) {
  call.raw().alpha = epilogue.alpha;
  call.raw().beta = epilogue.beta;
  return with_variant(call, epilogue.name);
}

inline Call with_epsilon(Call call, double epsilon) {
  call.raw().epsilon = epsilon;
  return call;
}

inline Call with_activation(Call call, Activation activation) {
  if (activation == Activation::relu) call.raw().flags |= CK_RELU;
  return call;
}

inline Call quantized(ck_op op, const Tensor& out, const Tensor& a, const Tensor& b,
                      const Quantization& quantization) {
  Call call(op, {out, a, b, quantization.bias, quantization.scales});
  call.raw().alpha = quantization.scale;
  call.raw().zero_point = quantization.zero_point;
  return with_activation(call, quantization.activation);
}

inline Call with_window(Call call, const Window& window) {
  ck_call& raw = call.raw();
  const int dimensions = raw.operands[1].rank - 2;
  const auto spread = [dimensions](const Sizes& values, std::int64_t* to, const char* name) {
    if (values.rank() != 1 && values.rank() != dimensions) {
      throw Error(CK_INVALID_ARGUMENT,
                  std::string(name) + " must have one value, or one for each dimension");
    }
    for (int i = 0; i < 3; ++i) to[i] = values[i < values.rank() ? i : 0];
  };
  spread(window.stride, raw.stride, "stride");
  spread(window.padding, raw.padding, "padding");
  spread(window.dilation, raw.dilation, "dilation");
  raw.groups = window.groups;
  return call;
}

}  // namespace detail

inline Call gemm(const Tensor& out, const Tensor& a, const Tensor& b) {
  return Call(CK_OP_GEMM, {out, a, b});
}

inline Call batched_gemm(const Tensor& out, const Tensor& a, const Tensor& b) {
  return Call(CK_OP_BATCHED_GEMM, {out, a, b});
}

inline Call gemm_multi_d(const Tensor& out, const Tensor& a, const Tensor& b,
                         const Epilogue& epilogue, const Tensor& d0, const Tensor& d1 = {}) {
  return detail::with_epilogue(Call(CK_OP_GEMM_MULTI_D, {out, a, b, d0, d1}), epilogue);
}

inline Call batched_gemm_multi_d(const Tensor& out, const Tensor& a, const Tensor& b,
                                 const Epilogue& epilogue, const Tensor& d0,
                                 const Tensor& d1 = {}) {
  return detail::with_epilogue(Call(CK_OP_BATCHED_GEMM_MULTI_D, {out, a, b, d0, d1}), epilogue);
}

inline Call gemm_reduce(const Tensor& out, const Tensor& mean, const Tensor& mean_square,
                        const Tensor& a, const Tensor& b) {
  return Call(CK_OP_GEMM_REDUCE, {out, a, b, {}, {}, mean, mean_square});
}

inline Call gemm_bias_add_reduce(const Tensor& out, const Tensor& mean, const Tensor& mean_square,
                                 const Tensor& a, const Tensor& b, const Tensor& bias,
                                 const Tensor& d) {
  return Call(CK_OP_GEMM_BIAS_ADD_REDUCE, {out, a, b, bias, d, mean, mean_square});
}

inline Call gemm_quant(const Tensor& out, const Tensor& a, const Tensor& b,
                       const Quantization& quantization) {
  return detail::quantized(CK_OP_GEMM_QUANT, out, a, b, quantization);
}

inline Call gemm_add_add_layernorm(const Tensor& out, const Tensor& a, const Tensor& b,
                                   const Tensor& d0, const Tensor& d1, const Tensor& gamma = {},
                                   const Tensor& beta = {}, double epsilon = 1e-5) {
  return detail::with_epsilon(Call(CK_OP_GEMM_ADD_ADD_LAYERNORM, {out, a, b, d0, d1, gamma, beta}),
                              epsilon);
}

inline Call conv_fwd(const Tensor& out, const Tensor& x, const Tensor& w, const Window& window = {},
                     const Tensor& bias = {}, Activation activation = Activation::none) {
  return detail::with_activation(
      detail::with_window(Call(CK_OP_CONV_FWD, {out, x, w, bias}), window), activation);
}

inline Call conv_bwd_data(const Tensor& dx, const Tensor& dy, const Tensor& w,
                          const Window& window = {}, const Tensor& bias = {},
                          Activation activation = Activation::none) {
  return detail::with_activation(
      detail::with_window(Call(CK_OP_CONV_BWD_DATA, {dx, dy, w, bias}), window), activation);
}

inline Call conv_bwd_weight(const Tensor& dw, const Tensor& x, const Tensor& dy,
                            const Window& window = {}) {
  return detail::with_window(Call(CK_OP_CONV_BWD_WEIGHT, {dw, x, dy}), window);
}

inline Call conv_fwd_quant(const Tensor& out, const Tensor& x, const Tensor& w,
                           const Quantization& quantization, const Window& window = {}) {
  return detail::with_window(detail::quantized(CK_OP_CONV_FWD_QUANT, out, x, w, quantization),
                             window);
}

inline Call elementwise(const Tensor& out, Function function, const Tensor& x,
                        const Tensor& y = {}) {
  constexpr std::string_view names[] = {"add",     "subtract", "multiply", "divide", "maximum",
                                        "minimum", "copy",     "negative", "abs",    "relu",
                                        "gelu",    "sigmoid",  "tanh",     "exp",    "sqrt"};
  return detail::with_variant(Call(CK_OP_ELEMENTWISE, {out, x, y}),
                              names[static_cast<int>(function)]);
}

// The number is taken in fp32, or for fp64 in fp64. A template, so that `{}` stays an absent y.
template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
Call elementwise(const Tensor& out, Function function, const Tensor& x, Number y) {
  Call call = elementwise(out, function, x);
  call.raw().flags |= CK_Y_IS_ALPHA;
  call.raw().alpha = static_cast<double>(y);
  return call;
}

// Negative axes count from the end.
inline Call reduce(const Tensor& out, Reduction reduction, const Tensor& x, const Sizes& axes,
                   bool keep_dims = false) {
  constexpr std::string_view names[] = {"sum", "mean", "max", "min"};
  Call call(CK_OP_REDUCE, {out, x});
  const int rank = x.raw().rank;
  for (const std::int64_t axis : axes) {
    const unsigned bit = axis < -rank || axis >= rank ? 0 : 1u << (axis + rank) % rank;
    if (bit == 0 || (call.raw().axes & bit)) {
      throw Error(CK_INVALID_ARGUMENT,
                  "reduce: axis " + std::to_string(axis) + " is not one of x, or is named twice");
    }
    call.raw().axes |= bit;
  }
  if (keep_dims) call.raw().flags |= CK_KEEP_DIMS;
  return detail::with_variant(call, names[static_cast<int>(reduction)]);
}

inline Call softmax(const Tensor& out, const Tensor& x, int axis = -1) {
  Call call(CK_OP_SOFTMAX, {out, x});
  call.raw().axis = axis;
  return call;
}

inline Call normalize(const Tensor& out, const Tensor& x, const Tensor& mean,
                      const Tensor& mean_square, const Tensor& gamma = {}, const Tensor& beta = {},
                      double epsilon = 1e-5) {
  return detail::with_epsilon(Call(CK_OP_NORMALIZE, {out, x, mean, mean_square, gamma, beta}),
                              epsilon);
}

inline Call layernorm(const Tensor& out, const Tensor& x, const Tensor& gamma = {},
                      const Tensor& beta = {}, double epsilon = 1e-5) {
  return detail::with_epsilon(Call(CK_OP_LAYERNORM, {out, x, gamma, beta}), epsilon);
}

}  // namespace ck_kernels
