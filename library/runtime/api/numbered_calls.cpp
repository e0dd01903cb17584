// The C interface: ck_call, which numbers its ops and operands. No op is added to it.
#include <cstring>

#include "api/entries.hpp"
#include "ops/lookup.hpp"

using namespace ck::runtime;

static_assert(offsetof(ck_call, operands) == 184);

namespace ck::runtime {
namespace {

// In the order of ck_op. Operands follow in the order of op.toml, and statistics are in slots 5
// and 6.
constexpr const char* numbered_ops[] = {"gemm",
                                        "batched_gemm",
                                        "gemm_multi_d",
                                        "batched_gemm_multi_d",
                                        "gemm_reduce",
                                        "gemm_bias_add_reduce",
                                        "gemm_quant",
                                        "gemm_add_add_layernorm",
                                        "conv_fwd",
                                        "conv_bwd_data",
                                        "conv_bwd_weight",
                                        "conv_fwd_quant",
                                        "elementwise",
                                        "reduce",
                                        "softmax",
                                        "normalize",
                                        "layernorm"};
constexpr int first_statistic = 5;

ck_parameter number(const char* name, double value) { return {name, nullptr, 1, {value}}; }

ck_parameter window(const char* name, const int64_t* values, const Call& call) {
  return {name,
          nullptr,
          max(1, min(call.operands[1].rank - 2, 3)),
          {double(values[0]), double(values[1]), double(values[2])}};
}

ck_parameter axis_list(std::uint32_t bits) {
  ck_parameter axes{"axes", nullptr, 0, {}};
  // From the last, so that one past the rank is among them.
  for (int axis = 31; axis >= 0 && axes.count < CK_MAX_RANK; --axis) {
    if (bits >> axis & 1) axes.numbers[axes.count++] = axis;
  }
  return axes;
}

// The field for a parameter, under the name that ck.h gives it. Without a name if there is none.
ck_parameter field_for(const ck_call& record, const char* variant, const Call& call, int index) {
  const ParameterRules& rules = call.declared.parameters[index];
  if (rules.hidden) return {};
  if (rules.type == ParameterRules::choice) return {"variant", variant, 0, {}};
  if (rules.type == ParameterRules::axes) return axis_list(record.axes);
  // A field that the variant does not read is ignored.
  if (const int chooser = rules.only_for.parameter; chooser >= 0) {
    const int choice = call.declared.parameters[chooser].index_of(variant);
    if (choice >= 0 && !rules.only_for.allows(choice)) return {};
  }
  using host::key_of;
  switch (call.op.parameter_keys[index]) {
    case key_of("alpha"):
      return number("alpha", record.alpha);
    case key_of("beta"):
      return number("beta", record.beta);
    case key_of("scale"):
      return call.has(4) ? ck_parameter{} : number("the scale", record.alpha);
    case key_of("y"):
      return record.flags & CK_Y_IS_ALPHA ? number("CK_Y_IS_ALPHA", record.alpha) : ck_parameter{};
    case key_of("eps"):
      return number("epsilon", record.epsilon);
    case key_of("zero_point"):
      return number("zero_point", record.zero_point);
    case key_of("relu"):
      return number("relu", (record.flags & CK_RELU) != 0);
    case key_of("keepdims"):
      return number("keepdims", (record.flags & CK_KEEP_DIMS) != 0);
    case key_of("axis"):
      return number("axis", record.axis);
    case key_of("groups"):
      return number("groups", double(record.groups));
    case key_of("stride"):
      return window("stride", record.stride, call);
    case key_of("padding"):
      return window("padding", record.padding, call);
    case key_of("dilation"):
      return window("dilation", record.dilation, call);
  }
  return {};
}

void spell(const ck_call* record, Spelling& spelling) {
  const std::size_t start = offsetof(ck_call, operands), fields = offsetof(ck_call, variant);
  if (!record || record->size < start || record->size > sizeof *record ||
      (record->size - start) % sizeof(ck_tensor)) {
    return spelling.give_up();
  }
  spelling.stream = record->stream;
  spelling.add(record, offsetof(ck_call, stream));
  spelling.add(record->variant, start - fields);
  spelling.add_text(record->instance);
  for (std::size_t i = 0; i < (record->size - start) / sizeof(ck_tensor); ++i) {
    if (record->operands[i].dtype != CK_ABSENT) spelling.add_operand(record->operands[i], i);
  }
}

template <class Body>
ck_status with_call(const ck_call* pointer, Purpose purpose, const Body& body) {
  return guarded([&] {
    const ck_call& record = required(pointer, "call");
    if (record.size < offsetof(ck_call, operands)) {
      fail(CK_INVALID_ARGUMENT, "ck_call.size is %u; set it to sizeof(ck_call)", record.size);
    }
    check_tail(pointer, record.size, sizeof record);
    if (record.op < CK_OP_GEMM || record.op > CK_OP_LAYERNORM) {
      fail(CK_INVALID_ARGUMENT, "ck_call.op is %d, which is no ck_op", record.op);
    }
    Call call(op_named(numbered_ops[record.op - 1]), purpose);
    call.stream = record.stream;
    call.instance = record.instance;

    const int inputs = call.op.inputs;
    for (int at = 0; at < CK_MAX_OPERANDS; ++at) {
      // The record may end anywhere, and the rest counts as zero.
      const auto left =
          int64_t(record.size) - int64_t(offsetof(ck_call, operands) + at * sizeof(ck_tensor));
      ck_tensor shortened;
      const ck_tensor* tensor = &record.operands[at];
      if (left < int64_t(sizeof shortened)) {
        if (left <= 0 && at >= max(inputs + 1, first_statistic + 2)) break;
        tensor =
            static_cast<ck_tensor*>(std::memcpy(&(shortened = {}), tensor, max<int64_t>(left, 0)));
      }
      const int slot = at <= inputs           ? at
                       : at < first_statistic ? CK_MAX_OPERANDS
                                              : inputs + 1 + at - first_statistic;
      if (slot < call.op.operand_count && (at <= inputs || inputs < first_statistic)) {
        call.give_operand(slot, *tensor, at);
      } else if (tensor->dtype != CK_ABSENT) {
        call.reject(-1, "slot %d must be absent: this op does not use it", at);
      }
    }

    char variant[sizeof record.variant];
    std::memcpy(variant, record.variant, sizeof variant);
    variant[sizeof variant - 1] = '\0';
    ck_parameter values[max_parameters];
    for (int i = 0; i < call.op.parameter_count; ++i) {
      values[i] = field_for(record, variant, call, i);
      if (values[i].name) call.give_parameter(i, values[i]);
    }
    body(call);
  });
}

}  // namespace
}  // namespace ck::runtime

ck_status ck_run(const ck_call* record) {
  Spelling spelling;
  spell(record, spelling);
  if (KnownCall* known = find_known(spelling)) return run_again(*known, spelling);
  return with_call(record, Purpose::run, [&](Call& call) { run_new(spelling, call); });
}

ck_status ck_infer_result(const ck_call* record, ck_tensor* result) {
  return with_call(record, Purpose::infer, [&](Call& call) {
    call.check_inputs();
    required(result, "result") = call.dense_result(0);
  });
}

ck_status ck_choose(const ck_call* record, const ck_instance** instance) {
  return with_call(record, Purpose::choose,
                   [&](Call& call) { required(instance, "instance") = choose(call); });
}

ck_status ck_describe(const ck_call* record, const char** line) {
  return with_call(record, Purpose::choose,
                   [&](Call& call) { required(line, "record") = describe(call); });
}
