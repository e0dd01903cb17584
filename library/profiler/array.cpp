#include "array.hpp"

#include <cstring>

#include "ck/core/types.hpp"

namespace ck::profiler {
namespace {

template <class Body>
auto with_elements(int code, void* data, Body body) {
#define CK_ROW(name, number, type, ...) \
  if (code == number) return body(static_cast<dtype::type*>(data));
  CK_DTYPES(CK_ROW)
#undef CK_ROW
  fail(CK_INTERNAL_ERROR, "%d is no data type", code);
}

}  // namespace

void check(ck_status status) {
  if (status != CK_OK) throw Error(status, ck_last_error()->message);
}

void Array::allocate(ck_tensor& view) {
  size_ = 1;
  for (int axis = 0; axis < view.rank; ++axis) size_ *= view.shape[axis];
  const std::size_t size = (size_ * runtime::dtypes[view.dtype].bits + 7) / 8;
  check(ck_allocate(view.device, size, &view.data));
  view_ = view;
  host_.resize(size);
}

void Array::fill(Random& random, double low, double high) {
  with_elements(view_.dtype, host_.data(), [&]<class T>(T* elements) {
    for (int64_t i = 0; i < size_; ++i) elements[i] = convert<T>(random.between(low, high));
  });
  upload();
}

void Array::poison() {
  std::memset(host_.data(), 0xff, host_.size());
  upload();
}

void Array::upload() { check(ck_copy(view_.device, view_.data, host_.data(), bytes(), nullptr)); }
void Array::download() { check(ck_copy(view_.device, host_.data(), view_.data, bytes(), nullptr)); }

double Array::stored(int64_t offset) const {
  return with_elements(
      view_.dtype, const_cast<char*>(host_.data()),
      [offset](const auto* elements) { return convert<double>(elements[offset]); });
}

double Array::operator()(const Index& index) const {
  if (view_.dtype == CK_ABSENT) return 0;
  int64_t offset = 0;
  for (int axis = 0; axis < view_.rank; ++axis) offset += index.at[axis] * view_.strides[axis];
  return stored(offset);
}

Index Array::index_of(int64_t nth) const {
  Index index{};
  for (int axis = view_.rank - 1; axis >= 0; --axis) {
    index.at[axis] = nth % view_.shape[axis];
    nth /= view_.shape[axis];
  }
  return index;
}

}  // namespace ck::profiler
