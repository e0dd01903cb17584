// A small result with a long k, such as a weight gradient, has too few parts for the threads. It
// runs as a batch of slices of k, whose sums are then added in order.
#pragma once

#include "ck/cpu/tasks.hpp"

namespace ck::cpu {

// Depends on the sizes alone, so that any number of threads gives the same bits.
template <class Real, class Sum>
index_t slice_count(const Product<Real, Sum>& product) {
  constexpr double min_depth = 4096, max_slices = 64, max_sums = 1 << 20;
  const double sums = double(product.entries) * product.m * product.n;
  const double slices = min(min(product.k / min_depth, max_slices), max_sums / sums);
  return slices < 2 ? 1 : static_cast<index_t>(slices);
}

template <class Real, class Sum>
class SlicedProduct {
 public:
  SlicedProduct(const Product<Real, Sum>& whole, index_t slices, const Routines<Real>& routines)
      : whole_(whole),
        routines_(routines),
        slices_(slices),
        depth_(ceil_div<offset_t>(whole.k, slices)) {}

  bool allocate(Context& context) {
    const offset_t count = whole_.m * whole_.n * whole_.entries * slices_;
    sums_ = static_cast<Sum*>(context.workspace(count * sizeof(Sum)));
    return sums_ != nullptr;
  }

  Product<Real, Sum> slices() const {
    using Whole = Product<Real, Sum>;
    return {this,
            pack<&Whole::pack_a>,
            pack<&Whole::pack_b>,
            keep,
            whole_.m,
            whole_.n,
            depth_,
            whole_.entries * slices_,
            whole_.tile,
            whole_.a.unplaced(),
            whole_.b.unplaced()};
  }

  void add_up(Context& context) const {
    const offset_t strip = ceil_div<offset_t>(task_elements / slices_, whole_.n);
    const offset_t strips = ceil_div<offset_t>(whole_.m, strip);
    for_each_task(context, whole_.entries * strips, 0, [&](offset_t task, void*) {
      const auto entry = static_cast<index_t>(task / strips);
      const Range rows = range_at(task % strips * strip, strip, whole_.m);
      Sum* total = sums_at(entry * slices_, rows.first);
      for (index_t slice = 1; slice < slices_; ++slice) {
        const Sum* terms = sums_at(entry * slices_ + slice, rows.first);
        for (offset_t i = 0; i < rows.count * whole_.n; ++i) total[i] = add(total[i], terms[i]);
      }
      whole_.finish(whole_.kernel, entry, rows, {0, index_t(whole_.n)}, {total, whole_.n, 1});
    });
  }

 private:
  static Real add(Real x, Real y) { return x + y; }
  static int add(int x, int y) { return unsigned(x) + unsigned(y); }

  Sum* sums_at(index_t slice, offset_t row) const {
    return sums_ + (slice * whole_.m + row) * whole_.n;
  }

  // The last slice may reach past k, and is filled up with zeros.
  template <auto operand>
  static void pack(const void* kernel, index_t slice, Range rows, Range depth,
                   const Block<Real>& to) {
    const auto& self = *static_cast<const SlicedProduct*>(kernel);
    const offset_t first = min(slice % self.slices_ * self.depth_ + depth.first, self.whole_.k);
    const Range real = range_at(first, depth.count, self.whole_.k);
    if (real.count > 0) {
      (self.whole_.*operand)(self.whole_.kernel, slice / self.slices_, rows, real, to);
    }
    if (real.count < depth.count) {
      self.routines_.clear(part_from(to, 0, real.count), rows.count, depth.count - real.count);
    }
  }

  static void keep(const void* kernel, index_t slice, Range rows, Range columns,
                   const Block<const Sum>& sums) {
    const auto& self = *static_cast<const SlicedProduct*>(kernel);
    for (index_t row = 0; row < rows.count; ++row) {
      __builtin_memcpy(self.sums_at(slice, rows.first + row) + columns.first,
                       part_from(sums, row, 0).data, columns.count * sizeof(Sum));
    }
  }

  const Product<Real, Sum>& whole_;
  const Routines<Real>& routines_;
  const index_t slices_;
  const offset_t depth_;
  Sum* sums_ = nullptr;
};

}  // namespace ck::cpu
