#include "description.hpp"

#include "hash.hpp"
#include "ops/lookup.hpp"
#include "records.hpp"

namespace ck::runtime {
namespace {

std::string sizes_text(const host::Sizes& sizes) {
  std::string text;
  for (int i = 0; i < sizes.count; ++i) {
    const auto [name, value] = sizes.entries[i];
    text += name ? format("%s%s:%ld", i ? "," : "", name, value) : format("x%ld", value);
  }
  return text;
}

std::string value_text(const Call& call, int index) {
  const bool is_word = call.declared.parameters[index].type == ParameterRules::choice;
  return is_word ? call.word_at(index) : format("%.0f", call.numbers[index]);
}

template <class ValueOf>
std::string axes_text(const Declaration& op, const ValueOf& value_of) {
  std::string text;
  for (int i = 0; i < op.parameter_count; ++i) {
    const char* name = op.parameters[i].name;
    if (!op.parameters[i].selects || op.pattern.find(format("{%s}", name)) != text.npos) continue;
    if (const std::string value(value_of(i)); !value.empty()) text += format(" %s=", name) + value;
  }
  return text;
}

}  // namespace

std::uint64_t sizes_key(const host::Sizes& sizes) {
  Hash hash;
  for (int i = 0; i < sizes.count; ++i) {
    if (sizes.entries[i].name) hash.add(sizes.entries[i].name);
    hash.add(sizes.entries[i].value);
  }
  return hash.value;
}

std::uint64_t sizes_key(std::string_view text) {
  Hash hash;
  while (!text.empty()) {
    std::string_view values = take_until(text, ",");
    hash.add(take_until(values, ":"));
    do {
      const std::string_view digits = take_until(values, "x");
      if (digits.empty() || digits.find_first_not_of("0123456789") != digits.npos) return 0;
      std::uint64_t value = 0;
      for (const char digit : digits) value = 10 * value + (digit - '0');
      hash.add(value);
    } while (!values.empty());
  }
  return hash.value;
}

std::string form_of(const Call& call) {
  std::string_view rest = call.declared.pattern;
  const std::string before(take_until(rest, "{"));
  const int axis = call.declared.parameter_named(take_until(rest, "}"));
  return axis < 0 ? call.op.name : (before + value_text(call, axis)).append(rest);
}

std::string axes_text(const Call& call) {
  // A kind that is not installed has selected nothing.
  return axes_text(call.declared, [&](int i) {
    return call.kind || call.parameter_at(i) ? value_text(call, i) : "";
  });
}

std::string axes_text(const Instance& instance) {
  const Declaration& op = *instance.declared;
  return axes_text(op, [&](int i) { return value_in(instance.record, op.parameters[i].name); });
}

std::string describe_step(const Dispatched& dispatched, const Step& step) {
  const Instance& instance = *step.instance;
  std::string line = "call";
  const auto add = [&line](const char* key, const char* value) {
    if (*value) line += format(" %s=%s", key, value);
  };
  add("op", instance.op);
  add("inputs", instance.inputs);
  add("output", instance.output);
  line += axes_text(instance);
  add("layouts", layouts_text(step.call->kind, step.call->layouts).c_str());
  add("shape", sizes_text(step.sizes()).c_str());
  add("target", instance.pack->target);
  add("layout", instance.layout);
  add("family", instance.family);
  add("tile", instance.tile);
  add("instance", instance.id);
  if (step.call != &dispatched.whole) add("via", dispatched.whole.op.name);
  return line;
}

}  // namespace ck::runtime
