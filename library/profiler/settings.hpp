// Named values, from the command line or from a line of a trace.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "array.hpp"

namespace ck::profiler {

class Settings {
 public:
  // A later value replaces an earlier one.
  void set(std::string_view name, std::string_view value);

  bool has(std::string_view name) const { return find(name) != nullptr; }
  std::string text(std::string_view name, std::string_view otherwise = "") const;
  int64_t number(std::string_view name, int64_t otherwise, int minimum = 1) const;

  // One value for all `count`, or that many, as in 3x3.
  void numbers(std::string_view name, int64_t otherwise, int minimum, int count, int64_t* to) const;

  // Up to CK_MAX_RANK numbers, as in 1e-5 or 2x2. Gives how many there are.
  int reals(std::string_view name, std::string_view otherwise, double* to) const;

  // An option that nothing has read would be silently without effect.
  void reject_unread(const std::string& command) const;

 private:
  struct Entry {
    std::string name, value;
    mutable bool read;
  };

  const Entry* find(std::string_view name) const;

  std::vector<Entry> entries_;
};

// Words without an option are kept as "command", and then "operand".
Settings parse_command_line(int count, char** words);

extern const char usage[];

}  // namespace ck::profiler
