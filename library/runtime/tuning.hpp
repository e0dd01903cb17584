// The winners that the profiler saved, which dispatch prefers to its own estimate.
#pragma once

#include <cstdint>
#include <string>

#include "key_table.hpp"

namespace ck::runtime {

class Tuning {
 public:
  explicit Tuning(const std::string& path);

  // Zero unless the file names the instance for those sizes; a later line ranks higher.
  int rank(std::uint64_t instance_identity, std::uint64_t sizes_key) const;

 private:
  KeyTable ranks_;
};

// Null if there is none. CK_TUNING_FILE is read at the first call.
const Tuning* current_tuning();
// The same, but it does not read CK_TUNING_FILE.
const Tuning* tuning_so_far();

// A file that cannot be used leaves the last one in force.
void set_tuning_file(const char* path);

}  // namespace ck::runtime
