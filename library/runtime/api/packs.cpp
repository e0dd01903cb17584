// The C interface: packs, tuning and errors.
#include "device.hpp"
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

ck_status ck_set_tuning_file(const char* path) {
  return guarded([&] { set_tuning_file(path); });
}
