// The C interface: packs, tuning and errors.
#include "device.hpp"
#include "ops/lookup.hpp"
#include "per_thread.hpp"
#include "tuning.hpp"

using namespace ck::runtime;

const ck_error* ck_last_error(void) { return &last_error(); }

ck_status ck_check_config(const char* needs) {
  return guarded([&] { check_config(&required(needs, "needs")); });
}

ck_status ck_add_packs(const char* folder) {
  return guarded([&] { add_packs(&required(folder, "folder")); });
}

ck_status ck_packs(const ck_pack* const** packs, size_t* count) {
  return guarded([&] {
    const PackList& list = installed_packs();
    required(packs, "packs") = list.entries.data();
    required(count, "count") = list.size();
  });
}

ck_status ck_device_packs(ck_device id, const ck_pack* const** packs, size_t* count) {
  return guarded([&] {
    required(count, "count") = 0;
    Device& device = Device::find(id);
    const PackList& list = device.packs();
    required(packs, "packs") = list.entries.data();
    *count = list.size();
    if (list.size() == 0) throw device.no_pack_error();
  });
}

ck_status ck_pack_instances(const ck_pack* pack, const ck_instance* const** instances,
                            size_t* count) {
  return guarded([&] {
    required(count, "count") = 0;
    const PackContents& contents = static_cast<const Pack&>(required(pack, "pack")).contents();
    required(instances, "instances") = contents.instances.data();
    *count = contents.instances.size() - 1;
  });
}

ck_status ck_instances(const char* op, ck_device device, const ck_instance* const** instances,
                       size_t* count) {
  return guarded([&] {
    const PackList& packs = Device::find(device).packs();
    auto& found = per_thread<std::vector<const ck_instance*>>();
    const auto collect = [&](std::string_view wanted) {
      found.clear();
      for (std::size_t i = 0; i < packs.size(); ++i) {
        for (const ck_instance* instance : packs[i].contents().instances) {
          if (instance && (wanted.empty() || wanted == instance->op)) found.push_back(instance);
        }
      }
    };
    collect(&required(op, "op"));
    const Declaration* whole = found.empty() ? find_op(op) : nullptr;
    // From the last part to the first, as long as each has any.
    for (std::size_t i = whole ? whole->steps.size() : 0; i-- > 0;) {
      collect(whole->steps[i].op);
      if (found.empty()) break;
    }
    required(instances, "instances") = found.data();
    required(count, "count") = found.size();
  });
}

ck_status ck_set_tuning_file(const char* path) {
  return guarded([&] { set_tuning_file(path); });
}
