// One kernel of a pack.
#pragma once

#include "hash.hpp"
#include "ops/declaration.hpp"

namespace ck::runtime {

class Pack;

// What a call asks of an instance, but for the layout: the op, the data types of the result and of
// the signature's inputs, and the value of each axis, in that order.
class InstanceKey {
 public:
  explicit InstanceKey(const Declaration& op) : hash_{op.key} {}
  void add(std::int64_t number) { hash_.add(static_cast<std::uint64_t>(number)); }
  void add(std::string_view word) { hash_.add(word); }
  std::uint64_t value() const { return hash_.value; }

 private:
  Hash hash_;
};

struct Instance : ck_instance {
  const Declaration* declared;
  Unit* home;
  unsigned layout_bit;
  std::uint64_t key;
  std::uint64_t identity;  // of id and target
  Instance* next_in_bucket;
  std::atomic<const Loaded*> functions;
  std::string_view formerly;  // the ids that it has had, separated by commas
  alignas(16) unsigned char facts[host::facts_capacity];  // its kind's

  bool answers_to(std::string_view name) const {
    return id == name || list_contains(formerly, name);
  }
};

std::uint64_t instance_identity(std::string_view id, std::string_view target);

// Null if this runtime cannot use it, and `why_not` then says what it does not know.
Instance* read_instance(const RecordReader& record, const Pack& pack, Unit& home,
                        std::string& why_not);

}  // namespace ck::runtime
