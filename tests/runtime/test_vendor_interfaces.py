"""The runtime's HIP declarations against AMD's bindings and library.

Those for CUDA are held to cuda.h by the mock driver, which is compiled against it.
"""

import ctypes
import os
import re
import sys
from pathlib import Path

import pytest
from rocm.bindings import hip

from tests.runtime.programs import RUNTIME, compile_cpp, run

HEADER = RUNTIME / "drivers" / "hip_api.hpp"


def declared_functions():
    text = HEADER.read_text().replace("\\\n", "")
    return dict(re.findall(r"X\([^,]+, (hip\w+),\s+\((.*?)\)\)", text))


def kinds_of(parameters):
    """Each parameter as a 64-bit or a 32-bit value."""
    wide = r"\*|size_t|hip(Stream|Event|Module|Function)_t"
    return [bool(re.search(wide, one)) for one in parameters.split(",") if one]


def test_functions_take_what_amd_declares():
    theirs = (Path(hip.__file__).parent / "cyhip.pxd").read_text()
    functions = declared_functions()
    assert len(functions) > 20
    for name, parameters in functions.items():
        found = re.search(rf"^cdef .* {name.removesuffix('R0600')}\((.*?)\)", theirs, re.MULTILINE)
        assert kinds_of(parameters) == kinds_of(found[1]), name


def test_constants_and_offsets_are_amds(tmp_path):
    def offset(struct, field):
        """Where AMD's compiled binding reads the field."""
        memory = ctypes.create_string_buffer(4096)
        record = struct.fromObj(ctypes.addressof(memory))
        blank = getattr(record, field)
        for at in range(len(memory)):
            memory[at] = 1
            if getattr(record, field) != blank:
                return at
        raise AssertionError(field)

    properties, attributes = hip.hipDeviceProp_t, hip.hipPointerAttribute_t
    facts = {
        "invalid_value": hip.hipError_t.hipErrorInvalidValue,
        "out_of_memory": hip.hipError_t.hipErrorOutOfMemory,
        "no_device": hip.hipError_t.hipErrorNoDevice,
        "memcpy_default": hip.hipMemcpyKind.hipMemcpyDefault,
        "capture_none": hip.hipStreamCaptureStatus.hipStreamCaptureStatusNone,
        "capture_mode_relaxed": hip.hipStreamCaptureMode.hipStreamCaptureModeRelaxed,
        "memory_type_device": hip.hipMemoryType.hipMemoryTypeDevice,
        "memory_type_managed": hip.hipMemoryType.hipMemoryTypeManaged,
        "stream_non_blocking": hip.hipStreamNonBlocking,
        "event_disable_timing": hip.hipEventDisableTiming,
        "launch_buffer_pointer": hip.HIP_LAUNCH_PARAM_BUFFER_POINTER,
        "launch_buffer_size": hip.HIP_LAUNCH_PARAM_BUFFER_SIZE,
        "launch_end": hip.HIP_LAUNCH_PARAM_END,
        "sizeof(DeviceProperties)": properties().c_sizeof(),
        "sizeof(PointerAttributes)": attributes().c_sizeof(),
        "offsetof(DeviceProperties, name)": offset(properties, "name"),
        "offsetof(DeviceProperties, total_memory)": offset(properties, "totalGlobalMem"),
        "offsetof(DeviceProperties, shared_memory_per_block)": offset(
            properties, "sharedMemPerBlock"
        ),
        "offsetof(DeviceProperties, multiprocessor_count)": offset(
            properties, "multiProcessorCount"
        ),
        "offsetof(DeviceProperties, architecture)": offset(properties, "gcnArchName"),
        "offsetof(PointerAttributes, type)": offset(attributes, "type"),
        "offsetof(PointerAttributes, device)": offset(attributes, "device"),
        "offsetof(PointerAttributes, is_managed)": offset(attributes, "isManaged"),
    }
    checks = "".join(f"static_assert({ours} == {int(value)});\n" for ours, value in facts.items())
    source = tmp_path / "checks.cpp"
    source.write_text(f'#include "{HEADER}"\nusing namespace ck::runtime::hip;\n{checks}')
    compile_cpp("-fsyntax-only", source)


@pytest.mark.system
def test_the_real_library_has_every_function_and_reports_no_device(cpu_root):
    library = os.environ["CK_TEST_HIP_LIBRARY"]
    program = f"""
import ctypes
from tests.runtime.interface import Failure, Runtime
runtime = Runtime({str(cpu_root / "lib" / "libck_kernels.so.1")!r})
try:
    runtime.result("device_count", ctypes.c_int, 1)
except Failure as failure:
    print(failure.status.name, failure)
"""
    settings = {"HIP_VISIBLE_DEVICES": -1, "PYTHONPATH": RUNTIME.parents[1]}
    settings["LD_LIBRARY_PATH"] = Path(library).parent  # conda's build needs conda's libstdc++
    result = run(sys.executable, "-c", program, CK_HIP_LIBRARY=library, **settings)
    # The runtime asks for devices only after it has found all of its functions.
    assert result.stdout == "NO_DEVICE HIP finds no AMD GPU (hipErrorNoDevice)\n"
