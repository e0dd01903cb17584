// A compiled file of a pack.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "records.hpp"

namespace ck::runtime {

// The handle of a module or function on each device that has loaded it. Lists only grow at their
// head, so that readers need no lock.
struct Loaded {
  ck_device device;
  void* handle;
  const Loaded* next;
};

struct Unit {
  const char* id;
  std::string path;
  std::uint64_t bytes;
  std::uint32_t crc32;
  std::atomic<const Loaded*> modules;
};

// From a line with file, bytes and crc32. Faults are reported at the current record.
Unit* read_unit(const RecordReader& record, std::string_view line, const ck_pack& pack);

}  // namespace ck::runtime
