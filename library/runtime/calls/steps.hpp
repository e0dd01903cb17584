// The kernels' problems that make up a call: one, or one for each part of a composed op.
#pragma once

#include "calls/call.hpp"

namespace ck::runtime {

struct Instance;

struct Step {
  Call* call;
  Instance* instance;
  alignas(64) unsigned char problem[host::problem_capacity];

  void lower() {
    if (call->kind) call->kind->lower(*call, problem);
  }
  host::Sizes sizes() const;
};

class Steps {
 public:
  // Checks the whole call, and lowers it.
  explicit Steps(Call& call);

  Step* begin() { return steps_; }
  Step* end() { return steps_ + count_; }
  const Step* begin() const { return steps_; }
  const Step* end() const { return steps_ + count_; }

  // What the parts hand to each other lies in one block of memory, aligned to 256 bytes.
  std::size_t scratch_bytes() const { return scratch_bytes_; }
  void use_scratch(void* scratch);

  // Adds to the address of each of the whole's operands, by its slot, and lowers the call again.
  void move(const std::uintptr_t* distances);

  Call& whole;

 private:
  void add_part(const StepRules& rules);
  // `distance` takes a source as StepRules has it.
  template <class Distance>
  void move_parts(const Distance& distance);

  Step steps_[max_steps];
  int count_ = 0;
  alignas(Call) unsigned char parts_[max_steps][sizeof(Call)];  // std::optional would clear them
  ck_tensor temporaries_[max_temporaries];
  void* scratch_ = placeholder_address;
  std::size_t scratch_bytes_ = 0;
  unsigned made_ = 0;  // a bit for each temporary
};

}  // namespace ck::runtime
