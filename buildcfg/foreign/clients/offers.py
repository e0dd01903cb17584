"""What the files of a library define, and which of them a use of a name needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from buildcfg.foreign.clients.code_file import WORD, CodeFile, Entity, Macro, entities_of
from buildcfg.foreign.clients.evaluation import BUILT_IN
from buildcfg.foreign.clients.lexing import Tokens, declared_at, inside, outermost, split
from buildcfg.foreign.clients.macro_expansion import MacroExpander, TooLongError
from buildcfg.foreign.clients.name_lookup import SourceEvaluator
from buildcfg.foreign.clients.surroundings import HEADERS, Surroundings
from buildcfg.foreign.clients.terms import Arguments, may_match, spelled_alike
from buildcfg.foreign.symbols.definitions import exported_of


def _without_name(parameter: Tokens) -> Tokens:
    tokens = (split(parameter, "=") or [parameter])[0]
    named = len(tokens) > 1 and tokens[-1].isidentifier() and tokens[-1] not in BUILT_IN
    return tokens[:-1] if named and tokens[-2] not in ("::", "const", "struct") else tokens


class Offer:
    """One definition. That of a member stands for its class, which has implicit uses."""

    def __init__(self, source: LibraryFile, entity: Entity) -> None:
        self.source, self.entity = source, entity
        owner = entity.declaration.owner
        self.is_member = bool(owner) and owner not in source.evaluator.namespaces
        self.name = owner if self.is_member else entity.name

    @cached_property
    def arguments(self) -> Arguments:
        """Of its template. Those that it leaves out are defaults, or are deduced."""
        tokens = self.entity.tokens
        listed = inside(tokens, declared_at(tokens, self.name) + 1, "<")
        return Arguments(self.source.evaluator.arguments(listed).terms)

    @cached_property
    def parameter_types(self) -> Arguments:
        tokens = self.entity.tokens
        after = outermost(tokens, max(0, self.entity.position))
        listed = inside(tokens, next((at for at in after if tokens[at] == "("), -1), "(")
        if self.is_member or not listed or self.entity.kind != "function":
            return Arguments()
        bare = [token for one in split(listed, ",") for token in (",", *_without_name(one))]
        return Arguments(self.source.evaluator.arguments(bare[1:]).terms)

    @property
    def namespaces(self) -> set[str]:
        own = self.entity.declaration.namespaces
        return {name for name in own if name.islower() and not self.source.evaluator.macros(name)}


class LibraryFile:
    """A source of the library."""

    def __init__(self, file: CodeFile, surroundings: Surroundings) -> None:
        self.file = file
        self.evaluator = SourceEvaluator(surroundings.seen_by(file))
        self.doubt = ""  # why it may be needed though nothing names it
        parts = [f for f in surroundings.included(file) if f.path.suffix not in HEADERS]
        written = [entity for part in (*parts, file) for entity in part.entities]
        self.expanded: dict[Entity, list[Entity]] = {}
        try:
            self.expanded = {e: self._expand(e) for e in written if self._has_macro(e)}
        except TooLongError:
            self.doubt = "its macros are too large to expand"
        self.entities = [one for e in written for one in self.expanded.get(e, [e])]
        c = file.path.suffix == ".c"
        defined = set(exported_of((entity.declaration for entity in self.entities), c))
        found = (e for e in self.entities if e.declaration in defined and not e.is_macro_call)
        self.offers = [o for entity in found if (o := Offer(self, entity)).name != "operator"]
        self.doubt = self.doubt or next(self._doubts(), "")

    def _macros(self, name: str) -> list[Macro]:
        """A constant of a header is left as it is, for a flag of the compiler may override it."""
        if own := self.file.macros.get(name):
            return own if len(own) == 1 or own[0].parameters is not None else []
        return [macro for macro in self.evaluator.macros(name) if macro.parameters is not None]

    def _has_macro(self, entity: Entity) -> bool:
        return any(map(self._macros, WORD.findall(entity.declaration.head)))

    def _expand(self, entity: Entity) -> list[Entity]:
        return entities_of(" ".join(MacroExpander(self._macros).expand(entity.tokens)))

    def _doubts(self) -> Iterator[str]:
        for entity in self.entities:
            own = entity.declaration
            if entity.is_macro_call or self.evaluator.macros(entity.name):
                yield "it uses a macro that could not be expanded"
            elif self._runs_at_load(entity):
                yield "it may register itself when it is loaded"
            elif entity.name == "operator" and own.defines and not own.owner:
                yield "it defines an operator, whose uses cannot be seen"
            elif own.kind == "directive" and own.body:
                yield "an #if cuts through its namespaces"
        if not self.offers:
            yield "no definition was found in it"

    @property
    def registrations(self) -> list[Entity]:
        """The statements that may run code when it is loaded."""
        return [e for e in self.entities if e.is_macro_call or self._runs_at_load(e)]

    def _runs_at_load(self, entity: Entity) -> bool:
        own = entity.declaration
        if "constructor" in WORD.findall(own.head):
            return True
        if own.kind != "variable" or own.words & {"constexpr", "extern"} or own.device_only:
            return False
        return "(" in entity.tokens or not (own.words & BUILT_IN or own.is_constant)


class Offers:
    def __init__(self, sources: Iterable[LibraryFile]) -> None:
        self.by_name: dict[str, list[Offer]] = defaultdict(list)
        for source in sources:
            for offer in source.offers:
                self.by_name[offer.name].append(offer)
        self.names = frozenset(self.by_name)

    def for_use(self, name: str, given: Arguments) -> list[Offer]:
        return narrowed(self.by_name.get(name, ()), given)


def narrowed(offers: Collection[Offer], given: Arguments) -> list[Offer]:
    """Those that a use with these template arguments may mean."""
    if not given.terms:
        return list(offers)
    possible = [offer for offer in offers if may_match(offer.arguments, given)]
    # A program defines a function once, so the one that is spelled alike is it.
    alike = [offer for offer in possible if spelled_alike(offer.arguments, given)]
    longer = [offer for offer in possible if len(offer.arguments.terms) != len(given.terms)]
    return [*alike, *longer] if alike else possible
