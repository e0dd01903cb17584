"""The instructions of a kernel, by llvm-objdump for AMD and by nvdisasm for NVIDIA."""

import functools
import importlib.metadata
import re
import shutil
import subprocess
from typing import NamedTuple


class Instruction(NamedTuple):
    opcode: str
    operands: str
    address: int


def opcodes(kernel):
    """The set of the mnemonics in a kernel."""
    symbol = kernel.record["symbol"]
    if kernel.target.platform == "amd":
        return {each.opcode for each in amd_code(kernel.file)[symbol]}
    return _nvidia(kernel.file)[symbol]


def _by_kernel(command, label):
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    _, *parts = re.split(label, listing, flags=re.MULTILINE)
    return zip(parts[::2], parts[1::2], strict=True)


@functools.lru_cache(maxsize=64)
def amd_code(file):
    """{symbol: its instructions}"""
    program = shutil.which("llvm-objdump-22")
    assert program, "llvm-objdump-22 is missing; .ci/run installs it"
    return {
        symbol: [
            Instruction(opcode, operands.strip(), int(address, 16))
            for opcode, operands, address in re.findall(r"\t([\w.]+)(.*)// (\w+):", code)
        ]
        for symbol, code in _by_kernel([program, "-d", file], r"^[0-9a-f]+ <(ck_\w+)>:$")
    }


@functools.cache
def _nvidia(file):
    files = importlib.metadata.files("nvidia-cuda-nvdisasm")
    program = next(each for each in files if each.name == "nvdisasm").locate()
    command = [program, "--print-code", "--no-dataflow", file]
    return {
        symbol: set(re.findall(r"/\*[0-9a-f]+\*/\s+(?:@\S+\s+)?([\w.]+)", code))
        for symbol, code in _by_kernel(command, r"^\.text\.(ck_\w+):$")
    }
