// Cutting work into ranges, blocks and tasks.
#pragma once

#include "ck/core/cpu_context.hpp"
#include "ck/core/number.hpp"

// Promises that no turn of the next loop reads what another writes. Unlike `restrict`, that holds
// for work in place.
#ifdef __clang__
#define CK_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define CK_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace ck::cpu {

// About as many elements as make it worth waking a thread.
inline constexpr offset_t task_elements = 1 << 16;

// `count` indices from `first`, or as many as lie before `end`.
CK_INLINE constexpr Range range_at(offset_t first, offset_t count, offset_t end) {
  return {first, static_cast<index_t>(min(count, end - first))};
}

template <class T>
CK_INLINE Block<T> part_from(const Block<T>& block, offset_t row, offset_t column) {
  return {block.data + row * block.row_stride + column * block.column_stride, block.row_stride,
          block.column_stride};
}

template <class T>
CK_INLINE Block<T> transposed(const Block<T>& block) {
  return {block.data, block.column_stride, block.row_stride};
}

template <class To, class From>
CK_INLINE Block<To> block_cast(const Block<From>& block) {
  return {static_cast<To*>(block.data), block.row_stride, block.column_stride};
}

// From `offset` elements on.
template <class Element>
CK_INLINE Block<const char> in_bytes(const Block<const Element>& block, offset_t offset) {
  constexpr offset_t size = sizeof(Element);
  return {reinterpret_cast<const char*>(block.data) + offset * size, block.row_stride * size,
          block.column_stride * size};
}

// Calls body(index, scratch) for [0, count), on the runtime's threads.
template <class Body>
void for_each_task(Context& context, offset_t count, offset_t scratch_bytes, const Body& body) {
  const Context::Task task = [](const void* closure, offset_t index, void* scratch) {
    (*static_cast<const Body*>(closure))(index, scratch);
  };
  context.run_tasks(count, scratch_bytes, task, &body);
}

// Calls body(index, scratch) for [0, count), where each index stands for about `elements` elements.
// Neighbours share a task, so that small work stays on the calling thread.
template <class Body>
void for_each_item(Context& context, offset_t count, offset_t elements, offset_t scratch_bytes,
                   const Body& body) {
  const offset_t batch = ceil_div(task_elements, elements + 64);  // an item has a fixed cost too
  for_each_task(context, ceil_div(count, batch), scratch_bytes, [&](offset_t task, void* scratch) {
    const offset_t end = min(count, (task + 1) * batch);
    for (offset_t index = task * batch; index < end; ++index) body(index, scratch);
  });
}

}  // namespace ck::cpu
