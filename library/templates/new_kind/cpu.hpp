// The kernel for the CPU.
#pragma once

#include "arguments.hpp"
#include "ck/cpu/kernel.hpp"

namespace ck::cpu {

// P describes one instance: its data types, and the names of op.toml.
template <class P>
struct my_op_kernel {
  using Arguments = my_op_arguments;

  static void run(const Arguments& arguments, Context& context) {
    for_each_item(context, arguments.elements, 1, 0, [&](offset_t index, void*) {
      arguments.move<typename P::input0>(index_t(index));
    });
  }
};

}  // namespace ck::cpu
