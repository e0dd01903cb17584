#include "workload.hpp"

#include <cstdlib>
#include <utility>

#include "reference.hpp"

namespace ck::profiler {
namespace {

using runtime::ParameterRules;
using runtime::take_until;

std::string choose_layout(const Settings& settings, const ck_instance& model,
                          const Declaration& op) {
  if (op.layouts.empty()) return "";
  // A fused product takes a transposed input too, although none of its instances has that layout.
  const std::string choices = op.kind_name == "gemm" ? "mk_kn,mk_nk,km_kn,km_nk" : op.layouts;
  const std::string layout = settings.text("layout", model.layout);
  if (runtime::list_contains(choices, layout)) return layout;
  fail(CK_INVALID_ARGUMENT, "unknown layout \"%s\"; choose from %s", layout.c_str(),
       choices.c_str());
}

// A key of op.toml that the runtime does not keep.
std::string_view declared_value(const Declaration& op, const char* record, const char* name,
                                const char* key) {
  const std::size_t line = op.records.find(format("\n%s name=%s ", record, name));
  std::string_view rest = std::string_view(op.records).substr(line + 1);
  return runtime::value_in(take_until(rest, "\n"), key);
}

// As op.toml has it, also for an operand that broadcasts.
std::string_view shape_of(const Declaration& op, int slot, const char* key = "shape") {
  const std::string_view shape = declared_value(op, "operand", op.operands[slot].name, key);
  return shape == "()" ? "" : shape;
}

}  // namespace

Workload::Workload(const Settings& given, ck_device on)
    : settings(given),
      op(given.text("command")),
      model(find_model(op, given, on)),
      declared(*declaration_of(op)),
      device(on),
      first_part_(*declaration_of(model.op)),
      layout_(choose_layout(given, model, first_part_)) {
  request = {sizeof request, 0, declared.name, parameters_, nullptr, nullptr, {}};
  request.operands[0] = {declared.operands[0].name, {nullptr, dtype_of(0), device, 0, 0, {}, {}}};
  describe_parameters();
  is_of_kind("conv") ? describe_convolution() : describe_by_shapes();
  for (int slot = declared.operand_count - 1; slot >= 0; --slot) {
    if (!declared.is_written(slot)) continue;
    // A result that callers ask for is left out until this one does.
    const char* name = declared.operands[slot].name;
    const std::string_view keyword = declared_value(declared, "operand", name, "returned_if");
    if (!keyword.empty() && !settings.number(keyword, 0, 0)) continue;
    ck_tensor result;
    check(ck_request_result(&request, name, &result));
    request.operands[slot] = {name, result};
  }
  check(ck_request_choose(&request, &usual));
}

// Each is an option of its own name. The first choice is also --variant.
void Workload::describe_parameters() {
  bool first_choice = true;
  for (int i = 0; i < declared.parameter_count; ++i) {
    const ParameterRules& rules = declared.parameters[i];
    if (rules.hidden || declared.slot_named(rules.name) >= 0) continue;
    std::string text(rules.selects ? runtime::value_in(model.record, rules.name)
                                   : declared_value(declared, "parameter", rules.name, "usual"));
    if (rules.type == ParameterRules::axes) text = "-1";
    ck_parameter value{rules.name, nullptr, 0, {}};
    if (rules.type == ParameterRules::choice) {
      if (text.empty()) text = rules.usual.word ? rules.usual.word : rules.choices.front();
      if (std::exchange(first_choice, false)) text = settings.text("variant", text);
      value.word = runtime::lasting(settings.text(rules.name, text));
    } else if (rules.index_of(settings.text(rules.name)) >= 0) {
      value.word = runtime::lasting(settings.text(rules.name));
    } else {
      value.count = settings.reals(rules.name, text, value.numbers);
      if (value.count == 0) continue;
    }
    parameters_[request.parameter_count++] = value;
  }
}

double Workload::number(std::string_view name, int position) const {
  const int index = declared.parameter_named(name);
  if (index < 0) return 0;
  const ck_parameter* value = &declared.parameters[index].usual;
  for (const ck_parameter& given : parameters_) {
    if (given.name && given.name == name) value = &given;
  }
  return value->numbers[position < value->count ? position : 0];
}

std::string_view Workload::word(std::string_view name) const {
  for (const ck_parameter& given : parameters_) {
    if (given.word && given.name == name) return given.word;
  }
  return runtime::value_in(model.record, name);
}

bool Workload::is_read(int slot) const {
  const runtime::Condition& condition = declared.rules[slot].only_for;
  if (condition.parameter < 0) return true;
  const ParameterRules& chooser = declared.parameters[condition.parameter];
  const int choice = chooser.index_of(word(chooser.name));
  return choice >= 0 && condition.allows(choice);
}

int Workload::dtype_of(int slot) const {
  const runtime::OperandRules& rules = declared.rules[slot];
  std::string_view inputs = model.inputs, name = model.output;
  for (int i = 0; i < rules.same_as; ++i) name = take_until(inputs, ",");
  const int indexed = rules.dtype ? rules.dtype : runtime::dtype_named(name);
  for (const runtime::DtypeFacts& dtype : runtime::dtypes) {
    if (dtype.indexed == indexed && dtype.fp8_encoding == model.pack->fp8) {
      return static_cast<int>(&dtype - runtime::dtypes);
    }
  }
  return indexed;
}

void Workload::describe(int slot, const std::vector<int64_t>& shape, std::vector<int> order) {
  const int rank = static_cast<int>(shape.size());
  request.operands[slot] = {declared.operands[slot].name,
                            {nullptr, dtype_of(slot), device, 0, rank, {}, {}}};
  ck_tensor& view = request.operands[slot].tensor;
  int64_t stride = 1;
  for (int i = rank - 1; i >= 0; --i) {
    const int axis = order.empty() ? i : order[i];
    view.shape[axis] = shape[axis];
    view.strides[axis] = shape[axis] == 1 ? 0 : stride;
    if (__builtin_mul_overflow(stride, shape[axis], &stride) || stride >> 48) {
      fail(CK_INVALID_ARGUMENT, "an operand of this problem would have more than 2^48 elements");
    }
  }
}

// For an input whose kind checks its shape. `lengths` gathers the axes so far.
bool Workload::describe_as_usual(int slot, Settings& lengths) {
  std::vector<int64_t> shape;
  std::vector<int> order;
  int channels = -1;
  bool absent = false;
  for (std::string_view axes = shape_of(declared, slot, "usual_shape"); !axes.empty();) {
    std::string_view usual = take_until(axes, ",");
    const std::string_view axis = take_until(usual, ":");
    lengths.set(axis, settings.text(axis, lengths.text(usual, usual)));
    if (axis == "channels") channels = static_cast<int>(shape.size());
    const std::string given = lengths.text(axis);
    int count = 1;  // 28x28 is two axes
    for (const char letter : given) count += letter == 'x';
    if (shape.size() + count > CK_MAX_RANK)
      fail(CK_INVALID_ARGUMENT, "an operand has at most 8 axes");
    shape.resize(shape.size() + count);
    lengths.numbers(axis, 0, declared.rules[slot].optional ? 0 : 1, count, &*(shape.end() - count));
    absent |= shape.back() == 0;
  }
  const bool last = channels >= 0 && settings.number("channels_last", 0, 0);
  for (int axis = 0; last && axis < static_cast<int>(shape.size()); ++axis) {
    if (axis != channels) order.push_back(axis);
  }
  if (last) order.push_back(channels);
  if (!shape.empty() && !absent) describe(slot, shape, order);
  return !shape.empty();
}

// Each named axis is an option, and the leading ones are one --batch. A row op has --rows and
// --length instead. A layout such as mk_nk gives the order of the inputs' last two axes.
void Workload::describe_by_shapes() {
  const bool rows = is_of_kind("rows");
  const int64_t usual_length = declared.named_axes.size() > 3 ? 128 : 1024;
  std::string_view layouts = layout_;
  Settings lengths;
  for (int slot = 1; slot <= declared.inputs; ++slot) {
    const std::string_view memory_order = take_until(layouts, "_");
    if (!is_read(slot) || describe_as_usual(slot, lengths)) continue;
    std::vector<int64_t> shape;
    std::string reversed;
    for (std::string_view axes = shape_of(declared, slot); !axes.empty();) {
      const std::string_view axis = take_until(axes, ",");
      if (axis != "...") {
        shape.push_back(settings.number(rows ? "length" : axis, usual_length));
        reversed.insert(0, axis);
      } else if (!rows) {
        shape.push_back(settings.number("batch", declared.named_axes.empty() ? 1 << 20 : 8));
      } else if (declared.named_axes.empty()) {
        const int64_t count = settings.number("rows", 1024);
        shape = {slot > 1 && settings.has("broadcast") ? 1 : count,
                 settings.number("length", 1024)};
      } else {
        shape.push_back(settings.number("rows", 1024));
      }
    }
    std::vector<int> order;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) order.push_back(static_cast<int>(axis));
    if (order.size() > 1 && !reversed.empty() && reversed == memory_order)
      std::swap(order.back(), order.end()[-2]);
    describe(slot, shape, order);
  }
  const ck_tensor& first = request.operands[1].tensor;
  if (is_of_kind("gemm") || (rows && !declared.operands[0].shaped))
    terms = first.shape[first.rank - 1];
  if (!is_of_kind("gemm")) return;
  operations = 2.0 * settings.number("n", usual_length);
  for (int axis = 0; axis < first.rank; ++axis) operations *= first.shape[axis];
}

