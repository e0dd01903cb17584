#include "calls/memory_rules.hpp"

namespace ck::runtime {
namespace {

// The bytes that an operand touches lie in [begin, end).
struct ByteRange {
  int64_t begin = 0, end = 0;
};

ByteRange byte_range(const ck_tensor& tensor) {
  if (tensor.dtype == CK_ABSENT || is_empty(tensor)) return {};
  const int element = ceil_div(dtypes[tensor.dtype].bits, 8);
  // Without the top byte, which may hold a tag.
  const int64_t address = reinterpret_cast<std::uintptr_t>(tensor.data) << 8 >> 8;
  ByteRange range{address, address + element};
  for (int axis = 0; axis < tensor.rank; ++axis) {
    const int64_t reach = (tensor.shape[axis] - 1) * tensor.strides[axis] * element;
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

// Two views whose ranges meet may still be disjoint, as the left and right halves of a matrix are.
// A byte counted up from the start of one is a byte counted down from the end of the other if a
// sum of their strides gives the distance between those two ends; this searches for such a sum.
class StrideSums {
 public:
  void add_view(const ck_tensor& tensor) {
    const int element = ceil_div(dtypes[tensor.dtype].bits, 8);
    add(1, element - 1);
    for (int axis = 0; axis < tensor.rank; ++axis) {
      add(magnitude(tensor.strides[axis]) * element, tensor.shape[axis] - 1);
    }
  }

  // Errs towards yes when the search takes too long.
  bool may_give(int64_t total, int first = 0) {
    if (first == count_) return total == 0;
    int64_t reach = 0;
    for (int later = first + 1; later < count_; ++later) reach += steps_[later] * limits_[later];
    const int64_t step = steps_[first];
    int64_t times = total / step < limits_[first] ? total / step : limits_[first];
    for (; times >= 0 && total - times * step <= reach; --times) {
      if (--budget_ < 0 || may_give(total - times * step, first + 1)) return true;
    }
    return false;
  }

 private:
  // Keeps the steps distinct and the largest first.
  void add(int64_t step, int64_t limit) {
    if (step == 0) return;
    int at = 0;
    while (at < count_ && steps_[at] > step) ++at;
    if (at == count_ || steps_[at] != step) {
      for (int i = count_++; i > at; --i) steps_[i] = steps_[i - 1], limits_[i] = limits_[i - 1];
      steps_[at] = step;
      limits_[at] = 0;
    }
    limits_[at] += limit;
  }

  int64_t steps_[2 * CK_MAX_RANK + 1], limits_[2 * CK_MAX_RANK + 1];
  int count_ = 0;
  int budget_ = 1 << 16;
};

bool same_view(const ck_tensor& out, const ck_tensor& input) {
  bool same = out.data == input.data && out.rank == input.rank &&
              dtypes[out.dtype].bits == dtypes[input.dtype].bits;
  for (int axis = 0; same && axis < out.rank; ++axis) {
    same = out.shape[axis] == input.shape[axis] && out.strides[axis] == input.strides[axis];
  }
  return same;
}

}  // namespace

void check_minimum_strides(const Call& call, int slot) {
  const ck_tensor& tensor = call.operands[slot];
  if (is_empty(tensor)) return;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    const int64_t stride = magnitude(tensor.strides[axis]);
    if (tensor.shape[axis] == 1) continue;
    int64_t minimum = 1;
    for (int other = 0; other < tensor.rank; ++other) {
      const int64_t finer = magnitude(tensor.strides[other]);
      if (finer < stride || (finer == stride && other > axis)) {
        minimum += (tensor.shape[other] - 1) * finer;
      }
    }
    if (stride < minimum) {
      call.reject(slot,
                  "has shape %s and stride %ld on axis %d, below the minimum of %ld: its "
                  "elements would overlap",
                  call.shape_text(tensor), tensor.strides[axis], axis, minimum);
    }
  }
}

void check_overlap(const Call& call) {
  for (int written = 0; written < call.op.operand_count; ++written) {
    if (!call.declared.is_written(written)) continue;
    const ck_tensor& output = call.operands[written];
    const ByteRange own = byte_range(output);
    for (int slot = 1; slot < call.op.operand_count; ++slot) {
      const ck_tensor& other = call.operands[slot];
      const ByteRange range = byte_range(other);
      if (slot == written || own.end <= range.begin || range.end <= own.begin) continue;
      const bool may_be_same = call.declared.rules[written].may_alias >> slot & 1;
      if (may_be_same && same_view(output, other)) continue;
      StrideSums sums;
      sums.add_view(output);
      sums.add_view(other);
      if (!sums.may_give(range.end - 1 - own.begin)) continue;
      call.reject(written, "overlaps %s in memory; it must be %sapart from it", call.name(slot),
                  may_be_same ? "the very same view, or " : "");
    }
  }
}

}  // namespace ck::runtime
