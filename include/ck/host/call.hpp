// A call as the host code of its kind sees it: checked against its op.toml, and not yet planned.
//
// The headers of this folder use no standard library, so the compiler of the GPU units can build a
// kind too. A failure is an exception of the runtime, which passes through the kind's frames.
#pragma once

#ifndef CK_PLATFORM_CPU
#define CK_PLATFORM_CPU 1
#endif

#include "ck/ck.h"
#include "ck/core/arguments.hpp"

namespace ck::host {

// The most that a kernel counts in 32 bits. The margin lets it round up to whole tiles.
inline constexpr int64_t index_limit = (int64_t{1} << 31) - 65536;

// FNV-1a.
constexpr uint64_t key_of(const char* text) {
  uint64_t key = 0xcbf29ce484222325;
  for (; *text; ++text) key = (key ^ static_cast<unsigned char>(*text)) * 0x100000001b3;
  return key;
}

// A name of op.toml, which is looked up without comparing text.
struct Name {
  consteval Name(const char* text) : key(key_of(text)) {}
  uint64_t key;
};

struct Operand {
  const char* name;
  bool shaped;   // whether op.toml gives its shape, as the next two describe it
  bool leading;  // "..."
  int named;     // how many axes follow that
};

// Slot 0 is the result, slots 1 to `inputs` are the inputs, and any further results follow. Within
// each part, and among the parameters, the order is that of op.toml.
struct Op {
  const char* name;
  int inputs, operand_count, parameter_count;
  Operand operands[CK_MAX_OPERANDS];
  uint64_t parameter_keys[max_parameters];
  uint64_t parameter_filter;  // bit key % 64 of each, which ends most searches for one it lacks
};

inline bool is_empty(const ck_tensor& tensor) {
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.shape[axis] == 0) return true;
  }
  return false;
}

class Call {
 public:
  const Op& op;

  // An input whose shape op.toml gives has been broadcast to it. The stride of an axis of length
  // one is zero, and an absent operand has a null pointer and no axes.
  ck_tensor operands[CK_MAX_OPERANDS];

  // Each parameter as a number: a choice is its index, a bool 0 or 1, and a list its first entry.
  double numbers[max_parameters];

  // A bit for each axis of the first input that the parameter of type `axis` or `axes` names.
  unsigned axes = 0;

  // Bit i stands for the kind's i-th layout: those that the op has instances in, and those that
  // would serve this call. The kind's `lower` sets the second.
  unsigned offered_layouts = 0, layouts = 1;

  bool has(int slot) const { return slot < op.operand_count && operands[slot].dtype != CK_ABSENT; }

  // Null if the op has no such parameter, or it has neither a value nor a default.
  const ck_parameter* parameter(Name name) const {
    const int index = index_of(name);
    return index < 0 ? nullptr : parameters_[index];
  }
  double number(Name name, double otherwise = 0) const {
    const int index = index_of(name);
    return index >= 0 && parameters_[index] ? numbers[index] : otherwise;
  }
  bool is(Name name, Name choice) const {
    const ck_parameter* given = parameter(name);
    return given && given->word && key_of(given->word) == choice.key;
  }

  // Asks for the instances with this value of an axis that op.toml lists in `host_axes`.
  void select(Name axis, double value) {
    if (const int index = index_of(axis); index >= 0) numbers[index] = value;
  }
  // The same for an axis of words. The text must outlive the call.
  void select_word(Name axis, const char* word) {
    if (const int index = index_of(axis); index >= 0) words_[index] = word;
  }

  // The size of an operand's elements.
  virtual int bits(int slot) const = 0;

  // Fails with CK_INVALID_ARGUMENT and "OP: operand NAME ...", or "OP: ..." for slot -1.
  [[noreturn, gnu::format(printf, 3, 4)]] virtual void reject(int slot, const char* pattern,
                                                              ...) const = 0;
  // "(2, 3)", for a message.
  virtual const char* shape_text(const ck_tensor& tensor) const = 0;

  virtual void expect_shape(int slot, const ck_tensor& model) const = 0;
  // Gives an input the shape of `model`, by NumPy's rule.
  virtual void broadcast(int slot, const ck_tensor& model) = 0;

  // The product of `sizes`, which must not pass index_limit. `what` names it in the message.
  template <int N>
  index_t count(int slot, const char* what, const int64_t (&sizes)[N]) const {
    int64_t product = 1;
    for (const int64_t size : sizes) product = min(product * size, index_limit + 1);
    if (product > index_limit) {
      reject(slot, "has shape %s, in which %s passes the index limit of %ld; split the call",
             shape_text(operands[slot]), what, index_limit);
    }
    return static_cast<index_t>(product);
  }

 protected:
  explicit Call(const Op& declared) : op(declared) {}
  ~Call() = default;

  int index_of(Name name) const {
    int index = op.parameter_filter >> name.key % 64 & 1 ? op.parameter_count - 1 : -1;
    while (index >= 0 && op.parameter_keys[index] != name.key) --index;
    return index;
  }

  const ck_parameter* parameters_[max_parameters];
  const char* words_[max_parameters];  // of the choices without a parameter, which the kind selects
};

}  // namespace ck::host
