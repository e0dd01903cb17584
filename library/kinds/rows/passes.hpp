// Several passes over a group of rows, for the ops that need a whole row's statistics.
#pragma once

#include "kinds/rows/blocks.hpp"

namespace ck::cpu {

inline constexpr index_t max_group_rows = 32;

// Rows that fit in one segment are converted once and held. Longer ones are read again in each
// pass, so the working memory is bounded.
template <class T>
class RowPasses {
 public:
  using Real = real_t<T>;

  // One row's part of a segment.
  struct Span {
    index_t row;  // in the group
    Range columns;
    const Real* x;
    Real* spare;  // as long as x. If the rows are held, it keeps its values from pass to pass
  };

  // Calls body(passes) for each group of rows.
  template <class Body>
  static void for_each_group(const RowArguments& arguments, Context& context, const Body& body) {
    const Rows rows(arguments);
    const index_t width = min(arguments.length, segment);
    // Interleaved rows are taken a cache line at a time.
    const bool interleaved =
        rows.interleaves(arguments.first_input()) || rows.interleaves(arguments.result());
    const index_t wanted = max<index_t>(3072 / width, interleaved ? 64 / sizeof(T) : 1);
    const index_t size = min(min(wanted, max_group_rows), rows.height());
    const offset_t elements = round_up(size * width, 16), parameters = round_up(width, 16);
    for_each_item(context, rows.groups(size), offset_t(size) * arguments.length,
                  2 * (elements + parameters) * sizeof(Real), [&](offset_t index, void* scratch) {
                    RowPasses passes(arguments, context, rows, rows.group(index, size),
                                     static_cast<Real*>(scratch), elements, parameters);
                    body(passes);
                  });
  }

  const RowGroup& group() const { return group_; }
  bool held() const { return arguments_.length <= segment; }

  // Calls body(span) for all of the group.
  template <class Body>
  CK_INLINE void scan(const Body& body) {
    for (offset_t first = 0; first < arguments_.length; first += segment) {
      const Range columns = load(first);
      for (index_t row = 0; row < group_.rows.count; ++row) body(span(row, columns));
    }
  }

  // Calls body(span, to), which writes the result. `to` may be the span's x or spare.
  template <class Body>
  CK_INLINE void write(const Body& body) {
    for (offset_t first = 0; first < arguments_.length; first += segment) {
      const Range columns = load(first);
      produce(context_, rows_.block<T>(arguments_.result(), group_, first), group_.rows.count,
              columns.count, spare_, [&](const Block<Real>& to) CK_ALWAYS_INLINE {
                for (index_t row = 0; row < group_.rows.count; ++row) {
                  body(span(row, columns), part_from(to, row, 0).data);
                }
              });
    }
  }

  // The last pass of a normalisation. `gamma` and `beta` are slots; -1 is none.
  void write_standardized(const Standardization* by, int gamma, int beta) {
    Block<const Real> factors{}, terms{};
    write([&](const Span& span, Real* to) {
      if (span.row == 0 || factors.row_stride) factors = read(gamma, span, gamma_);
      if (span.row == 0 || terms.row_stride) terms = read(beta, span, beta_);
      routines<T>(context_).standardize(span.x, by[span.row], factors.data, terms.data, to,
                                        span.columns.count);
    });
  }

 private:
  static constexpr index_t segment = 1 << 15;

  RowPasses(const RowArguments& arguments, const Context& context, const Rows& rows, RowGroup group,
            Real* scratch, offset_t elements, offset_t parameters)
      : arguments_(arguments),
        context_(context),
        rows_(rows),
        group_(group),
        buffer_(scratch),
        spare_(buffer_ + elements),
        gamma_(spare_ + elements),
        beta_(gamma_ + parameters) {}

  [[gnu::noinline]] Range load(offset_t first) {
    const Range columns = range_at(first, segment, arguments_.length);
    if (!held() || !x_.data) {
      x_ = staged(context_, rows_.block<const T>(arguments_.first_input(), group_, first),
                  group_.rows.count, columns.count, buffer_);
    }
    return columns;
  }

  Span span(index_t row, Range columns) const {
    return {row, columns, part_from(x_, row, 0).data, spare_ + row * columns.count};
  }

  // One row. With a row stride of zero, it is that of the others too.
  [[gnu::noinline]] Block<const Real> read(int slot, const Span& span, Real* buffer) const {
    if (slot < 0 || !arguments_.operands[slot].data) return {};
    const RowOperand& operand = arguments_.operands[slot];
    const auto block = rows_.block<const T>(operand, group_, span.columns.first);
    return staged(context_, part_from(block, span.row, 0), 1, span.columns.count, buffer);
  }

  const RowArguments& arguments_;
  const Context& context_;
  const Rows& rows_;
  RowGroup group_;
  Real *buffer_, *spare_, *gamma_, *beta_;
  Block<const Real> x_{};
};

}  // namespace ck::cpu
