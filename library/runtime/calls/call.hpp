// A call, checked against the declaration of its op.
#pragma once

#include <string>

#include "dtypes.hpp"
#include "error.hpp"
#include "ops/declaration.hpp"

namespace ck::runtime {

using host::index_limit;
using host::is_empty;

// Stands for memory that is not there yet: to a kind, null means an absent operand.
inline void* const placeholder_address = reinterpret_cast<void*>(4096);

// What the caller wants decides how much of its record is read.
enum class Purpose { infer, choose, run };

// Give it what the caller has named, and then check it.
class Call final : public host::Call {
 public:
  Call(const Declaration& op, Purpose purpose);
  Call(const Call&) = default;  // only before it is checked

  // `position` is the operand's place in the caller's record, for ck_error.
  void give_operand(int slot, const ck_tensor& tensor, int position);
  // The value must outlive the call.
  void give_parameter(int index, const ck_parameter& value);

  // Checks the inputs and the parameters, and finds the types and shapes of the results.
  // The operands of a composed op's part have been checked as those of the whole.
  void check_inputs(bool is_part = false);
  // Then, one of those results as a dense array with a null pointer.
  ck_tensor dense_result(int slot) const;
  // Or else, checks the results that were given.
  void check_results();

  ck_device device() const { return operands[1].device; }
  const char* name(int slot) const { return op.operands[slot].name; }
  const ck_parameter* parameter_at(int index) const { return parameters_[index]; }
  const char* word_at(int index) const {
    return parameters_[index] ? parameters_[index]->word : words_[index];
  }
  bool is_given(int index) const { return given_ >> index & 1; }
  int position(int slot) const { return positions_[slot]; }
  bool is_empty_result() const { return is_empty(result_); }

  // The lengths of the named axes, and of the leading ones together.
  void add_sizes(host::Sizes& sizes) const;

  [[noreturn, gnu::cold]] void refuse(ck_status status, int slot, const std::string& rule) const;
  [[noreturn, gnu::cold]] void reject(int slot, const char* pattern, ...) const override
      CK_PRINTF(3, 4);
  int bits(int slot) const override { return dtypes[operands[slot].dtype].bits; }
  const char* shape_text(const ck_tensor& tensor) const override;
  void expect_shape(int slot, const ck_tensor& model) const override;
  void broadcast(int slot, const ck_tensor& model) override;

  const Declaration& declared;
  const host::Kind* const kind;  // null if the op is composed, or its kind is not installed
  const Purpose purpose;
  void* stream = nullptr;
  const char* instance = nullptr;  // the id to pin

 private:
  void check_operand(int slot);

  // parameters.cpp
  void check_parameters();
  void check_number(int index, double number) const;
  void check_axes(int index);
  int choice_of(int index, const ck_parameter& value);
  bool check_choice(int index, int choice, bool insist) const;

  // signatures.cpp
  void check_dtypes();
  int dtype_for(int slot) const;
  [[noreturn, gnu::cold]] void refuse_dtype(int slot, int dtype) const;
  void expect_dtype(int slot, int dtype) const {
    const int given = operands[slot].dtype;
    if (!has(slot) || given == dtype || declared.rules[slot].or_dtypes >> given & 1) return;
    refuse_dtype(slot, dtype);
  }

  // shapes.cpp
  void match_shapes();
  void match_named_axes(int slot);
  void expect_declared_shape(int slot);
  void declared_shape(int slot, ck_tensor& tensor) const;

  const Declaration* conditions_;  // a pack's, if that has a choice which `declared` lacks
  int positions_[CK_MAX_OPERANDS];
  unsigned given_ = 0;         // a bit for each parameter that the caller has named
  ck_parameter chosen_;        // a choice that follows from the other arguments
  bool has_signature_ = true;  // false if no instance could take the inputs' types
  ck_tensor result_{}, leading_;
  int64_t lengths_[max_named_axes];
  int bound_by_[max_named_axes];  // the slot that each length is from
};

}  // namespace ck::runtime
