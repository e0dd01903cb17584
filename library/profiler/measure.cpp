#include "measure.hpp"

#include <time.h>

#include <optional>

#include "baseline.hpp"
#include "reference.hpp"

namespace ck::profiler {
namespace {

double now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

double seconds_per_call(const ck_request& call, int64_t calls) {
  const double start = now();
  for (int64_t i = 0; i < calls; ++i) check(ck_request_run(&call));
  check(ck_synchronize(call.operands[0].tensor.device, nullptr));
  return (now() - start) / calls;
}

// The median of several batches of calls, queued back to back.
double median_seconds(const ck_request& call, double budget) {
  constexpr int batches = 5;
  const auto calls =
      static_cast<int64_t>(budget / batches / (seconds_per_call(call, 1) + 1e-9)) + 1;
  double sorted[batches];
  for (int done = 0; done < batches; ++done) {
    const double time = seconds_per_call(call, calls);
    int at = done;
    for (; at > 0 && sorted[at - 1] > time; --at) sorted[at] = sorted[at - 1];
    sorted[at] = time;
  }
  return sorted[batches / 2];
}

// Whether they serve the same calls, but for the layout.
bool is_rival(const ck_instance& one, const ck_instance& usual) {
  const Declaration& op = *declaration_of(usual.op);
  bool same =
      std::string_view(one.inputs) == usual.inputs && std::string_view(one.output) == usual.output;
  for (int i = 0; same && i < op.parameter_count; ++i) {
    const char* axis = op.parameters[i].name;
    same = runtime::value_in(one.record, axis) == runtime::value_in(usual.record, axis);
  }
  return same;
}

std::string description(const ck_request& call) {
  const char* record = nullptr;
  check(ck_request_describe(&call, &record));
  return record;
}

void insert_by_rank(std::vector<Measurement>& ranking, const Measurement& added) {
  auto at = ranking.begin();
  while (at != ranking.end() && (at->outcome != added.outcome ? at->outcome < added.outcome
                                                              : at->seconds <= added.seconds)) {
    ++at;
  }
  ranking.insert(at, added);
}

}  // namespace

Profile measure(Workload& workload, const RunOptions& options) {
  ck_request& call = workload.request;
  const ck_instance* model = workload.usual;
  if (!options.only.empty()) {
    call.instance = options.only.c_str();
    check(ck_request_choose(&call, &model));
  }
  workload.create_operands(options.seed);
  std::optional<Reference> reference;
  std::optional<Baseline> baseline;
  if (options.verify && has_definition(workload)) reference.emplace(workload);
  if (options.verify && !reference) baseline.emplace(workload, options.seed);

  const std::string line = description(call);
  const std::size_t first = line.find("inputs=");
  Profile profile{workload.op,
                  line.substr(first, line.find(" target=") - first),
                  workload.usual,
                  workload.operations,
                  workload.bytes(),
                  reference ? reference->checked() : 0,
                  workload.arrays[0].size(),
                  reference  ? "fp64"
                  : baseline ? baseline->instance().id
                             : "",
                  {}};
  // An id pins the instance of the first pack that has it.
  const auto is_listed = [&](const ck_instance* instance) {
    bool listed = false;
    for (const Measurement& one : profile.ranking)
      listed |= std::string_view(one.instance->id) == instance->id;
    return listed;
  };
  for (const ck_instance* instance : built_instances(workload.op, call.operands[0].tensor.device)) {
    if (options.only.empty() ? !is_rival(*instance, *model) : instance != model) continue;
    if (is_listed(instance)) continue;
    call.instance = instance->id;
    Measurement result{instance, Measurement::rejected, 0, "", ""};
    const ck_instance* chosen = nullptr;
    if (const ck_status status = ck_request_choose(&call, &chosen); status != CK_UNSUPPORTED) {
      check(status);
      workload.run_and_fetch();
      if (reference) result.detail = reference->mismatch();
      if (baseline) result.detail = baseline->mismatch();
      if (baseline && instance != &baseline->instance()) profile.checked = profile.elements;
      result.outcome = result.detail.empty() ? Measurement::timed : Measurement::wrong;
      if (result.detail.empty()) result.seconds = median_seconds(call, options.seconds);
      result.record = description(call);
    } else if (std::string_view(instance->layout) == model->layout) {
      const std::string_view message = ck_last_error()->message, lead = "this call: ";
      result.detail = message.substr(message.find(lead) + lead.size());
    } else {
      continue;
    }
    insert_by_rank(profile.ranking, result);
  }
  return profile;
}

}  // namespace ck::profiler
