// Written for release 0.1.0. Do not edit: it must keep compiling and working.
#include <ck/config.hpp>
#include <ck/kernels.hpp>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define REQUIRE(...) require(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

namespace {

namespace k = ck_kernels;

static_assert(ck::config::built("gemm", "fp32") && CK_ENABLE_INT8 && CK_ENABLE_OP_CONV2D_FWD);
static_assert(k::dtype_of<k::Fp16> == CK_FP16 && k::dtype_of<k::Bf8Fnuz> == CK_BF8_FNUZ);

void require(bool holds, const char* text, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s\n", line, text);
  std::exit(1);
}

const float a[] = {1, 2, 3, 4}, b[] = {5, 6, 7, 8}, d[] = {-20, 1, 2, 3};
const std::int8_t small_a[] = {1, 2, 3, 4}, small_b[] = {5, 6, 7, 8};
float out[4];
std::int8_t small_out[4];
const k::Tensor A(a, {2, 2}), B(b, {2, 2}), D(d, {2, 2}), Out(out, {2, 2});

bool gives(const k::Call& call, const std::vector<float>& expected) {
  call.run();
  bool right = true;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const float value = call.raw().operands[0].dtype == CK_INT8 ? small_out[i] : out[i];
    right &= std::abs(value - expected[i]) < 2e-3f;
  }
  return right;
}

void products() {
  REQUIRE(gives(k::gemm(Out, A, B), {19, 22, 43, 50}));
  REQUIRE(gives(k::gemm(Out, A, B.permuted({1, 0})), {17, 23, 39, 53}));
  const k::Tensor out3(out, {1, 2, 2}), a3(a, {1, 2, 2});
  REQUIRE(gives(k::batched_gemm(out3, a3, B), {19, 22, 43, 50}));
  REQUIRE(gives(k::batched_gemm_multi_d(out3, a3, B, k::Epilogue::bias(), D), {-1, 23, 45, 53}));
  REQUIRE(gives(k::gemm_multi_d(Out, A, B, k::Epilogue::bias_relu(), D), {0, 23, 45, 53}));
  REQUIRE(gives(k::gemm_multi_d(Out, A, B, k::Epilogue::add_add(), D, D), {-21, 24, 47, 56}));
  REQUIRE(gives(k::gemm_multi_d(Out, A, B, k::Epilogue::add_add_fastgelu(), D, D), {0, 24}));
  REQUIRE(gives(k::gemm_multi_d(Out, A, B, k::Epilogue::bilinear(2, -1), D), {58, 43, 84, 97}));
  REQUIRE(gives(k::gemm_multi_d(Out, A, B, k::Epilogue{"bias"}, {a, {2}}), {20, 24, 44, 52}));

  float mean[2], square[2];
  REQUIRE(gives(k::gemm_reduce(Out, {mean, {2}}, {square, {2}}, A, B), {19, 22, 43, 50}));
  REQUIRE(mean[1] == 46.5f && square[0] == 422.5f);
  REQUIRE(gives(k::gemm_bias_add_reduce(Out, {mean, {2}}, {square, {2}}, A, B, {a, {2}}, D),
                {0, 25, 46, 55}));
  REQUIRE(gives(k::gemm_add_add_layernorm(Out, A, B, D, D, {b, {2}}, {}, 1e-9), {-5, 6, -5, 6}));
  REQUIRE(gives(k::gemm_quant({small_out, {2, 2}}, {small_a, {2, 2}}, {small_b, {2, 2}},
                              {3, -10, k::Activation::relu}),
                {47, 56, 119, 127}));
}

