// Checks an op that has no definition here against another instance of it.
#pragma once

#include "workload.hpp"

namespace ck::profiler {

class Baseline {
 public:
  // Runs the same problem on the CPU, or if that lacks the op, on the workload's own device.
  Baseline(const Workload& workload, std::uint64_t seed);

  // What is wrong with the results that were downloaded; empty if nothing is.
  std::string mismatch() const;

  const ck_instance& instance() const { return *other_.usual; }

 private:
  const Workload& workload_;
  Workload other_;
};

}  // namespace ck::profiler
