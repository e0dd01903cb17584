// Verifies and times the instances that fit a workload.
#pragma once

#include "workload.hpp"

namespace ck::profiler {

struct RunOptions {
  std::string only;  // an instance's id; empty for all
  double seconds;    // for each instance
  std::uint64_t seed;
  bool verify;
};

struct Measurement {
  enum Outcome { timed, wrong, rejected };  // in the order of the table

  const ck_instance* instance;
  Outcome outcome;
  double seconds;
  std::string detail;  // what was wrong, or why it rejected the call
  std::string record;  // for a tuning file
};

struct Profile {
  std::string op, problem;
  const ck_instance* usual;
  double operations, bytes;
  int64_t checked, elements;  // of the result
  std::string witness;        // what they were compared with
  std::vector<Measurement> ranking;
};

Profile measure(Workload& workload, const RunOptions& options);

}  // namespace ck::profiler
