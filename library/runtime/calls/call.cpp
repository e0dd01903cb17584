// The rules that hold for every operand, and the order of all checks.
#include "calls/call.hpp"

#include <cstdarg>

#include "calls/memory_rules.hpp"
#include "device.hpp"
#include "ops/lookup.hpp"
#include "per_thread.hpp"

namespace ck::runtime {
namespace {

// In elements along one axis. It keeps every sum of byte offsets far from overflow.
constexpr int64_t span_limit = int64_t{1} << 50;

// As many as one message can hold.
struct ShapeTexts {
  std::string texts[8];
  unsigned next = 0;
};

}  // namespace

Call::Call(const Declaration& of, Purpose wanted)
    : host::Call(of), declared(of), kind(kind_of(of)), purpose(wanted), conditions_(&of) {
  std::string refusal = of.refusal;
  if (!kind && of.pack && of.steps.empty()) kind_of(of, &refusal);
  if (!refusal.empty()) {
    fail(CK_BAD_PACK, "%s of the pack in %s cannot be used: %s; build it for this runtime", of.name,
         of.pack->folder, refusal.c_str());
  }
  offered_layouts = of.offered_layouts.load(std::memory_order_relaxed);
  for (int slot = 0; slot < op.operand_count; ++slot) {
    operands[slot].data = nullptr;
    operands[slot].dtype = CK_ABSENT;
    operands[slot].rank = 0;
    positions_[slot] = -1;
  }
  for (int i = 0; i < op.parameter_count; ++i) {
    parameters_[i] = of.parameters[i].usual.name ? &of.parameters[i].usual : nullptr;
    words_[i] = "";
  }
}

void Call::give_operand(int slot, const ck_tensor& tensor, int position) {
  positions_[slot] = position;
  if (tensor.dtype < 0 || tensor.dtype >= dtype_count) {
    refuse(CK_INVALID_DTYPE, slot, format("has dtype %d, which is no ck_dtype", tensor.dtype));
  }
  // Of a result that is to be described, the shape alone may be given.
  const bool described = purpose == Purpose::infer && declared.is_written(slot);
  if (tensor.dtype != CK_ABSENT || described) operands[slot] = tensor;
}

void Call::check_inputs(bool is_part) {
  for (int slot = 0; slot < op.operand_count; ++slot) {
    if (is_part && has(slot)) continue;
    if (purpose != Purpose::infer || !declared.is_written(slot)) check_operand(slot);
  }
  check_parameters();
  check_dtypes();
  match_shapes();
  if (kind) kind->infer(*this, result_);
  for (int slot = 1; slot <= op.inputs; ++slot) {
    if (declared.rules[slot].broadcasts && has(slot)) broadcast(slot, result_);
  }
}

void Call::check_results() {
  if (!kind && declared.steps.empty()) return;  // dispatch will say that it is not built
  for (int slot = 0; slot < op.operand_count; ++slot) {
    if (!declared.is_written(slot) || !has(slot)) continue;
    expect_dtype(slot, dtype_for(slot));
    if (slot == 0) expect_shape(0, result_);
    if (slot != 0) expect_declared_shape(slot);
    check_minimum_strides(*this, slot);
  }
}

void Call::check_operand(int slot) {
  ck_tensor& tensor = operands[slot];
  const OperandRules& rules = declared.rules[slot];
  if (!has(slot)) {
    const bool has_number = rules.number >= 0 && parameters_[rules.number];
    if (!rules.optional && !has_number) reject(slot, "is required");
    return;
  }
  if (tensor.rank < 0 || tensor.rank > CK_MAX_RANK) {
    reject(slot, "has %d axes; the limit is %d", tensor.rank, CK_MAX_RANK);
  }
  if (has(1) && tensor.device != device()) {
    reject(slot, "is on %s, but %s is on %s; all operands must be on one device",
           device_label(tensor.device).c_str(), name(1), device_label(device()).c_str());
  }
  if (declared.is_written(slot) && (tensor.flags & CK_READ_ONLY)) {
    reject(slot, "is read-only, and the op writes to it");
  }
  const bool empty = is_empty(tensor);
  for (int axis = 0; axis < tensor.rank; ++axis) {
    const int64_t length = tensor.shape[axis];
    if (length < 0 || length > index_limit) {
      reject(slot, "has shape %s; the length of an axis must be from 0 to the index limit of %ld",
             shape_text(tensor), index_limit);
    }
    if (length == 1 || empty) tensor.strides[axis] = 0;
    int64_t span;
    if (__builtin_mul_overflow(tensor.strides[axis], length, &span) || span > span_limit ||
        span < -span_limit) {
      reject(slot, "has stride %ld on axis %d, which passes the limit of 2^50 elements an axis",
             tensor.strides[axis], axis);
    }
  }
  if (purpose == Purpose::infer) return;
  if (!tensor.data && purpose == Purpose::choose) tensor.data = placeholder_address;
  if (empty) return;
  if (!tensor.data) reject(slot, "has elements, but a null pointer");
  const int element = ceil_div(bits(slot), 8);
  if (reinterpret_cast<std::uintptr_t>(tensor.data) & (element - 1)) {
    refuse(CK_UNALIGNED, slot, format("is not aligned to its %d-byte elements; copy it", element));
  }
}

const char* Call::shape_text(const ck_tensor& tensor) const {
  auto& kept = per_thread<ShapeTexts>();
  std::string& text = kept.texts[kept.next++ % 8] = "(";
  for (int axis = 0; axis < tensor.rank; ++axis) {
    text += format(axis ? ", %ld" : "%ld", tensor.shape[axis]);
  }
  return (text += tensor.rank == 1 ? ",)" : ")").c_str();
}

void Call::refuse(ck_status status, int slot, const std::string& rule) const {
  Error error(status, slot < 0 ? format("%s: %s", op.name, rule.c_str())
                               : format("%s: operand %s %s", op.name, name(slot), rule.c_str()));
  error.operand = slot < 0 ? -1 : positions_[slot];
  throw error;
}

void Call::reject(int slot, const char* pattern, ...) const {
  va_list arguments;
  va_start(arguments, pattern);
  const std::string rule = format_list(pattern, arguments);
  va_end(arguments);
  refuse(CK_INVALID_ARGUMENT, slot, rule);
}

}  // namespace ck::runtime
