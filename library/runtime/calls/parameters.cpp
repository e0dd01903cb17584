// The rules for a call's parameters, and for what goes with each choice.
#include "calls/call.hpp"
#include "packs/registry.hpp"

namespace ck::runtime {
namespace {

using Type = ParameterRules::Type;

std::string joined(const ParameterRules& rules, Condition among, const char* quote) {
  std::string text;
  for (int i = 0; i < static_cast<int>(rules.choices.size()); ++i) {
    if (among.allows(i)) text += (text.empty() ? "" : ", ") + (quote + rules.choices[i] + quote);
  }
  return text;
}

}  // namespace

void Call::give_parameter(int index, const ck_parameter& value) {
  parameters_[index] = &value;
  given_ |= 1u << index;
}

void Call::check_parameters() {
  for (int i = 0; i < op.parameter_count; ++i) {
    const ParameterRules& rules = declared.parameters[i];
    const ck_parameter* value = parameters_[i];
    numbers[i] = 0;
    if (!value && rules.required) reject(-1, "the parameter %s is required", rules.name);
    if (value && !is_given(i)) numbers[i] = value->numbers[0];
    if (is_given(i) && rules.type == Type::integers && value->word && !rules.choices.empty()) {
      choice_of(i, *value);
    } else if (is_given(i) && rules.type != Type::choice) {
      const bool list = rules.type == Type::integers || rules.type == Type::axes;
      const int least = rules.type != Type::axes, most = list ? CK_MAX_RANK : 1;
      if (value->word || value->count < least || value->count > most) {
        reject(-1, list ? "%s must be a list of up to 8 numbers" : "%s must be one number",
               value->name);
      }
      for (int at = 0; at < value->count; ++at) check_number(i, value->numbers[at]);
      if (value->count) numbers[i] = value->numbers[0];
    }
    if (rules.type == Type::axis || rules.type == Type::axes) check_axes(i);
  }
  for (int slot = 1; slot <= op.inputs; ++slot) {
    const int number = declared.rules[slot].number;
    if (number >= 0 && has(slot) && parameters_[number]) {
      reject(slot, "must be absent when a number stands in for it (%s)", parameters_[number]->name);
    }
  }
  for (int i = 0; i < op.parameter_count; ++i) {
    const ParameterRules& rules = declared.parameters[i];
    if (rules.type != Type::choice) continue;
    if (rules.hidden) continue;
    // Without a default, the choice is the first that goes with the other arguments.
    const int count = static_cast<int>(rules.choices.size());
    for (int at = 0; !parameters_[i]; ++at) {
      if (at < count && !check_choice(i, at, false)) continue;
      parameters_[i] =
          &(chosen_ = {rules.name, count ? rules.choices[at % count].c_str() : "", 0, {}});
    }
    const int choice = choice_of(i, *parameters_[i]);
    numbers[i] = choice;
    if (choice >= 0) check_choice(i, choice, true);
  }
}

void Call::check_number(int index, double number) const {
  const ParameterRules& rules = declared.parameters[index];
  const char* name = parameters_[index]->name;
  if (rules.type == Type::f64 || rules.type == Type::f32) {
    const bool bounded = __builtin_isfinite(rules.least) || __builtin_isfinite(rules.most);
    if (rules.type == Type::f32 && !__builtin_isfinite(static_cast<float>(number))) {
      reject(-1, "%s is %g, but must be finite in fp32", name, number);
    }
    if (!bounded || (__builtin_isfinite(number) && number >= rules.least && number <= rules.most)) {
      return;
    }
    reject(-1, "%s is %g, but must be finite and from %g to %g", name, number, rules.least,
           rules.most);
  }
  const double least = rules.type == Type::boolean ? 0 : max<double>(rules.least, -index_limit);
  const double most = rules.type == Type::boolean ? 1 : min<double>(rules.most, index_limit);
  if (!(number >= least && number <= most)) {
    reject(-1, "%s is %.17g, but must be from %.0f to %.0f", name, number, least, most);
  }
  if (number != static_cast<int>(number)) reject(-1, "%s is %g, but must be whole", name, number);
}

void Call::check_axes(int index) {
  const int rank = operands[1].rank;
  const ck_parameter* value = parameters_[index];
  axes = value ? 0 : (1u << rank) - 1;
  for (int i = 0; value && i < value->count; ++i) {
    const int axis = static_cast<int>(value->numbers[i]);
    if (axis < -rank || axis >= rank) {
      reject(1, "has shape %s, and no axis %d", shape_text(operands[1]), axis);
    }
    const int own = axis < 0 ? axis + rank : axis;
    if (axes >> own & 1) reject(-1, "%s names axis %d twice", value->name, own);
    axes |= 1u << own;
  }
}

// Negative for a choice that only the instances of an index know.
int Call::choice_of(int index, const ck_parameter& value) {
  const ParameterRules& rules = declared.parameters[index];
  if (value.word) {
    if (const int found = rules.index_of(value.word); found >= 0) return found;
    const Declaration* newer =
        rules.selects ? declared_with(declared, rules.name, value.word) : nullptr;
    if (newer) {
      conditions_ = newer;
      return newer->parameters[index].index_of(value.word);
    }
  }
  reject(-1, "unknown %s \"%.200s\"; choose from %s", value.name, value.word ? value.word : "",
         joined(rules, {index, ~0ull}, "").c_str());
}

// Whether the other arguments go with this choice. With `insist`, it fails unless they do.
bool Call::check_choice(int index, int choice, bool insist) const {
  const ParameterRules& chooser = conditions_->parameters[index];
  const char* word = chooser.choices[choice].c_str();
  for (int i = 0; i < op.parameter_count; ++i) {
    const ParameterRules& rules = conditions_->parameters[i];
    if (rules.only_for.parameter != index || rules.only_for.allows(choice)) continue;
    if (!is_given(i) || numbers[i] == rules.usual.numbers[0]) continue;
    if (!insist) return false;
    reject(-1, "%s is among the parameters that belong to the %s %s, not \"%s\"", rules.name,
           chooser.name, joined(chooser, rules.only_for, "\"").c_str(), word);
  }
  for (int slot = 1; slot <= op.inputs; ++slot) {
    const OperandRules& rules = conditions_->rules[slot];
    if (rules.only_for.parameter != index) continue;
    const bool present = has(slot) || (rules.number >= 0 && parameters_[rules.number]);
    if (present == rules.only_for.allows(choice)) continue;
    if (!insist) return false;
    reject(slot, present ? "must be absent: %s does not read it" : "is required by %s", word);
  }
  return true;
}

}  // namespace ck::runtime
