// Calls each op of the C++ interface on numbers that can be checked by eye.
#include <ck/kernels.hpp>

#include <cmath>
#include <cstdio>

namespace kernels = ck_kernels;
using Floats = std::vector<float>;

static int failures = 0;

static void expect(bool condition, int line) {
  if (!condition) std::printf("line %d fails\n", line), ++failures;
}
#define EXPECT(...) expect(__VA_ARGS__, __LINE__)

template <class Call, class T>
static bool gives(const Call& call, const T* found, const Floats& wanted) {
  call.run();
  for (const float value : wanted) {
    if (!(std::abs(static_cast<float>(*found++) - value) < 1e-3f)) return false;
  }
  return true;
}

template <class Body>
static bool throws(ck_status status, const char* text, Body body) {
  try {
    body();
  } catch (const kernels::Error& error) {
    return error.status() == status && std::string(error.what()).find(text) != std::string::npos;
  }
  return false;
}

static const float a_values[] = {1, 2, 3, 4}, b_values[] = {1, 0, -1, 1}, row_values[] = {10, -20};
static const std::int8_t bytes[] = {1, 2, 3, 4};
static float out[4], mean[2], mean_square[2];
static std::int8_t small[4];
static const kernels::Tensor a(a_values, {2, 2}), b(b_values, {2, 2}), row(row_values, {2});
static const kernels::Tensor c(out, {2, 2}), means(mean, {2}), squares(mean_square, {2});

static void products() {
  EXPECT(gives(kernels::gemm(c, a, b), out, {-1, 2, -1, 4}));
  EXPECT(gives(kernels::gemm(c, a.permuted({1, 0}), b), out, {-2, 3, -2, 4}));
  const kernels::Tensor rows_out(out, {2, 1, 2}), rows_of_a(a_values, {2, 1, 2});
  EXPECT(gives(kernels::batched_gemm(rows_out, rows_of_a, b), out, {-1, 2, -1, 4}));
  EXPECT(
      gives(kernels::gemm_multi_d(c, a, b, kernels::Epilogue::bias(), row), out, {9, -18, 9, -16}));
  EXPECT(gives(kernels::gemm_multi_d(c, a, b, kernels::Epilogue::bias_relu(), row), out,
               {9, 0, 9, 0}));
  EXPECT(gives(kernels::gemm_multi_d(c, a, b, kernels::Epilogue::add_add(), row, a), out,
               {10, -16, 12, -12}));
  EXPECT(gives(kernels::gemm_multi_d(c, a, b, kernels::Epilogue::add_add_fastgelu(), row, a), out,
               {10, 0, 12, 0}));
  EXPECT(gives(kernels::batched_gemm_multi_d(rows_out, rows_of_a, b,
                                             kernels::Epilogue::bilinear(2, 0.5), row),
               out, {3, -6, 3, -2}));
  EXPECT(gives(kernels::gemm_reduce(c, means, squares, a, b), mean, {0.5, 1.5}));
  EXPECT(gives(kernels::gemm_bias_add_reduce(c, means, squares, a, b, row, a), mean_square,
               {178, 144}));
  EXPECT(gives(kernels::gemm_add_add_layernorm(c, a, b, row, a, row, a), out, {11, 22, 13, 24}));
  const kernels::Tensor square(bytes, {2, 2});
  EXPECT(gives(kernels::gemm_quant({small, {2, 2}}, square, square, {2, -4}), small,
               {10, 16, 26, 40}));
}

static void attention() {
  static const bool other_key[] = {false, true, true, false};
  EXPECT(gives(kernels::attention(c, a, a, b, {other_key, {2, 2}}), out, {-1, 1, 1, 0}));
  EXPECT(gives(kernels::attention(c, a, a, b, {}, true, 0), out, {1, 0, 0, 0.5}));
}

static void convolutions() {
  const kernels::Tensor x(a_values, {1, 1, 4}), w(row_values, {1, 1, 2}),
      dy(b_values + 2, {1, 1, 2});
  const kernels::Window halving{{2}};
  EXPECT(gives(kernels::conv_fwd({out, {1, 1, 2}}, x, w, halving), out, {-30, -50}));
  EXPECT(gives(kernels::conv_fwd({out, {1, 1, 4}}, x, w, {{1}, {1}, {2}}, {a_values, {1}},
                                 kernels::Activation::relu),
               out, {0, 0, 0, 31}));
  EXPECT(gives(kernels::conv_bwd_data({out, {1, 1, 4}}, dy, w, halving), out, {-10, 20, 10, -20}));
  EXPECT(gives(kernels::conv_bwd_weight({out, {1, 1, 2}}, x, dy, halving), out, {2, 2}));
  EXPECT(gives(kernels::conv_fwd_quant({small, {1, 1, 2, 1}}, {bytes, {1, 1, 2, 2}},
                                       {bytes, {1, 1, 1, 2}}, {3, 1}),
               small, {16, 34}));
}

