#include "reference.hpp"

#include <math.h>

namespace ck::profiler {
namespace {

constexpr int64_t term_budget = 20'000'000, sample_limit = 1 << 18, run_length = 16;

double gelu(double x) { return 0.5 * x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))); }

double apply(std::string_view function, double x, double y) {
  if (function == "add") return x + y;
  if (function == "subtract") return x - y;
  if (function == "multiply") return x * y;
  if (function == "divide") return x / y;
  if (function == "maximum" || function == "relu") return fmax(x, y);
  if (function == "minimum") return fmin(x, y);
  if (function == "negative") return -x;
  if (function == "abs") return fabs(x);
  if (function == "gelu") return gelu(x);
  if (function == "gelu_exact") return 0.5 * x * erfc(-x / sqrt(2));
  if (function == "silu") return x / (1 + exp(-x));
  if (function == "silu_multiply") return x / (1 + exp(-x)) * y;
  if (function == "sigmoid") return 1 / (1 + exp(-x));
  if (function == "tanh") return tanh(x);
  if (function == "exp") return exp(x);
  return function == "sqrt" ? sqrt(x) : x;
}

std::string_view variant_of(const Workload& workload) {
  for (const char* name : {"function", "reduction", "epilogue"}) {
    if (!workload.word(name).empty()) return workload.word(name);
  }
  return "";
}

struct Sum {
  double value = 0, magnitude = 0;
  void add(double term) { value += term, magnitude += fabs(term); }
};

}  // namespace

double epsilon_of(int dtype) {
  switch (dtype) {
    case CK_FP64:
      return 0x1p-52;
    case CK_FP32:
      return 0x1p-23;
    case CK_FP16:
      return 0x1p-10;
    case CK_BF16:
      return 0x1p-7;
    default:
      return 0;
  }
}

double summation_error(int input_dtype) {
  if (input_dtype == CK_INT8) return 0;
  // Matrix units add the products of 8-bit floats with fewer bits than fp32 has.
  if (!runtime::dtypes[input_dtype].fp8_encoding.empty()) return 0x1p-12;
  return 32 * epsilon_of(input_dtype == CK_FP64 ? CK_FP64 : CK_FP32);
}

bool has_definition(const Workload& workload) {
  constexpr std::string_view ops =
      "gemm,batched_gemm,gemm_multi_d,batched_gemm_multi_d,gemm_reduce,gemm_bias_add_reduce,"
      "gemm_quant,gemm_add_add_layernorm,conv_fwd,conv_bwd_data,conv_bwd_weight,conv_fwd_quant,"
      "elementwise,reduce,softmax,normalize,layernorm";
  constexpr std::string_view variants =
      "none,bias,bias_relu,bias_activation,add_add,add_add_fastgelu,bilinear,requantize,sum,mean,"
      "max,"
      "min,add,subtract,multiply,divide,maximum,minimum,copy,negative,abs,relu,gelu,sigmoid,tanh,"
      "exp,sqrt,gelu_exact,silu,silu_multiply,bias_gelu,bias_fastgelu,bias_silu";
  const std::string_view variant = variant_of(workload);
  const bool along_rows =
      workload.declared.parameter_named("axis") < 0 || workload.number("axis") == -1;
  return runtime::list_contains(ops, workload.declared.name) && along_rows &&
         !workload.number("relu") && (variant.empty() || runtime::list_contains(variants, variant));
}

Range range_of(const Workload& workload, int slot) {
  const int dtype = workload.arrays[slot].view().dtype;
  if (dtype == CK_INT8 || dtype == CK_INT32) return {-8, 8};
  if (!has_definition(workload)) return {0.5, 1.5};  // where logarithms and roots exist
  // Scales that spread the results over the range of int8.
  const double scale = 2 / sqrt(static_cast<double>(workload.terms));
  if (workload.is_quantised()) return {scale, 2 * scale};
  const std::string_view variant = variant_of(workload);
  const bool positive = variant == "sqrt" || variant == "divide" ||
                        slot == workload.declared.slot_named("mean_square");
  return positive ? Range{1.25, 2} : Range{-1, 1};
}

