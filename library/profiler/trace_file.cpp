#include "trace_file.hpp"

#include "inventory.hpp"
#include "key_table.hpp"
#include "records.hpp"

namespace ck::profiler {
namespace {

// A trace counts the channels of one group, and gives every convolution three dimensions.
void restate_convolution(Settings& problem, int dimensions) {
  const int64_t groups = problem.number("groups", 1);
  problem.set("channels", format("%ld", problem.number("c", 1) * groups));
  problem.set("filters", format("%ld", problem.number("k", 1) * groups));
  for (const char* name : {"input", "filter", "stride", "padding", "dilation"}) {
    const std::string all = problem.text(name);
    std::string_view kept = all;
    for (int unused = dimensions; unused < 3; ++unused) runtime::take_until(kept, "x");
    problem.set(name, kept);
  }
}

}  // namespace

std::vector<Settings> problems_in_trace(const std::string& path) {
  std::vector<Settings> problems;
  runtime::KeyTable seen;
  for (runtime::RecordReader record(path, "trace", CK_BAD_FILE); record.next();) {
    if (record.kind() != "call") continue;
    const std::string_view op = record.text("op");
    const Declaration* declared = declaration_of(op);
    runtime::Hash key;
    for (const char* name : {"op", "inputs", "output", "layout", "shape"}) {
      key.add(record.optional(name));
    }
    for (int i = 0; declared && i < declared->parameter_count; ++i) {
      key.add(record.optional(declared->parameters[i].name));
    }
    if (seen.get(key.value)) continue;
    seen.set(key.value, 1);

    Settings problem;
    problem.set("command", op);
    problem.set("dtype", record.text("inputs"));
    problem.set("out-dtype", record.text("output"));
    problem.set("layout", record.optional("layout"));
    for (int i = 0; declared && i < declared->parameter_count; ++i) {
      const char* axis = declared->parameters[i].name;
      if (!record.optional(axis).empty()) problem.set(axis, record.optional(axis));
    }
    bool empty = false;
    for (std::string_view sizes = record.text("shape"); !sizes.empty();) {
      std::string_view value = runtime::take_until(sizes, ",");
      const std::string_view name = runtime::take_until(value, ":");
      problem.set(name, value);
      empty |= value == "0";
    }
    if (empty) continue;
    if (declared && declared->kind_name == "conv") {
      restate_convolution(problem, op[declared->pattern.find('{') % op.size()] - '0');
    }
    // Dense operands would merge into one row, which is another problem than the traced one.
    problem.set("broadcast", "");
    problems.push_back(problem);
  }
  return problems;
}

}  // namespace ck::profiler
