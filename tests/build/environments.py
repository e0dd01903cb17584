"""Virtual environments outside the checkout."""

import json
import sys

from tests.build.checkout import run

CHECK_SOFTMAX = """
import json, numpy as np, ck_kernels as ck
y = ck.softmax(np.log(np.array([[1, 3]], dtype=np.float16)))
assert np.allclose(y, [[0.25, 0.75]], atol=1e-3), y
print(json.dumps({**ck.build_info(), "file": ck.__file__}))
"""


class Environment:
    def __init__(self, root, python=sys.executable, *, offline=True):
        """An offline one borrows the packages of the tests' environment, but not the checkout."""
        self.root = root
        self.offline = offline
        self.python = root / "bin" / "python"
        run(python, "-m", "venv", *(["--without-pip"] if offline else []), root)
        (self.site,) = root.glob("lib/python*/site-packages")
        if offline:
            borrowed = (path for path in sys.path if path.endswith("-packages"))
            (self.site / "borrowed.pth").write_text("\n".join(borrowed))

    def run(self, *arguments, **options):
        return run(self.python, *arguments, **{"cwd": self.root} | options)

    def install(self, *arguments, **options):
        offline = ["--no-index", "--no-compile"] if self.offline else []
        return self.run("-m", "pip", "install", *offline, *arguments, **options)

    def check_softmax(self):
        """Runs a kernel, and returns the build_info of the install that ran it."""
        return json.loads(self.run("-c", CHECK_SOFTMAX).stdout)
