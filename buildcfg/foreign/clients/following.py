"""Follows a source file through the templates and macros of its headers to what it links to."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from buildcfg.foreign.clients.code_file import CodeFile, Entity, Macro
from buildcfg.foreign.clients.evaluation import BUILT_IN, NOWHERE, Context
from buildcfg.foreign.clients.lexing import BRANCH, Tokens, closing, inside, outermost, token_at
from buildcfg.foreign.clients.name_lookup import SourceEvaluator
from buildcfg.foreign.clients.offers import Offer, Offers
from buildcfg.foreign.clients.pasting import Pasting, can_paste
from buildcfg.foreign.clients.terms import UNKNOWN, Arguments, Term, Variable, may_match

_MOST_FORMS = 500  # of one template; after that it is read for any arguments
_COMPOUND = frozenset({"if", "for", "while", "do", "switch", "try", BRANCH})


class Follower:
    """Reads one translation unit."""

    def __init__(
        self, source: CodeFile, evaluator: SourceEvaluator, offers: Offers, pasting: Pasting
    ) -> None:
        self._pasting = pasting
        self._source, self._evaluator, self._offers = source, evaluator, offers
        self.needed: set[Offer] = set()
        # The names from which some chain of uses leads to a definition. Only those are followed.
        self._leads = set(offers.names)
        self._entities: dict[str, list[Entity]] = defaultdict(list)
        self._files: dict[Entity, CodeFile] = {}
        self._find_leads()
        self._waiting: list[tuple[Entity, dict[str, Term]] | Macro] = []
        self._seen: set[object] = set()
        self._forms: Counter[Entity] = Counter()
        self._arguments: set[str] = set()  # of the macros that were called, and their own words
        self._pasted: set[tuple[Macro, str]] = set()  # what they may make, given the arguments

    def _names_of(self, entity: Entity) -> set[str]:
        """Those by whose use it comes into a program."""
        own = entity.declaration
        names = () if entity.is_macro_call or entity.name == "operator" else own.names
        return {*names, *({own.owner} - self._evaluator.namespaces)}

    def _find_leads(self) -> None:
        files = self._evaluator.files
        macros = [m for file in files for same in file.macros.values() for m in same]
        fresh = set(self._leads)
        while fresh:
            self._leads |= fresh
            found = {
                m.name
                for m in macros
                if not fresh.isdisjoint(m.body) or self._pasting.names(m, fresh)
            }
            for file in (file for file in files if not fresh.isdisjoint(file.words)):
                for entity in file.entities:
                    if entity in self._files or fresh.isdisjoint(entity.words):
                        continue
                    if not entity.only_declares:
                        self._files[entity] = file
                        for name in self._names_of(entity) - {""}:
                            self._entities[name].append(entity)
                            found.add(name)
            fresh = found - self._leads

    def follow(
        self, own: Collection[CodeFile], expanded: Mapping[Entity, Sequence[Entity]]
    ) -> set[Offer]:
        """All of the `own` files is in use. `expanded` are statements without their macros."""
        local = []  # templates that only this unit can use
        written = (entity for entity in self._files if entity not in expanded)
        for entity in (*written, *(one for same in expanded.values() for one in same)):
            file = self._files.get(entity, self._source)
            if file is self._source and entity.declaration.is_template:
                local.append(entity)
            elif file in own or self._is_unnamed(entity):
                self._enter(entity, {})
        self._drain()
        for entity in local if self._source in own else ():
            if not self._forms[entity]:
                self._enter(entity, {})
                self._drain()
        return self.needed

    def _is_unnamed(self, entity: Entity) -> bool:
        """Whether it takes effect though nothing names it."""
        own = entity.declaration
        if entity.is_macro_call or entity.name in ("", "operator") or own.is_instantiation:
            return not own.owner or own.is_instantiation
        return own.defines or (entity.kind == "variable" and not own.is_template)

    def _enter(self, entity: Entity, bound: dict[str, Term]) -> None:
        bound = {} if self._forms[entity] > _MOST_FORMS else bound
        if (key := (entity, *bound.items())) not in self._seen:
            self._seen.add(key)
            self._forms[entity] += 1
            self._waiting.append((entity, bound))

    def _drain(self) -> None:
        while self._waiting:
            step = self._waiting.pop()
            if isinstance(step, Macro):
                self._read_macro(step)
            else:
                self._read(*step)
            if not self._waiting:
                for macro, name in self._pasted:
                    if can_paste(macro, name, self._arguments):
                        self._use(name, UNKNOWN)

    def _use(self, name: str, given: Arguments) -> None:
        if (name, given) in self._seen:
            return
        self._seen.add((name, given))
        self.needed.update(self._offers.for_use(name, given))
        self._instantiate(name, given)
        self._waiting += (macros := set(self._evaluator.macros(name)) - self._seen)
        self._seen |= macros

    def _instantiate(self, name: str, given: Arguments) -> None:
        evaluator = self._evaluator
        for entity in self._entities.get(name, ()):
            bound: dict[str, Term] = {}
            if name == entity.name and entity.pattern is None:
                bound = evaluator.bind(entity, given, NOWHERE)
            elif name == entity.name and entity.kind == "class":
                variables: dict[str, Term] = {p.name: Variable(p.name) for p in entity.parameters}
                pattern = evaluator.arguments(entity.pattern, Context(entity, variables))
                pattern, full = (evaluator.with_defaults(name, one) for one in (pattern, given))
                if not may_match(pattern, full, bound):
                    continue
            self._enter(entity, bound)

    def _read_macro(self, macro: Macro) -> None:
        """Its words mean what they do where it is used, so no argument is known."""
        self._pasted.update((macro, name) for name in self._pasting.names(macro, self._leads))
        self._add_arguments(macro.body)
        for name in self._leads.intersection(macro.body):
            self._use(name, UNKNOWN)

    def _add_arguments(self, tokens: Tokens) -> None:
        waiting = set(tokens) - self._arguments
        while waiting:
            self._arguments |= waiting
            macros = (macro for word in waiting for macro in self._evaluator.macros(word))
            waiting = {word for macro in macros for word in macro.body} - self._arguments

    def _read(self, entity: Entity, bound: dict[str, Term]) -> None:
        tokens, context = entity.tokens, Context(entity, bound)
        skipped_to = 0
        for at, token in enumerate(tokens):
            if at < skipped_to:
                continue
            if token == "constexpr" and token_at(tokens, at - 1) == "if":
                skipped_to = self._discarded(tokens, at + 1, context)
            elif token in self._leads:
                if self._evaluator.macros(token):
                    self._add_arguments(inside(tokens, at + 1, "(") or ())
                listed = inside(tokens, at + 1, "<")
                if at == entity.position and not entity.is_macro_call:
                    if entity.declaration.is_instantiation:
                        self._instantiate(token, self._evaluator.arguments(listed, context))
                elif listed is not None or not self._only_names(entity, at):
                    self._use(token, self._evaluator.arguments(listed, context))

    def _only_names(self, entity: Entity, at: int) -> bool:
        """A member's declaration, or a class's own name within it."""
        tokens = entity.tokens
        declares = token_at(tokens, at - 1) in BUILT_IN and token_at(tokens, at + 1) == "("
        if entity.kind != "class":
            return False
        return tokens[at] == entity.name or (declares and tokens[at] not in self._offers.names)

    def _discarded(self, tokens: Tokens, at: int, context: Context) -> int:
        """The end of what an `if constexpr` surely discards. `at` is its parenthesis."""
        condition = inside(tokens, at, "(")
        if not condition or token_at(tokens, at - 3) == BRANCH:
            return 0
        if self._evaluator.value(condition, context) != 0:
            return 0
        start = at + len(condition) + 2
        first = token_at(tokens, start)
        if first == "{":
            end = closing(tokens, start)
        elif first in _COMPOUND or self._evaluator.macros(first):
            return 0
        else:
            end = next((n for n in outermost(tokens, start, False) if tokens[n] == ";"), 0)
        return 0 if BRANCH in tokens[start:end] else end
