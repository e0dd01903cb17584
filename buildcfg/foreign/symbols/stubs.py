"""Rewrites a preprocessed file into a small one that defines the same symbols, with no kernel."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from buildcfg.foreign.symbols.adders import adds_to_a_list
from buildcfg.foreign.symbols.definitions import (
    Declaration,
    declarations,
    exported_of,
    read_declarations,
)
from buildcfg.foreign.symbols.slicing import Index, sliced
from buildcfg.foreign.symbols.statements import PARENTHESES, Literals

# It needs no header, for the slice may hold hollow copies of their classes. The weak reference
# keeps a program linking that has no C++ library. The macros stand for nvcc's built-in traits.
_PRELUDE = """\
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false
extern int buildcfg_print(int, const char*, ...) __asm__("dprintf");
extern void buildcfg_throw(const char*) __asm__("%(thrower)s") __attribute__((weak));
extern void buildcfg_dropped(void) __attribute__((error("its body is needed"), noreturn));
__attribute__((noreturn, noinline, unused))
static void buildcfg_left_out(const char* function, int throws) {
  char text[%(size)d];
  __builtin_snprintf(text, sizeof text, "%%.2000s %%s", function, "%(message)s");
  if (throws && buildcfg_throw) buildcfg_throw(text);
  buildcfg_print(2, "%%s\\n", text);
  __builtin_abort();
}
"""
_DROPPED = "{ buildcfg_dropped(); }"
_GPU_ATTRIBUTE = re.compile(
    r"__attribute__\s*(?=\(\(\s*(?:host|device|global|constant|shared|managed|launch_bounds"
    rf"|amdgpu_|grid_constant)){PARENTHESES}"
)
_GPU_CODE = re.compile(r"<<<|__builtin_amdgcn_|__nvvm_")
_SPECIFIERS_START = re.compile(r'\s*(?:extern\s*"C"\s*|template\s*<\s*>\s*|\[\[.*?\]\]\s*)*')
_LABELS = re.compile(r"(?:\s*(?:public|protected|private)\s*:)*")
_BASES = re.compile(r"(?<!:):(?!:)")


class NoStubError(Exception):
    """The file does something that a stub cannot stand in for."""


class Style(NamedTuple):
    message: str = "was left out"  # follows the function's name
    adds: Sequence[str] = ()  # globs of functions that return at once
    fails: Sequence[str] = ()  # and of those that fail, whatever they look like
    weak: bool = False
    c: bool = False
    exceptions: bool = True
    hip: bool = False
    device_links: bool = False  # whether device code is linked across files


class Stubber:
    def __init__(self, preprocessed: str, style: Style, shared: Path | None = None) -> None:
        self.style = style
        self.literals = Literals()
        self.index = Index(read_declarations(preprocessed, self.literals, shared))
        self.libcxx = re.search(r"inline namespace (__1|__ndk1)\b", preprocessed)
        exported = exported_of(self.index.all, style.c)
        if style.device_links and any(one.device_only for one in exported):
            raise NoStubError("other files may link to its device code")
        self.roots = dict.fromkeys(one for one in exported if not one.device_only)
        self.instantiated = {
            (r.owner, r.name) for r in self.roots if r.is_instantiation and r.owner != "std"
        }
        self.tabled: set[str] = set()
        self.live = False

    def texts(self) -> Iterator[str]:
        """Ever larger ones, of which the first that compiles is right."""
        if all(r.kind == "function" and not self.index.is_member(r) for r in self.roots):
            yield self._text()
        self.live = True
        self._read_initializers()
        yield self._text()

    def _read_initializers(self) -> None:
        """Finds the functions that exported tables point to."""
        waiting = [r for r in self.roots if r.kind == "variable" and not self._registers(r)]
        stubbed = {root.name for root in self.roots if root.kind == "function"}
        seen = set(waiting)
        while waiting:
            text = waiting.pop().text
            for name, call in re.findall(r"\b(\w+)(?=\s*(?:<[^()]*?>\s*)?(\()|)", text):
                if call and name in stubbed:
                    raise NoStubError(f"it calls {name} while the program starts")
                if not call:
                    self.tabled.add(name)
                found = {d for d in self.index.by_name.get(name, ()) if d.kind == "variable"}
                waiting += found - seen
                seen |= found

    def _registers(self, one: Declaration) -> bool:
        """Whether it is a flag that only exists for the call which sets it."""
        return (
            bool(one.words & {"bool", "int"})
            and bool(re.fullmatch(r"[\w\s]*=[^{]*\(.*", one.text, re.DOTALL))
            and not one.is_constant
            and len(self.index.by_name.get(one.name, ())) == 1
        )

    def _text(self) -> str:
        texts = sliced(self.index, self.roots, self._render, self.live)
        frames = ("frame", "directive")
        parts = (d.text if d.kind in frames else texts.get(d, "") for d in self.index.all)
        message = self.style.message.encode(errors="replace")
        inline = f"{len(self.libcxx[1])}{self.libcxx[1]}" if self.libcxx else ""
        prelude = _PRELUDE % {
            "thrower": f"_ZNSt{inline}21__throw_runtime_errorEPKc"
            if inline
            else "_ZSt21__throw_runtime_errorPKc",
            "size": len(message) + 2002,
            "message": "".join(f"\\{byte:03o}" for byte in message),
        }
        return prelude + self.literals.restore(_GPU_ATTRIBUTE.sub(" ", "".join(parts))) + "\n"

    def _is_guide(self, one: Declaration) -> bool:
        """Whether it deduces the arguments of a class template."""
        same = self.index.by_name.get(one.name, ())
        return one.kind == "function" and "->" in one.head and any(d.kind == "class" for d in same)

    def _render(self, one: Declaration, complete: bool) -> str:
        only_for_code = one.is_instantiation or self._is_guide(one)
        if one.device_only and one.kind == "variable" and not one.owner:
            # A function for both sides may name it.
            return one.text if one.words & {"static", "extern"} else _made_local(one.text)
        if self.index.is_for_device(one) or (
            only_for_code and one not in self.roots and not self.live
        ):
            return ""
        if one.kind == "class" and one.body and "enum" not in one.words:
            return self._class(one) if complete else self._hollow(one)
        text = self._function(one) if one.kind == "function" and one.body else one.text
        if one in self.roots and one.kind == "variable" and self._registers(one):
            text = text.partition("=")[0] + ";"
        if one in self.roots and self.style.weak and not one.is_instantiation:
            text = _SPECIFIERS_START.sub(r"\g<0> __attribute__((weak)) ", text, count=1)
        if self.style.hip and one.is_kernel:  # the kernel's name is a handle, and this launches it
            text += re.sub(rf"\b{one.name}\b", f"__device_stub__{one.name}", text)
        return text

    def _function(self, one: Declaration, owner: str = "") -> str:
        if not one.body.rstrip("; \n").endswith("}"):  # the braces are in a template argument
            return one.text
        owner = owner or (one.owner if self.index.is_member(one) else "")
        computed = "constexpr" in one.words or ("auto" in one.words and "->" not in one.head)
        wanted = {(owner, one.name), (one.owner, one.name)}
        if not owner:
            wanted |= {(namespace, one.name) for namespace in one.namespaces}
        if (
            one in self.roots
            or (wanted & self.instantiated and (owner or one.is_template))
            or (not computed and any(name == owner for _, name in self.instantiated))
        ):
            return one.head + self._stub(one)
        if one.name in self.tabled and not owner and not computed:
            # Made local, or the linker could take it for a kept file's copy of the same template.
            return (one.head if "static" in one.words else _made_local(one.head)) + self._stub(one)
        if computed or (self.live and not _GPU_CODE.search(one.body) and not one.is_kernel):
            return one.text
        return one.head + _DROPPED

    def _stub(self, one: Declaration) -> str:
        names = (one.name, "::".join(filter(None, (*one.namespaces, one.owner, one.name))))

        def among(globs: Sequence[str]) -> bool:
            return any(fnmatchcase(name, glob) for name in names for glob in globs)

        if one.destructor:
            return "{}"
        if not among(self.style.fails) and (
            among(self.style.adds) or adds_to_a_list(one, self.index)
        ):
            if one.returns_nothing:
                return "{}"
            if not self.live and not self.style.c:  # a hollow class is no value to return
                return _DROPPED
            return "{ return 0; }" if self.style.c else "{ return {}; }"
        same = self.index.look_up(one.name, "", one)
        c_callers = self.style.c or any(other.has_c_linkage for other in same)
        throws = self.style.exceptions and not c_callers
        return f"{{ buildcfg_left_out(__PRETTY_FUNCTION__, {throws:d}); }}"

    def _hollow(self, one: Declaration) -> str:
        if one.owner or not one.name:
            return ""
        start = len(_template_prefix(one.head))
        bases = _BASES.search(one.head, start)
        return one.head[: bases.start() if bases else None] + "{};"

    def _class(self, one: Declaration) -> str:
        end = one.body.rfind("}")
        parts = []
        for member in declarations(one.body[1:end]):
            labels = _LABELS.match(member.text)
            if member.device_only:
                parts.append(labels[0] if labels else "")
            elif member.kind == "function" and member.body:
                parts.append(self._function(member, one.name or "unnamed"))
            else:
                parts.append(member.text)
        return f"{one.head}{{{''.join(parts)}{one.body[end:]}"


def _made_local(text: str) -> str:
    prefix = _template_prefix(text)
    return f"{prefix} static {text[len(prefix) :]}"


def _template_prefix(head: str) -> str:
    """Its `template <...>`, if it starts with one."""
    depth = 0
    if re.match(r"\s*template\s*<", head):
        for bracket in re.finditer(rf"{PARENTHESES}|[<>]", head):
            depth += (bracket[0] == "<") - (bracket[0] == ">")
            if not depth:
                return head[: bracket.end()]
    return ""
