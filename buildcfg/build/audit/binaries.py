"""What a unit or library says about itself."""

import io
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgpack
from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection
from elftools.elf.sections import NoteSection, SymbolTableSection

from buildcfg.inputs.targets import TARGETS

ELF_MAGIC = b"\x7fELF"

# e_flags of an AMD code object, from LLVM's AMDGPU guide. 0 is "unsupported" and 1 is "any".
_FEATURE_SUFFIXES = {2: "-", 3: "+"}
_SRAMECC_SHIFT, _XNACK_SHIFT = 10, 8

# Attributes in the .nv.info and .nv.compat sections of a cubin.
_SIZED_FORMAT = 4
_STACK_SIZE = 0x12
_ACCELERATED = 0x09
_CUDA_VERSION = 0x37  # of the ptxas that made a kernel: 124 is 12.4


class BadBinaryError(Exception):
    """The file is no ELF file, or a damaged one."""


@dataclass(frozen=True)
class UnitBinary:
    target: str  # in the words of the target table
    symbols: frozenset[str]  # what it exports
    faults: tuple[str, ...] = ()
    cuda: int = 0  # a cubin loads on drivers for this major version of CUDA and later ones


@dataclass(frozen=True)
class HostNeeds:
    machine: str
    libraries: tuple[str, ...]
    versions: Mapping[str, tuple[int, ...]]  # the newest symbols, by prefix: GLIBC, GLIBCXX
    compilers: tuple[str, ...]  # the lines that they left in it


def read_unit(data: bytes) -> UnitBinary:
    if data.startswith(b".version "):
        return _read_ptx(data.decode(errors="replace"))
    try:
        elf = _open(data)
        if elf["e_machine"] == "EM_AMDGPU":
            return _read_amd(elf)
        if elf["e_machine"] == "EM_CUDA":
            return _read_nvidia(elf)
        return UnitBinary("cpu", _exports(elf, ".dynsym"))
    except (ELFError, struct.error, ValueError, LookupError, TypeError, OverflowError) as error:
        raise BadBinaryError(str(error)) from error


def exports_kind(data: bytes) -> bool:
    """Of a library that `read_unit` has read: whether the runtime can use it as a kind."""
    elf = _open(data)
    table = elf.get_section_by_name(".dynsym")
    exported = isinstance(table, SymbolTableSection) and table.get_symbol_by_name("ck_kind")
    return bool(exported) and any(elf.iter_segments("PT_GNU_EH_FRAME"))


def read_host_needs(data: bytes) -> HostNeeds | None:
    """None for a GPU unit."""
    try:
        elf = _open(data)
        if elf["e_machine"] in {"EM_AMDGPU", "EM_CUDA"}:
            return None
        libraries: list[str] = []
        versions: list[str] = []
        for section in elf.iter_sections():
            if isinstance(section, DynamicSection):
                libraries += [vars(tag)["needed"] for tag in section.iter_tags("DT_NEEDED")]
            elif isinstance(section, GNUVerNeedSection):
                versions += [need.name for _, needs in section.iter_versions() for need in needs]
        comment = elf.get_section_by_name(".comment")
        lines = comment.data().decode(errors="replace").split("\0") if comment else []
    except (ELFError, ValueError, OverflowError) as error:
        raise BadBinaryError(str(error)) from error
    text = " ".join(versions).replace("GLIBC_ABI_DT_RELR", "GLIBC_2.36")
    found = re.findall(r"\b([A-Z]+)_(\d+(?:\.\d+)+)", text)
    newest = dict(sorted((prefix, tuple(map(int, n.split(".")))) for prefix, n in found))
    return HostNeeds(elf["e_machine"], tuple(libraries), newest, tuple(filter(None, lines)))


def host_binaries(files: Mapping[str, bytes]) -> dict[str, HostNeeds]:
    """A damaged one is left to the audit."""
    found = {}
    for name, data in files.items():
        with suppress(BadBinaryError):
            if data.startswith(ELF_MAGIC) and (needs := read_host_needs(data)):
                found[name] = needs
    return found


def _open(data: bytes) -> ELFFile:
    elf = ELFFile(io.BytesIO(data))
    sections_end = elf["e_shoff"] + elf["e_shnum"] * elf["e_shentsize"]
    segments_end = elf["e_phoff"] + elf["e_phnum"] * elf["e_phentsize"]
    if max(sections_end, segments_end) > len(data):
        raise ELFError("it is cut short")
    return elf


