// The call that a problem's settings describe, with its operands. It follows the op's declaration.
#pragma once

#include "inventory.hpp"

namespace ck::profiler {

class Workload {
 public:
  // Describes the call, and has the library check it. No memory is taken yet.
  Workload(const Settings& settings, ck_device device);
  Workload(const Workload&) = delete;

  void create_operands(std::uint64_t seed);

  // Runs the call on results that hold what no kernel should leave behind, and fetches them.
  void run_and_fetch();

  // A parameter's value, given or by default; zero or empty if the op lacks it.
  double number(std::string_view name, int position = 0) const;
  std::string_view word(std::string_view name) const;

  bool is_of_kind(std::string_view kind) const { return first_part_.kind_name == kind; }
  bool is_quantised() const { return declared.slot_named("scale") >= 0 && !is_of_kind("rows"); }
  double bytes() const;  // of all operands, each counted once

  const Settings& settings;
  const std::string op;
  const ck_instance& model;
  const Declaration& declared;
  const ck_device device;
  ck_request request{};  // its operands are in the order of the slots
  Array arrays[CK_MAX_OPERANDS];
  const ck_instance* usual = nullptr;  // what dispatch chooses
  int64_t terms = 1;                   // summed for an element of the result, at most
  double operations = 0;               // a multiply-add is two; zero if they are not known

 private:
  void describe_parameters();
  bool describe_as_usual(int slot, Settings& lengths);
  void describe_by_shapes();
  void describe_convolution();
  bool is_read(int slot) const;
  int dtype_of(int slot) const;

  // Dense. `order` has the axes from the slowest to the fastest; by default, it is row-major.
  void describe(int slot, const std::vector<int64_t>& shape, std::vector<int> order = {});

  const Declaration& first_part_;
  const std::string layout_;
  ck_parameter parameters_[max_parameters] = {};
};

}  // namespace ck::profiler
