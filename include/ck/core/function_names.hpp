// The functions and reductions that the CPU's inner loops have, and kernels choose at run time.
#pragma once

namespace ck {

// gelu is the tanh form. maximum, minimum and relu pass NaN on.
enum class Function : int {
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
  gelu_exact,
  silu,
  silu_multiply,
};

constexpr bool is_binary(Function function) {
  return function < Function::copy || function == Function::silu_multiply;
}

enum class Reduction : int { sum, mean, max, min };

}  // namespace ck
