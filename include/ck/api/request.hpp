// A call of any op, the library's or a pack's, by the names in its op.toml.
#pragma once

#include <optional>
#include <type_traits>

#include "ck/api/call.hpp"

namespace ck_kernels {

// Of a parameter that takes either: {1, 1} or "same".
struct SizesOrWord {
  SizesOrWord(std::initializer_list<std::int64_t> values) : sizes(values) {}
  SizesOrWord(const std::vector<std::int64_t>& values) : sizes(values) {}
  SizesOrWord(const Sizes& values) : sizes(values) {}
  SizesOrWord(const char* text) : word(text) {}

  Sizes sizes;
  const char* word = nullptr;
};

// An operand or a parameter. It keeps the pointers to its name and to a word, not their text.
class Argument {
 public:
  Argument(const char* name, const Tensor& tensor) : operand_{name, tensor.raw()} {}
  // A choice; null leaves it to its default.
  Argument(const char* name, const char* word) : parameter_{word ? name : nullptr, word, 0, {}} {}
  Argument(const char* name, std::initializer_list<std::int64_t> list)
      : Argument(name, Sizes(list)) {}
  Argument(const char* name, const Sizes& list) : parameter_{name, nullptr, 0, {}} {
    for (const auto entry : list)
      parameter_.numbers[parameter_.count++] = static_cast<double>(entry);
  }
  Argument(const char* name, const SizesOrWord& value) : Argument(name, value.sizes) {
    parameter_.word = value.word;
  }
  Argument(const char* name, const std::vector<std::int64_t>& list) : Argument(name, Sizes(list)) {}
  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  Argument(const char* name, Number number)
      : parameter_{name, nullptr, 1, {static_cast<double>(number)}} {}
  template <class Value>
  Argument(const char* name, const std::optional<Value>& value) {
    if (value) *this = Argument(name, *value);
  }

 private:
  friend class Request;
  ck_operand operand_{};
  ck_parameter parameter_{};
};

// Request("my_op", {{"out", out}, {"x", x}, {"alpha", 2}}).run();
class [[nodiscard]] Request : public BasicCall<Request> {
 public:
  Request(const char* op, std::initializer_list<Argument> arguments) {
    raw_.size = sizeof raw_;
    raw_.op = op;
    int operands = 0;
    for (const Argument& argument : arguments) {
      if (argument.operand_.name ? operands == CK_MAX_OPERANDS : raw_.parameter_count == capacity) {
        throw Error(CK_INVALID_ARGUMENT, "too many arguments");
      }
      if (argument.operand_.name) raw_.operands[operands++] = argument.operand_;
      if (argument.parameter_.name) parameters_[raw_.parameter_count++] = argument.parameter_;
    }
  }

  // A dense result for the inputs, with a null pointer: the first, or the one of that name.
  Tensor result(const char* operand = nullptr) const {
    const ck_request request = raw();
    ck_tensor described;
    detail::check(ck_request_result(&request, operand, &described));
    return Tensor(described);
  }

  // It points into this object.
  ck_request raw() const {
    ck_request request = raw_;
    request.parameters = parameters_;
    return request;
  }

 private:
  static constexpr unsigned capacity = 12;
  ck_request raw_{};
  ck_parameter parameters_[capacity] = {};
};

}  // namespace ck_kernels