Reference::Reference(const Workload& workload)
    : workload_(workload),
      arrays_(workload.arrays),
      op_(workload.declared.name),
      variant_(variant_of(workload)),
      rounding_(epsilon_of(arrays_[0].view().dtype)),
      summation_(summation_error(arrays_[1].view().dtype)) {
  window_.groups = static_cast<int64_t>(workload.number("groups"));
  for (int i = 0; i < 3; ++i) {
    window_.stride[i] = static_cast<int64_t>(workload.number("stride", i));
    window_.padding[i] = static_cast<int64_t>(workload.number("padding", i));
    window_.dilation[i] = static_cast<int64_t>(workload.number("dilation", i));
    if (workload.word("padding") == "same") {
      const int64_t taps = arrays_[op_ == "conv_bwd_weight" ? 0 : 2].view().shape[2 + i];
      window_.padding[i] = (taps - 1) * window_.dilation[i] / 2;
    }
  }
  const Array& out = arrays_[0];
  const auto add_run = [&](int64_t first, int64_t length) {
    for (int64_t nth = first; nth < first + length; ++nth) {
      Expected expected = element(out.index_of(nth));
      // The second term is the spacing of fp16's subnormal numbers.
      expected.tolerance += rounding_ * (fabs(expected.value) + 0x1p-14);
      samples_.push_back({nth, expected});
    }
  };
  const int64_t size = out.size(), terms = workload.terms;
  if (size <= run_length || (size <= sample_limit && size <= term_budget / terms)) {
    add_run(0, size);
    return;
  }
  const bool reads_rows = op_ == "softmax" || op_.ends_with("layernorm");
  int64_t runs = term_budget / terms / (run_length + (reads_rows ? out.view().shape[1] : 0));
  if (runs > sample_limit / run_length) runs = sample_limit / run_length;
  Random random(0);
  add_run(0, run_length);
  add_run(size - run_length, run_length);
  for (; runs > 0; --runs) add_run(random.next() % (size - run_length), run_length);
}

Expected Reference::element(const Index& index) {
  if (op_ == "elementwise")
    return {apply(variant_, arrays_[1](index), arrays_[2](index)), summation_};
  if (op_ == "reduce") return reduction(index.at[0]);
  if (op_ == "softmax") {
    const double value = exp(arrays_[1](index)) / moments(index.at[0]).sum_of_exponentials;
    return {value, 4 * summation_ * value};
  }
  if (op_ == "normalize" || op_.ends_with("layernorm")) return normalised(index);
  return workload_.is_of_kind("gemm") ? product(index) : convolution(index);
}

Expected Reference::product(const Index& index) const {
  const int row = arrays_[0].view().rank - 2, column = row + 1;
  Index left = index, right = index;
  Sum sum;
  for (int64_t k = 0; k < workload_.terms; ++k) {
    left.at[column] = right.at[row] = k;
    sum.add(arrays_[1](left) * arrays_[2](right));
  }
  if (workload_.is_quantised()) return requantised(sum.value, index.at[column]);
  const auto addend = [&](int slot, const Index& at) {
    return slot <= workload_.declared.inputs ? arrays_[slot](at) : 0;
  };
  const double d0 = addend(3, {index.at[column]}), d1 = addend(4, index);
  double value = sum.value + d0 + d1;
  if (variant_ == "bilinear") {
    value = workload_.number("alpha") * sum.value + workload_.number("beta") * d0;
  } else if (variant_ == "bias_relu") {
    value = fmax(value, 0);
  } else if (variant_ == "add_add_fastgelu" || variant_ == "bias_fastgelu") {
    value = gelu(value);
  } else if (variant_ == "bias_gelu" || variant_ == "bias_silu") {
    value = apply(variant_ == "bias_gelu" ? "gelu_exact" : "silu", value, 0);
  }
  return {rounding_ == 0 ? nearbyint(value) : value, summation_ * (sum.magnitude + 2)};
}

Expected Reference::convolution(const Index& index) const {
  const bool data = op_ == "conv_bwd_data", weight = op_ == "conv_bwd_weight";
  const Array &x = arrays_[data ? 0 : 1], &w = arrays_[weight ? 0 : 2];
  const Array& y = arrays_[data ? 1 : weight ? 2 : 0];
  const int64_t channels = w.view().shape[1], filters = w.view().shape[0] / window_.groups;
  const int rank = x.view().rank;
  Sum sum;
  for (int64_t term = 0; term < workload_.terms; ++term) {
    // A term counts through the spatial axes of the tensor that is summed over, then one more axis.
    Index at_x = index, at_w = index, at_y = index;
    int64_t rest = term;
    bool inside = true;
    for (int axis = rank - 1; axis >= 2; --axis) {
      const int64_t length = (weight ? y : w).view().shape[axis], stride = window_.stride[axis - 2];
      (weight ? at_y : at_w).at[axis] = rest % length;
      rest /= length;
      const int64_t shift = at_w.at[axis] * window_.dilation[axis - 2] - window_.padding[axis - 2];
      if (data) at_y.at[axis] = (at_x.at[axis] - shift) / stride;
      const int64_t position = at_y.at[axis] * stride + shift;
      inside &= at_y.at[axis] >= 0 && at_y.at[axis] < y.view().shape[axis] && position >= 0 &&
                position < x.view().shape[axis] && (!data || position == at_x.at[axis]);
      at_x.at[axis] = position;
    }
    if (!inside) continue;
    if (data) {
      at_w.at[0] = at_y.at[1] = index.at[1] / channels * filters + rest;
      at_w.at[1] = index.at[1] % channels;
    } else {
      at_w.at[0] = at_y.at[1] = index.at[weight ? 0 : 1];
      (weight ? at_y.at[0] : at_w.at[1]) = rest;
      at_x.at[0] = at_y.at[0];
      at_x.at[1] = at_w.at[0] / filters * channels + at_w.at[1];
    }
    sum.add((data ? y(at_y) : x(at_x)) * (weight ? y(at_y) : w(at_w)));
  }
  if (workload_.is_quantised()) return requantised(sum.value, index.at[1]);
  return {sum.value, summation_ * sum.magnitude};
}

