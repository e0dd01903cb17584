"""The keys of ck.toml. The JSON Schema and docs/options.md are made from these descriptions."""

import re
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    WithJsonSchema,
)

from buildcfg.base.errors import printable, quote
from buildcfg.base.quantities import parse_duration, parse_size
from buildcfg.inputs.reading import Model
from buildcfg.inputs.reading.spans import KeyPath
from buildcfg.inputs.reading.text import INVISIBLE
from buildcfg.inputs.reading.validation import clean_key, kind_of

# Each list, and the key that means the same in a rule.
LISTS = {
    "dtypes": "dtype",
    "gpu_targets": "target",
    "ops": "op",
    "layouts": "layout",
    "families": "family",
}


# Unknown keys whose meaning is plain: the key that a table must have for the advice to hold, and
# the advice, if that key is not simply the one that was meant.
_MEANT = {
    **dict.fromkeys(("targets", "amdgpu_targets", "gpu_archs"), ("gpu_targets", "")),
    **dict.fromkeys(("wheel_size", "build_time"), ("budget", "put it below a [budget] header")),
    **dict.fromkeys(("name", "version"), ("package", "put it below a [package] header")),
    "axis": ("axes", ""),
    "shards": ("ci", "put it below a [ci] header"),
    "extends": ("presets", "put it below a [presets.NAME] header"),
    "preset": ("presets", "[presets.NAME] defines a preset, and --preset or CK_PRESET chooses one"),
}


def _visible(value: object) -> str:
    return str(value).translate(INVISIBLE)


def as_words(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    for item in items:
        # A number is a CUDA architecture, such as 8.0.
        if isinstance(item, bool) or not isinstance(item, str | int | float):
            raise ValueError(f'expected a name, not {kind_of(item)}\nwrite "one" or ["one", "two"]')
    return tuple(map(_visible, items))


_TEXT_OR_LIST = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}
Words = Annotated[tuple[str, ...] | None, PlainValidator(as_words), WithJsonSchema(_TEXT_OR_LIST)]
Size = Annotated[
    int | None,
    BeforeValidator(lambda value: parse_size(_visible(value))),
    WithJsonSchema({"type": "string"}),
]
Duration = Annotated[
    float | None,
    BeforeValidator(lambda value: parse_duration(_visible(value))),
    WithJsonSchema({"type": "string"}),
]


def _named_tables(value: object) -> object:
    for key, table in value.items() if isinstance(value, dict) else ():
        if clean_key(key) in Preset.model_fields and not isinstance(table, dict):
            raise ValueError(
                f"{quote(key)} is directly below [presets]\ngive the preset a name: [presets.NAME]"
            )
    return value


def _package_name(value: str) -> str:
    name = re.sub(r"[-_.]+", "-", _visible(value).strip()).lower()
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,62}[a-z0-9])?", name):
        hint = 'use up to 64 letters, digits and dashes, such as "acme-kernels"'
        raise ValueError(f"{quote(value)} cannot name a package\n{hint}")
    if name == "ck-kernels":
        raise ValueError("packs of this name would replace those of ck-kernels\nchoose another")
    return name


def _package_version(value: object) -> str:
    """A public version of PEP 440. As a number, 1.10 would be read as 1.1."""
    pattern = r"v?\d{1,9}(\.\d{1,9}){0,5}"
    pattern += "".join(
        rf"([-.]?({word})\.?\d{{0,9}})?" for word in ("a|b|rc|alpha|beta", "post", "dev")
    )
    text = _visible(value).strip().lower()
    if not isinstance(value, str) or not re.fullmatch(pattern, text, re.ASCII):
        hint = 'write it in quotes and without a "+" part, such as "1.2.0" or "2.0rc1"'
        raise ValueError(f"{quote(value)} is not a version\n{hint}")
    return text


def _licence(value: str) -> str:
    try:
        from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
    except ImportError:  # it comes with the build tools, and only a build uses the value
        return value
    try:
        return str(canonicalize_license_expression(_visible(value)))
    except InvalidLicenseExpression:
        hint = 'write one such as "Apache-2.0", or "LicenseRef-Proprietary" for terms of your own'
        raise ValueError(f"{quote(value)} is no SPDX licence expression\n{hint}") from None


def _option(description: str, example: object, default: object = None) -> Any:
    return Field(default=default, description=description, examples=[example])


class _Table(Model):
    @classmethod
    def unknown_key(cls, key: str, path: KeyPath) -> tuple[str, str]:
        if not path or key not in ConfigFile.model_fields:
            message, hint = super().unknown_key(key, path)
            field, advice = _MEANT.get(key, ("", ""))
            if field in cls.model_fields:
                hint = advice or f"did you mean {quote(field)}?"
            return message, hint
        name = printable(".".join(part for part in path if isinstance(part, str)))
        header, owner = (f"[[{name}]]", "rule") if cls is RuleTable else (f"[{name}]", "table")
        hint = "move it above that header"
        if cls is RuleTable and key in LISTS:
            hint += f"; or, if it is meant for the rule, write {quote(LISTS[key])}"
        if cls is RuleTable and key == "axes":
            hint += "; or, if it is meant for the rule, write each axis as a key of its own"
        return f"{quote(key)} is below {header}, so TOML makes it a key of that {owner}", hint


