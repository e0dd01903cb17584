"""What the names in an expression mean to one source file."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property

from buildcfg.foreign.clients.code_file import CodeFile, Entity, Macro
from buildcfg.foreign.clients.evaluation import INTEGER, NOWHERE, Context, Evaluator
from buildcfg.foreign.clients.lexing import BRANCH, Tokens, inside, lex, split
from buildcfg.foreign.clients.terms import UNKNOWN, Arguments, Term, Type, agreed

# What the system's headers, which are not read, make of these names.
_SYSTEM_TYPES = {
    "int8_t": "char signed",
    "uint8_t": "char unsigned",
    "int16_t": "short",
    "int32_t": "int",
    **dict.fromkeys(("uint16_t", "ushort"), "short unsigned"),
    **dict.fromkeys(("uint32_t", "uint"), "unsigned"),
    **{name: f"__{name}" for name in ("half", "half2", "nv_bfloat16", "nv_bfloat162")},
    **{name: name for name in ("__half", "__half2", "__nv_bfloat16", "__nv_bfloat162")},
}
_STANDARD_CLASSES = ("vector", "unique_ptr", "shared_ptr", "array", "tuple", "pair", "complex")


class SourceEvaluator(Evaluator):
    """It ignores namespaces, so a name has a value only if all its declarations agree."""

    def __init__(self, files: Collection[CodeFile]) -> None:
        self.files = files
        self._entities: dict[str, list[Entity]] = {}
        self._inherited: dict[Entity, set[str]] = {}
        self._known: dict[tuple[str, Arguments | None], list[Term]] = {}

    @cached_property
    def _macro_names(self) -> set[str]:
        return set[str]().union(*(file.macros for file in self.files))

    def macros(self, name: str) -> list[Macro]:
        files = self.files if name in self._macro_names else ()
        return [macro for file in files for macro in file.macros.get(name, ())]

    def entities(self, name: str) -> list[Entity]:
        if name not in self._entities:
            files = (file for file in self.files if name in file.words)
            self._entities[name] = [e for file in files for e in file.by_name.get(name, ())]
        return self._entities[name]

    @cached_property
    def namespaces(self) -> frozenset[str]:
        return frozenset(["std"]).union(*(file.namespaces for file in self.files))

    def _is_macro(self, tokens: Tokens) -> bool:
        """Only one with a comma can be several arguments."""
        macros = self.macros(tokens[0]) if tokens else ()
        return any("," in macro.body or self._is_call(macro) for macro in macros)

    def _is_call(self, macro: Macro) -> bool:
        return any(word != macro.name and self.macros(word) for word in macro.body)

    def _cast(self, tokens: Tokens) -> Term:
        return None

    def bind(self, entity: Entity, given: Arguments, context: Context) -> dict[str, Term]:
        """The values of a template's parameters. A function's others may be deduced."""
        bound: dict[str, Term] = {}
        within = Context(entity, bound, (*context.open, entity))
        for at, parameter in enumerate(entity.parameters):
            if parameter.pack:
                break
            if at < len(given.terms):
                bound[parameter.name] = given.terms[at]
            elif given.complete and entity.kind != "function":
                bound[parameter.name] = self.value(parameter.default, within)
        return bound

    def with_defaults(self, name: str, given: Arguments, context: Context = NOWHERE) -> Arguments:
        """All the arguments of a class template."""
        primaries = [e for e in self.entities(name) if e.kind == "class" and e.pattern is None]
        lengths = {sum(not p.pack for p in entity.parameters) for entity in primaries}
        if not given.complete or (lengths and len(given.terms) >= max(lengths)):
            return given
        stating = [e for e in primaries if any(p.default for p in e.parameters)]
        if len(lengths) != 1 or len(stating) != 1 or stating[0] in context.open:
            return Arguments(given.terms)
        bound = self.bind(stating[0], given, context)
        rest = stating[0].parameters[len(given.terms) : max(lengths)]
        return Arguments((*given.terms, *(bound.get(p.name) for p in rest)), complete=True)

    def _named(self, scopes: Tokens, name: str, given: Arguments | None, context: Context) -> Term:
        if not scopes and name in context.bound:
            return None if given else context.bound[name]
        local = context.entity.local_names if context.entity else {}
        if self.macros(name) or (scopes and (scopes[0] in local or scopes[0] in context.bound)):
            return None
        if not scopes and context.entity and name in self._members(context.entity):
            return None
        classes = [scope for scope in scopes if scope not in self.namespaces]
        owners = [entity for scope in classes for entity in self.entities(scope)]
        if owners:  # a member, of which only an enumerator is known
            return agreed(_enumerator(owner, name) for owner in owners)
        if (name, given) not in self._known:
            self._known[name, given] = [None]  # for a name that is defined by itself
            self._known[name, given] = list({*self._meanings(name, given, context)})
        meanings = self._known[name, given].copy()
        for tokens in () if scopes else local.get(name, ()):
            if None in meanings:
                return None
            if (context.entity, name) not in context.open:
                within = context._replace(open=(*context.open, (context.entity, name)))
                meanings.append(None if given else self.value(tokens, within))
            elif len(local[name]) > 1 or not meanings:
                return None
        if meanings and not classes:
            return agreed(meanings)
        if name in _SYSTEM_TYPES and list(scopes) in ([], ["std"]):
            return Type(_SYSTEM_TYPES[name])
        if name in _STANDARD_CLASSES and list(scopes) == ["std"]:
            return Type(name, given and Arguments(given.terms))
        return Type(name, given, certain=False) if scopes else None

    def _members(self, entity: Entity) -> set[str]:
        """The names that it sees of the classes which it derives from, or is a member of."""
        if entity not in self._inherited:
            found = self._inherited[entity] = set()
            head = lex(entity.declaration.head) if entity.kind == "class" else []
            bases = [word for part in split(head, ":")[1:] for word in part]
            for name in {*bases, entity.declaration.owner} - self.namespaces - {""}:
                for other in self.entities(name):
                    if other.kind == "alias":
                        found.update(
                            *(e.local_names for w in other.value for e in self.entities(w))
                        )
                    found.update(other.local_names, self._members(other))
        return self._inherited[entity]

    def _imports(self, alias: Entity) -> bool:
        """Whether it is `using space::Name`, or `using Name = space::Name`."""
        *scopes, name = [token for token in alias.value or alias.tokens[1:-1] if token != "::"] or [
            ""
        ]
        return name == alias.name and bool(scopes) and self.namespaces.issuperset(scopes)

    def _meanings(self, name: str, given: Arguments | None, context: Context) -> Iterator[Term]:
        for entity in self.entities(name):
            own = entity.declaration
            if entity.kind == "alias" and self._imports(entity):
                continue
            if name != entity.name and entity.kind == "class":
                yield _enumerator(entity, name)
            elif entity.kind == "class":
                yield Type(name, given and self.with_defaults(name, given, context))
            elif name == entity.name and (entity.kind == "alias" or own.is_constant):
                bound = self.bind(entity, given or UNKNOWN, context)
                plain = entity.pattern is None and bool(given) == bool(entity.parameters)
                within = Context(entity, bound, (*context.open, entity))
                yield self.value(entity.value, within) if plain else None
            else:
                yield _enumerator(entity, name)


def _enumerator(entity: Entity, name: str) -> Term:
    tokens = entity.tokens
    if "enum" not in entity.declaration.words or "{" not in tokens or BRANCH in tokens:
        return None
    value: int | None = -1
    for listed in split(inside(tokens, tokens.index("{"), "{") or (), ",", angles=False):
        if len(listed) > 1:
            number = INTEGER.fullmatch("".join(listed[2:]))
            value = int(number[1]) if number else None
        elif value is not None:
            value += 1
        if listed and listed[0] == name:
            return value
    return None