Expected Reference::requantised(double sum, int64_t channel) const {
  const float scaled =
      static_cast<float>(sum + arrays_[3]({channel})) * static_cast<float>(arrays_[4]({channel}));
  return {fmin(fmax(nearbyint(scaled) + workload_.number("zero_point"), -128), 127), 0};
}

Expected Reference::reduction(int64_t row) const {
  Sum sum;
  double extreme = arrays_[1]({row, 0});
  for (int64_t i = 0; i < workload_.terms; ++i) {
    const double x = arrays_[1]({row, i});
    sum.add(x);
    extreme = variant_ == "max" ? fmax(extreme, x) : fmin(extreme, x);
  }
  if (variant_ == "max" || variant_ == "min") return {extreme, 0};
  const double divisor = variant_ == "mean" ? workload_.terms : 1;
  return {sum.value / divisor, summation_ * sum.magnitude / divisor};
}

// What is normalised. The composed op stores it, and so rounds it, between its two steps.
Expected Reference::row_input(const Index& index) const {
  if (!workload_.is_of_kind("gemm")) return {arrays_[1](index), 0};
  Expected sum = product(index);
  sum.tolerance += rounding_ * fabs(sum.value);
  return sum;
}

const Reference::Moments& Reference::moments(int64_t row) {
  if (moments_.row == row) return moments_;
  const int64_t length = arrays_[0].view().shape[1];
  double sum = 0, squares = 0, exponentials = 0;
  for (int64_t i = 0; i < length; ++i) {
    const double x = row_input({row, i}).value;
    sum += x, squares += x * x, exponentials += exp(x);
  }
  const double mean = sum / length;
  return moments_ = {row, mean, fmax(squares / length - mean * mean, 0), exponentials};
}

Expected Reference::normalised(const Index& index) {
  const int64_t row = index.at[0], column = index.at[1];
  const bool given = op_ == "normalize";
  const int gamma = given ? 4 : workload_.is_of_kind("gemm") ? 5 : 2;
  const double mean = given ? arrays_[2]({row}) : moments(row).mean;
  const double variance = given ? arrays_[3]({row}) - mean * mean : moments(row).variance;
  const double inverse = 1 / sqrt(variance + workload_.number("eps"));
  const Expected x = row_input(index);
  const double standard = (x.value - mean) * inverse;
  // An error in the inputs moves the mean and the variance too, the more so the smaller that is.
  const double spread = sqrt(variance + mean * mean) * inverse;
  const double error = x.tolerance * inverse +
                       (workload_.is_of_kind("gemm") ? rounding_ * spread : 0) +
                       summation_ * (1 + spread * spread);
  return {standard * arrays_[gamma]({column}) + arrays_[gamma + 1]({column}),
          2 * error * (1 + fabs(standard))};
}

std::string Reference::statistics_mismatch() const {
  const int64_t rows = arrays_[0].view().shape[0], length = arrays_[0].view().shape[1];
  for (int64_t row = 0; row < rows; ++row) {
    Sum sums[2];
    for (int64_t i = 0; i < length; ++i) {
      const double x = arrays_[0]({row, i});
      sums[0].add(x / length);
      sums[1].add(x * x / length);
    }
    for (const int which : {0, 1}) {
      const double found = arrays_[workload_.declared.inputs + 1 + which]({row});
      if (fabs(found - sums[which].value) <= 4 * summation_ * sums[which].magnitude) continue;
      return format("the %s of row %ld is %.9g, not %.9g", which ? "mean square" : "mean", row,
                    found, sums[which].value);
    }
  }
  return "";
}

std::string Reference::mismatch() const {
  const Array& out = arrays_[0];
  for (const auto& [nth, expected] : samples_) {
    const double found = out(out.index_of(nth));
    if (fabs(found - expected.value) <= expected.tolerance) continue;
    return format("element %ld is %.9g, not %.9g within %.2g", nth, found, expected.value,
                  expected.tolerance);
  }
  for (int64_t offset = 0; rounding_ != 0 && offset < out.size(); ++offset) {
    if (isnan(out.stored(offset))) return format("the element at offset %ld is NaN", offset);
  }
  return workload_.declared.operand_count > workload_.declared.inputs + 1 ? statistics_mismatch()
                                                                          : "";
}

}  // namespace ck::profiler
