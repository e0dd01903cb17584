"""What the code objects and cubins of a build say of each of their kernels."""

import struct
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile

from buildcfg.build.audit.binaries import _amd_kernels, _attributes
from buildcfg.inputs.targets import Target, parse_targets

# Attributes in the .nv.info sections of a cubin.
_MAX_THREADS, _FRAME_SIZE, _PARAMETER, _REGISTERS = 0x05, 0x11, 0x17, 0x2F


@dataclass(frozen=True)
class Kernel:
    target: Target
    file: Path
    record: dict  # its line in the pack's index
    threads: int
    wave: int
    argument_bytes: int
    shared_bytes: int  # declared, not given at launch
    scratch_bytes: int
    registers: int  # of a lane, with those for accumulation
    scalar_registers: int = 0
    spills: int = 0  # AMD counts those into other registers too, which need no scratch memory

    def __str__(self):
        return f"{self.record['id']} on {self.target}"

    @property
    def is_wide(self):
        return self.record["vector_bytes"] == 16

    @property
    def stage_bytes(self):
        """The tiles of A and B for one step of a tile loop; zero for a row op."""
        if "head_dim" in self.record:  # a tile of keys, in the narrowest type
            return self.record["tile_n"] * self.record["head_dim"] * 2
        rows = self.record.get("tile_m", 0) + self.record.get("tile_n", 0)
        return rows * self.record.get("k_bytes", 0)


def read_kernels(root):
    """Every GPU kernel below a CK_KERNELS_ROOT."""
    return [each for index in sorted(root.glob("packs/*/index.txt")) for each in _read_pack(index)]


def _records(index, kind):
    for line in index.read_text().splitlines():
        if line.startswith(f"{kind} "):
            fields = (word.split("=", 1) for word in line.split()[1:])
            yield {key: int(value) if value.isdigit() else value for key, value in fields}


def _read_pack(index):
    (target,) = parse_targets(next(_records(index, "target"))["name"])
    if target.platform == "cpu" or target.is_ptx:  # no machine code of a GPU
        return
    read = _read_amd if target.platform == "amd" else _read_nvidia
    instances = list(_records(index, "instance"))
    for unit in _records(index, "unit"):
        file = index.parent / unit["file"]
        with file.open("rb") as stream:
            facts = dict(read(ELFFile(stream)))
        for record in instances:
            if record["unit"] == unit["id"]:
                yield Kernel(target, file, record, **facts[record["symbol"]])


def _read_amd(elf):
    for kernel in _amd_kernels(elf):
        (argument,) = (a for a in kernel[".args"] if not a[".value_kind"].startswith("hidden_"))
        assert (argument[".value_kind"], argument[".offset"]) == ("by_value", 0), kernel[".name"]
        facts = {
            "threads": kernel[".max_flat_workgroup_size"],
            "wave": kernel[".wavefront_size"],
            "argument_bytes": argument[".size"],
            "shared_bytes": kernel[".group_segment_fixed_size"],
            "scratch_bytes": kernel[".private_segment_fixed_size"],
            "registers": kernel[".vgpr_count"],
            "scalar_registers": kernel[".sgpr_count"],
            "spills": kernel[".vgpr_spill_count"] + kernel[".sgpr_spill_count"],
        }
        yield kernel[".name"], facts


def _read_nvidia(elf):
    by_symbol = {
        (kind, struct.unpack("<II", value)[0]): struct.unpack("<II", value)[1]
        for kind, value in _attributes(elf, ".nv.info")
        if kind in (_FRAME_SIZE, _REGISTERS)
    }
    for number, symbol in enumerate(elf.get_section_by_name(".symtab").iter_symbols()):
        if symbol.name.startswith("ck_") and symbol["st_info"]["type"] == "STT_FUNC":
            attributes = list(_attributes(elf, f".nv.info.{symbol.name}"))
            parameters = [value for kind, value in attributes if kind == _PARAMETER]
            assert len(parameters) == 1, f"{symbol.name} does not take one struct"
            _index, _ordinal, _offset, size_and_flags = struct.unpack("<IHHI", parameters[0])
            shared = elf.get_section_by_name(f".nv.shared.{symbol.name}")
            facts = {
                "threads": int.from_bytes(dict(attributes).get(_MAX_THREADS, b"")[:4], "little"),
                "wave": 32,
                "argument_bytes": size_and_flags >> 18,
                "shared_bytes": shared["sh_size"] if shared else 0,
                "scratch_bytes": by_symbol[_FRAME_SIZE, number],
                "registers": by_symbol[_REGISTERS, number],
            }
            yield symbol.name, facts
