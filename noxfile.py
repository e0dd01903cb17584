"""Every task of the project. `nox --list` shows them; environments are kept between runs."""

import importlib.util
import json
import shlex
import shutil
from pathlib import Path

import nox

nox.needs_version = ">=2025.2.9"
# Not uv, even where it is installed: the tests and the compiler download use pip.
nox.options.default_venv_backend = "virtualenv"
nox.options.reuse_existing_virtualenvs = True
nox.options.sessions = ["lint", "tests"]

ROOT = Path(__file__).parent.resolve()
PYPROJECT = nox.project.load_toml(ROOT / "pyproject.toml")
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
TOOLS: list[str] = [*PYPROJECT["project"]["dependencies"], *EXTRAS["build"]]
ZIG = next(pin for pin in EXTRAS["gpu-compilers"] if pin.startswith("ziglang"))
CPP_FOLDERS = ["benchmarks", "examples", "include", "library", "tests"]


def install(session: nox.Session, *more: str) -> None:
    """Installs the build tools and `more`. Asking pip again would take longer than a rebuild."""
    if session.venv_backend == "none":
        return
    requirements = "\n".join([*TOOLS, *more])
    stamp = Path(session.virtualenv.location) / "requirements.txt"
    if stamp.exists() and stamp.read_text() == requirements:
        return
    session.install(*requirements.splitlines())
    # With --no-install, nox has skipped that, and skips this too.
    if session.run_install("python", "-c", "", log=False):
        stamp.write_text(requirements)


def install_for_tests(session: nox.Session, *groups: str, own_torch: bool = False) -> None:
    """Also makes the checkout importable, for the processes that tests start too.

    With `own_torch`, a PyTorch beside nox itself serves: only the user knows which fits the GPU.
    """
    paths = [ROOT, ROOT / "library/python"]
    if own_torch and (torch := importlib.util.find_spec("torch")) and torch.origin:
        paths.append(Path(torch.origin).parents[1])
        groups = tuple(group for group in groups if group != "torch")
    install(session, ZIG, *nox.project.dependency_groups(PYPROJECT, "test", *groups))
    if session.venv_backend != "none":
        for folder in Path(session.virtualenv.location).glob("lib/python*/site-packages"):
            (folder / "checkout.pth").write_text("".join(f"{path}\n" for path in paths))


def buildcfg(session: nox.Session, *arguments: str) -> str:
    """Returns what the command prints; its progress goes to the terminal."""
    return str(session.run("python", "-m", "buildcfg", *arguments, silent=True, stderr=None))


@nox.session
def build(session: nox.Session) -> None:
    """Build wheels; takes the flags of `buildcfg build`."""
    install(session)
    session.run("python", "-m", "buildcfg", "build", *session.posargs, stderr=None)


@nox.session
def demo(session: nox.Session) -> None:
    """Build a wheel, install it and run a kernel; takes the flags of `buildcfg build`."""
    install(session)
    flags = session.posargs or ["--dtypes=fp16", "--gpu-targets=cpu,gfx11"]
    wheels = buildcfg(session, "build", *flags).splitlines()
    session.install("--force-reinstall", "--no-deps", *wheels)
    session.run("python", "examples/python/quick_start.py")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests that need only Python and a C++ compiler; takes the flags of pytest."""
    install_for_tests(session, "torch")
    session.run("python", "-m", "pytest", "-n", "auto", "--maxprocesses=4", *session.posargs)


@nox.session
def sweep(session: nox.Session) -> None:
    """Run the tests that take minutes. They need the programs that .ci/run installs."""
    install_for_tests(session, "torch", "sweep")
    session.run("python", "-m", "pytest", "-m", "sweep and not gpu", *session.posargs)


@nox.session
def gpu_tests(session: nox.Session) -> None:
    """Build for this machine's GPU and test on it, with the PyTorch beside nox, if any."""
    install_for_tests(session, "torch", own_torch=True)
    flags = ["--gpu-targets=cpu,native", "--dtypes=all", "--build-dir=build/gpu"]
    root = buildcfg(session, "build", *flags, "--stage=build/gpu/stage").strip()
    command = ["python", "-m", "pytest", "-m", "gpu", *session.posargs]
    session.run(*command, env={"CK_KERNELS_ROOT": root})


@nox.session
def lint(session: nox.Session) -> None:
    """Check the format, style and types of all sources."""
    install(session, *nox.project.dependency_groups(PYPROJECT, "lint"))
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    sources = [
        str(path)
        for folder in CPP_FOLDERS
        for path in sorted(Path(folder).rglob("*"))
        if path.suffix in {".c", ".cpp", ".h", ".hpp"} and "CMakeFiles" not in path.parts
    ]
    session.log(f"clang-format on {len(sources)} files")
    session.run("clang-format", "--dry-run", "--Werror", *sources, log=False)


@nox.session
def derive(session: nox.Session) -> None:
    """Write the committed files that follow from op.toml and the tables."""
    install(session)
    session.run("python", "-m", "derive", env={"PYTHONPATH": "library/python"})


@nox.session
def matrix(session: nox.Session) -> None:
    """Run the CI jobs here, one after another; takes the flags of `buildcfg matrix`."""
    install(session)
    parts = Path("build/matrix/parts")
    shutil.rmtree(parts, ignore_errors=True)
    for job in json.loads(buildcfg(session, "matrix", *session.posargs))["include"]:
        dist = parts / job["name"] / job["group"]
        folders = ["--build-dir=build/matrix/work", f"--dist-dir={dist}"]
        buildcfg(session, "build", *job["wheels"].split(), *folders, *shlex.split(job["args"]))
    print(buildcfg(session, "gather", *map(str, sorted(parts.iterdir()))), end="")


@nox.session
def gather(session: nox.Session) -> None:
    """Merge and audit what CI jobs left in DIR/GROUP/, into dist/GROUP/; takes each DIR."""
    install(session)
    print(buildcfg(session, "gather", *session.posargs), end="")


@nox.session
def bench(session: nox.Session) -> None:
    """Run benchmarks/NAME.py for each NAME, or all; words after the names go to the benchmark."""
    available = {path.stem: path for path in sorted(Path("benchmarks").glob("*.py"))}
    available = {name: path for name, path in available.items() if "__main__" in path.read_text()}
    words = list(session.posargs)
    names = []
    while words and words[0] in available:
        names.append(words.pop(0))
    if words and not names:
        session.error(f"unknown benchmark {words[0]}; there are {', '.join(available)}")
    needs_torch = not set(names or available) <= {"build", "plan"}
    install_for_tests(session, *(["torch"] if needs_torch else []), own_torch=True)
    for name in names or available:
        session.run("python", str(available[name]), *words)
