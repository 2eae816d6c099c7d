"""Options that are declared once, as the fields of a dataclass, and shown together in `--help`.

A command's parameter whose type is such a dataclass stands for all of its fields. Groups may hold groups.
"""

import functools
import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import is_dataclass
from typing import Annotated, Any, get_args, get_type_hints

from typer.core import TyperCommand


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer wants it, with one parameter for each option."""

    @functools.wraps(command)
    def run(**values: Any) -> None:
        _call(command, values)

    parameters = list(_options(command))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


class GroupedCommand(TyperCommand):
    """Typer shows headings only through Rich, which would triple the time of `--help`."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            heading = getattr(parameter, "rich_help_panel", None) or f"{parameter.param_type_name.title()}s"
            if record := parameter.get_help_record(ctx):
                sections[heading].append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def _parameters(owner: Callable[..., Any]) -> list[inspect.Parameter]:
    hints = get_type_hints(owner, include_extras=True)
    declared = inspect.signature(owner).parameters.values()
    return [each.replace(annotation=hints[each.name], kind=each.KEYWORD_ONLY) for each in declared]


def _options(owner: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    for parameter in _parameters(owner):
        if is_dataclass(parameter.annotation):
            yield from _options(parameter.annotation)  # type: ignore[arg-type]
        else:
            kind, declaration = get_args(parameter.annotation)
            declaration = copy(declaration)
            declaration.rich_help_panel = declaration.rich_help_panel or getattr(owner, "heading", None)
            yield parameter.replace(annotation=Annotated[kind, declaration])


def _call(owner: Callable[..., Any], values: dict[str, Any]) -> Any:
    arguments = {}
    for parameter in _parameters(owner):
        name, kind = parameter.name, parameter.annotation
        arguments[name] = _call(kind, values) if is_dataclass(kind) else values[name]  # type: ignore[arg-type]
    return owner(**arguments)
