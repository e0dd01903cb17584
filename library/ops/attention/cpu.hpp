// Attention on the CPU. A task takes a block of queries through all its keys.
//
// Scores are held as keys by queries. With the queries along the vectors, the softmax needs no sum
// across lanes, and k and v are read one element at a time, so fp32 needs no packing. A few queries
// cannot fill a vector, so then every block lies the other way round.
#pragma once

#include "arguments.hpp"
#include "ck/core/math.hpp"
#include "ck/cpu/kernel.hpp"

namespace ck::attention {

template <class T>
class QueryBlock {
  template <class Value>
  using Block = cpu::Block<Value>;
  static constexpr index_t block_keys = 96, few_rows = 8, widest_vector = 16;

 public:
  static constexpr index_t max_rows = 64;

  struct Scratch {
    float q[max_head_size * max_rows], sums[max_head_size * max_rows];
    float scores[block_keys * max_rows], mask[block_keys * max_rows];
    float staged[block_keys * max_head_size];
    float maxima[max_rows], totals[max_rows], kept[max_rows];
  };

  // Its rows are the same `queries` of each of `heads` heads, which share their keys.
  QueryBlock(const Arguments& arguments, const cpu::Context& context, Scratch& scratch, Head head,
             index_t heads, cpu::Range queries)
      : arguments_(arguments),
        context_(context),
        scratch_(scratch),
        head_(head),
        heads_(heads),
        queries_(queries),
        rows_(heads * queries.count),
        few_(rows_ <= few_rows),
        width_(few_ ? rows_ : round_up(rows_, widest_vector)) {}

  void run() const {
    read_queries();
    for (index_t row = 0; row < width_; ++row) {
      scratch_.maxima[row] = -infinity<float>;
      scratch_.totals[row] = 0;
    }
    const index_t seen =
        arguments_.causal ? index_t(queries_.first) + queries_.count : arguments_.keys;
    const index_t end = min(seen, arguments_.keys);
    if (end == 0) __builtin_memset(scratch_.sums, 0, sizeof scratch_.sums);
    for (index_t key = 0; key < end; key += block_keys) take(cpu::range_at(key, block_keys, end));
    write_results();
  }

 private:
  // A buffer as `length` by the block's rows.
  Block<float> by_rows(float* buffer, index_t length) const {
    return few_ ? Block<float>{buffer, 1, length} : Block<float>{buffer, width_, 1};
  }

  // An operand's columns by the block's queries, in the block's nth head.
  template <class Value>
  Block<Value> by_queries(const Operand& operand, index_t nth, offset_t column = 0) const {
    const auto view = operand.matrix<Value>({head_.outer, head_.inner, head_.index + nth});
    return {view.at(index_t(queries_.first), index_t(column)), view.column_stride, view.row_stride};
  }

  template <class Value>
  void read(const Operand& operand, cpu::Range columns, const Block<float>& to) const {
    if (width_ > rows_) __builtin_memset(to.data, 0, sizeof(float) * columns.count * width_);
    for (index_t nth = 0; nth < heads_; ++nth) {
      cpu::copy(context_, by_queries<const Value>(operand, nth, columns.first),
                part_from(to, 0, nth * queries_.count), columns.count, queries_.count);
    }
  }

  void read_queries() const {
    const index_t size = arguments_.key_size;
    const float scale = arguments_.scale;
    if (size > 0) read<T>(arguments_.q, {0, size}, by_rows(scratch_.q, size));
    for (index_t i = 0; i < size * width_; ++i) scratch_.q[i] *= scale;
  }

  Block<const float> staged(const Operand& operand, cpu::Range keys, index_t size) const {
    const auto view = operand.matrix<const T>(head_);
    const Block<const T> block{view.at(index_t(keys.first), 0), view.row_stride,
                               view.column_stride};
    return size ? cpu::staged(context_, block, keys.count, size, scratch_.staged)
                : Block<const float>{scratch_.staged, 0, 1};
  }

  // to = a b + kept to, where b and `to` are by_rows.
  void multiply(const Block<const float>& a, const Block<float>& by, const Block<float>& to,
                index_t length, index_t depth, const float* kept) const {
    const auto b = cpu::block_cast<const float>(by);
    context_.block_routines->multiply(
        few_ ? cpu::BlockProduct{transposed(b),
                                 transposed(a),
                                 transposed(to),
                                 width_,
                                 length,
                                 depth,
                                 {kept, 1, 0}}
             : cpu::BlockProduct{a, b, to, length, width_, depth, {kept, 0, 1}});
  }

