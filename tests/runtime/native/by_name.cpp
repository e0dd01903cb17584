// Requests, by name and through the generated functions.
#include <ck/kernels.hpp>

#include <cstdio>

int main() {
  using namespace ck_kernels;
  const float values[] = {1, 2, 3, 4};
  float out[4];
  const Tensor x(values, {2, 2});

  ops::elementwise({out, {2, 2}}, "divide", x, 2).run();
  std::printf("%g %g\n", out[0], out[1]);
  Request("reduce", {{"x", x}, {"axis", {0}}, {"out", {out, {2}}}}).run();
  std::printf("%g %g\n", out[0], out[1]);

  const Request rows = ops::reduce({out, {2}}, x, "sum", {-1});
  if (rows.support()) rows.run(rows.chosen());
  std::printf("%g %g\n", out[0], out[1]);

  const Tensor mean = Request("gemm_reduce", {{"a", x}, {"b", x}}).result("mean");
  std::printf("%s %d\n", mean.dtype() == CK_FP32 ? "fp32" : "other", int(mean.shape()[0]));
  std::puts(
      Request("softmax", {{"out", {out, {2, 2}}}, {"x", x}, {"dim", 0}}).support().why_not.c_str());
}
