"""Finds the instances that dispatch never chooses. It allocates and launches nothing."""

import ctypes
import itertools
from types import SimpleNamespace
from unittest import mock

from ck_kernels import _abi, _devices, _runtime
from ck_kernels._arrays.dlpack import DLPackArray
from ck_kernels._arrays.view import View
from ck_kernels._record import Record
from tests.ops.harness import builders, problems
from tests.ops.harness.buffers import layout_of, numpy_dtype
from tests.ops.harness.operands import DENSE, FLIPPED, RAGGED

_LENGTHS = (4096, 16, 64, 256, 1024, 16384, 2)


def never_chosen(instances, device):
    """The ids of those `instances`, all of the device's best pack, that no problem tried gets."""
    missing = {instance.id: instance for instance in instances}
    for instance in instances:
        for problem in _candidates(instance):
            if instance.id not in missing:
                break
            missing.pop(chosen(problem, instance, device), None)
    return sorted(missing)


def chosen(problem, model, device):
    """The id that dispatch picks for a problem, asked with addresses that hold nothing."""
    fnuz, addresses = model.target.partition(":")[0] == "gfx942", itertools.count(2**44, 2**40)

    def phantom(operand):
        layout = layout_of(operand, numpy_dtype(operand.dtype, fnuz))
        address = next(addresses) + operand.storage.offset * layout.dtype.bytes
        return DLPackArray(View(address, layout, _devices.parse(device), False, None))

    instance = ctypes.POINTER(_abi.Instance)()

    def choose(record):
        call = record.pack(*record.fields)
        _runtime.check(_runtime.library().ck_request_choose(call, ctypes.byref(instance)))

    inputs = {name: phantom(operand) for name, operand in problem.inputs.items()}
    outputs = [SimpleNamespace(array=phantom(operand)) for operand in problem.outputs.values()]
    with mock.patch.object(Record, "run", choose):
        problem.call(inputs, outputs)
    return instance.contents.id.decode()


def _candidates(instance):
    """Problems of many sizes, those that are likeliest to suit the instance first."""
    storages = (DENSE, FLIPPED) if instance.parameters.get("vector_bytes") else (RAGGED, DENSE)
    kind = problems.kind_of(instance)
    for storage in storages:
        if kind == "gemm":
            for k, m, n in itertools.product((1024, 16, 16384), _LENGTHS, _LENGTHS):
                yield builders.product(instance, m, n, k, storage, batch=(1,))
        elif kind == "conv":
            channels = (256, 16, 64, 1024, 2)
            windows = (problems.SAME, problems.POINTWISE, problems.STRIDED)
            for window, batch, c, k in itertools.product(windows, (64, 1), channels, channels):
                yield builders.convolution(instance, window, batch, (4, 16, 16), c, k, storage)
        else:
            for count, power in itertools.product((4096, 1), range(1, 19)):
                yield builders.rows(instance, (count, 2**power), storage)
            for count, length in itertools.product(_LENGTHS, repeat=2):
                yield builders.rows(instance, (length, count), storage, axis=0)
