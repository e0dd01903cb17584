#include "calls/steps.hpp"

#include <new>

#include "calls/memory_rules.hpp"
#include "ops/lookup.hpp"

namespace ck::runtime {

host::Sizes Step::sizes() const {
  host::Sizes sizes;
  call->kind->sizes(problem, sizes);
  if (sizes.count == 0) call->add_sizes(sizes);
  return sizes;
}

Steps::Steps(Call& call) : whole(call) {
  call.check_inputs();
  call.check_results();
  for (const StepRules& rules : call.declared.steps) add_part(rules);
  if (count_ == 0) steps_[count_++].call = &call;
  for (Step& step : *this) step.lower();
  if (call.purpose == Purpose::run) check_overlap(call);
}

// A temporary is described by the first part that writes it. Parameters pass on by their names.
void Steps::add_part(const StepRules& rules) {
  Call& part = *new (parts_[count_]) Call(op_named(rules.op.c_str()), Purpose::infer);
  steps_[count_++].call = &part;
  const int slots = min<int>(part.op.operand_count, rules.sources.size());
  for (int slot = 0; slot < slots; ++slot) {
    const int source = rules.sources[slot], temporary = source - CK_MAX_OPERANDS;
    if (source < 0 || (temporary >= 0 && !(made_ >> temporary & 1))) continue;
    part.give_operand(slot, temporary < 0 ? whole.operands[source] : temporaries_[temporary], -1);
  }
  for (int i = 0; i < part.op.parameter_count; ++i) {
    const ParameterRules& wanted = part.declared.parameters[i];
    const int own = wanted.hidden ? -1 : whole.declared.parameter_named(wanted.name);
    if (own >= 0 && whole.parameter_at(own)) part.give_parameter(i, *whole.parameter_at(own));
  }
  part.check_inputs(true);
  for (int slot = 0; slot < slots; ++slot) {
    const int temporary = rules.sources[slot] - CK_MAX_OPERANDS;
    if (temporary < 0 || (made_ >> temporary & 1)) continue;
    ck_tensor& made = temporaries_[temporary] = part.dense_result(slot);
    made.data = placeholder_address;
    std::size_t bits = dtypes[made.dtype].bits;
    for (int axis = 0; axis < made.rank; ++axis) {
      bits *= made.shape[axis];
      if (made.shape[axis] == 1) made.strides[axis] = 0;
    }
    part.give_operand(slot, made, -1);
    made_ |= 1u << temporary;
    offsets_[temporary] = scratch_bytes_;
    scratch_bytes_ += ceil_div<std::size_t>(bits, 8 * 256) * 256;
  }
  part.check_results();
}

void Steps::use_scratch(void* scratch) {
  for (int i = 0; i < count_; ++i) {
    const std::vector<int>& sources = whole.declared.steps[i].sources;
    for (int slot = 0; slot < min<int>(steps_[i].call->op.operand_count, sources.size()); ++slot) {
      const int temporary = sources[slot] - CK_MAX_OPERANDS;
      if (temporary < 0) continue;
      steps_[i].call->operands[slot].data = static_cast<char*>(scratch) + offsets_[temporary];
    }
    steps_[i].lower();
  }
}

}  // namespace ck::runtime
