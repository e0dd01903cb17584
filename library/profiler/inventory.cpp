#include "inventory.hpp"

#include <cstring>

namespace ck::profiler {
namespace {

const runtime::Declarations& declarations() {
  static const runtime::Declarations all = [] {
    const char* records = nullptr;
    check(ck_declarations(&records));
    runtime::Declarations read;
    for (runtime::RecordReader record(records); record.next();) read.read(record, nullptr);
    return read;
  }();
  return all;
}

void add_distinct(std::string& list, const std::string& item) {
  if ((", " + list + ", ").find(", " + item + ", ") != list.npos) return;
  list += (list.empty() ? "" : ", ") + item;
}

// A list of data types in the catalog's words.
std::string dtype_names(std::string typed) {
  for (char& letter : typed) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  std::string names;
  for (std::string_view rest = typed; !rest.empty();) {
    std::string_view name = runtime::take_until(rest, ",");
    for (const runtime::DtypeFacts& dtype : runtime::dtypes) {
      if (runtime::list_contains(dtype.other_names, name))
        name = runtime::dtypes[dtype.indexed].name;
    }
    names.append(names.empty() ? "" : ",") += name;
  }
  return names;
}

}  // namespace

const Declaration* declaration_of(std::string_view op) { return declarations().of_form(op); }

std::vector<const ck_instance*> built_instances(const std::string& op, ck_device device) {
  const ck_pack* const* packs = nullptr;
  const ck_instance* const* instances = nullptr;
  std::size_t count = 0;
  check(ck_device_packs(device, &packs, &count));  // says why there is no pack
  check(ck_instances(op.c_str(), device, &instances, &count));
  return {instances, instances + count};
}

std::string built_ops(ck_device device) {
  std::string ops;
  for (const ck_instance* instance : built_instances("", device)) add_distinct(ops, instance->op);
  for (const Declaration* op : declarations().ops) {
    if (!op->steps.empty() && !built_instances(op->name, device).empty())
      add_distinct(ops, op->name);
  }
  return ops;
}

std::vector<const ck_instance*> required_instances(const std::string& op, ck_device device) {
  const auto instances = built_instances(op, device);
  if (!instances.empty() && declaration_of(op)) return instances;
  // The list is long, so the names that resemble the typed one come first.
  const std::string all = built_ops(device);
  std::string ops;
  for (const std::string& part : {op.substr(0, 4), std::string()}) {
    for (std::string_view rest = all; !rest.empty();) {
      const std::string name(runtime::take_until(rest, ", "));
      if (!name.empty() && name.find(part) != name.npos) add_distinct(ops, name);
    }
  }
  fail(CK_NOT_BUILT, "\"%s\" is not among the ops that are built for this device: %s", op.c_str(),
       ops.c_str());
}

const ck_instance& find_model(const std::string& op, const Settings& settings, ck_device device) {
  const std::string inputs = dtype_names(settings.text("dtype"));
  const std::string output = dtype_names(settings.text("out-dtype"));
  const std::string pinned = settings.text("instance");
  std::string signatures;
  const ck_instance* model = nullptr;
  for (const ck_instance* instance : required_instances(op, device)) {
    std::string repeated = inputs;
    while (!inputs.empty() && repeated.size() < std::strlen(instance->inputs))
      repeated += "," + inputs;
    if ((inputs.empty() || repeated == instance->inputs) &&
        (output.empty() || output == instance->output)) {
      std::string_view layouts = declaration_of(instance->op)->layouts;
      const bool usual = runtime::take_until(layouts, ",") == instance->layout;
      if (pinned.empty() ? usual : pinned == instance->id) return *instance;
      if (!model) model = instance;
    }
    add_distinct(signatures, format("%s to %s", instance->inputs, instance->output));
  }
  if (model) return *model;
  fail(CK_NOT_BUILT, "%s is not built for those data types, only for: %s", op.c_str(),
       signatures.c_str());
}

}  // namespace ck::profiler
