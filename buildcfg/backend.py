"""The build backend: scikit-build-core, plus `-C ck.<flag>=VALUE` for the flags of the selection.

A setting may be repeated, as a flag may. The GPU compilers become build requirements only when a
target needs them.
"""

import argparse
import os
import re
import tempfile
from pathlib import Path

from scikit_build_core import build as scikit_build

from buildcfg.base.errors import InputError, suggest_or_list
from buildcfg.base.files import write_file
from buildcfg.base.version import VERSION
from buildcfg.build.audit.comparison import audit
from buildcfg.build.audit.contents import read_archive, wheel_contents
from buildcfg.build.folder import HOST_VARIABLES
from buildcfg.build.ownership import require_no_other_project
from buildcfg.build.prepare import largest_job
from buildcfg.build.shipped_files import digest, note_left_out, own_files, provenance, source_files
from buildcfg.build.toolchain.gpu import find_toolchain, needed_packages
from buildcfg.build.toolchain.jobs import default_jobs, requested_jobs
from buildcfg.build.toolchain.launcher import find_launcher
from buildcfg.build.toolchain.programs import find_program
from buildcfg.build.toolchain.project import pyproject
from buildcfg.build.wheel.archive import Wheel, seal_wheel
from buildcfg.build.wheel.licences import Licensing
from buildcfg.build.wheel.platform_tags import release_tag
from buildcfg.build.wheel.sbom import sbom_file
from buildcfg.build.wheel.versions import local_version
from buildcfg.cli.build_options import add_compilation, exiting_on_error
from buildcfg.cli.options import load_config
from buildcfg.outputs.emit.user_ops import user_files
from buildcfg.selection import resolve
from buildcfg.selection.budget import check_wheel_size
from buildcfg.selection.plan import Plan

Settings = dict[str, str | list[str]]

_NAMES = ("preset", "dtypes", "gpu-targets", "ops", "layouts", "families", "axis")
_LISTS = (*_NAMES, "exclude", "include")
_VALUES = ("config", "gpu-compiler", "compiler-cache", "distcc-hosts")
_SWITCHES = ("no-rules", "locked", "release")
_FLAGS = (*_LISTS, *_VALUES, *_SWITCHES)
_TRUTHS = {"": True, "1": True, "true": True, "yes": True, "on": True}
_TRUTHS |= {"0": False, "false": False, "no": False, "off": False}


class _Request:
    """The settings of one hook, split into ours and the rest."""

    def __init__(self, settings: Settings | None) -> None:
        self.others: Settings = {}
        self.flags: dict[str, str] = {}
        for key, value in (settings or {}).items():
            if key.lower().startswith("ck."):
                for text in [value] if isinstance(value, str) else value:
                    self._add(key, text)
            else:
                self.others[key] = value

    def _add(self, key: str, text: str) -> None:
        flag = key[3:].lower().replace("_", "-")
        if flag not in _FLAGS:
            names = [f"ck.{name}" for name in _FLAGS]
            raise InputError(f'unknown setting "{key}"', hint=suggest_or_list(key, names))
        if flag in _SWITCHES:
            if text.lower() not in _TRUTHS:
                raise InputError(f'{key} is "{text}", but must be true or false')
            text = "ON" if _TRUTHS[text.lower()] else ""
        elif flag in _LISTS and flag in self.flags:
            text = f"{self.flags[flag]};{text}"
        elif flag == "config" and text:
            text = str(Path(text).expanduser().absolute())
        self.flags[flag] = text

    def plan(self) -> Plan:
        parser = argparse.ArgumentParser()
        add_compilation(parser)
        words = [
            f"--{flag}" if flag in _SWITCHES else f"--{flag}={text}"
            for flag, text in self.flags.items()
            if text and flag != "release"
        ]
        return resolve(load_config(parser.parse_args(words)))

    def requirements(self) -> list[str]:
        packages = needed_packages(self.plan().targets, self.flags.get("gpu-compiler", ""))
        return [package.requirement for package in packages]

    def version(self) -> str:
        """Frontends ask for it before the build, so it goes by the sources and not the binaries."""
        # The wheel of an sdist must have the version that the sdist declares.
        if self.flags.get("release") or Path("PKG-INFO").exists():
            return VERSION
        plan = self.plan()
        settings = {name: os.environ.get(name, "") for name in HOST_VARIABLES}
        settings |= {key: str(value) for key, value in self.others.items() if "cmake." in key}
        settings["gpu-compiler"] = self.flags.get("gpu-compiler", "")
        code = source_files() | {key: os.fsencode(text) for key, text in settings.items()}
        code |= {name: path.read_bytes() for name, path in user_files(plan.catalog).items()}
        return local_version(digest(code), plan.targets, plan.digest)

    def start_build(self, plan: Plan) -> Settings:
        """Sets the job count and compiler, and returns the settings for scikit-build-core."""
        folder = self.others.get("build-dir") or self.others.get("skbuild.build-dir")
        if folder := os.environ.get("SKBUILD_BUILD_DIR") or folder:
            require_no_other_project(Path(str(folder)))
        launcher = find_launcher("none", self.flags.get("distcc-hosts", ""))
        jobs = requested_jobs() or default_jobs(launcher, largest_job(plan.units))
        os.environ["MAX_JOBS"] = os.environ["CMAKE_BUILD_PARALLEL_LEVEL"] = str(jobs)
        # As through the other doors; scikit-build-core would take the one that built Python.
        if find_program("c++"):
            os.environ.setdefault("CXX", "c++")
        # Every one is defined, or a build folder that is used again would keep the last selection.
        defines: Settings = {
            f"cmake.define.CK_{flag.upper().replace('-', '_')}": self.flags.get(flag, "")
            for flag in _FLAGS
            if flag != "release"
        }
        return defines | self.others


