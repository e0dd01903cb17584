// An operand of a profiled call: its values on the host, and their copy on the device.
#pragma once

#include <cstdint>
#include <vector>

#include "ck/ck.h"
#include "dtypes.hpp"
#include "error.hpp"
#include "hash.hpp"

namespace ck::profiler {

using runtime::Error;
using runtime::fail;
using runtime::format;
using std::int64_t;

// Throws the library's last error.
void check(ck_status status);

// The indices of an element. Those past the rank are zero.
struct Index {
  int64_t at[CK_MAX_RANK];
};

class Random {
 public:
  explicit Random(std::uint64_t seed) : hash_{seed} {}
  std::uint64_t next() { return hash_.add(++count_).value; }
  double between(double low, double high) { return low + (high - low) * (next() >> 11) * 0x1p-53; }

 private:
  runtime::Hash hash_;
  std::uint64_t count_ = 0;
};

class Array {
 public:
  Array() = default;
  Array(const Array&) = delete;
  ~Array() { ck_free(view_.device, view_.data); }

  // Takes memory for a dense view, and gives the view its pointer.
  void allocate(ck_tensor& view);

  void fill(Random& random, double low, double high);
  void poison();  // NaN, or the bytes 0xff for integers: what no kernel should leave behind
  void download();

  const ck_tensor& view() const { return view_; }
  int64_t size() const { return size_; }
  int64_t bytes() const { return static_cast<int64_t>(host_.size()); }

  // The element at an offset in memory, or at an index.
  double stored(int64_t offset) const;
  double operator()(const Index& index) const;

  // The index of the nth element in row-major order.
  Index index_of(int64_t nth) const;

 private:
  void upload();

  ck_tensor view_{};
  int64_t size_ = 0;
  std::vector<char> host_;
};

}  // namespace ck::profiler
