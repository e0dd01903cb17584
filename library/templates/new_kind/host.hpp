// The op's kind: host code that turns a call into a problem, and launches it. ck/host/kind.hpp has
// all that a kind may define. With no standard library in here, it needs no host compiler either.
#pragma once

#include "arguments.hpp"
#include "ck/host/launches.hpp"

namespace ck::host {

struct my_op_kind : KindOf<my_op_arguments> {
  // Slot 0 is the result, and the inputs follow.
  static void lower(Call& call, Problem& problem) {
    const ck_tensor &out = call.operands[0], &x = call.operands[1];
    problem = {x.data,
               out.data,
               {x.strides[0], x.strides[1]},
               {out.strides[0], out.strides[1]},
               call.count(1, "the number of elements", {x.shape[0], x.shape[1]}),
               Divisor::of(index_t(out.shape[1]))};
  }

  static void launch_gpu(const Problem& problem, const Facts& facts, const Gpu&, Launcher& to) {
    to.launch({ceil_div(problem.elements, facts.threads), facts.threads}, problem);
  }
};

}  // namespace ck::host

CK_KIND(ck::host::my_op_kind)
