"""Remembers what a script's function made of short texts, such as the `key=value` pairs that recur in a log."""

from collections.abc import Callable
from typing import Any

_LONGEST_TEXT = 80
_MOST_PARTS = 8
_MOST_RESULTS = 2048


def recalled(results: dict[tuple[str, ...], Any], function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function whose result depends only on its arguments, unless it is known."""
    for argument in arguments:
        if type(argument) is not str or len(argument) > _LONGEST_TEXT:
            return function(*arguments)
    if (known := results.get(arguments)) is not None:
        return known.copy() if type(known) is list else known
    result = function(*arguments)
    if type(result) is list:
        if len(result) > _MOST_PARTS or not all(map(_is_small, result)):
            return result
    elif not _is_small(result):
        return result
    if len(results) >= _MOST_RESULTS:
        results.clear()
    results[arguments] = result.copy() if type(result) is list else result
    return result


def _is_small(value: Any) -> bool:
    """Beyond ASCII a text may hold half of a surrogate pair, which its maker must report each time."""
    return len(value) <= _LONGEST_TEXT and value.isascii() if type(value) is str else isinstance(value, int | float)
