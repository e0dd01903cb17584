import ctypes
import shutil
import zlib

import pytest

from tests.runtime.instances import ANY, COMPOSED, FAST
from tests.runtime.interface import CUDA, HIP, Runtime
from tests.runtime.programs import NATIVE, RUNTIME, compile_cpp, cuda_include


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("CK_TRACE", "CK_TUNING_FILE", "CK_PACK_PATH", "CK_HIP_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CK_NUM_THREADS", "1")
    # No test may reach a real GPU by accident.
    monkeypatch.setenv("CK_HIP_LIBRARY", "no-such-hip-library")
    monkeypatch.setenv("CK_CUDA_LIBRARY", "no-such-cuda-library")


@pytest.fixture
def root(tmp_path, cpu_root):
    """An install with no pack. A copy of the library has packs, devices and settings of its own."""
    shutil.copytree(cpu_root / "lib", tmp_path / "site" / "ck_kernels" / "lib")
    return tmp_path / "site" / "ck_kernels"


@pytest.fixture
def bare(root):
    return Runtime(root / "lib" / "libck_kernels.so.1")


@pytest.fixture
def runtime(root, bare, cpu_root):
    """With the whole CPU pack."""
    (root / "packs").symlink_to(cpu_root / "packs")
    return bare


@pytest.fixture
def write_pack(root, bare):
    """Writes a GPU pack whose one unit is no code: an instance is the rest of an index line."""

    def write(target, instances=(), folder=None, head=None, **facts):
        chip = target.split(":")[0].removesuffix("a" if target.startswith("sm_") else "")
        platform = "nvidia" if target.startswith("sm_") else "amd"
        facts = {"platform": platform, "runs_on": chip, "fp8": "ocp", **facts}
        head = {"format": 1, "version": bare.text("version"), "abi": bare.text("abi_hash")} | (
            head or {}
        )
        image = f"image-of-{target}\0".encode()
        folder = folder or root / "packs" / target
        folder.mkdir(parents=True)
        (folder / "unit.bin").write_bytes(image)
        lines = [
            "pack digest=d1 " + " ".join(f"{key}={value}" for key, value in head.items()),
            f"target name={target} " + " ".join(f"{key}={value}" for key, value in facts.items()),
            f"unit id=u file=unit.bin bytes={len(image)} crc32={zlib.crc32(image):08x}",
            *(
                f"instance id={name} symbol=ck_{name} unit=u {rest}"
                for name, rest in dict(instances).items()
            ),
        ]
        (folder / "index.txt").write_text("\n".join(lines) + "\n")
        return folder

    return write


@pytest.fixture(scope="session")
def mock_libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mocks")
    for platform in ("hip", "cuda"):
        includes = [f"-I{RUNTIME}", f"-isystem{cuda_include()}", "-Wno-unused-parameter"]
        source = NATIVE / f"mock_{platform}.cpp"
        compile_cpp("-shared", "-fPIC", *includes, source, "-o", folder / f"{platform}.so")
    return folder


class MockDriver:
    def __init__(self, path, architectures):
        self.path = path
        self.library = ctypes.CDLL(str(path))
        self.library.mock_take_log.restype = ctypes.c_char_p
        for architecture in architectures:
            self.library.mock_add_device(architecture.encode())

    def take_log(self):
        """What the driver was asked to do since the last call."""
        return self.library.mock_take_log().decode().splitlines()

    def fail_call(self, nth, code):
        self.library.mock_fail_call(nth, code)

    def variable(self, name):
        return ctypes.c_int.in_dll(self.library, f"mock_{name}")


@pytest.fixture
def mock_driver(mock_libraries, tmp_path, monkeypatch):
    def start(*architectures, platform=None):
        platform = platform or ("cuda" if architectures[0].startswith("sm_") else "hip")
        path = shutil.copy(mock_libraries / f"{platform}.so", tmp_path / f"mock_{platform}.so")
        monkeypatch.setenv(f"CK_{platform.upper()}_LIBRARY", str(path))
        return MockDriver(path, architectures)

    return start


@pytest.fixture(params=[(HIP, "gfx900"), (CUDA, "sm_80")], ids=["hip", "cuda"])
def gpu(request, mock_driver, write_pack):
    """A mock driver with two devices; `device` is the second."""
    first, target = request.param
    write_pack(target, ANY | FAST | COMPOSED)
    driver = mock_driver(target, target)
    driver.first, driver.device, driver.target = first, first + 1, target
    return driver
