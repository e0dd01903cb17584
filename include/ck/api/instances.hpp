// Which kernels are installed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ck/api/device.hpp"

namespace ck_kernels {

// Its strings stay valid until the process ends.
using Instance = ck_instance;

// The instances of an op ("gemm", "conv2d_fwd"; empty for all) that can run on a device, best pack
// first. An op that was left out has none. A composed op has those of its first part.
inline std::vector<Instance> instances(std::string_view op = {}, Device device = {}) {
  detail::check_config();
  const ck_instance* const* all = nullptr;
  std::size_t count = 0;
  detail::check(ck_instances(std::string(op).c_str(), device.id, &all, &count));
  std::vector<Instance> found;
  for (std::size_t i = 0; i < count; ++i) found.push_back(*all[i]);
  return found;
}

// Dispatch obeys this file from now on. Null: none.
inline void set_tuning_file(const char* path) { detail::check(ck_set_tuning_file(path)); }

}  // namespace ck_kernels
