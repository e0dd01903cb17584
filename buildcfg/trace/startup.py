"""The `sitecustomize` of a command under `buildcfg trace`: records once PyTorch is imported.

Any Python of the command runs this, so it imports nothing of buildcfg.
"""

import importlib
import importlib.util
import os
import sys
from pathlib import Path


class _AfterTorch:
    busy = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name != "torch" or self.busy:
            return None
        self.busy = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.busy = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_record(module: object) -> None:
                execute(module)  # type: ignore[arg-type]
                _record()

            spec.loader.exec_module = execute_and_record  # type: ignore[method-assign]
        return spec


def _record() -> None:
    findings = os.environ.get("CK_RECORD", "")
    if findings and Path(findings).exists():  # a process may outlive the trace
        sys.path.append(os.environ["CK_RECORD_LOADER"])
        importlib.import_module("ck_kernels.torch.recording.running").start(findings)


def _run_the_hidden_one() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != str(Path(__file__).parent)]
    own = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, own)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _AfterTorch())  # type: ignore[arg-type]
    _run_the_hidden_one()
