// One target's units and instances, as its index lists them.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "ck/ck.h"
#include "kind.hpp"
#include "plan/plan.hpp"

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

struct Instance : ck_instance {
  KernelShape shape;
  Unit* home;
  LayoutSet layout_bit;
  std::uint64_t kind_key;
  std::uint64_t identity;  // of id and target
  Instance* next_in_bucket;
  std::atomic<const Loaded*> functions;
};

std::uint64_t instance_identity(std::string_view id, std::string_view target);

struct PackContents {
  static constexpr unsigned bucket_count = 512;

  std::vector<const ck_instance*> instances;  // ends with a null pointer
  Instance* buckets[bucket_count] = {};       // chains by kind_key, in the order of the index

  Instance* bucket(std::uint64_t kind_key) const { return buckets[kind_key % bucket_count]; }
};

// Packs and everything in them live until the process ends.
class Pack : public ck_pack {
 public:
  // Reads the head of the index. What is wrong with it becomes the pack's refusal.
  explicit Pack(const std::string& folder);

  // Reads the rest of the index at the first call.
  const PackContents& contents() const;

  std::string digest, xnack, sramecc;
  bool generic = false;
  int cuda = 0;  // the major version of CUDA that its cubins need; zero if the index does not say

 private:
  const PackContents* read_contents() const;

  mutable std::atomic<const PackContents*> contents_;
};

}  // namespace ck::runtime
