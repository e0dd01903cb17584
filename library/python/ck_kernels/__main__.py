"""`python -m ck_kernels`: shows the devices with their packs, and installs packs."""

from __future__ import annotations

import argparse
import sys

from ck_kernels._errors import Error
from ck_kernels._install import install, report_devices


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m ck_kernels", allow_abbrev=False)
    commands = parser.add_subparsers(dest="command")
    commands.add_parser("devices", help="show each device and its packs (the default)")
    summary = "install the best packs of an index for this machine's GPUs and CPU"
    add = commands.add_parser("install", help=summary, description=summary).add_argument
    add("--index", "--index-url", metavar="URL", help="or a folder (default: pip's or uv's)")
    add("--package", action="append", metavar="NAME", help="only its packs, such as ck-kernels")
    add("--gpu-targets", action="append", metavar="LIST", help="for other GPUs: gfx11,sm_90")
    add("--installer", choices=["pip", "uv"], help="default: pip, if this Python has it")
    add("--dry-run", action="store_true", help="print the packs, and install nothing")
    options = vars(parser.parse_args())
    try:
        return install(**options) if options.pop("command") == "install" else report_devices()
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, ValueError) else 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
