"""Report the toolchain and the GPUs of this machine."""

import argparse

from buildcfg.build.doctor import examine
from buildcfg.cli.build_options import add_gpu_compiler


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_gpu_compiler(parser)


def run(arguments: argparse.Namespace) -> int:
    findings = list(examine(arguments.gpu_compiler))
    width = max(len(finding.subject) for finding in findings)
    for finding in findings:
        print(f"{finding.subject:{width}}  {'PROBLEM: ' * finding.stops_builds}{finding.text}")
    return int(any(finding.stops_builds for finding in findings))
