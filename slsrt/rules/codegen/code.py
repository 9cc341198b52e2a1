"""Writing Python whose line numbers are those of the rule."""

import ast
import itertools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any, NamedTuple

from slsrt.core.outcome import RULE_FILENAME


class CodeOrigin(NamedTuple):
    """What a piece of generated code stands for."""

    line: int = 0
    function: str | None = None


class Code:
    """A Python module in the making.

    A rule's own text gets into it only through `constant`, so it can never become code.
    """

    def __init__(self) -> None:
        self._lines: list[tuple[str, CodeOrigin]] = []
        self._namespace: dict[str, Any] = {}
        self._names: dict[int, str] = {}
        self._numbers = itertools.count(1)
        self._depth = 0
        self.origin = CodeOrigin()

    def __str__(self) -> str:
        return "\n".join(text for text, _ in self._lines)

    def constant(self, value: object) -> str:
        """Return an expression for `value`, which is shared and never copied."""
        if value is None or type(value) is bool:
            return repr(value)
        if type(value) is str and len(value) <= 200:
            return ascii(value)
        if type(value) is int and 0 <= value < 2**63:
            return repr(value)
        if id(value) not in self._names:
            name = self._names[id(value)] = self.name("k")
            self._namespace[name] = value
        return self._names[id(value)]

    def name(self, stem: str = "t") -> str:
        """Return a name that nothing else has."""
        return f"{stem}{next(self._numbers)}"

    def line(self, statement: str) -> None:
        self._lines.append((" " * self._depth + statement, self.origin))

    def assign(self, expression: str) -> str:
        """Evaluate `expression` here, into a new variable."""
        name = self.name()
        self.line(f"{name} = {expression}")
        return name

    def unpack(self, expression: str, count: int) -> list[str]:
        """Evaluate `expression` here, into a new variable for each of its `count` items."""
        names = [self.name() for _ in range(count)]
        self.line(f"[{', '.join(names)}] = {expression}")
        return names

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        """Write a compound statement. `header` has no colon, and the body may stay empty."""
        self.line(f"{header}:")
        self._depth += 1
        start = len(self._lines)
        yield
        if len(self._lines) == start:
            self.line("pass")
        self._depth -= 1

    @contextmanager
    def at(self, line: int | None = None, function: str | None = None) -> Iterator[None]:
        """Blame this rule line, and this built-in, for what the code written inside raises."""
        outer = self.origin
        self.origin = CodeOrigin(line or outer.line, function)
        yield
        self.origin = outer

    def run(self, filename: str = RULE_FILENAME) -> dict[str, Any]:
        """Execute the module, and return what it defines."""
        module = ast.parse(str(self))
        self._renumber(module)
        # Python warns of a literal that it can see will fail, as a rule is free to write.
        with warnings.catch_warnings(action="ignore"):
            exec(compile(module, filename, "exec"), self._namespace)
        return self._namespace

    def _renumber(self, module: ast.Module) -> None:
        """Give each node its rule line. `ast.walk` would take three times as long."""
        rule_lines = [origin.line for _, origin in self._lines]
        parts: list[Any] = [module]
        for part in parts:
            if (kind := type(part)) is list:
                parts += part
            elif isinstance(part, ast.AST):
                attributes = vars(part)
                if kind is not ast.Name and kind is not ast.Constant:
                    parts += map(attributes.get, part._fields)
                if index := attributes.get("lineno"):
                    attributes["lineno"] = attributes["end_lineno"] = rule_lines[index - 1]
                    # The column carries the generated line, by which `blame` finds the origin.
                    attributes["col_offset"] = attributes["end_col_offset"] = index

    def blame(self, traceback: TracebackType | None) -> CodeOrigin:
        """Find the origin of the innermost generated code that an exception passed through."""
        origin = CodeOrigin()
        while traceback:
            if traceback.tb_frame.f_globals is self._namespace:
                positions = traceback.tb_frame.f_code.co_positions()
                line, _, index, _ = next(itertools.islice(positions, traceback.tb_lasti // 2, None))
                origin = self._lines[index - 1][1] if index else CodeOrigin(line or 0)
            traceback = traceback.tb_next
        return origin
