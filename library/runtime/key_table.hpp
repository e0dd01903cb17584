// A hash table from keys that are hashes already to positive numbers.
#pragma once

#include <cstdint>
#include <vector>

namespace ck::runtime {

class KeyTable {
 public:
  // Zero if the key is absent.
  int get(std::uint64_t key) const { return slots_.empty() ? 0 : slots_[position(key)].value; }

  void set(std::uint64_t key, int value) {
    if (slots_.empty()) slots_.resize(16);
    Entry& entry = slots_[position(key)];
    used_ += entry.value == 0;
    entry = {key, value};
    if (2 * used_ <= slots_.size()) return;
    std::vector<Entry> old(2 * slots_.size());
    old.swap(slots_);
    for (const Entry& moved : old) {
      if (moved.value) slots_[position(moved.key)] = moved;
    }
  }

 private:
  struct Entry {
    std::uint64_t key;
    int value;
  };

  std::size_t position(std::uint64_t key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = key & mask;
    while (slots_[at].value && slots_[at].key != key) at = (at + 1) & mask;
    return at;
  }

  std::vector<Entry> slots_;
  std::size_t used_ = 0;
};

}  // namespace ck::runtime