def _exports(elf: ELFFile, table_name: str) -> frozenset[str]:
    """Functions only: the data that linkers and sanitisers export is no kernel."""
    table = elf.get_section_by_name(table_name)
    if not isinstance(table, SymbolTableSection):
        raise ELFError(f"it has no {table_name}")
    return frozenset(
        symbol.name
        for symbol in table.iter_symbols()
        if symbol["st_info"]["type"] == "STT_FUNC"
        and symbol["st_info"]["bind"] != "STB_LOCAL"
        and symbol["st_shndx"] != "SHN_UNDEF"
    )


def _read_amd(elf: ELFFile) -> UnitBinary:
    flags = elf["e_flags"]
    chips = {t.elf_machine: t.processor for t in TARGETS.values() if t.platform == "amd"}
    target = chips.get(flags & 0xFF, f"the unknown AMD chip {flags & 0xFF:#x}")
    for feature, shift in (("sramecc", _SRAMECC_SHIFT), ("xnack", _XNACK_SHIFT)):
        if suffix := _FEATURE_SUFFIXES.get(flags >> shift & 3):
            target += f":{feature}{suffix}"
    symbols = _exports(elf, ".dynsym")
    kernels = {kernel[".name"]: kernel for kernel in _amd_kernels(elf)}
    faults = [f"{name} has no kernel metadata" for name in sorted(symbols - kernels.keys())]
    for name, kernel in kernels.items():
        if scratch := kernel[".private_segment_fixed_size"]:
            faults.append(f"{name} needs {scratch} bytes of scratch memory")
        elif kernel.get(".uses_dynamic_stack"):
            faults.append(f"{name} needs scratch memory for a dynamic stack")
        if any(a[".value_kind"] == "hidden_hostcall_buffer" for a in kernel.get(".args", ())):
            faults.append(f"{name} needs hostcall")
    return UnitBinary(target, symbols, tuple(faults))


def _amd_kernels(elf: ELFFile) -> Iterator[dict[str, Any]]:
    for section in elf.iter_sections("SHT_NOTE"):
        assert isinstance(section, NoteSection)
        for note in section.iter_notes():
            if note["n_name"] == "AMDGPU":
                yield from msgpack.unpackb(note["n_descdata"])["amdhsa.kernels"]


def _read_nvidia(elf: ELFFile) -> UnitBinary:
    flags = elf["e_flags"]
    if elf["e_ident"]["EI_ABIVERSION"] < 8:
        number, accelerated = flags & 0xFF, bool(flags & 0x800)
    else:
        marks = [value[0] for kind, value in _attributes(elf, ".nv.compat") if kind == _ACCELERATED]
        number, accelerated = flags >> 8 & 0xFF, bool(flags & 0x8) or any(marks)
    # ptxas adds routines of its own, such as the slow path of a division, under names with a $.
    symbols = frozenset(name for name in _exports(elf, ".symtab") if not name.startswith("$"))
    table = elf.get_section_by_name(".symtab")
    assert isinstance(table, SymbolTableSection)
    stacks = [
        struct.unpack("<II", v) for kind, v in _attributes(elf, ".nv.info") if kind == _STACK_SIZE
    ]
    faults = [
        f"{table.get_symbol(index).name} needs {size} bytes of scratch memory"
        for index, size in stacks
        if size
    ]
    versions = [
        int.from_bytes(value, "little")
        for name in symbols
        for kind, value in _attributes(elf, f".nv.info.{name}")
        if kind == _CUDA_VERSION
    ]
    target = f"sm_{number}{'a' if accelerated else ''}"
    return UnitBinary(target, symbols, tuple(faults), cuda=max(versions, default=0) // 10)


def _read_ptx(text: str) -> UnitBinary:
    """Spills are the driver's to make, but an array that stayed in memory shows."""
    target = re.search(r"(?m)^\.target sm_(\w+)", text)
    if target is None or not text.endswith("}\n"):
        raise BadBinaryError("its PTX is cut short")
    kernels = dict(re.findall(r"(?ms)^\.visible \.entry (\w+)(.*?)(?=^\.visible |\Z)", text))
    faults = [
        f"{name} needs {size} bytes of scratch memory"
        for name, body in kernels.items()
        for size in re.findall(r"(?m)^\.local .*\[(\d+)\]", body)
    ]
    return UnitBinary(f"ptx_{target[1]}", frozenset(kernels), tuple(faults))


def _attributes(elf: ELFFile, section_name: str) -> Iterator[tuple[int, bytes]]:
    """Each record is a format, a kind and two bytes: its value, or the size of what follows."""
    section = elf.get_section_by_name(section_name)
    data = section.data() if section else b""
    offset = 0
    while offset < len(data):
        form, kind, size = struct.unpack_from("<BBH", data, offset)
        start, end = (
            (offset + 4, offset + 4 + size) if form == _SIZED_FORMAT else (offset + 2, offset + 4)
        )
        yield kind, data[start:end]
        offset = end
