#include "calls/steps.hpp"

#include <new>
#include <utility>

#include "calls/memory_rules.hpp"
#include "ops/lookup.hpp"

namespace ck::runtime {

static void* shifted(void* address, std::uintptr_t distance) {
  return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(address) + distance);
}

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
    made.data = shifted(scratch_, scratch_bytes_);
    std::size_t bits = dtypes[made.dtype].bits;
    for (int axis = 0; axis < made.rank; ++axis) {
      bits *= made.shape[axis];
      if (made.shape[axis] == 1) made.strides[axis] = 0;
    }
    part.give_operand(slot, made, -1);
    made_ |= 1u << temporary;
    scratch_bytes_ += ceil_div<std::size_t>(bits, 8 * 256) * 256;
  }
  part.check_results();
}

template <class Distance>
void Steps::move_parts(const Distance& distance) {
  for (std::size_t i = 0; i < whole.declared.steps.size(); ++i) {
    const std::vector<int>& sources = whole.declared.steps[i].sources;
    for (int slot = 0; slot < min<int>(steps_[i].call->op.operand_count, sources.size()); ++slot) {
      void*& data = steps_[i].call->operands[slot].data;
      if (sources[slot] >= 0) data = shifted(data, distance(sources[slot]));
    }
  }
  for (Step& step : *this) step.lower();
}

void Steps::use_scratch(void* scratch) {
  const auto distance = reinterpret_cast<std::uintptr_t>(scratch) -
                        reinterpret_cast<std::uintptr_t>(std::exchange(scratch_, scratch));
  if (distance) move_parts([&](int source) { return source < CK_MAX_OPERANDS ? 0 : distance; });
}

void Steps::move(const std::uintptr_t* distances) {
  for (int slot = 0; slot < whole.op.operand_count; ++slot) {
    whole.operands[slot].data = shifted(whole.operands[slot].data, distances[slot]);
  }
  move_parts([&](int source) { return source < CK_MAX_OPERANDS ? distances[source] : 0; });
}

}  // namespace ck::runtime
