"""Opens the runtime library on first use, and turns its failures into exceptions."""

from __future__ import annotations

import ctypes
import functools
import os
from typing import Any, NamedTuple

from ck_kernels import _abi, _declarations, _errors, _installation, _pip_rocm
from ck_kernels._forking import importing

_EXCEPTIONS: dict[int, type[_errors.Error]] = {
    _abi.INVALID_ARGUMENT: _errors.ArgumentError,
    _abi.INVALID_DTYPE: _errors.DtypeError,
    _abi.UNALIGNED: _errors.ArgumentError,
    _abi.UNSUPPORTED: _errors.UnsupportedError,
    _abi.NO_DEVICE: _errors.DeviceError,
    _abi.BAD_PACK: _errors.PackError,
    _abi.DRIVER_ERROR: _errors.DeviceError,
    _abi.OUT_OF_MEMORY: _errors.DeviceError,
    _abi.BAD_FILE: _errors.ArgumentError,
    _abi.VERSION_MISMATCH: _errors.PackError,
}


class Pack(NamedTuple):
    target: str
    runs_on: tuple[str, ...]
    folder: str
    refusal: str  # why the runtime cannot use it; empty if it can
    handle: Any


def text(string: bytes | None) -> str:
    return os.fsdecode(string or b"")


@functools.cache
def library() -> ctypes.CDLL:
    """The runtime, which knows every installed pack. Threads that race here do no harm."""
    path = _installation.find(f"lib/libck_kernels.so.{_abi.INTERFACE_VERSION}")
    try:
        runtime = ctypes.CDLL(path)
    except OSError as error:
        raise _errors.PackError(f"the runtime cannot be loaded: {error}") from None
    if (version := runtime.ck_interface_version()) != _abi.INTERFACE_VERSION:
        raise _errors.PackError(
            f"{path} has interface {version}, and this loader needs {_abi.INTERFACE_VERSION}; "
            "reinstall ck-kernels"
        )
    for function, argument_types in _abi.ARGUMENT_TYPES.items():
        getattr(runtime, function).argtypes = argument_types
    for function, result_type in _abi.RESULT_TYPES.items():
        getattr(runtime, function).restype = result_type
    for folder in _installation.split_pack_folders():
        if runtime.ck_add_packs(os.fsencode(folder)) != _abi.OK:
            raise _errors.PackError(text(runtime.ck_last_error().contents.message))
    runtime.ck_set_hip_path(os.fsencode(_pip_rocm.hip_path()))
    return runtime


@functools.cache
def declarations() -> dict[str, _declarations.Declaration]:
    """Of the library's ops, built or not, and of those that the packs bring."""
    records = ctypes.c_char_p()
    check(library().ck_declarations(records))
    return _declarations.read(text(records.value))


def last_error(composed_op: str = "", device: int = 0) -> _errors.Error:
    """The exception for this thread's last failure. The arguments are those of its call."""
    failure = library().ck_last_error().contents
    if failure.status in (_abi.NOT_BUILT, _abi.NO_PACK):
        return _missing_kernel(failure, composed_op, device)
    return _EXCEPTIONS.get(failure.status, _errors.Error)(text(failure.message))


def _missing_kernel(failure: _abi.Failure, composed_op: str, device: int) -> _errors.Error:
    with importing:
        from ck_kernels import _not_built

    status = failure.status
    strings = {name: text(getattr(failure, name)) for name, *_ in _abi.Failure._fields_[2:]}
    declared = (each for each in declarations().values() if strings["op"] in each.forms)
    fused = (each.parameters["epilogue"] for each in declared if "epilogue" in each.parameters)
    chosen = any(not parameter["hidden"] for parameter in fused)
    wanted = _not_built.Wanted(**strings, composed_op=composed_op, chose_epilogue=chosen)
    if status == _abi.NOT_BUILT:
        return _not_built.no_kernel(wanted)
    found, running = packs(), packs(device)  # those that run are of other packages
    # The index of a refused pack may be too new to say what it runs on.
    if refused := [pack for pack in found if pack.refusal and {wanted.chip, ""} & {*pack.runs_on}]:
        reasons = "\n".join(f"{pack.folder}: {pack.refusal}" for pack in refused)
        return _errors.PackError(reasons if running else wanted.message)
    # Only the driver's age keeps a cubin from its own chip, and no other selection would mend that.
    unusable = not running and any(wanted.chip in pack.runs_on for pack in found)
    if unusable and wanted.chip.startswith("sm_"):
        return _errors.PackError(wanted.message)
    home = _not_built.home_of(wanted, [pack.folder for pack in found if not pack.refusal])
    if pack := next((each for each in running if each.folder in home), None):
        return _not_built.no_kernel(wanted._replace(target=pack.target, pack_folder=pack.folder))
    return _not_built.no_pack(wanted, home)


def check(status: int) -> None:
    if status != _abi.OK:
        raise last_error()


def packs(device: int | None = None) -> list[Pack]:
    """Every pack that was found, or those that run on `device`, best first."""
    handles, count = _abi.PackList(), ctypes.c_size_t()
    if device is None:
        check(library().ck_packs(handles, count))
    elif (status := library().ck_device_packs(device, handles, count)) == _abi.NO_PACK:
        return []
    else:
        check(status)
    return [_read_pack(handles[index]) for index in range(count.value)]


def _read_pack(handle: Any) -> Pack:
    pack = handle.contents
    runs_on = tuple(text(pack.runs_on).split(","))
    return Pack(text(pack.target), runs_on, text(pack.folder), text(pack.refusal), handle)


def set_tuning_file(path: str | os.PathLike[str] | None) -> None:
    """Makes dispatch obey a tuning file from `ck-profiler`, in place of CK_TUNING_FILE.

    With None, dispatch obeys no file.
    """
    check(library().ck_set_tuning_file(None if path is None else os.fsencode(path)))