@exiting_on_error()
def get_requires_for_build_wheel(config_settings: Settings | None = None) -> list[str]:
    request = _Request(config_settings)
    return request.requirements() + scikit_build.get_requires_for_build_wheel(request.others)


@exiting_on_error()
def get_requires_for_build_editable(config_settings: Settings | None = None) -> list[str]:
    request = _Request(config_settings)
    return request.requirements() + scikit_build.get_requires_for_build_editable(request.others)


@exiting_on_error()
def get_requires_for_build_sdist(config_settings: Settings | None = None) -> list[str]:
    return scikit_build.get_requires_for_build_sdist(_Request(config_settings).others)


@exiting_on_error()
def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings | None = None
) -> str:
    request = _Request(config_settings)
    version = request.version()
    name = scikit_build.prepare_metadata_for_build_wheel(metadata_directory, request.others)
    folder = Path(metadata_directory, name)
    write_file(folder / "METADATA", _with_version((folder / "METADATA").read_bytes(), version))
    return folder.rename(folder.with_name(name.replace(VERSION, version))).name


@exiting_on_error()
def prepare_metadata_for_build_editable(
    metadata_directory: str, config_settings: Settings | None = None
) -> str:
    others = _Request(config_settings).others
    return scikit_build.prepare_metadata_for_build_editable(metadata_directory, others)


@exiting_on_error()
def build_wheel(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    request = _Request(config_settings)
    plan = request.plan()
    version = request.version()
    note_left_out()
    with tempfile.TemporaryDirectory() as scratch:
        # Without the prepared metadata, whose version scikit-build-core would not recognise.
        name = scikit_build.build_wheel(scratch, request.start_build(plan))
        built = Wheel(name, (Path(scratch) / name).read_bytes())
    wheel = _complete(built, version, request, plan)
    audit(wheel_contents(wheel.file_name, wheel.data))
    check_wheel_size(plan, len(wheel.data))
    write_file(Path(wheel_directory) / wheel.file_name, wheel.data)
    return wheel.file_name


def _complete(built: Wheel, version: str, request: _Request, plan: Plan) -> Wheel:
    """Adds the sources and the SBOM to what CMake installed, and sets the version and the tag."""
    project, plain, tag = built.file_name.removesuffix(".whl").split("-", 2)
    old, new = (f"{project}-{each}.dist-info/" for each in (plain, version))
    files = read_archive(built.file_name, built.data) | source_files()
    del files[f"{old}RECORD"]
    files[f"{old}METADATA"] = _with_version(files[f"{old}METADATA"], version)
    if request.flags.get("release"):
        python, _, platform = tag.rpartition("-")
        tag = f"{python}-{release_tag(platform, files)}"
        files[f"{old}WHEEL"] = re.sub(rb"Tag: .*", f"Tag: {tag}".encode(), files[f"{old}WHEEL"])
    fields = pyproject()["project"]
    compilers = find_toolchain(plan.targets, request.flags.get("gpu-compiler", "")).versions
    sbom = sbom_file(fields["name"], version, Licensing(fields["license"], {}), files, compilers)
    files |= {old + name: data for name, data in sbom.items()}
    names = sorted(files, key=lambda name: (name.startswith(old), name))
    return seal_wheel(f"{project}-{version}", tag, {n.replace(old, new): files[n] for n in names})


def _with_version(metadata: bytes, version: str) -> bytes:
    return re.sub(rb"(?m)^Version: .*", f"Version: {version}".encode(), metadata, count=1)


@exiting_on_error()
def build_editable(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    request = _Request(config_settings)
    settings = request.start_build(request.plan())
    return scikit_build.build_editable(wheel_directory, settings, metadata_directory)


@exiting_on_error()
def build_sdist(sdist_directory: str, config_settings: Settings | None = None) -> str:
    """An sdist holds all sources whatever the selection, and the commit for version.h."""
    settings = _Request(config_settings).others
    own = own_files(sdist=True)
    # Not in pyproject.toml, where it would also empty the packages of an editable install.
    settings["sdist.inclusion-mode"] = "explicit"
    settings["sdist.include"] = ["/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", name) for name in own]
    with tempfile.TemporaryDirectory() as scratch:
        for name, data in provenance(own).items():
            write_file(Path(scratch, name), data)
            settings[f"sdist.force-include.{Path(scratch, name)}"] = name
        return scikit_build.build_sdist(sdist_directory, settings)
