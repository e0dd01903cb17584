#include "tuning.hpp"

#include <cstdio>
#include <cstdlib>

#include "description.hpp"
#include "lock.hpp"
#include "packs/registry.hpp"
#include "records.hpp"

namespace ck::runtime {
namespace {

Mutex tuning_mutex;
[[maybe_unused]] const int tuning_at_fork = release_in_forked_child<tuning_mutex>();
std::atomic<bool> tuning_settled;
std::atomic<const Tuning*> tuning_in_force;  // never freed: another thread may be reading it

// The id that the installed packs of a target have for an instance, which may have been renamed.
// Empty if they lack it; the same id if the target has no pack.
std::string_view installed_id(std::string_view id, std::string_view target) {
  const PackList& packs = installed_packs();
  bool has_pack = false;
  for (std::size_t i = 0; i < packs.size(); ++i) {
    if (packs[i].refusal || packs[i].target != target) continue;
    has_pack = true;
    for (const ck_instance* instance : packs[i].contents().instances) {
      if (instance && static_cast<const Instance*>(instance)->answers_to(id)) return instance->id;
    }
  }
  return has_pack ? "" : id;
}

void settle_tuning(const char* path) {
  tuning_in_force.store(path && *path ? new Tuning(path) : nullptr);
  tuning_settled.store(true);
}

}  // namespace

Tuning::Tuning(const std::string& path) {
  RecordReader record(path, "tuning", CK_BAD_FILE);
  int lacking = 0;
  std::string first_lacking;
  for (int rank = 1; record.next(); ++rank) {
    if (record.kind() == "tuning") continue;
    if (record.kind() != "call") record.reject("a record must start with `call`");
    const std::uint64_t sizes = sizes_key(record.text("shape"));
    if (!sizes) {
      record.reject("shape=%s is not a list such as batch:1,m:64,n:64,k:64",
                    std::string(record.text("shape")).c_str());
    }
    const std::string_view id = installed_id(record.text("instance"), record.text("target"));
    ranks_.set(Hash{instance_identity(id, record.text("target"))}.add(sizes).value, rank);
    if (id.empty() && lacking++ == 0) {
      first_lacking.append(record.text("instance")).append(" for ").append(record.text("target"));
    }
  }
  if (lacking == 0) return;
  std::fprintf(stderr,
               "note: %s: the installed packs lack the instance of %d %s (first: %s); dispatch "
               "chooses for those calls\n",
               path.c_str(), lacking, lacking == 1 ? "record" : "records", first_lacking.c_str());
}

int Tuning::rank(std::uint64_t instance_identity, std::uint64_t sizes) const {
  return ranks_.get(Hash{instance_identity}.add(sizes).value);
}

const Tuning* tuning_so_far() { return tuning_in_force.load(std::memory_order_acquire); }

const Tuning* current_tuning() {
  if (!tuning_settled.load(std::memory_order_acquire)) {
    const Lock lock(tuning_mutex);
    try {
      if (!tuning_settled.load()) settle_tuning(std::getenv("CK_TUNING_FILE"));
    } catch (Error& error) {
      error.message = "CK_TUNING_FILE: " + error.message;
      throw;
    }
  }
  return tuning_so_far();
}

void set_tuning_file(const char* path) {
  const Lock lock(tuning_mutex);
  settle_tuning(path);
}

}  // namespace ck::runtime
