// A model makes the same few calls over and over, with other addresses. Each thread remembers its
// latest, so that they are checked and dispatched once.
#pragma once

#include <cstring>

#include "calls/call.hpp"

namespace ck::runtime {

// All that a caller's record says, as words; its stream and its operands' addresses stand apart. It
// takes records that have not been checked.
class Spelling {
 public:
  void add(const void* bytes, std::size_t size) {
    if (size >= sizeof words - 8 * count) return give_up();
    words[count + size / 8] = 0;
    std::memcpy(words + count, bytes, size);
    count += (size + 7) / 8;
  }
  void add(std::uint64_t word) { add(&word, sizeof word); }
  void add_text(const char* text) {
    const std::size_t size = text ? std::strlen(text) + 1 : 0;
    add(size);
    if (text) add(text, size - 1);
  }

  // `position` is the operand's place in the record.
  void add_operand(const ck_tensor& tensor, int position) {
    const auto address = addresses[position] = reinterpret_cast<std::uintptr_t>(tensor.data);
    add(position | !address << 4 | address % chunk_bytes << 8);
    add(&tensor.dtype, offsetof(ck_tensor, shape) - offsetof(ck_tensor, dtype));
    for (int axis = 0; axis < min(tensor.rank, CK_MAX_RANK); ++axis) {
      add(tensor.shape[axis]), add(tensor.strides[axis]);
    }
  }

  void give_up() { complete = false; }

  bool complete = true;  // if not, the call is never remembered
  std::size_t count = 0;
  std::uint64_t words[256];
  std::uintptr_t addresses[CK_MAX_OPERANDS];
  void* stream;
};

class KnownCall;

// Null if this thread does not remember the call.
KnownCall* find_known(const Spelling& spelling) noexcept;
ck_status run_again(KnownCall& known, const Spelling& spelling);

// Checks the call, remembers it and runs it.
void run_new(const Spelling& spelling, const Call& call);

}  // namespace ck::runtime
