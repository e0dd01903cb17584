// A view of an array: pointer, data type, shape, strides and device. It owns nothing.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

#include "ck/api/device.hpp"

namespace ck_kernels {

// The bits of the types that C++17 lacks.
template <class Bits, ck_dtype Dtype>
struct Encoded {
  Bits bits;
};
using Fp16 = Encoded<std::uint16_t, CK_FP16>;
using Bf16 = Encoded<std::uint16_t, CK_BF16>;
using Fp8 = Encoded<std::uint8_t, CK_FP8>;
using Bf8 = Encoded<std::uint8_t, CK_BF8>;
using Fp8Fnuz = Encoded<std::uint8_t, CK_FP8_FNUZ>;
using Bf8Fnuz = Encoded<std::uint8_t, CK_BF8_FNUZ>;

// Specialise it for a type of your own, such as __half.
template <class T>
inline constexpr ck_dtype dtype_of = CK_ABSENT;
template <>
inline constexpr ck_dtype dtype_of<double> = CK_FP64;
template <>
inline constexpr ck_dtype dtype_of<float> = CK_FP32;
template <>
inline constexpr ck_dtype dtype_of<std::int8_t> = CK_INT8;
template <>
inline constexpr ck_dtype dtype_of<std::int32_t> = CK_INT32;
template <>
inline constexpr ck_dtype dtype_of<std::int64_t> = CK_INT64;
template <>
inline constexpr ck_dtype dtype_of<bool> = CK_BOOL;
template <class Bits, ck_dtype Dtype>
inline constexpr ck_dtype dtype_of<Encoded<Bits, Dtype>> = Dtype;

// A shape, or strides in elements.
class Sizes {
 public:
  Sizes() = default;
  Sizes(std::initializer_list<std::int64_t> values) { assign(values.begin(), values.size()); }
  Sizes(const std::vector<std::int64_t>& values) { assign(values.data(), values.size()); }

  static Sizes of(const std::int64_t* values, std::size_t count) {
    Sizes sizes;
    sizes.assign(values, count);
    return sizes;
  }

  int rank() const { return rank_; }
  std::int64_t operator[](int axis) const { return values_[axis]; }
  const std::int64_t* begin() const { return values_; }
  const std::int64_t* end() const { return values_ + rank_; }

 private:
  void assign(const std::int64_t* values, std::size_t count) {
    if (count > CK_MAX_RANK) throw Error(CK_INVALID_ARGUMENT, "a tensor has at most 8 axes");
    for (std::size_t axis = 0; axis < count; ++axis) values_[rank_++] = values[axis];
  }

  int rank_ = 0;
  std::int64_t values_[CK_MAX_RANK] = {};
};

class Tensor {
 public:
  // An optional operand that is absent.
  Tensor() = default;
  explicit Tensor(const ck_tensor& raw) : raw_(raw) {}

  // Without strides it is dense and row-major.
  Tensor(void* data, ck_dtype dtype, Sizes shape, Sizes strides = {}, Device device = {})
      : raw_{data, dtype, device.id, 0, shape.rank(), {}, {}} {
    if (strides.rank() != 0 && strides.rank() != shape.rank()) {
      throw Error(CK_INVALID_ARGUMENT, "a tensor needs one stride for each axis, or none");
    }
    std::uint64_t dense = 1;  // unsigned, so that an absurd shape reaches the runtime's checks
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      raw_.shape[axis] = shape[axis];
      raw_.strides[axis] = strides.rank() ? strides[axis] : static_cast<std::int64_t>(dense);
      dense *= static_cast<std::uint64_t>(shape[axis]);
    }
  }

  // A pointer to const gives a view that no op will write to.
  template <class T>
  Tensor(T* data, Sizes shape, Sizes strides = {}, Device device = {})
      : Tensor(const_cast<std::remove_const_t<T>*>(data), dtype_of<std::remove_const_t<T>>, shape,
               strides, device) {
    static_assert(dtype_of<std::remove_const_t<T>> != CK_ABSENT,
                  "specialise ck_kernels::dtype_of for this type, or pass a ck_dtype");
    if (std::is_const_v<T>) raw_.flags |= CK_READ_ONLY;
  }

  // The whole of a buffer, dense and row-major.
  template <class T>
  Tensor(Buffer<T>& buffer, Sizes shape) : Tensor(buffer.data(), shape, {}, buffer.device()) {
    check_fills(buffer.size());
  }

  template <class T>
  Tensor(const Buffer<T>& buffer, Sizes shape) : Tensor(buffer.data(), shape, {}, buffer.device()) {
    check_fills(buffer.size());
  }

  // Axis i of the result is axis order[i] of this view: {1, 0} transposes a matrix, and
  // {0, 3, 1, 2} presents an NHWC array as the channels-last NCHW that convolutions take.
  Tensor permuted(Sizes order) const {
    unsigned seen = 0;
    for (const std::int64_t axis : order) seen |= axis >= 0 && axis < raw_.rank ? 1u << axis : 0;
    if (order.rank() != raw_.rank || seen + 1 != 1u << raw_.rank) {
      throw Error(CK_INVALID_ARGUMENT, "a permutation must name each axis once");
    }
    Tensor result = *this;
    for (int axis = 0; axis < raw_.rank; ++axis) {
      result.raw_.shape[axis] = raw_.shape[order[axis]];
      result.raw_.strides[axis] = raw_.strides[order[axis]];
    }
    return result;
  }

  Sizes shape() const { return Sizes::of(raw_.shape, static_cast<std::size_t>(raw_.rank)); }
  Sizes strides() const { return Sizes::of(raw_.strides, static_cast<std::size_t>(raw_.rank)); }
  ck_dtype dtype() const { return static_cast<ck_dtype>(raw_.dtype); }
  const ck_tensor& raw() const { return raw_; }

 private:
  void check_fills(std::size_t size) const {
    double count = 1;
    for (const std::int64_t length : shape()) count *= static_cast<double>(length);
    if (count == static_cast<double>(size)) return;
    throw Error(CK_INVALID_ARGUMENT,
                "the shape must cover the buffer's " + std::to_string(size) + " elements exactly");
  }

  ck_tensor raw_{};
};

}  // namespace ck_kernels
