// The floating-point mode that the library computes in, whatever its caller has set.
#pragma once

#include <cfenv>

namespace ck::runtime {

// While it lives, the thread rounds to nearest, keeps subnormals and traps on nothing. Then the
// caller has its own mode and exception flags again. Threads that start meanwhile inherit the mode.
class DefaultFloatMode {
 public:
  DefaultFloatMode(const DefaultFloatMode&) = delete;

#ifdef __x86_64__
  // Nothing here computes on the x87 unit, whose state takes <cfenv> far longer to save.
  DefaultFloatMode() { __builtin_ia32_ldmxcsr(power_on_mxcsr); }
  ~DefaultFloatMode() { __builtin_ia32_ldmxcsr(callers_); }

 private:
  static constexpr unsigned power_on_mxcsr = 0x1f80;
  const unsigned callers_ = __builtin_ia32_stmxcsr();
#else
  DefaultFloatMode() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_;
#endif
};

}  // namespace ck::runtime
