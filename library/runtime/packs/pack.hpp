// One target's units and instances, as its index lists them.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "ck/ck.h"
#include "packs/instance.hpp"

namespace ck::runtime {

struct PackContents {
  static constexpr unsigned bucket_count = 512;

  // An instance that this runtime cannot use, as a later release may write them.
  struct Skipped {
    std::string op, inputs, reason;
  };
  std::vector<Skipped> skipped;

  std::vector<const ck_instance*> instances;  // ends with a null pointer
  Instance* buckets[bucket_count] = {};       // chains by key, in the order of the index

  Instance* bucket(std::uint64_t key) const { return buckets[key % bucket_count]; }
};

// Packs and everything in them live until the process ends.
class Pack : public ck_pack {
 public:
  // Reads the index up to its units. What is wrong with it becomes the pack's refusal.
  explicit Pack(const std::string& folder);

  // Reads the rest of the index at the first call.
  const PackContents& contents() const;

  Declarations declarations;
  std::string package;  // empty for the library's own
  std::string digest, xnack, sramecc;
  bool generic = false;
  int cuda = 0;  // the major version of CUDA that its cubins need; zero if the index does not say
  int ptx_driver = 0;  // of a pack of PTX, the oldest driver that reads it: 12040 is CUDA 12.4

 private:
  const PackContents* read_contents() const;

  mutable std::atomic<const PackContents*> contents_;
};

}  // namespace ck::runtime
