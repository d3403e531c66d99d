"""Everything that was chosen about a run, checked once."""

import difflib
from types import MappingProxyType
from typing import Any

from nmf_core.errors import InputError
from nmf_core.methods import registry
from nmf_core.words import listing


class Settings:
    """The options of :func:`nmf_core.fit`, as read-only attributes. docs/api.md describes each."""

    values: MappingProxyType[str, Any]

    def __init__(self, rank: int, method: str = "mu", **options: Any) -> None:
        declared, given = registry.options(), {"rank": rank, "method": method} | options
        table: Any = given.get("known_amounts")
        if hasattr(table, "keys"):  # a DataFrame, a Series or a dict, whose columns have names
            titles = [table.name] if getattr(table, "ndim", 2) == 1 else table
            names = [name if isinstance(name, str) and not name.startswith("column ") else "" for name in titles]
            rows = list(getattr(table, "index", ()))
            given = {"amount_names": names, "amount_rows": () if rows == list(range(len(rows))) else rows} | given
        for name in given.keys() - declared:
            close = difflib.get_close_matches(name, declared, n=1)
            raise InputError(f"There is no option {name!r}. Use {' '.join(close) or 'one of ' + ', '.join(declared)}.")
        values = {name: option.checked(given.get(name, option.default)) for name, option in declared.items()}
        self.__dict__.update(values, values=MappingProxyType(values))
        for name in self._foreign():
            if declared[name].is_binding:
                raise InputError(f"{name} does not go with {method!r}. It needs {_methods_with(name)}.")
        if self.loss == "kl" and "kl" not in self.declared_method.rules:
            raise InputError(f"{method!r} cannot fit counts. Choose another method, or the squared loss.")

    def __getattr__(self, name: str) -> Any:  # the options are set in __dict__; this tells type checkers of them
        raise AttributeError(f"There is no option {name!r}.")

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("Settings do not change. Make others with but().")

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (dict(self.values),)

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{name}={value!r:.40}' for name, value in self.chosen().items())})"

    @property
    def declared_method(self) -> registry.Method:
        return registry.methods()[self.method]

    def but(self, **changes: Any) -> Settings:
        """With some options changed. Where the method changes, the old one's own options are left behind."""
        method = registry.methods().get(changes.get("method", self.method))
        kept = {
            name: v for name, v in self.values.items() if "method" not in changes or (method and method.takes(name))
        }
        return Settings(**kept | changes)

    def chosen(self) -> dict[str, Any]:
        """The rank and the options that differ from their defaults: enough to make these settings again."""
        declared = registry.options()
        return {name: v for name, v in self.values.items() if name == "rank" or not declared[name].is_default(v)}

    def _foreign(self) -> list[str]:
        return [name for name in self.chosen() if not self.declared_method.takes(name)]

    @property
    def notes(self) -> list[str]:
        """The options that were given and have no effect."""
        return [
            f"{name} has no effect on {self.method!r}; it is for {_methods_with(name)}." for name in self._foreign()
        ]


def _rebuilt(values: dict[str, Any]) -> Settings:
    return Settings(**values)


def _methods_with(option: str) -> str:
    names = [repr(name) for name, method in registry.methods().items() if method.takes(option)]
    return f"the method{'s' * (len(names) > 1)} {listing(names)}"
