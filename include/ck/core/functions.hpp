// The arithmetic of the row ops, shared by the CPU and the GPUs. Each `visit` turns a run-time
// choice into a type, so that the choice is made outside the loop over the elements.
#pragma once

#include "ck/core/arguments.hpp"
#include "ck/core/function_names.hpp"
#include "ck/core/math.hpp"

namespace ck {

// Calls `body(f)`, where f(x, y) computes the function. One of a single argument ignores y.
template <Real T, class Body>
CK_INLINE void visit(Function function, Body body) {
#define CK_FUNCTION(name, expression) \
  case Function::name:                \
    return body([](T x, [[maybe_unused]] T y) CK_ALWAYS_INLINE -> T { return expression; })
  switch (function) {
    CK_FUNCTION(add, x + y);
    CK_FUNCTION(subtract, x - y);
    CK_FUNCTION(multiply, x * y);
    CK_FUNCTION(divide, x / y);
    CK_FUNCTION(maximum, ck::maximum(x, y));
    CK_FUNCTION(minimum, ck::minimum(x, y));
    CK_FUNCTION(copy, x);
    CK_FUNCTION(negative, -x);
    CK_FUNCTION(abs, ck::abs(x));
    CK_FUNCTION(relu, ck::relu(x));
    CK_FUNCTION(gelu, ck::gelu(x));
    CK_FUNCTION(sigmoid, ck::sigmoid(x));
    CK_FUNCTION(tanh, ck::tanh(x));
    CK_FUNCTION(exp, ck::exp(x));
    CK_FUNCTION(sqrt, ck::sqrt(x));
    CK_FUNCTION(gelu_exact, ck::gelu_exact(x));
    CK_FUNCTION(silu, ck::silu(x));
    CK_FUNCTION(silu_multiply, ck::silu(x) * y);
  }
#undef CK_FUNCTION
}

template <Real T>
struct Sum {
  static constexpr T identity = 0;
  CK_INLINE T operator()(T a, T b) const { return a + b; }
};

template <Real T>
struct Max {
  static constexpr T identity = -infinity<T>;
  CK_INLINE T operator()(T a, T b) const { return maximum(a, b); }
};

template <Real T>
struct Min {
  static constexpr T identity = infinity<T>;
  CK_INLINE T operator()(T a, T b) const { return minimum(a, b); }
};

// Calls `body` with Sum, Max or Min. A mean is a sum until finish_reduction.
template <Real T, class Body>
CK_INLINE void visit(Reduction reduction, Body body) {
  if (reduction == Reduction::max) return body(Max<T>{});
  if (reduction == Reduction::min) return body(Min<T>{});
  return body(Sum<T>{});
}

template <Real T>
CK_INLINE T finish_reduction(Reduction reduction, T total, index_t length) {
  return reduction == Reduction::mean ? total / T(length) : total;
}

// The factor that normalises a row. A variance taken from two moments may round to below zero.
template <Real T>
CK_INLINE T inverse_deviation(T variance, double epsilon) {
  return reciprocal(ck::sqrt(relu(variance) + T(epsilon)));
}

}  // namespace ck
