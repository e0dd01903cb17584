"""Runs an unchanged script under accelerate(), and then says which ops ran where."""

import argparse
import runpy
import sys
from pathlib import Path
from typing import get_args

from ck_kernels.torch.acceleration import Missing, accelerate


def main() -> None:
    parser = argparse.ArgumentParser("python -m ck_kernels.torch", description=__doc__)
    parser.add_argument(
        "--missing",
        choices=get_args(Missing),
        default="warn",
        help="what to do about a kernel that the build left out (default: warn)",
    )
    parser.add_argument("command", nargs=argparse.PARSER, metavar="SCRIPT")
    options = parser.parse_args()
    sys.argv = options.command
    script = Path(sys.argv[0])
    if not script.is_file():
        parser.error(f"there is no script {script}")
    sys.path.insert(0, str(script.resolve().parent))
    with accelerate(options.missing) as report:
        try:
            runpy.run_path(sys.argv[0], run_name="__main__")
        finally:
            print(report, file=sys.stderr)


if __name__ == "__main__":
    main()
