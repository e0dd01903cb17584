"""Races on shared memory that only AMD machine code shows, on any path through a kernel.

A wave's ds_ instructions finish in order, and a wait for the count N returns once all but the last
N have. A barrier waits for none. So a store that is in flight there may land after another wave has
read the old bytes, and a load may be served after another wave has filled the stage again.

Within a wave, that order is all that `wave_barrier` relies on. It ends at a flat instruction or a
copy straight into shared memory, so those are refused, as is whatever cannot be followed.
"""

import re

# These move values between lanes. They count for a wait, but touch no memory.
_EXCHANGES = ("ds_bpermute", "ds_permute", "ds_swizzle")
_LOADS = ("ds_read", "ds_load")
_UNORDERED = re.compile(r"flat_.*|.*_lds(_.*)?")
_UNFOLLOWED = re.compile(r"\..*|s_(setpc|swappc|set_pc|swap_pc|add_pc|call|subvector_loop)_.*")
_LARGEST_COUNT = 63


def races(code):
    """Yields what is wrong with a kernel's instructions."""
    for index, in_flight in sorted(_in_flight(code).items()):
        opcode, operands, address = code[index]
        place = f"{opcode} at {address:#x}"
        if _UNFOLLOWED.fullmatch(opcode):
            yield f"{place} cannot be followed"
        elif _UNORDERED.fullmatch(opcode) or operands.endswith(" lds"):
            yield f"{place} may reach shared memory out of order"
        elif opcode in ("s_barrier", "s_barrier_signal"):
            for kind in sorted(in_flight.keys() - {"signal"}):
                yield f"{place} is reached with a {kind} in flight"
        elif "signal" in in_flight and _access(opcode):
            yield f"{place} comes between a barrier's signal and its wait"


def _in_flight(code):
    """{index of each instruction that can run: what may be unfinished before it}

    That maps a kind of access to the fewest ds_ instructions that follow its last one on any path.
    From gfx12 on a barrier has two halves, and "signal" stands for the first.
    """
    index_at = {each.address: index for index, each in enumerate(code)}
    before, changed = {0: {}}, [0]
    while changed:
        index = changed.pop()
        after = _after(code[index], before[index])
        for successor in _successors(code[index], index, index_at):
            known = before.get(successor)
            worst = after if known is None else _worse(known, after)
            if worst != known:
                before[successor] = worst
                changed.append(successor)
    return before


def _worse(one, other):
    return one | {kind: min(count, one.get(kind, count)) for kind, count in other.items()}


def _successors(instruction, index, index_at):
    opcode = instruction.opcode
    if instruction.destination is not None:
        yield index_at[instruction.destination]
    if opcode not in ("s_branch", "s_endpgm") and not _UNFOLLOWED.fullmatch(opcode):
        yield index + 1


def _access(opcode):
    if not opcode.startswith("ds_") or opcode.startswith(_EXCHANGES):
        return None
    return "load" if opcode.startswith(_LOADS) else "store"


def _after(instruction, in_flight):
    opcode, operands, _ = instruction
    if opcode.startswith("ds_"):
        aged = {kind: min(count + 1, _LARGEST_COUNT) for kind, count in in_flight.items()}
        return aged | {kind: 0} if (kind := _access(opcode)) else aged
    if opcode == "s_barrier_signal":
        return in_flight | {"signal": 0}
    if opcode == "s_barrier_wait":
        return {kind: count for kind, count in in_flight.items() if kind != "signal"}
    if (left := _left_by_wait(opcode, operands)) is None:
        return in_flight
    return {kind: count for kind, count in in_flight.items() if count < left or kind == "signal"}


def _left_by_wait(opcode, operands):
    """How many ds_ instructions may still be unfinished after this one, if it waits for them.

    Before gfx12 scalar loads share the counter, which can only make the wait longer.
    """
    if opcode == "s_waitcnt" and (count := re.search(r"lgkmcnt\((\d+)\)", operands)):
        return int(count[1])
    if opcode in ("s_wait_dscnt", "s_wait_loadcnt_dscnt", "s_wait_storecnt_dscnt"):
        return int(operands, 0) & _LARGEST_COUNT
    return None
