// One op with its operands. It can be asked about, and run any number of times.
#pragma once

#include <initializer_list>
#include <string>

#include "ck/api/instances.hpp"
#include "ck/api/tensor.hpp"

namespace ck_kernels {

struct Support {
  ck_status status = CK_OK;
  std::string why_not;  // empty if the call is supported

  explicit operator bool() const { return status == CK_OK; }
};

namespace detail {

inline ck_status run(const ck_call& call) { return ck_run(&call); }
inline ck_status run(const ck_request& request) { return ck_request_run(&request); }

inline ck_status choose(const ck_call& call, const ck_instance** instance) {
  return ck_choose(&call, instance);
}
inline ck_status choose(const ck_request& request, const ck_instance** instance) {
  return ck_request_choose(&request, instance);
}

}  // namespace detail

// What a Call and a Request have in common. Nothing is checked or computed until one is used.
template <class Derived>
class BasicCall {
 public:
  // On a GPU it returns once the work is queued on `stream`.
  void run(Stream stream = nullptr) const { detail::check(detail::run(record(nullptr, stream))); }
  void run(const Instance& instance, Stream stream = nullptr) const {
    detail::check(detail::run(record(instance.id, stream)));
  }

  // Whether any built instance takes the call, or this one does. Pointers may be null.
  Support support() const { return ask(nullptr); }
  Support support(const Instance& instance) const { return ask(instance.id); }

  // The instance that run() would launch.
  const Instance& chosen() const {
    const ck_instance* instance = nullptr;
    detail::check(detail::choose(record(nullptr, nullptr), &instance));
    return *instance;
  }

 private:
  auto record(const char* id, Stream stream) const {
    detail::check_config();
    auto copy = static_cast<const Derived&>(*this).raw();
    if (id) copy.instance = id;
    copy.stream = stream;
    return copy;
  }

  Support ask(const char* id) const {
    const ck_instance* instance = nullptr;
    const ck_status status = detail::choose(record(id, nullptr), &instance);
    return {status, status == CK_OK ? "" : ck_last_error()->message};
  }
};

// The functions of ops.hpp make one.
class [[nodiscard]] Call : public BasicCall<Call> {
 public:
  Call(ck_op op, std::initializer_list<Tensor> operands) {
    if (operands.size() > CK_MAX_OPERANDS) throw Error(CK_INVALID_ARGUMENT, "too many operands");
    raw_.size = sizeof raw_;
    raw_.op = op;
    ck_tensor* slot = raw_.operands;
    for (const Tensor& operand : operands) *slot++ = operand.raw();
  }

  // A dense result for the inputs, with a null pointer. `out` may be absent, except that the
  // backward convolutions read its shape.
  Tensor result() const {
    ck_tensor described;
    detail::check(ck_infer_result(&raw_, &described));
    return Tensor(described);
  }

  ck_call& raw() { return raw_; }
  const ck_call& raw() const { return raw_; }

 private:
  ck_call raw_{};
};

}  // namespace ck_kernels