class RuleTable(_Table):
    """A rule matches an instance when all its keys do, and a key when any of its values does.
    Each axis of the catalog is a key too, such as `epilogue`, `tile` or `tag`."""

    model_config = ConfigDict(extra="allow")  # checked once the catalog is read

    op: Words = _option("Ops, groups or globs.", "conv_bwd")
    dtype: Words = _option("Matches an instance that has any input of this type.", "int8")
    target: Words = _option(
        "A family matches its generic and its chips, a chip its suffixed forms, "
        "and `amd` or `nvidia` all of that vendor's targets.",
        "gfx11",
    )
    layout: Words = _option("Layouts or globs.", "channels_first")
    family: Words = _option("Instruction families.", "dl")
    id: Words = _option("Instance ids or globs; `buildcfg list instances` shows them.", "gemm_*")


class AxesTable(_Table):
    """Each key is an axis that `buildcfg list axes` shows, and takes the values to keep. It narrows
    only the instances that have this axis, and one with several values needs all of them."""

    model_config = ConfigDict(extra="allow")  # checked once the catalog is read


class Budget(_Table):
    """Limits that the plan must keep. One that is exceeded fails before anything is compiled."""

    wheel_size: Size = _option(
        "The largest wheel; with `--split`, all wheels together. Checked again on the real wheel.",
        "20 MB",
    )
    build_time: Duration = _option(
        "The most compiler CPU time, summed over all cores, so that every machine judges alike.",
        "10 min",
    )


class Ci(_Table):
    """The jobs of `buildcfg matrix`, and so of the pipelines that `buildcfg ci` writes."""

    presets: Words = _option(
        "Presets to build, with one job for each of their targets. Omitted: the selection.",
        ["navi3", "mi300"],
        (),
    )
    shards: Annotated[int | None, Field(ge=1, le=256, strict=True)] = _option(
        "Cuts the work into this many jobs, as `--shards` does.", 4
    )
    runtime_only: Annotated[bool, Field(strict=True)] = _option(
        "Whether the core is built with `--runtime-only`.", True, False
    )


class PackageTable(_Table):
    """Names your wheels. Packs of different names install side by side, also with those of
    ck-kernels."""

    name: Annotated[str | None, AfterValidator(_package_name)] = _option(
        "A pack is called NAME-TARGET, and an unsplit wheel NAME. Omitted: `ck-kernels-user` if "
        "there are `op_folders` or other keys here, and otherwise `ck-kernels`.",
        "acme-kernels",
    )
    version: Annotated[str | None, BeforeValidator(_package_version)] = _option(
        "The wheels' version, to which a build without `--release` adds a local one. "
        "Omitted: that of ck-kernels.",
        "1.2.0",
    )
    license: Annotated[str | None, AfterValidator(_licence)] = _option(
        "The SPDX expression for your part of the wheels. Omitted: they state none.",
        "LicenseRef-Proprietary",
    )
    license_files: Words = _option(
        "Texts for the wheels, relative to this file. Omitted: `LICENSE*`, `COPYING*` and "
        "`NOTICE*` beside it.",
        ["EULA.txt"],
    )


class SelectionTable(_Table):
    dtypes: Words = _option(
        "Input data types. An instance matches when all its inputs are listed. "
        "Omitted: all that the targets can run.",
        ["fp16", "bf16"],
    )
    gpu_targets: Words = _option(
        "Chips, families or product names; `cpu`; or `native`, for this machine's GPUs. "
        "Omitted: those of `GPU_TARGETS` and the like, or else `cpu`.",
        ["cpu", "gfx11"],
    )
    ops: Words = _option(
        "Ops, groups or globs. Omitted: all. Empty: only what `include` adds.", ["gemm", "conv_fwd"]
    )
    layouts: Words = _option(
        "Narrows the ops that have one of these layouts, and leaves the others whole. "
        "Omitted: all.",
        ["channels_last"],
    )
    families: Words = _option(
        "Instruction families. Naming `dl` keeps it even where a matrix unit serves. Omitted: all.",
        ["wmma", "dl"],
    )
    axes: AxesTable = Field(
        default_factory=AxesTable,
        description="The values to keep of further axes. Flag: `--axis NAME=LIST`.",
    )
    exclude: tuple[RuleTable, ...] = Field(
        default=(), description="Rules that remove instances. They win over everything else."
    )
    include: tuple[RuleTable, ...] = Field(
        default=(), description="Rules that add instances beyond the lists, but never a target."
    )
    budget: Budget = Field(default_factory=Budget, description="Limits on size and time.")


class Preset(SelectionTable):
    """Applies on top of the file: its lists replace, and its rules add up."""

    extends: Words = _option("Presets to apply first, in this order.", "inference", ())


class ConfigFile(SelectionTable):
    """Says which kernels a build holds."""

    format: Literal[1] = _option("The version of this file's format.", 1, 1)
    catalog: str | None = _option(
        "Another project's catalog, relative to this file. Omitted: that of ck-kernels.",
        "kernels/catalog.toml",
    )
    op_folders: Words = _option(
        "Your own ops, relative to this file: folders of op folders, or op folders themselves.",
        ["ops"],
    )
    speeds: Words = _option(
        "Files of `buildcfg fit`, relative to this file, by which dispatch chooses among tiles.",
        ["speeds.toml"],
    )
    package: PackageTable = Field(
        default_factory=PackageTable, description="The name and version of pack wheels."
    )
    presets: Annotated[dict[str, Preset], BeforeValidator(_named_tables)] = Field(
        default_factory=dict, description="Named selections, for `--preset` or `CK_PRESET`."
    )
    ci: Ci = Field(default_factory=Ci, description="The jobs of `buildcfg matrix`.")
