// The entry point of a CPU instance, and typed access to the runtime's inner loops.
#pragma once

#include "ck/core/tags.hpp"
#include "ck/core/types.hpp"
#include "ck/cpu/tasks.hpp"

// Defines `symbol` as a ck::cpu::EntryPoint that runs the kernel.
#define CK_KERNEL(symbol, ...)                                                                 \
  extern "C" __attribute__((visibility("default"))) void symbol(const void* arguments,         \
                                                                ::ck::cpu::Context& context) { \
    __VA_ARGS__::run(*static_cast<const __VA_ARGS__::Arguments*>(arguments), context);         \
  }

namespace ck::cpu {

// The type in which the inner loops hold values of T.
template <class T>
using real_t = conditional_t<is_same<T, double>, double, float>;

template <class T>
CK_INLINE const Routines<real_t<T>>& routines(const Context& context) {
  if constexpr (is_same<T, double>) {
    return *context.double_routines;
  } else {
    return *context.float_routines;
  }
}

#ifdef __x86_64__
namespace detail {
[[gnu::target("avx2")]] void with_avx2(const auto& loops) { loops(); }
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] void with_avx512(const auto& loops) {
  loops();
}
}  // namespace detail
#endif

// Runs a unit's own loops, a lambda marked CK_ALWAYS_INLINE, with the machine's widest vectors.
template <class Loops>
void vectorized([[maybe_unused]] const Context& context, const Loops& loops) {
#ifdef __x86_64__
  if (context.instruction_set >= InstructionSet::avx512) return detail::with_avx512(loops);
  if (context.instruction_set == InstructionSet::avx2) return detail::with_avx2(loops);
#endif
  loops();
}

template <class T>
constexpr Storage storage_of() {
#define CK_ROW(name) \
  if constexpr (is_same<T, dtype::name>) return Storage::name;
  CK_NARROW_DTYPES(CK_ROW)
#undef CK_ROW
  return Storage::real;
}

// Copies a block from or to the inner loops' type, between integers, or within a narrow type.
template <class From, class To>
CK_INLINE void copy(const Context& context, const Block<const From> from, const Block<To> to,
                    index_t rows, index_t columns) {
  if constexpr (is_same<From, To> && sizeof(To) <= 2) {
    context.block_routines->move[sizeof(To) - 1](block_cast<const void>(from), block_cast<void>(to),
                                                 rows, columns);
  } else if constexpr (is_integer<To>) {
    for (index_t row = 0; row < rows; ++row) {
      for (index_t i = 0; i < columns; ++i) {
        *part_from(to, row, i).data = static_cast<To>(*part_from(from, row, i).data);
      }
    }
  } else if constexpr (is_same<To, real_t<From>>) {
    static_assert(!is_same<From, dtype::int32>, "the inner loops cannot read int32");
    routines<To>(context).read[int(storage_of<From>())](block_cast<const void>(from), to, rows,
                                                        columns);
  } else {
    static_assert(sizeof(To) == 2, "the inner loops cannot write an 8-bit float");
    routines<To>(context).write[int(storage_of<To>())](from, block_cast<void>(to), rows, columns);
  }
}

template <class T>
CK_INLINE void clear(const Context& context, const Block<T>& to, index_t rows, index_t columns) {
  const T zero{};
  if (rows > 0 && columns > 0) copy(context, Block<const T>{&zero, 0, 0}, to, rows, columns);
}

// The block as contiguous rows of Value: itself if possible, or else a copy in `buffer`.
template <class Value, class T>
CK_INLINE Block<const Value> staged(const Context& context, const Block<const T>& block,
                                    index_t rows, index_t columns, Value* buffer) {
  if constexpr (is_same<T, Value>) {
    if (block.column_stride == 1) return block;
  }
  const bool same_rows = block.row_stride == 0;
  copy(context, block, Block<Value>{buffer, columns, 1}, same_rows ? 1 : rows, columns);
  return {buffer, same_rows ? 0 : columns, 1};
}

// Calls fill(target) to compute a block as contiguous rows of Value: in place if possible, or else
// in `buffer`, from where it is rounded and stored.
template <class Value, class T, class Fill>
CK_INLINE void produce(const Context& context, const Block<T>& block, index_t rows, index_t columns,
                       Value* buffer, Fill fill) {
  Block<Value> target{buffer, columns, 1};
  if constexpr (is_same<T, Value>) {
    if (block.column_stride == 1) target = block;
  }
  fill(target);
  if (target.data == buffer) copy(context, block_cast<const Value>(target), block, rows, columns);
}

}  // namespace ck::cpu
