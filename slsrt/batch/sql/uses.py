"""How a query uses its columns, as far as that bears on inferring their types.

It goes by names alone, since it runs before any name can be bound.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Final, NamedTuple

from sqlglot import exp

_SORTING: Final = frozenset({"min", "max"})
_PASSING: Final = _SORTING | {"coalesce", "nvl", "any_value", "trim"}
_COLLECTING: Final = frozenset({"collect_list", "collect_set"})
_SORTING_ALL: Final = _SORTING | {"greatest", "least", "sort_array", "array_min", "array_max"}
_SORTING_ONE: Final = {"arg_min": 0, "arg_max": 0, "min_by": 1, "max_by": 1}
"""Each has the place of the argument that it sorts by."""
_INEQUALITIES: Final = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
_TAKING_TEXT: Final = frozenset({"count", "concat", "concat_ws", "split", "split_part", "length"})
_EQUALITIES: Final = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)


class Match(NamedTuple):
    """The query tests these for equality with one another."""

    names: frozenset[str] | None
    """They are in lower case. None stands for each name in turn, as under a natural join."""
    texts: frozenset[str] = frozenset()
    is_union: bool = False
    """They only end up in one column, under a set operation."""
    is_exclusion: bool = False
    """A bare column must differ from constants, as in `n <> '-'`."""


class ColumnUses:
    def __init__(self, tree: exp.Query) -> None:
        self._tree = tree
        self._aliased: defaultdict[str, list[exp.Expr]] = defaultdict(list)
        self._mentions: defaultdict[str, list[exp.Expr]] = defaultdict(list)
        for alias in tree.find_all(exp.Alias):
            self._aliased[alias.alias.lower()].append(alias.this)
        for column in tree.find_all(exp.Column):
            self._mentions[column.name.lower()].append(column)

    def matches(self) -> Iterator[Match]:
        for node in self._tree.walk():
            if isinstance(node, exp.Join) and node.method == "NATURAL":
                yield Match(None)
            for operands in _compared(node):
                sides = [list(self._origins(operand, set())) for operand in operands]
                if sum(map(bool, sides)) > 1:
                    yield _match(sides, operands, node)

    def sorted_names(self, texts: Collection[str]) -> Iterator[str]:
        """Yield the columns whose values are put in order. Those named in `texts` are STRING."""
        for node in self._tree.walk():
            sides = [list(self._sources(key)) for key in _sort_keys(node)]
            found = list(itertools.chain(*sides))
            if isinstance(node, _INEQUALITIES) and not (
                all(sides) and all(each.is_string or each.name.lower() in texts for each in found)
            ):
                continue  # Text that is compared with a number becomes one.
            yield from (each.name.lower() for each in found if isinstance(each, exp.Column))

    def text_would_do(self, name: str, *, sorts_as_text: bool) -> bool:
        """Say whether a column of numbers is only shown, grouped, matched or safely sorted."""
        if any(alias.columns for alias in self._tree.find_all(exp.TableAlias)):
            return False
        if not sorts_as_text and self._tree.find(exp.Ordered):
            return False
        names, seen = [name], {name}
        while names:
            for column in self._mentions[names.pop()]:
                user = column.parent
                while user and (
                    isinstance(user, exp.Paren) or (sorts_as_text and _is_call(user, _SORTING))
                ):
                    user = user.parent
                if isinstance(user, exp.Alias):
                    names += {user.alias.lower()} - seen
                    seen.add(user.alias.lower())
                    user = user.parent
                if not _takes_text(user):
                    return False
        return not self._tree.find(exp.SetOperation)

    def _sources(self, node: exp.Expr) -> Iterator[exp.Expr]:
        """Yield its origins, less the names that stand for an alias."""
        for origin in self._origins(node, set()):
            aliased = self._aliased[origin.name.lower()] if isinstance(origin, exp.Column) else ()
            if not any(_can_see(origin, each.parent_select) for each in aliased):
                yield origin

    def _origins(self, node: exp.Expr, seen: set[str]) -> Iterator[exp.Expr]:
        """Yield the names and the quoted texts whose values an expression passes on."""
        inner: Sequence[exp.Expr] = ()
        if isinstance(node, exp.Column | exp.Identifier | exp.Star):
            yield node
            if (name := node.name.lower()) not in seen:
                seen.add(name)
                inner = self._aliased[name]
        elif node.is_string:
            yield node
        elif isinstance(node, exp.Paren | exp.Alias):
            inner = [node.this]
        elif _is_call(node, _PASSING | _COLLECTING):
            inner = node.expressions
        elif _is_call(node, {"if"}):
            inner = node.expressions[1:]
        elif isinstance(node, exp.Case):
            results = [branch.args["true"] for branch in node.args["ifs"]]
            inner = list(filter(None, [*results, node.args.get("default")]))
        for each in inner:
            yield from self._origins(each, seen)


def _sort_keys(node: exp.Expr) -> Sequence[exp.Expr]:
    if isinstance(node, exp.Ordered):
        query = node.parent and node.parent.parent
        if node.this.is_int and isinstance(query, exp.Query):
            return query.selects[node.this.to_py() - 1 :][:1]
        return [node.this]
    if _is_call(node, _SORTING_ONE):
        return node.expressions[_SORTING_ONE[node.name.lower()] :][:1]
    if _is_call(node, _SORTING_ALL) or isinstance(node, _INEQUALITIES):
        return list(node.iter_expressions())
    return ()


def _can_see(name: exp.Expr, select: exp.Select | None) -> bool:
    """Say whether a name may be one of a SELECT's aliases: outside it, or in its ORDER BY."""
    clause = name
    while clause.parent and clause.parent is not select:
        clause = clause.parent
    is_ordering = isinstance(clause, exp.Order) and not name.text("table")
    return not clause.parent or is_ordering


