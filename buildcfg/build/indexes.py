"""Completes a pack's index once its units exist.

The draft lacks only what the units say: sizes, checksums and the CUDA that cubins need. So this
step needs no plan, and `merge` can take it.
"""

import contextlib
import re
import zlib
from collections.abc import Callable
from pathlib import Path

from buildcfg.base.files import write_file
from buildcfg.build.audit import binaries
from buildcfg.build.audit.contents import folder_contents
from buildcfg.build.recipes import INDEX_DRAFT

INDEX = "index.txt"


def seal_index(draft: str, read_unit: Callable[[str], bytes]) -> str:
    """`read_unit` takes a file name within the pack."""
    cuda = set()

    def measure(record: re.Match[str]) -> str:
        data = read_unit(record["file"])
        if record["file"].endswith(".cubin"):
            with contextlib.suppress(binaries.BadBinaryError):  # the audit names a damaged unit
                cuda.add(binaries.read_unit(data).cuda)
        return f"{record['start']} bytes={len(data)} crc32={zlib.crc32(data):08x}"

    index = re.sub(r"(?m)^(?P<start>.* file=(?P<file>\S+)) bytes=0 crc32=0+$", measure, draft)
    return re.sub(r"(?m)^target .*", rf"\g<0> cuda={max(cuda)}", index) if cuda else index


def seal_folder(generated: Path) -> None:
    """Writes the index beside each draft of a build folder."""
    for draft in generated.glob(f"packs/*/{INDEX_DRAFT}"):
        text = seal_index(draft.read_text(encoding="utf-8"), folder_contents(draft.parent).read)
        write_file(draft.with_name(INDEX), text)


def is_sealed(pack: Path) -> bool:
    """Whether a pack that has kept its draft is there, with its units as they were sealed."""
    try:
        draft, index = ((pack / name).read_text(encoding="utf-8") for name in (INDEX_DRAFT, INDEX))
        return index == seal_index(draft, lambda name: (pack / name).read_bytes())
    except (OSError, UnicodeError):
        return False


def seal_tree(tree: dict[str, bytes]) -> None:
    """Replaces each draft among the files by its index."""
    for name in [name for name in tree if name.endswith(f"/{INDEX_DRAFT}")]:
        pack = name.removesuffix(INDEX_DRAFT)
        units = {file.removeprefix(pack): tree[file] for file in tree if file.startswith(pack)}
        tree[pack + INDEX] = seal_index(tree.pop(name).decode(), units.__getitem__).encode()