void convolutions() {
  const k::Tensor x(a, {1, 1, 4}), w(b, {1, 1, 2}), dy(a, {1, 1, 2});
  k::Window window;
  window.stride = {2};
  REQUIRE(gives(k::conv_fwd({out, {1, 1, 2}}, x, w, window), {17, 39}));
  REQUIRE(
      gives(k::conv_fwd({out, {1, 1, 2}}, x, w, window, {d, {1}}, k::Activation::relu), {0, 19}));
  REQUIRE(gives(k::conv_fwd({out, {1, 1, 4}}, x, w, {{1}, {1}, {2}, 1}), {12, 23, 34, 15}));
  REQUIRE(gives(k::conv_bwd_data({out, {1, 1, 4}}, dy, w, window), {5, 6, 10, 12}));
  REQUIRE(gives(k::conv_bwd_weight({out, {1, 1, 2}}, x, dy, window), {7, 10}));
  const std::int32_t bias[] = {2};
  const float scales[] = {0.5f};
  k::Quantization quantization;
  quantization.bias = {bias, {1}};
  quantization.scales = {scales, {1}};
  REQUIRE(gives(k::conv_fwd_quant({small_out, {1, 1, 1, 1}}, {small_a, {1, 1, 2, 2}},
                                  {small_b, {1, 1, 2, 2}}, quantization),
                {36}));
}

void rows() {
  using F = k::Function;
  const std::pair<F, float> binary[] = {{F::add, 6},       {F::subtract, -4}, {F::multiply, 5},
                                        {F::divide, 0.2f}, {F::maximum, 5},   {F::minimum, 1}};
  for (const auto& [f, first] : binary) REQUIRE(gives(k::elementwise(Out, f, A, B), {first}));
  const std::pair<F, float> unary[] = {
      {F::copy, 1},       {F::negative, -1},  {F::abs, 1},
      {F::relu, 1},       {F::gelu, 0.8412f}, {F::sigmoid, 0.7311f},
      {F::tanh, 0.7616f}, {F::exp, 2.7183f},  {F::sqrt, 1}};
  for (const auto& [f, first] : unary) REQUIRE(gives(k::elementwise(Out, f, A), {first}));
  REQUIRE(gives(k::reduce({out, {2}}, k::Reduction::sum, A, {-1}), {3, 7}));
  REQUIRE(gives(k::reduce({out, {2}}, k::Reduction::min, A, {0}), {1, 2}));
  REQUIRE(gives(k::reduce({out, {2}}, k::Reduction::max, A, {0}), {3, 4}));
  REQUIRE(gives(k::reduce({out, {1, 1}}, k::Reduction::mean, A, {0, 1}, true), {2.5f}));
  REQUIRE(gives(k::softmax(Out, A, 0), {0.1192f, 0.1192f, 0.8808f, 0.8808f}));
  REQUIRE(gives(k::layernorm(Out, A, {b, {2}}, {a, {2}}), {-4, 8, -4, 8}));
  const float squares[] = {2, 8};
  REQUIRE(gives(k::normalize(Out, A, {a, {2}}, {squares, {2}}), {0, 1, 0.5f, 1}));
}

void questions(const char* tuning_file) {
  const k::Device device = k::devices().front();
  const k::Buffer<float> input(device, std::vector<float>(a, a + 4));
  k::Buffer<float> result(k::Device::cpu(), 4);
  const k::Call call = k::gemm({result, {2, 2}}, {input, {2, 2}}, B);
  REQUIRE(call.support() && call.result().shape()[1] == 2 && call.result().dtype() == CK_FP32);
  REQUIRE(std::string(call.chosen().op) == "gemm");
  int ran = 0;
  for (const k::Instance& instance : k::instances("gemm", device)) {
    if (const k::Support support = call.support(instance)) {
      call.run(instance);
      ran += result.to_host()[3] == 50;
    } else {
      REQUIRE(support.status != CK_OK && !support.why_not.empty());
    }
  }
  REQUIRE(ran > 0 && !k::instances("gemm_add_add_layernorm").empty());
  k::set_tuning_file(tuning_file);
  REQUIRE(gives(k::gemm(Out, A, B), {19, 22, 43, 50}));
  try {
    k::gemm(A, Out, B).run();
    REQUIRE(false);
  } catch (const k::Error& error) {
    REQUIRE(error.status() == CK_INVALID_ARGUMENT && error.operand() == 0);
  }
}

}  // namespace

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  products();
  convolutions();
  rows();
  questions(argv[1]);
  std::puts("ok");
}
