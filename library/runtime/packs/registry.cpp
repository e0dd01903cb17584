#include "packs/registry.hpp"

#include <dirent.h>
#include <dlfcn.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "lock.hpp"
#include "ops/lookup.hpp"
#include "records.hpp"

namespace ck::runtime {

extern const char packs_from_library[];  // location.cpp

namespace {

Mutex registry_mutex;
[[maybe_unused]] const int registry_at_fork = release_in_forked_child<registry_mutex>();
std::atomic<const PackList*> registry;

// Empty if there is no such file.
std::string real_path(const std::string& path) {
  char resolved[PATH_MAX];
  return realpath(path.c_str(), resolved) ? resolved : "";
}

// Resolved as the library loads: it may have been opened by a relative path, and the working
// directory may change.
const std::string& library_folder = *new std::string([] {
  Dl_info library{};
  if (!dladdr(&registry, &library) || !library.dli_fname) return std::string();
  const std::string file = real_path(library.dli_fname);
  return file.substr(0, file.rfind('/'));
}());

// Whether `folder` is a pack.
bool add_if_pack(PackList& packs, const std::string& folder) {
  // One that has lost its index is still a pack, to be refused for that.
  const auto has = [&](const char* file) { return access((folder + file).c_str(), F_OK) == 0; };
  if (!has("/index.txt") && !has("/reasons.json")) return false;
  const std::string path = real_path(folder);
  for (std::size_t i = 0; i < packs.size(); ++i) {
    if (packs[i].folder == path) return true;
  }
  packs.insert(packs.size(), new Pack(path));
  return true;
}

// Whether any folder in `parent` whose name starts with `prefix` is a pack.
bool add_children(PackList& packs, const std::string& parent, std::string_view prefix) {
  dirent** entries = nullptr;
  const int count = scandir(parent.c_str(), &entries, nullptr, alphasort);
  bool found = false;
  for (int i = 0; i < count; ++i) {
    const std::string_view name = entries[i]->d_name;
    if (name[0] != '.' && name.starts_with(prefix)) {
      found |= add_if_pack(packs, (parent + "/").append(name));
    }
    std::free(entries[i]);
  }
  std::free(entries);
  return found;
}

bool add_folder(PackList& packs, const std::string& folder) {
  return !folder.empty() && (add_if_pack(packs, folder) || add_children(packs, folder, ""));
}

const PackList* discover() {
  PackList packs;
  const char* variable = std::getenv("CK_PACK_PATH");
  for (std::string_view rest = variable ? variable : ""; !rest.empty();) {
    add_folder(packs, std::string(take_until(rest, ":")));
  }
  if (!library_folder.empty()) {
    add_folder(packs, library_folder + "/" + packs_from_library);
    // In a Python environment, split packs lie beside the package that holds this library.
    add_children(packs, library_folder + "/../..", "ck_kernels_pack_");
  }
  return new PackList(std::move(packs));
}

bool holds(const Pack& pack, std::string_view op, std::string_view dtype) {
  const Declaration* whole = pack.declarations.of_form(op);
  if (!whole) whole = own_declarations().of_form(op);
  if (whole && !whole->steps.empty()) {
    bool all = true;
    for (const StepRules& step : whole->steps)
      all = all && step.op != op && holds(pack, step.op, dtype);
    return all;
  }
  for (const ck_instance* instance : pack.contents().instances) {
    if (instance && instance->op == op && list_contains(instance->inputs, dtype)) return true;
  }
  return false;
}

// `need` is a pack's digest, or "op/dtype/target".
bool is_met(std::string_view need, const PackList& packs) {
  std::string_view target = need;
  const std::string_view op = take_until(target, "/"), dtype = take_until(target, "/");
  for (std::size_t i = 0; i < packs.size(); ++i) {
    const Pack& pack = packs[i];
    if (pack.refusal) continue;
    if (pack.digest == need) return true;
    const bool serves = pack.target == target || list_contains(pack.runs_on, target);
    if (serves && holds(pack, op, dtype)) return true;
  }
  return false;
}

}  // namespace

const PackList& installed_packs() {
  if (const PackList* known = registry.load(std::memory_order_acquire)) return *known;
  const Lock lock(registry_mutex);
  if (!registry.load()) registry.store(discover());
  return *registry.load();
}

void add_packs(const char* folder) {
  installed_packs();
  const Lock lock(registry_mutex);
  PackList packs = *registry.load();
  if (!add_folder(packs, folder)) {
    fail(CK_BAD_PACK, "\"%s\" is no pack and holds none: there is no index.txt", folder);
  }
  if (packs.size() != registry.load()->size()) registry.store(new PackList(std::move(packs)));
}

const Declaration* declared_with(const Declaration& op, const char* axis, std::string_view value) {
  const PackList& packs = installed_packs();
  for (std::size_t i = 0; i < packs.size() && !value.empty(); ++i) {
    if (packs[i].refusal) continue;
    for (const ck_instance* listed : packs[i].contents().instances) {
      const Declaration* own = listed ? static_cast<const Instance*>(listed)->declared : nullptr;
      if (own && own->key == op.key && value_in(listed->record, axis) == value) return own;
    }
  }
  return nullptr;
}

void check_config(std::string_view needs) {
  const PackList& packs = installed_packs();
  while (!needs.empty()) {
    const std::string need(take_until(needs, ","));
    if (need.empty() || is_met(need, packs)) continue;
    std::string installed;
    for (std::size_t i = 0; i < packs.size(); ++i) {
      const Pack& pack = packs[i];
      installed += pack.refusal ? format("\n  %s is refused: %s", pack.folder, pack.refusal)
                                : format("\n  %s (%s)", pack.target, pack.digest.c_str());
    }
    fail(CK_VERSION_MISMATCH,
         "this program was compiled with the ck/config.h of another build of ck-kernels: it "
         "expects %s%s, which is not installed. Compile it again against the installed headers, "
         "or add the missing pack to CK_PACK_PATH. The installed packs are:%s",
         need.find('/') == need.npos ? "the pack " : "", need.c_str(),
         installed.empty() ? " none" : installed.c_str());
  }
}

}  // namespace ck::runtime
