"""Which copy of HIP the runtime takes, on machines that have it in unusual places, or twice."""

import shutil
import textwrap

import pytest

from tests.loader import installs
from tests.runtime.programs import compile_cpp

SHOW_COPIES = """
def copies():
    paths = {line.split()[-1] for line in open("/proc/self/maps") if "libamdhip64" in line}
    return sorted(os.path.relpath(path) for path in paths)
"""
PYTORCH = "elsewhere/torch/lib/libamdhip64.so"
ROCM_SDK = "elsewhere/_rocm_sdk_core/lib/libamdhip64.so.7"
ROCM = "rocm/lib/libamdhip64.so.6"


class Machine:
    """A site with ck_kernels, whose folder `elsewhere` is on Python's path too."""

    def __init__(self, folder, mock):
        self.folder, self.mock = folder, mock

    def add(self, *files):
        for file in files:
            (self.folder / file).parent.mkdir(parents=True)
            shutil.copy(self.mock, self.folder / file)
            if file.startswith("elsewhere"):  # a package, which loads its copy as PyTorch does
                load = f"ctypes.CDLL({str(self.folder / file)!r}, ctypes.RTLD_GLOBAL)"
                (self.folder / file).parents[1].joinpath("__init__.py").write_text(
                    f"import ctypes\n{load}\n"
                )

    def python(self, code):
        program = f"import ctypes, os, sys\n{SHOW_COPIES}{textwrap.dedent(code)}"
        return installs.run(self.folder, program).strip()


@pytest.fixture
def machine(tmp_path, cpu_root, mock_libraries, monkeypatch):
    installs.install(tmp_path, cpu_root, gpu_targets="gfx900", dtypes="fp32", ops="softmax")
    monkeypatch.delenv("CK_HIP_LIBRARY")
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))
    monkeypatch.setenv("MOCK_DEVICE", "gfx900")
    return Machine(tmp_path, mock_libraries / "hip.so")


@pytest.mark.parametrize(
    "files", [[PYTORCH], [ROCM_SDK], [ROCM], [PYTORCH, ROCM], [ROCM_SDK, ROCM]]
)
def test_hip_is_found_in_packages_first_and_none_is_imported(machine, files):
    machine.add(*files)
    code = """
        ck.instances()
        assert copies() == []
        print(ck.devices()[1], *copies(), *{"torch", "_rocm_sdk_core"} & set(sys.modules))
    """
    assert machine.python(code) == f"hip:0 {files[0]}"


@pytest.mark.parametrize("file", [PYTORCH, ROCM_SDK])
def test_the_profiler_finds_hip_in_packages(machine, file):
    machine.add(file)
    code = """
        from ck_kernels import _profiler
        sys.argv[1:] = ["list", "--device", "hip:0"]
        _profiler.main()
    """
    assert "softmax" in machine.python(code)


def test_the_variable_comes_before_packages(machine, monkeypatch):
    machine.add(PYTORCH, ROCM)
    monkeypatch.setenv("CK_HIP_PATH", f"/nowhere::{machine.folder}/rocm/lib")
    assert machine.python("ck.devices(); print(*copies())") == ROCM


@pytest.mark.parametrize("old", ["system/libamdhip64.so", PYTORCH])
def test_rocm_5_does_not_hide_a_later_one(machine, monkeypatch, old):
    machine.add(old, ROCM)
    (machine.folder / "old.cpp").write_text('extern "C" int hipGetDeviceCount(int*) { return 0; }')
    compile_cpp("-shared", "-fPIC", machine.folder / "old.cpp", "-o", machine.folder / old)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(machine.folder / "system"))
    assert machine.python("print(ck.devices()[1], *copies())") == f"hip:0 {ROCM}"


SOFTMAX = """
        try:
            ck.softmax(np.ones(4, np.float32), device="hip:0")
            print("ran on", *copies())
        except ck.DeviceError as error:
            print(error)
"""


def test_pytorch_may_be_imported_after_the_first_use(machine):
    machine.add(PYTORCH, ROCM)
    assert machine.python(f"        ck.devices(); import torch{SOFTMAX}") == f"ran on {PYTORCH}"


@pytest.mark.parametrize(
    "steps",
    [
        "ck.devices(); import torch",
        "import torch",
        f"ck.softmax(np.ones(4, np.float32), device='hip:0'); ctypes.CDLL('{PYTORCH}')",
    ],
)
def test_a_second_copy_is_an_error_that_names_both(machine, monkeypatch, steps):
    machine.add(PYTORCH, ROCM)
    monkeypatch.setenv("CK_HIP_LIBRARY", str(machine.folder / ROCM))
    message = machine.python(f"        {steps}{SOFTMAX}")
    assert all(words in message for words in ("two copies", PYTORCH, ROCM))


def test_a_second_copy_that_nothing_binds_to_does_no_harm(machine):
    machine.add(PYTORCH, ROCM)
    assert machine.python(f"        import torch; ctypes.CDLL('{ROCM}'){SOFTMAX}").startswith("ran")