static void rows() {
  EXPECT(
      gives(kernels::elementwise(c, kernels::Function::subtract, a, row), out, {-9, 22, -7, 24}));
  EXPECT(gives(kernels::elementwise(c, kernels::Function::subtract, a, 2), out, {-1, 0, 1, 2}));
  EXPECT(gives(kernels::elementwise(c, kernels::Function::copy, a, {}), out, {1, 2, 3, 4}));
  EXPECT(gives(kernels::elementwise(c, kernels::Function::sqrt, a), out, {1, 1.4142f, 1.7321f, 2}));
  EXPECT(gives(kernels::reduce({out, {2}}, kernels::Reduction::sum, a, {0}), out, {4, 6}));
  EXPECT(
      gives(kernels::reduce({out, {2, 1}}, kernels::Reduction::min, a, {-1}, true), out, {1, 3}));
  EXPECT(gives(kernels::reduce({out, {}}, kernels::Reduction::mean, a, {0, 1}), out, {2.5}));
  EXPECT(gives(kernels::softmax(c, a, 0), out, {0.1192f, 0.1192f, 0.8808f, 0.8808f}));
  EXPECT(gives(kernels::layernorm(c, a, row), out, {-10, -20, -10, -20}));
  EXPECT(gives(kernels::normalize(c, a, {a_values, {2}}, {a_values + 2, {2}}, {}, {}, 4), out,
               {0, 0.4082f, 0.5, 1}));
}

static void questions() {
  const kernels::Call call = kernels::gemm(c, a, b);
  int fitting = 0;
  for (const kernels::Instance& instance : kernels::instances("gemm")) {
    const kernels::Support support = call.support(instance);
    EXPECT(support.why_not.empty() == static_cast<bool>(support));
    fitting += static_cast<bool>(support);
  }
  EXPECT(fitting > 0 && std::string(call.chosen().layout) == "mk_kn");
  EXPECT(kernels::instances("no_such_op").empty() &&
         !kernels::instances("gemm_add_add_layernorm").empty());
  EXPECT(kernels::gemm(a, a, b).support().why_not.find("out is read-only") != std::string::npos);
  EXPECT(kernels::gemm({}, {bytes, {4, 1}}, {bytes, {1, 3}}).result().dtype() == CK_INT32);
  EXPECT(kernels::devices().size() == 1 &&
         kernels::Device::parse("cuda:3") == kernels::Device::cuda(3));
  static_assert(kernels::dtype_of<kernels::Bf16> == CK_BF16);

  EXPECT(throws(CK_INVALID_ARGUMENT, "operand b", [] { kernels::gemm(c, a, row).run(); }));
  EXPECT(throws(CK_INVALID_ARGUMENT, "unknown device", [] { kernels::Device::parse("hip:x"); }));
  EXPECT(throws(CK_INVALID_ARGUMENT, "each axis once", [] { a.permuted({0, 0}); }));
  EXPECT(throws(CK_INVALID_ARGUMENT, "named twice",
                [] { (void)kernels::reduce(c, kernels::Reduction::sum, a, {1, -1}); }));
  kernels::Buffer<float> buffer(kernels::Device::cpu(), Floats{1, 2, 3});
  EXPECT(throws(CK_INVALID_ARGUMENT, "3 elements", [&] { kernels::Tensor(buffer, {2, 2}); }));
  const kernels::Buffer<float> moved = std::move(buffer);
  EXPECT(moved.to_host() == Floats{1, 2, 3});
}

// A static object may fail in a call after the main thread's own storage is gone.
static struct LastWords {
  ~LastWords() {
    const kernels::Support support = kernels::gemm(c, a, row).support();
    if (support.why_not.find("operand b") == std::string::npos) std::puts("a late call fails");
  }
} last_words;

int main() {
  products();
  attention();
  convolutions();
  rows();
  questions();
  std::printf("%d failures\n", failures);
  return failures != 0;
}
