// Calls kernels from a thread that rounds upwards and, on x86, flushes subnormals and traps.
#include <ck/kernels.hpp>

#include <cfenv>
#include <cstdio>
#include <cstring>
#include <vector>

namespace kernels = ck_kernels;

// Long enough for several threads.
constexpr std::int64_t length = 1 << 18;

static std::vector<float> results(const std::vector<float>& x) {
  std::vector<float> out(2 * length);
  const kernels::Tensor input(x.data(), {length});
  kernels::elementwise({out.data(), {length}}, kernels::Function::divide, input, 3).run();
  kernels::elementwise({out.data() + length, {length}}, kernels::Function::exp, input).run();
  return out;
}

int main() {
  std::vector<float> x(length);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = i % 2 ? 3e-40f : float(i % 200);
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(FE_UPWARD);
#ifdef __x86_64__
  feenableexcept(FE_OVERFLOW | FE_INVALID);
  const unsigned mode = __builtin_ia32_stmxcsr() | 0x8040;
  __builtin_ia32_ldmxcsr(mode);
#endif
  const std::vector<float> first = results(x);
  bool kept = std::fegetround() == FE_UPWARD && !std::fetestexcept(FE_ALL_EXCEPT);
#ifdef __x86_64__
  kept &= __builtin_ia32_stmxcsr() == mode;
#endif
  std::fesetenv(FE_DFL_ENV);
  const bool same = std::memcmp(first.data(), results(x).data(), 8 * length) == 0;
  std::printf("kept=%d same=%d subnormal=%d", kept, same, first[length - 1] == 3e-40f / 3);
}