// A convolution's shapes are not in its declaration.
void Workload::describe_convolution() {
  const int dimensions = std::atoi(std::string(word("dims")).c_str());
  const auto groups = static_cast<int64_t>(number("groups"));
  const int64_t channels = settings.number("channels", 64),
                filters = settings.number("filters", 64);
  if (groups < 1 || channels % groups) fail(CK_INVALID_ARGUMENT, "--groups must divide --channels");
  std::vector<int64_t> x{settings.number("batch", 8), channels}, w{filters, channels / groups};
  std::vector<int64_t> y{x[0], filters};
  std::vector<int> order{0};
  x.resize(2 + dimensions), w.resize(2 + dimensions);
  settings.numbers("input", 28, 1, dimensions, &x[2]);
  settings.numbers("filter", 3, 1, dimensions, &w[2]);
  int64_t positions = x[0], taps = 1;
  for (int i = 0; i < dimensions; ++i) {
    const double spanned = (w[2 + i] - 1) * number("dilation", i) + 1;
    const double padding = word("padding") == "same" ? spanned - 1 : 2 * number("padding", i);
    const double steps = (x[2 + i] + padding - spanned) / number("stride", i);
    y.push_back(steps >= 0 && steps < 0x1p31 ? static_cast<int64_t>(steps) + 1 : 1);
    positions *= y.back(), taps *= w[2 + i];
    order.push_back(2 + i);
  }
  order.insert(layout_ == "channels_last" ? order.end() : order.begin() + 1, 1);
  for (int slot = 0; slot <= declared.inputs; ++slot) {
    const std::string_view name = declared.operands[slot].name;
    if (slot == 0) describe(0, declared.slot_named("x") < 0 ? x : w);
    if (slot == 1 || slot == 2) describe(slot, name == "x" ? x : name == "w" ? w : y, order);
    if (slot > 2 && is_quantised()) describe(slot, {filters});
  }
  operations = 2.0 * positions * taps * w[0] * w[1];
  terms = declared.slot_named("w") < 0
              ? positions
              : taps * (declared.slot_named("x") < 0 ? filters / groups : w[1]);
}

void Workload::create_operands(std::uint64_t seed) {
  Random random(seed);
  for (int slot = 0; slot < declared.operand_count; ++slot) {
    ck_tensor& tensor = request.operands[slot].tensor;
    if (tensor.dtype == CK_ABSENT) continue;
    arrays[slot].allocate(tensor);
    if (declared.is_written(slot)) continue;
    const auto [low, high] = range_of(*this, slot);
    arrays[slot].fill(random, low, high);
  }
}

void Workload::run_and_fetch() {
  for (int slot = 0; slot < declared.operand_count; ++slot) {
    if (declared.is_written(slot)) arrays[slot].poison();
  }
  check(ck_request_run(&request));
  for (int slot = 0; slot < declared.operand_count; ++slot) {
    if (declared.is_written(slot)) arrays[slot].download();
  }
}

double Workload::bytes() const {
  double total = 0;
  for (const Array& array : arrays) total += array.bytes();
  return total;
}

}  // namespace ck::profiler
