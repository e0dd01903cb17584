// The rules for the data types of a call's operands.
#include "calls/call.hpp"

namespace ck::runtime {

void Call::check_dtypes() {
  const int first = operands[1].dtype;
  if (!dtypes[first].is_input) {
    refuse(CK_INVALID_DTYPE, 1,
           format("has the data type %s, which is only for %s", dtypes[first].name,
                  first == CK_BOOL    ? "masks"
                  : first == CK_INT64 ? "indices"
                                      : "results and biases"));
  }
  // The signatures that agree with the most inputs, counted from the first.
  const auto agreeing = [this](const Signature& signature) {
    int slot = 1;
    while (slot <= declared.signature_inputs &&
           signature.dtypes[slot] == dtypes[operands[slot].dtype].indexed) {
      ++slot;
    }
    return slot - 1;
  };
  const Signature* best = nullptr;
  int most = 0;
  const int given = operands[0].dtype;
  for (const Signature& signature : declared.signatures) {
    const int count = agreeing(signature);
    const bool asked_for = count && signature.dtypes[0] == dtypes[given].indexed;
    if (count > most || (count == most && asked_for)) best = &signature, most = count;
  }
  const OperandRules& result = declared.rules[0];
  result_.dtype = result.dtype     ? result.dtype
                  : result.same_as ? operands[result.same_as].dtype
                  : best && best->dtypes[0] != dtypes[given].indexed ? best->dtypes[0]
                  : given                                            ? given
                                                                     : first;
  has_signature_ = best || result.dtype || result.same_as;
  if (best && most < declared.signature_inputs) {
    const int wanted = best->dtypes[most + 1];
    expect_dtype(most + 1, wanted == dtypes[first].indexed ? first : wanted);
  }
  if (given && given != result_.dtype && best) {
    std::string choices;
    for (const Signature& signature : declared.signatures) {
      if (agreeing(signature) != most) continue;
      choices.append(choices.empty() ? "" : " or ") += dtypes[signature.dtypes[0]].name;
    }
    refuse(CK_INVALID_DTYPE, 0,
           format("has dtype %s, but must be %s when %s is %s", dtypes[given].name, choices.c_str(),
                  name(1), dtypes[first].name));
  }
  for (int slot = 1; slot <= op.inputs; ++slot) expect_dtype(slot, dtype_for(slot));
  expect_dtype(0, result_.dtype);
}

int Call::dtype_for(int slot) const {
  const OperandRules& rules = declared.rules[slot];
  if (rules.dtype) return rules.dtype;
  if (rules.same_as) return operands[rules.same_as].dtype;
  return has_signature_ || !has(slot) ? result_.dtype : operands[slot].dtype;
}

void Call::refuse_dtype(int slot, int dtype) const {
  std::string rule =
      format("has dtype %s, but must be %s", dtypes[operands[slot].dtype].name, dtypes[dtype].name);
  for (int other = 0; other < dtype_count; ++other) {
    const bool listed = other != dtype && declared.rules[slot].or_dtypes >> other & 1;
    if (listed) rule += format(" or %s", dtypes[other].name);
  }
  if (!declared.rules[slot].dtype) {
    rule += format(" when %s is %s", name(1), dtypes[operands[1].dtype].name);
  }
  refuse(CK_INVALID_DTYPE, slot, rule);
}

}  // namespace ck::runtime
