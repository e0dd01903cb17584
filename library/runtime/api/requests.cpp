// The C interface: calls of any op, by name.
#include "api/entries.hpp"
#include "ck/host/costs.hpp"
#include "description.hpp"
#include "ops/lookup.hpp"
#include "per_thread.hpp"

using namespace ck::runtime;

static_assert(sizeof(ck_tensor) == 152 && offsetof(ck_request, operands) == 40);

namespace ck::runtime {

const ck_instance* choose(Call& call) { return Dispatched(call).begin()->instance; }

const char* describe(Call& call) {
  Dispatched dispatched(call);
  return (per_thread<std::string>() = describe_step(dispatched, *dispatched.begin())).c_str();
}

void check_tail(const void* record, std::size_t given, std::size_t known) {
  for (std::size_t i = known; i < given; ++i) {
    if (!static_cast<const char*>(record)[i]) continue;
    fail(CK_VERSION_MISMATCH, "the call sets fields that ck-kernels %s lacks", ck_version());
  }
}

namespace {

[[noreturn]] void reject_name(const Call& call, bool of_operand, const char* name, bool repeated) {
  const char* what = of_operand ? "operand" : "parameter";
  if (repeated) call.reject(-1, "the %s %s is given twice", what, name);
  std::string names;
  for (int i = 0; i < (of_operand ? call.op.operand_count : call.op.parameter_count); ++i) {
    if (!of_operand && call.declared.parameters[i].hidden) continue;
    names.append(names.empty() ? "" : ", ") +=
        of_operand ? call.name(i) : call.declared.parameters[i].name;
  }
  call.reject(-1, "unknown %s \"%.200s\"; it has %s", what, name,
              names.empty() ? "none" : names.c_str());
}

const char* describe_work(Call& call) {
  Dispatched dispatched(call);
  const Step& step = *dispatched.begin();
  const auto work = bit_cast<host::Costs>(dispatched.fit(step, *step.instance).work);
  std::string& line = per_thread<std::string>() = "work";
  // Whole millionths, since a decimal point follows the locale.
#define CK_ADD(name) line += format(" " #name "=%.0fe-6", 1e6 * work.name);
  CK_COST_FIGURES(CK_ADD)
#undef CK_ADD
  return line.c_str();
}

void spell(const ck_request* request, Spelling& spelling) {
  const std::size_t start = offsetof(ck_request, operands);
  if (!request || request->size < start || request->size > sizeof *request ||
      request->parameter_count > (request->parameters ? max_parameters : 0)) {
    return spelling.give_up();
  }
  spelling.stream = request->stream;
  spelling.add_text(request->op);
  spelling.add_text(request->instance);
  spelling.add(request->parameter_count);
  for (std::uint32_t i = 0; i < request->parameter_count; ++i) {
    const ck_parameter& value = request->parameters[i];
    spelling.add_text(value.name);
    spelling.add_text(value.word);
    spelling.add(value.count);
    for (int at = 0; at < min(value.count, CK_MAX_RANK); ++at) spelling.add(value.numbers + at, 8);
  }
  for (std::size_t i = 0; i < (request->size - start) / sizeof(ck_operand); ++i) {
    if (!request->operands[i].name) continue;
    spelling.add_text(request->operands[i].name);
    spelling.add_operand(request->operands[i].tensor, i);
  }
}

template <class Body>
ck_status with_request(const ck_request* record, Purpose purpose, const Body& body) {
  return guarded([&] {
    const ck_request& request = required(record, "request");
    if (request.size < offsetof(ck_request, operands)) {
      fail(CK_INVALID_ARGUMENT, "ck_request.size is %u; set it to sizeof(ck_request)",
           request.size);
    }
    check_tail(record, request.size, sizeof request);
    Call call(op_named(&required(request.op, "request->op")), purpose);
    call.stream = request.stream;
    call.instance = request.instance;

    const std::size_t room = (request.size - offsetof(ck_request, operands)) / sizeof(ck_operand);
    unsigned seen = 0;
    for (int i = 0; i < CK_MAX_OPERANDS && std::size_t(i) < room; ++i) {
      const ck_operand& operand = request.operands[i];
      if (!operand.name) continue;
      const int slot = call.declared.slot_named(operand.name);
      if (slot < 0 || (seen >> slot & 1)) reject_name(call, true, operand.name, slot >= 0);
      seen |= 1u << slot;
      call.give_operand(slot, operand.tensor, i);
    }
    seen = 0;
    for (std::uint32_t i = 0; i < request.parameter_count; ++i) {
      const ck_parameter& value = (&required(request.parameters, "request->parameters"))[i];
      int index = call.declared.parameter_named(&required(value.name, "parameter->name"));
      if (index >= 0 && call.declared.parameters[index].hidden) index = -1;
      if (index < 0 || (seen >> index & 1)) reject_name(call, false, value.name, index >= 0);
      seen |= 1u << index;
      call.give_parameter(index, value);
    }
    body(call);
  });
}

}  // namespace
}  // namespace ck::runtime

ck_status ck_declarations(const char** records) {
  return guarded([&] {
    required(records, "records") = (per_thread<std::string>() = all_declarations()).c_str();
  });
}

ck_status ck_request_run(const ck_request* request) {
  Spelling spelling;
  spell(request, spelling);
  if (KnownCall* known = find_known(spelling)) return run_again(*known, spelling);
  return with_request(request, Purpose::run, [&](Call& call) { run_new(spelling, call); });
}

ck_status ck_request_result(const ck_request* request, const char* operand, ck_tensor* result) {
  return with_request(request, Purpose::infer, [&](Call& call) {
    const int slot = operand ? call.declared.slot_named(operand) : 0;
    if (slot < 0 || !call.declared.is_written(slot)) {
      call.reject(-1, "\"%.200s\" is none of its results", operand);
    }
    call.check_inputs();
    required(result, "result") = call.dense_result(slot);
  });
}

ck_status ck_request_choose(const ck_request* request, const ck_instance** instance) {
  return with_request(request, Purpose::choose,
                      [&](Call& call) { required(instance, "instance") = choose(call); });
}

ck_status ck_request_describe(const ck_request* request, const char** record) {
  return with_request(request, Purpose::choose,
                      [&](Call& call) { required(record, "record") = describe(call); });
}

ck_status ck_request_work(const ck_request* request, const char** record) {
  return with_request(request, Purpose::choose,
                      [&](Call& call) { required(record, "record") = describe_work(call); });
}