def _match(
    sides: Sequence[Sequence[exp.Expr]], operands: Sequence[exp.Expr], node: exp.Expr
) -> Match:
    origins = list(itertools.chain(*sides))
    texts = frozenset(each.name for each in origins if each.is_string)
    names = frozenset(each.name.lower() for each in origins if not each.is_string)
    is_negated = isinstance(node, exp.NEQ) or bool(node.find_ancestor(exp.Not))
    is_bare = len(origins) <= len(operands) and all(
        isinstance(each.unnest(), exp.Column | exp.Literal) for each in operands
    )
    is_union = isinstance(node, exp.SetOperation)
    return Match(None if "*" in names else names, texts, is_union, is_negated and is_bare)


def _compared(node: exp.Expr) -> Iterator[Sequence[exp.Expr]]:
    if isinstance(node, (*_EQUALITIES, exp.In)):
        yield from _by_place(list(node.iter_expressions()))
    elif isinstance(node, exp.Case) and node.this:
        yield [node.this, *(branch.this for branch in node.args["ifs"])]
    elif isinstance(node, exp.Join):
        yield from ([name, name] for name in node.args.get("using") or ())
    elif isinstance(node, exp.SetOperation) and not isinstance(node.parent, exp.SetOperation):
        yield from _by_place(list(_branches(node)))


def _branches(operation: exp.SetOperation) -> Iterator[exp.Expr]:
    nodes = operation.dfs(prune=lambda node: not isinstance(node, exp.SetOperation))
    return (node for node in nodes if isinstance(node, exp.Select | exp.Subquery))


def _by_place(operands: Sequence[exp.Expr]) -> Iterator[Sequence[exp.Expr]]:
    """Pair off the items of tuples and of queries."""
    return zip(*map(_items, operands), strict=False)


def _items(node: exp.Expr) -> Sequence[exp.Expr]:
    node = node.unnest()
    if isinstance(node, exp.Query):
        return node.selects
    return node.expressions if isinstance(node, exp.Tuple) else [node]


def _is_call(node: exp.Expr | None, functions: Collection[str]) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() in functions


def _takes_text(user: exp.Expr | None) -> bool:
    if isinstance(user, exp.Select):
        holder = user.parent.parent if isinstance(user.parent, exp.Subquery) else user.parent
        return holder is None or isinstance(holder, exp.From | exp.Join | exp.CTE | exp.In)
    if isinstance(user, _INEQUALITIES):
        return sum(not operand.is_number for operand in user.iter_expressions()) == 1
    keys = (exp.Group, exp.Distinct, exp.Ordered, exp.In, exp.Is, exp.Like, exp.RegexpLike)
    if isinstance(user, exp.Window):  # The column is a key of PARTITION BY, unless `max` took it.
        return not _is_call(user.this, _SORTING)
    return isinstance(user, (*keys, *_EQUALITIES)) or _is_call(user, _TAKING_TEXT)
