#include "drivers/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <cstring>

#include "error.hpp"

namespace ck::runtime {
namespace {

// In the order in which they were loaded.
std::vector<std::string> loaded_copies(const char* stem) {
  struct Search {
    const char* stem;
    std::vector<const char*> found;
  } search{stem, {}};
  search.found.reserve(8);  // nothing may be thrown under the loader's lock
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* state) -> int {
        Search& search = *static_cast<Search*>(state);
        const char* path = library->dlpi_name ? library->dlpi_name : "";
        const char* slash = std::strrchr(path, '/');
        const char* name = slash ? slash + 1 : path;
        const std::size_t length = std::strlen(search.stem);
        // Wheels rename what they bundle to STEM-HASH.so; libcudart is another library.
        if (std::strncmp(name, search.stem, length) != 0) return 0;
        if (name[length] != '.' && name[length] != '-') return 0;
        search.found.push_back(path);
        return search.found.size() == search.found.capacity();
      },
      &search);
  return {search.found.begin(), search.found.end()};
}

// How many libraries the process has ever loaded.
unsigned long long load_count() {
  unsigned long long count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* result) {
        *static_cast<unsigned long long*>(result) = library->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

}  // namespace

DriverLibrary::DriverLibrary(const WantedLibrary& wanted,
                             const std::vector<std::string>& candidates)
    : wanted_(wanted) {
  if (const char* named = std::getenv(wanted.variable); named && *named) {
    if (open(named)) return;
    fail(CK_NO_DEVICE, "%s names a library that does not open: %s", wanted.variable, dlerror());
  }
  const std::vector<std::string> loaded = loaded_copies(wanted.stem);
  if (loaded.empty() || !open(loaded[0])) open_first(candidates);
}

bool DriverLibrary::open(const std::string& path) {
  path_ = path;
  handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
  was_loaded_ = handle_ != nullptr;
  if (!handle_) handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  return handle_ != nullptr;
}

void DriverLibrary::open_first(const std::vector<std::string>& candidates) {
  std::string reason;  // a library that is there says more than the names that are not
  for (const std::string& candidate : candidates) {
    if (open(candidate)) {
      if (find(wanted_.marker)) return;
      reason = format("%s is too old: it has no %s", candidate.c_str(), wanted_.marker);
      dlclose(handle_);
    } else if (const std::string why = dlerror(); !why.starts_with(candidate + ": cannot open")) {
      reason = why;
    }
  }
  fail(CK_NO_DEVICE, "cannot open %s (%s); install %s, or set %s to the library's path",
       wanted_.stem, reason.empty() ? "no such file was found" : reason.c_str(),
       wanted_.requirement, wanted_.variable);
}

void* DriverLibrary::find(const char* name) const { return dlsym(handle_, name); }

void DriverLibrary::refuse_without(const char* name) const {
  fail(CK_NO_DEVICE, "%s has no %s; ck-kernels needs %s", path_.c_str(), name, wanted_.requirement);
}

void DriverLibrary::require_same_copy() {
  const unsigned long long loads = load_count();
  if (loads == loads_checked_.load(std::memory_order_relaxed)) return;
  // Whatever copy a library was linked with, its calls go to the first that is global.
  if (dlsym(RTLD_DEFAULT, wanted_.marker) != find(wanted_.marker)) {
    for (const std::string& copy : loaded_copies(wanted_.stem)) {
      void* other = dlopen(copy.c_str(), RTLD_LAZY | RTLD_NOLOAD);
      if (other) dlclose(other);
      if (!other || other == handle_) continue;
      fail(CK_DRIVER_ERROR,
           "this process has two copies of %s, and the work of one is not ordered with that of the "
           "other: ck-kernels uses %s, and something else has loaded %s. Set %s to the latter, or "
           "leave it unset and load that (import torch) before the first use of a GPU",
           wanted_.stem, path_.c_str(), copy.c_str(), wanted_.variable);
    }
  }
  loads_checked_.store(loads, std::memory_order_relaxed);
}

}  // namespace ck::runtime
