#include "ops/declaration.hpp"

#include <locale.h>

#include <cstdlib>

#include "dtypes.hpp"

namespace ck::runtime {
namespace {

std::vector<std::string> items_of(std::string_view list) {
  std::vector<std::string> items;
  while (!list.empty()) items.emplace_back(take_until(list, ","));
  return items;
}

int position_in(const std::vector<std::string>& items, std::string_view item) {
  for (const std::string& known : items) {
    if (known == item) return static_cast<int>(&known - items.data());
  }
  return -1;
}

// Whatever the program's locale takes for a decimal point.
double real_from(std::string_view text, double otherwise) {
  if (text.empty()) return otherwise;
  const locale_t plain = newlocale(LC_ALL_MASK, "C", locale_t{});
  const double value = strtod_l(std::string(text).c_str(), nullptr, plain);
  freelocale(plain);
  return value;
}

// What a later release added makes this one op unusable, and not its whole pack.
int known(Declaration& op, int index, const char* what, std::string_view word) {
  if (index >= 0) return index;
  op.refusal = format("unknown %s \"%s\"", what, std::string(word).c_str());
  return 0;
}

int known_dtype(Declaration& op, std::string_view name) {
  return known(op, dtype_named(name) - 1, "data type", name) + 1;
}

Condition read_condition(Declaration& op, const RecordReader& record) {
  std::string_view text = record.optional("only_for");
  if (text.empty()) return {};
  const std::string_view name = take_until(text, ":");
  Condition condition{known(op, op.parameter_named(name), "parameter", name)};
  const ParameterRules& chooser = op.parameters[condition.parameter];
  for (const std::string& word : items_of(text)) {
    condition.choices |= std::uint64_t{1} << known(op, chooser.index_of(word), "choice", word);
  }
  return condition;
}

Declaration* read_op(const RecordReader& record, const ck_pack* pack, std::string_view kind_line) {
  Declaration& op = *new Declaration{};
  op.name = lasting(record.text("name"));
  op.abi = record.text("abi");
  op.name_key = host::key_of(op.name);
  op.key = op.name_key ^ host::key_of(op.abi.c_str());
  op.pack = pack;
  op.kind_name = record.optional("kind");
  op.kind_abi = value_in(kind_line, "abi");
  if (pack && !value_in(kind_line, "file").empty()) {
    op.kind_library = read_unit(record, kind_line, *pack);
  }
  op.pattern = record.optional("pattern");
  op.forms = op.pattern.empty() ? op.name : record.text("forms");
  op.layouts = record.optional("layouts");
  for (const std::string& text : items_of(record.optional("signatures"))) {
    Signature signature{};
    int slot = 0;
    for (std::string_view rest = text; !rest.empty() && slot < CK_MAX_OPERANDS; ++slot) {
      signature.dtypes[slot] = dtype_named(take_until(rest, ":+"));
    }
    op.signature_inputs = slot - 1;
    op.signatures.push_back(signature);
  }
  return &op;
}

void read_operand(Declaration& op, const RecordReader& record) {
  const int slot = op.operand_count;
  if (slot == CK_MAX_OPERANDS) record.reject("an op has at most %d operands", CK_MAX_OPERANDS);
  ++op.operand_count;
  if (!record.number("writes")) op.inputs = slot;
  host::Operand& operand = op.operands[slot];
  OperandRules& rules = op.rules[slot];
  operand.name = lasting(record.text("name"));
  rules.optional = record.number("optional");
  rules.broadcasts = record.number("broadcasts");
  rules.same_as = static_cast<int>(record.number("same_as") % CK_MAX_OPERANDS);
  const std::string_view dtype = record.optional("dtype");
  if (!dtype.empty()) rules.dtype = known_dtype(op, dtype);
  for (const std::string& other : items_of(record.optional("or_dtypes"))) {
    rules.or_dtypes |= std::uint64_t{1} << known_dtype(op, other);
  }
  rules.may_alias = static_cast<unsigned>(record.number("may_alias"));
  rules.number = record.number("or_number") ? op.parameter_named(operand.name) : -1;
  rules.only_for = read_condition(op, record);

  // Of an operand that broadcasts, the shape is only the usual one.
  const std::string_view shape = record.optional("shape");
  operand.shaped = !shape.empty();
  if (rules.broadcasts)
    operand = {operand.name, true, op.operands[0].leading, op.operands[0].named};
  if (rules.broadcasts || shape == "()") return;
  for (const std::string& name : items_of(shape)) {
    operand.leading |= name == "...";
    if (name == "...") continue;
    if (position_in(op.named_axes, name) < 0) op.named_axes.push_back(name);
    if (operand.named == CK_MAX_RANK || op.named_axes.size() > max_named_axes) {
      record.reject("the shape names too many axes");
    }
    rules.axes[operand.named++] = position_in(op.named_axes, name);
  }
  rules.per_row = slot > 1 && operand.leading && !operand.named && op.operands[1].named;
}

void read_parameter(Declaration& op, const RecordReader& record) {
  const int index = op.parameter_count;
  if (index == max_parameters) record.reject("an op has at most %d parameters", max_parameters);
  ParameterRules& rules = op.parameters[index];
  rules.name = lasting(record.text("name"));
  op.parameter_keys[op.parameter_count++] = host::key_of(rules.name);
  op.parameter_filter |= std::uint64_t{1} << op.parameter_keys[index] % 64;
  const std::string_view type = record.text("type");
  rules.type = static_cast<ParameterRules::Type>(
      known(op, position_in(items_of("f64,f32,int,bool,choice,ints,axis,axes"), type),
            "type of parameter", type));
  rules.selects = record.number("selects");
  rules.hidden = record.number("hidden");
  rules.required = record.number("required");
  rules.least = real_from(record.optional("min"), -__builtin_inf());
  rules.most = real_from(record.optional("max"), __builtin_inf());
  rules.choices = items_of(record.optional("choices"));
  if (rules.choices.size() > max_choices)
    record.reject("a parameter has at most %d choices", max_choices);
  rules.only_for = read_condition(op, record);
  const std::string_view usual = record.optional("default");
  if (usual.empty()) return;
  rules.usual.name = rules.name;
  if (rules.type == ParameterRules::choice) {
    rules.usual.word = lasting(usual);
    return;
  }
  for (const std::string& number : items_of(usual)) {
    if (rules.usual.count < CK_MAX_RANK)
      rules.usual.numbers[rules.usual.count++] = real_from(number, 0);
  }
}

void read_step(Declaration& op, const RecordReader& record) {
  if (op.steps.size() == max_steps) record.reject("an op has at most %d steps", max_steps);
  StepRules step{std::string(record.text("op")), {}};
  for (const std::string& source : items_of(record.text("operands"))) {
    const bool temporary = source.starts_with('#');
    step.sources.push_back(temporary ? CK_MAX_OPERANDS + source.back() % max_temporaries
                                     : op.slot_named(source));
  }
  op.steps.push_back(step);
}

}  // namespace

int ParameterRules::index_of(std::string_view word) const { return position_in(choices, word); }

int Declaration::slot_named(std::string_view wanted) const {
  int slot = operand_count - 1;
  while (slot >= 0 && operands[slot].name != wanted) --slot;
  return slot;
}

int Declaration::parameter_named(std::string_view wanted) const {
  int index = parameter_count - 1;
  while (index >= 0 && parameters[index].name != wanted) --index;
  return index;
}

void Declarations::read(const RecordReader& record, const ck_pack* pack) {
  const std::string_view kind = record.kind();
  if (kind == "family") families.emplace_back(record.line());
  if (kind == "kind") kinds.emplace_back(record.line());
  if (!list_contains("op,parameter,operand,step", kind)) return;
  if (kind == "op") ops.push_back(read_op(record, pack, named(kinds, record.optional("kind"))));
  if (ops.empty()) record.reject("an `op` line must come first");
  Declaration& op = *ops.back();
  if (kind == "parameter") read_parameter(op, record);
  if (kind == "operand") read_operand(op, record);
  if (kind == "step") read_step(op, record);
  op.records.append(record.line()) += '\n';
}

const Declaration* Declarations::of_form(std::string_view form) const {
  for (const Declaration* op : ops) {
    if (list_contains(op->forms, form)) return op;
  }
  return nullptr;
}

std::string_view Declarations::named(const std::vector<std::string>& lines, std::string_view name) {
  for (const std::string& line : lines) {
    if (value_in(line, "name") == name) return line;
  }
  return "";
}

}  // namespace ck::runtime
