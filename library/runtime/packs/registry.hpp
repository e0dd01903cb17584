// Finds the installed packs.
#pragma once

#include <cstddef>
#include <string_view>

#include "packs/pack.hpp"

namespace ck::runtime {

// Never changed or freed once it is published, so that it can be read without a lock.
struct PackList {
  std::vector<const ck_pack*> entries{nullptr};  // ends with a null pointer

  std::size_t size() const { return entries.size() - 1; }
  const Pack& operator[](std::size_t i) const { return *static_cast<const Pack*>(entries[i]); }
  void insert(std::size_t at, const Pack* pack) { entries.insert(entries.begin() + at, pack); }
};

// Those of CK_PACK_PATH, then those beside the library, then the added ones.
const PackList& installed_packs();

void add_packs(const char* folder);

// The declaration of an installed instance of `op` whose axis has this value; null without one.
const Declaration* declared_with(const Declaration& op, const char* axis, std::string_view value);

void check_config(std::string_view needs);

}  // namespace ck::runtime
