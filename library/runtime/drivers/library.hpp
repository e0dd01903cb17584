// Opens a vendor's driver library at run time, so that nothing links against it.
#pragma once

#include <atomic>
#include <string>
#include <vector>

// For a driver class that has `library_`, a member for each function, and check(code, function).
#define CK_DRIVER_MEMBER(result, name, parameters) result(*name) parameters = nullptr;
#define CK_DRIVER_BIND(result, name, parameters) library_.bind(name, #name);
#define CK_DRIVER_BIND_IF_PRESENT(result, name, parameters) library_.bind_if_present(name, #name);
#define CK_CHECKED(function, ...) check(function(__VA_ARGS__), #function)

namespace ck::runtime {

struct WantedLibrary {
  const char* variable;     // of the environment, which may name the file
  const char* stem;         // of the file's name
  const char* marker;       // a function that releases which are too old lack
  const char* requirement;  // the oldest release, in words
};

class DriverLibrary {
 public:
  // Takes the file that the variable names; else a copy that is loaded, so that streams and memory
  // are those of PyTorch's; else the first candidate that opens and is new enough.
  DriverLibrary(const WantedLibrary& wanted, const std::vector<std::string>& candidates);

  template <class Function>
  void bind(Function*& function, const char* name) const {
    if (!bind_if_present(function, name)) refuse_without(name);
  }

  template <class Function>
  bool bind_if_present(Function*& function, const char* name) const {
    return (function = reinterpret_cast<Function*>(find(name)));
  }

  // Each copy of a library has queues of its own, which know nothing of another's. This fails if
  // the process may be working through another copy. It is quick while no library has been loaded.
  void require_same_copy();

  // Whether something else had loaded it.
  bool was_loaded() const { return was_loaded_; }

 private:
  bool open(const std::string& path);
  void open_first(const std::vector<std::string>& candidates);
  void* find(const char* name) const;
  [[noreturn]] void refuse_without(const char* name) const;

  WantedLibrary wanted_;
  void* handle_ = nullptr;
  std::string path_;
  bool was_loaded_ = false;
  std::atomic<unsigned long long> loads_checked_ = 0;
};

}  // namespace ck::runtime
