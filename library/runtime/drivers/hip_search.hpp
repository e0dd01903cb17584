// Where HIP is looked for, if no copy is loaded.
#pragma once

#include <atomic>
#include <cstdlib>
#include <string>
#include <vector>

#include "records.hpp"

namespace ck::runtime {

inline std::atomic<const std::string*> given_hip_path;  // by ck_set_hip_path

inline std::vector<std::string> hip_candidates() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value ? value : "");
  };
  std::string chosen = variable("CK_HIP_PATH");
  if (const std::string* given = given_hip_path.load()) chosen += ":" + *given;
  if (const std::string root = variable("ROCM_PATH"); !root.empty()) chosen += ":" + root + "/lib";

  std::vector<std::string> files;
  const auto add_releases = [&](const std::string& name) {
    for (const char* release : {".7", ".6"}) files.push_back(name + release);
  };
  const std::string name = "libamdhip64.so";
  for (std::string_view rest = chosen; !rest.empty();) {
    const std::string folder(take_until(rest, ":"));
    if (folder.empty()) continue;
    add_releases(folder + "/" + name);
    files.push_back(folder + "/" + name);  // PyTorch's copy has no number
  }
  add_releases(name);
  add_releases("/opt/rocm/lib/" + name);
  // Last: it may be ROCm 5, whose own libraries would stay loaded and be taken for a later one's.
  files.push_back(name);
  return files;
}

}  // namespace ck::runtime