  void take(cpu::Range keys) const {
    const index_t key_size = arguments_.key_size, value_size = arguments_.value_size;
    const Block<float> scores = by_rows(scratch_.scores, keys.count);
    multiply(staged(arguments_.k, keys, key_size), by_rows(scratch_.q, key_size), scores,
             keys.count, key_size, nullptr);
    if (arguments_.causal) hide_later_keys(scores, keys);
    if (arguments_.mask_bytes) apply_mask(keys);
    context_.block_routines->soften(scores, keys.count, width_,
                                    {scratch_.maxima, scratch_.totals, scratch_.kept});
    multiply(transposed(staged(arguments_.v, keys, value_size)), scores,
             by_rows(scratch_.sums, value_size), value_size, keys.count,
             keys.first ? scratch_.kept : nullptr);
  }

  void hide_later_keys(const Block<float>& scores, cpu::Range keys) const {
    const offset_t lead = keys.first - queries_.first;
    for (offset_t key = max<offset_t>(1 - lead, 0); key < keys.count; ++key) {
      for (index_t nth = 0; nth < heads_; ++nth) {
        float* const first = part_from(scores, key, nth * queries_.count).data;
        for (offset_t i = 0; i < key + lead; ++i)
          first[i * scores.column_stride] = -infinity<float>;
      }
    }
  }

  void apply_mask(cpu::Range keys) const {
    const Block<float> mask = by_rows(scratch_.mask, keys.count);
    const index_t count = keys.count * width_;
    float* const scores = scratch_.scores;
    if (arguments_.mask_bytes == 1) {
      read<dtype::int8>(arguments_.mask, keys, mask);
      CK_INDEPENDENT
      for (index_t i = 0; i < count; ++i) {
        scores[i] = select(mask.data[i] != 0, scores[i], -infinity<float>);
      }
      return;
    }
    arguments_.mask_bytes == sizeof(T) ? read<T>(arguments_.mask, keys, mask)
                                       : read<float>(arguments_.mask, keys, mask);
    context_.float_routines->apply(Function::add, scores, mask.data, scores, count);
  }

  void write_results() const {
    const index_t size = arguments_.value_size;
    const Block<float> sums = by_rows(scratch_.sums, size);
    float* const factors = scratch_.kept;
    for (index_t row = 0; row < rows_; ++row) {
      factors[row] = scratch_.totals[row] == 0 ? 0 : 1 / scratch_.totals[row];
    }
    for (index_t column = 0; column < size; ++column) {
      float* const line = part_from(sums, column, 0).data;
      CK_INDEPENDENT
      for (index_t row = 0; row < rows_; ++row) line[few_ ? row * size : row] *= factors[row];
    }
    for (index_t nth = 0; nth < heads_; ++nth) {
      // Rounding is quick only along contiguous rows.
      const auto part = cpu::block_cast<const float>(part_from(sums, 0, nth * queries_.count));
      cpu::produce(context_, transposed(by_queries<T>(arguments_.out, nth)), queries_.count, size,
                   scratch_.q, [&](const Block<float>& to) {
                     cpu::copy(context_, transposed(part), to, queries_.count, size);
                   });
    }
  }

  const Arguments& arguments_;
  const cpu::Context& context_;
  Scratch& scratch_;
  const Head head_;
  const index_t heads_;
  const cpu::Range queries_;
  const index_t rows_;
  const bool few_;
  const index_t width_;  // the rows, padded to whole vectors
};

// The axes change nothing here, so the instances of a data type share this.
template <class T>
[[gnu::noinline]] void run_on_cpu(const Arguments& arguments, cpu::Context& context) {
  using Block = QueryBlock<T>;
  const index_t queries = min(arguments.queries, Block::max_rows);
  const index_t heads = min(arguments.group, Block::max_rows / queries);
  const index_t query_blocks = ceil_div(arguments.queries, queries);
  const index_t head_blocks = ceil_div(arguments.group, heads);
  const index_t groups = arguments.heads / arguments.group;
  const offset_t tasks =
      offset_t(arguments.outer) * arguments.inner * groups * head_blocks * query_blocks;
  const offset_t elements = offset_t(arguments.keys) * (arguments.key_size + arguments.value_size) *
                            ceil_div(heads * queries, 4);
  cpu::for_each_item(
      context, tasks, elements, sizeof(typename Block::Scratch), [&](offset_t task, void* scratch) {
        const auto next = [&task](index_t count) {
          const index_t digit = index_t(task % count);
          return task /= count, digit;
        };
        // Under a causal mask, the last queries take longest.
        const index_t query = (query_blocks - 1 - next(query_blocks)) * queries;
        const index_t in_group = next(head_blocks) * heads, head = next(groups) * arguments.group;
        const index_t inner = next(arguments.inner);
        Block(arguments, context, *static_cast<typename Block::Scratch*>(scratch),
              {index_t(task), inner, head + in_group}, min(heads, arguments.group - in_group),
              cpu::range_at(query, queries, arguments.queries))
            .run();
      });
}

}  // namespace ck::attention

namespace ck::cpu {

template <class P>
struct attention {
  using Arguments = ck::attention::Arguments;
  static constexpr auto run = ck::attention::run_on_cpu<typename P::input0>;
};

}  // namespace ck::cpu
