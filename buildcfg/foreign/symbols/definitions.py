"""What a statement declares, and whether other files can link to it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from buildcfg.foreign.symbols.sharing import shared_result
from buildcfg.foreign.symbols.statements import (
    ATTRIBUTE,
    BRACES,
    PARENTHESES,
    Literals,
    Statement,
    statements,
)

Kind = Literal["frame", "directive", "alias", "class", "function", "variable", "other"]

_OPERATOR = re.compile(r'\boperator\b\s*(?:\(\s*\)|"\d+"\s*\w*|[^(;]*)')
_COMPUTED = re.compile(
    rf"(?:\b(?:_*decltype|_*typeof_*|sizeof|alignof|requires|explicit)|&&\s|\|\|)\s*{PARENTHESES}"
)
_PARENTHESES = re.compile(PARENTHESES)
_POINTER = re.compile(r"\(\s*(?:\w+::)*[*&][\s*]*(?:const\s+)?(\w+)\s*(?:\[[^\]]*\]\s*)*\)$")
_ARGUMENTS = re.compile(r'\(\s*(?:["\d&{-]|\[[^\[]|true\b|false\b|nullptr\b)')
_NO_BRACKET = re.compile(r"<<|<=|->|\[[^\[\]]*\]")
_ANGLES = re.compile(r"<[^<>]*>")
_TEMPLATE = re.compile(r"\s*(?:template\s*<\s*>\s*)*(template\s*<)?")
_FUNCTION = re.compile(r"[^=({@]*?(?:(\w+)\s*::\s*)?(~\s*)?\b(\w+)\s*\(\)")
_TAG = re.compile(r"\b(?:struct|class|union|enum)\s+(?:class\s+|struct\s+)?(?:(\w+)\s*::\s*)*(\w+)")
_ONLY_A_TYPE = re.compile(
    r"[\w\s]*\b(?:struct|class|union|enum)\b(?:[^={]*\{\}|\s+\w+(?:\s*:[^=]*)?)\s*;"
)
_DECLARATOR = re.compile(
    r"(?:(\w+)\s*::\s*)?\b([A-Za-z_]\w*)\s*(?:[=@][^,;]*|\{\}\s*|\(\)[^,;]*)?[,;]"
)
_ENUMERATOR = re.compile(r"[{,]\s*(\w+)")
_WORD = re.compile(r"\w+")
_SIDE = re.compile(r"(?:\(\(\s*|\b__)(host|device|global|constant|shared)(?:__\b|\s*\)\))")
_NO_BODY_NEEDED = re.compile(r'=\s*default\s*;|\b_*(?:alias|ifunc)_*\s*\(\s*"')
_LOCAL = frozenset(["static", "inline", "__inline", "__inline__", "__forceinline__", "consteval"])
_STANDARD = frozenset(["std", "__gnu_cxx", "__gnu_debug", "__cxxabiv1", "__pstl"])


def _collapsed(match: re.Match[str]) -> str:
    if pointer := _POINTER.match(match[0]):
        return f" {pointer[1]} @ "
    return "{}" if _ARGUMENTS.match(match[0]) else "()"


def _outline(text: str) -> str:
    """Without attributes and template arguments, and with nothing between its brackets."""
    text = _COMPUTED.sub(" decltype ", _OPERATOR.sub("operator", ATTRIBUTE.sub(" ", text)))
    text = _NO_BRACKET.sub(" ", _PARENTHESES.sub(_collapsed, BRACES.sub("{}", text)))
    if text.count("<") > text.count(">"):  # a comparison in a template argument
        text = text.replace(" < ", " ")
    found = 1
    while found and "<" in text:
        text, found = _ANGLES.subn(" ", text)
    return text


class Declaration:
    def __init__(self, statement: Statement) -> None:
        self.text, self.scope = statement.text, statement.scope
        self.head, self.body = self.text[: statement.body], self.text[statement.body :]
        self.kind: Kind = "frame"
        self.names: list[str] = []
        self.owner = ""  # the class or namespace that its name is qualified with
        self.words: frozenset[str] = frozenset()  # those before its name
        self.destructor = self.initialized = False
        if not statement.frame:
            self._read(statement)

    def _read(self, statement: Statement) -> None:
        rest = "{}" + self.body[self.body.rfind("}") + 1 :] if self.body else ""
        outline = _outline(self.head + rest)
        self.words = frozenset(_WORD.findall(re.split(r"[=({@]", outline, maxsplit=1)[0]))
        if "namespace" in self.words:
            self.kind = "directive"
        elif self.words & {"static_assert", "_Static_assert", "asm"}:
            self.kind = "other"
        elif "using" in self.words:
            self.kind, self.names = "alias", _WORD.findall(outline.partition("=")[0])[-1:]
        elif "typedef" not in self.words and (function := _FUNCTION.match(outline)):
            self.kind, self.owner, self.names = "function", function[1] or "", [function[3]]
            self.destructor = bool(function[2])
            if self.body and (block := re.search(r"\btry\s*\{", self.head)):
                self.head, self.body = self.text[: block.start()], self.text[block.start() :]
        else:
            self._read_declarators(outline)

    def _read_declarators(self, outline: str) -> None:
        tag = _TAG.search(outline)
        if "typedef" not in self.words and _ONLY_A_TYPE.fullmatch(outline):
            self.kind = "class"
            self.owner = (tag[1] or "") if tag else ""
        else:
            defines_type = tag and "{}" in outline and "=" not in outline.partition("{}")[0]
            found = _DECLARATOR.findall(outline.partition("{}")[2] if defines_type else outline)
            if defines_type:  # specifiers may follow the type's body
                self.words |= _LOCAL.union(["constexpr"]).intersection(_WORD.findall(outline))
            self.kind = "alias" if "typedef" in self.words else "variable" if found else "other"
            self.names = [name for _, name in found]
            self.owner = found[0][0] if found else ""
            self.initialized = "=" in outline or "{}" in outline
        if tag and self.kind != "other" and (self.kind != "variable" or self.body):
            self.names.append(tag[2])
        if "enum" in self.words and not self.words & {"class", "struct"}:
            self.names += _ENUMERATOR.findall(self.body)

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""

    @property
    def namespaces(self) -> tuple[str, ...]:
        return self.scope.namespaces

    @property
    def is_standard(self) -> bool:
        return not _STANDARD.isdisjoint(self.namespaces[:1])

    @property
    def is_template(self) -> bool:
        """Whether it has parameters left, unlike an explicit specialisation."""
        match = _TEMPLATE.match(ATTRIBUTE.sub(" ", self.head)) if "template" in self.words else None
        return bool(match and match[1])

    @property
    def is_instantiation(self) -> bool:
        return "template" in self.words and bool(
            re.match(r"\s*(?:extern\s+)?template\b\s*[^\s<]", self.head)
        )

    @property
    def is_kernel(self) -> bool:
        return "global" in _SIDE.findall(self.head)

    @property
    def device_only(self) -> bool:
        sides = set(_SIDE.findall(self.head))
        return bool(sides) and not sides & {"host", "global"}

    @property
    def returns_nothing(self) -> bool:
        before, _, after = _outline(self.head).partition("()")
        return bool(re.search(r"\bvoid\b[^*]*$", before) or re.search(r"\bvoid\s*$", after))

    @property
    def has_c_linkage(self) -> bool:
        return self.scope.c_linkage or '"C"' in self.head

    @property
    def defines(self) -> bool:
        """Whether it makes a symbol, unless it is a constant that nothing declares extern."""
        if self.kind not in ("function", "variable", "class") or self.scope.unnamed:
            return False
        if self.is_instantiation:
            return "extern" not in self.words
        if self.kind == "class" or self.words & _LOCAL or self.is_template:
            return False
        if self.is_standard and "template" not in self.words:
            return False
        if self.kind == "function":
            has_body = self.body.rstrip("; \n").endswith("}") or _NO_BODY_NEEDED.search(self.head)
            return bool(has_body) and "constexpr" not in self.words
        return self.initialized or not ("extern" in self.words or "template" in self.words)

    @property
    def is_constant(self) -> bool:
        before_name = _outline(self.head).partition("=")[0].rpartition("*")[2]
        return self.kind == "variable" and (
            "constexpr" in self.words or "const" in _WORD.findall(before_name)
        )


def declarations(hidden_text: str) -> list[Declaration]:
    return [Declaration(statement) for statement in statements(hidden_text)]


def read_declarations(text: str, literals: Literals, shared: Path | None) -> list[Declaration]:
    """Of a preprocessed text. Those of its headers are read once for all files that have them."""
    # The last line marker that returns to the file itself, which the first marker names.
    first = re.match(r'# \d+ (".*")', text)
    cut = text.rfind("\n", 0, max(0, text.rfind(f" {first[1]} 2\n"))) + 1 if first else 0
    headers, rest = literals.hide(text[:cut]), literals.hide(text[cut:])
    whole = headers.count("{") == headers.count("}") and headers.rstrip().endswith((";", "}"))
    if not shared or not whole:
        return declarations(headers + rest)
    key = " ".join(headers.split())
    return [*shared_result(shared, key, lambda: declarations(headers)), *declarations(rest)]


def _inline_in_class(member: Declaration, owners: Iterable[Declaration]) -> bool:
    """A member that its class declares inline need not say so again."""
    pattern = rf"\binline\b[^;{{}}()]*\b{member.name}\s*\("
    return not member.is_instantiation and any(re.search(pattern, one.body) for one in owners)


def exported_of(found: Iterable[Declaration], c: bool = False) -> list[Declaration]:
    """`c`: the text is C, where a constant is visible to other files."""
    external: set[str] = set()
    classes: dict[str, list[Declaration]] = defaultdict(list)
    result = []
    for one in found:
        if one.kind == "variable" and "extern" in one.words:
            external.update(one.names)
        elif one.kind == "class":
            classes[one.name].append(one)
        if (
            one.defines
            and not _inline_in_class(one, classes.get(one.owner, ()))
            and (
                c
                or not one.is_constant
                or one.name in external
                or (one.owner and "const" in one.words)
            )
        ):
            result.append(one)
    return result


def exported(text: str) -> list[Declaration]:
    """What a text defines for other files. Directives are skipped, and no macro is expanded."""
    return exported_of(declarations(Literals().hide(text)))
