"""A fork while another thread is in its first call."""

import pytest

from tests.loader.installs import install, run

# The thread dawdles in its first import, and the main thread forks meanwhile.
PROGRAM = """
import os, signal, sys, threading, time
ones = np.ones(3, "f2")

def call():
    try:
        eval(sys.argv[2])
    except ck.Error:
        pass

class Slow:
    def find_spec(self, name, path, target):
        if threading.current_thread() is thread and not inside.is_set():
            spec = importlib.machinery.PathFinder.find_spec(name, path)
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda new: (inside.set(), time.sleep(0.2), execute(new))
            return spec

import importlib.machinery
eval(sys.argv[1])
inside, thread = threading.Event(), threading.Thread(target=call)
sys.meta_path.insert(0, Slow())
thread.start()
assert inside.wait(20)
if os.fork() == 0:
    signal.alarm(20)
    call()
    os._exit(int(ck.gemm(ones, ones)))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.parametrize(
    ("before", "first"),
    [
        ("0", "ck.gemm(ones, ones)"),
        ("ck.gemm(ones, ones)", "ck.softmax(ones)"),
        ("ck.gemm(ones, ones)", "ck.build_info()"),
        ("0", "ck.has('gemmm')"),
    ],
)
def test_the_child_can_call(tmp_path, cpu_root, before, first):
    install(tmp_path, cpu_root, ops="gemm", dtypes="fp16")
    assert run(tmp_path, PROGRAM, before, first) == "3\n"
