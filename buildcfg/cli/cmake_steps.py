"""The two steps that CMakeLists.txt runs when CMake or pip is the door. No public interface."""

import argparse
from pathlib import Path

from buildcfg.build.audit.comparison import audit
from buildcfg.build.audit.contents import folder_contents
from buildcfg.build.indexes import seal_folder
from buildcfg.build.ownership import require_own_cmake_folder
from buildcfg.build.prepare import prepare, write_inputs
from buildcfg.build.recipes import GENERATED
from buildcfg.cli.build_options import add_compilation, exiting_on_error, resolve_for_build


def configure(arguments: argparse.Namespace) -> None:
    require_own_cmake_folder(arguments.folder)
    plan, tools = resolve_for_build(arguments)
    prepare(arguments.folder, plan, tools, plan.units)
    write_inputs(arguments.folder, plan)
    targets = ", ".join(target.name for target in plan.targets)
    print(f"-- ck-kernels: {', '.join(plan.dtypes)} on {targets}, in {len(plan.units)} units")


def seal(arguments: argparse.Namespace) -> None:
    generated: Path = arguments.folder / GENERATED
    seal_folder(generated)
    print(f"Audited {audit(folder_contents(generated))}")


@exiting_on_error()
def main() -> None:
    steps = {"configure": configure, "seal": seal}
    parser = argparse.ArgumentParser()
    parser.add_argument("step", choices=steps)
    parser.add_argument("folder", type=Path)
    add_compilation(parser)
    arguments = parser.parse_args()
    steps[arguments.step](arguments)


if __name__ == "__main__":
    main()
