// What a call should give, in plain fp64 loops, for the ops that ck_call numbers. The profiler runs
// without Python, so it cannot ask their reference.py. Any other op is held to a Baseline.
#pragma once

#include "workload.hpp"

namespace ck::profiler {

bool has_definition(const Workload& workload);

// Where the random values of an input lie.
struct Range {
  double low, high;
};
Range range_of(const Workload& workload, int slot);

// The distance from one to the next number of a type, and the error of a sum of such inputs as a
// share of its terms.
double epsilon_of(int dtype);
double summation_error(int input_dtype);

struct Expected {
  double value;
  double tolerance;
};

class Reference {
 public:
  // Computes every element of a small result. Of a large one it computes the first, the last and
  // some random runs of elements, so that its cost is bounded.
  explicit Reference(const Workload& workload);

  // What is wrong with the results that were downloaded; empty if nothing is.
  std::string mismatch() const;

  int64_t checked() const { return static_cast<int64_t>(samples_.size()); }

 private:
  struct Sample {
    int64_t nth;
    Expected expected;
  };

  // Over one row of a matrix.
  struct Moments {
    int64_t row = -1;
    double mean, variance, sum_of_exponentials;
  };

  Expected element(const Index& index);
  Expected product(const Index& index) const;
  Expected convolution(const Index& index) const;
  Expected requantised(double sum, int64_t channel) const;
  Expected reduction(int64_t row) const;
  Expected normalised(const Index& index);
  Expected row_input(const Index& index) const;
  const Moments& moments(int64_t row);
  std::string statistics_mismatch() const;

  const Workload& workload_;
  const Array* arrays_;
  const std::string_view op_, variant_;
  double rounding_;   // of the result's type
  double summation_;  // of a sum, as a share of the magnitudes of its terms
  struct {
    int64_t groups, stride[3], padding[3], dilation[3];
  } window_;
  Moments moments_;
  std::vector<Sample> samples_;
};

}  // namespace ck::profiler
