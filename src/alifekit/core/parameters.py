"""attrs fields that check their own values and describe themselves."""

import contextlib
import inspect
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import Any, TypeVar

import attrs
import numpy as np

from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.registry import is_builtin

T = TypeVar("T")
_NOUNS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_FLAGS = {"true": True, "yes": True, "on": True, "1": True}
_FLAGS |= {"false": False, "no": False, "off": False, "0": False}
_NUMPY = (np.generic, np.ndarray)


def native(value: Any) -> Any:
    """Python's own number, flag or text for one of NumPy's. Anything else stays as it is."""
    return value.item() if isinstance(value, _NUMPY) and not value.ndim else value


class DefaultText(str):
    """The default of a parameter that is text, which can be told from the same text given."""

    __slots__ = ()


@attrs.frozen
class Rule:
    """What a parameter accepts, and when it applies. See `parameter`."""

    type: type
    low: float | None = None
    high: float | None = None
    choices: tuple[Any, ...] = ()
    optional: bool = False
    doc: str = ""
    heritable: bool = False
    when: tuple[tuple[str, tuple[Any, ...]], ...] = ()
    part: str = ""
    per: str = ""
    up_to: str = ""

    def __str__(self) -> str:
        if self.choices:
            return "one of " + ", ".join(map(str, self.choices))
        text = _NOUNS[self.type]
        if self.low is not None and self.high is not None:
            text += f" from {self.low:,} to {self.high:,}"
        elif self.low is not None:
            text += f" of at least {self.low:,}"
        elif self.high is not None:
            text += f" of at most {self.high:,}"
        return text + (", or none" if self.optional else "")

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest value, infinite where there is none."""
        low, high = self.low, self.high
        return -math.inf if low is None else low, math.inf if high is None else high

    def convert(self, value: Any) -> Any:
        """Makes `1` and `np.float64(1)` the same parameter as `1.0`."""
        value = native(value)
        return float(value) if self.type is float and type(value) is int else value

    def check(self, name: str, value: Any) -> None:
        """Raises a `SetupError` that names the parameter if `value` is not allowed."""
        if not self._allows(value := native(value)):
            raise SetupError(f"{name} must be {self}, not {value!r}.")

    def parse(self, name: str, text: str) -> Any:
        """The value that someone has typed, checked."""
        value: Any = (text := text.strip())
        if self.optional and text.lower() == "none":
            value = None
        elif self.type is bool:
            value = _FLAGS.get(text.lower(), text)
        elif self.type is str:
            value = next((one for one in self.choices if one.lower() == text.lower()), text)
        else:
            with contextlib.suppress(ValueError):
                value = self.type(text)
        self.check(name, value)
        return value

    def _allows(self, value: Any) -> bool:
        if value is None:
            return self.optional
        if type(value) is not self.type:
            expected = {int: Integral, float: Real}.get(self.type, self.type)
            if isinstance(value, bool) or not isinstance(value, expected):
                return False
        number: Any = value
        if self.choices:
            return value in self.choices
        if self.type is float and not math.isfinite(number):
            return False
        return self.type is str or bool(self.limits[0] <= number <= self.limits[1])


def parameter(
    default: T,
    doc: str = "",
    *,
    low: float | None = None,
    high: float | None = None,
    choices: Sequence[T] = (),
    type: type | None = None,
    kw_only: bool = False,
    when: Mapping[str, Any] | None = None,
    part: str | None = None,
) -> T:
    """Declares a plugin parameter that is checked when the plugin is made.

    Args:
        default: The default value: a bool, int, float or str, or None.
        doc: One line for `alifekit list`.
        low: The least value allowed.
        high: The greatest value allowed.
        choices: The only values allowed.
        type: The type, where the default is None. None is then allowed too.
        kw_only: Whether it must be given by keyword.
        when: The values that other parameters must have for this one to apply, such as
            `{"births": "mating"}`. A tuple allows any of its values. Elsewhere it is refused.
        part: For a scenario's parameter that only describes its creatures' `"genome"`, `"brain"` or
            `"learner"`. Setting it is refused where that part is replaced, as by `--brain`. Genes
            for the body, which that keeps, are `"body"`.
    """
    Rule(str, choices=("genome", "body", "brain", "learner"), optional=True).check("part", part)
    conditions = [
        (k, (*x,) if isinstance(x, tuple | list) else (x,)) for k, x in (when or {}).items()
    ]
    rule = Rule(type or default.__class__, low, high, tuple(choices), type is not None, doc)
    rule = attrs.evolve(rule, when=tuple(conditions), part=part or "")
    marked: Any = DefaultText(default) if isinstance(default, str) else default
    return _field(marked, rule, kw_only)  # type: ignore[no-any-return]


def trait(
    default: Any,
    doc: str = "",
    *,
    low: float | None = None,
    high: float | None = None,
    choices: Sequence[Any] = (),
    type: type | None = None,
    per: str = "",
    up_to: str = "",
    kw_only: bool = False,
) -> Any:
    """Declares a parameter, as `parameter` does, that genes may set for each creature.

    A number is a float unless `type=int`, and is set by a `TraitGene` or by `Polygenes`. A flag, or
    one of some `choices`, is set by a `ChoiceGene`.

    Args:
        default: Its value where no gene sets it.
        doc: One line for `alifekit list`.
        low: The least value allowed.
        high: The greatest value allowed.
        choices: The only values allowed.
        type: `int` for a whole number.
        per: An attribute of the plugin that lists names, such as a lobe's `"neurons"`. Genes may
            then set a value for each of them, and hooks get `(names, n)`.
        up_to: Another parameter of the plugin, which is the most that genes can give.
        kw_only: Whether it must be given by keyword.
    """
    is_option = isinstance(default, bool | str) or bool(choices)
    kind = type or (default.__class__ if is_option else float)
    if kind not in _NOUNS or (kind is str and not choices) or (per and is_option):
        raise SetupError(
            "A trait is a number, a flag or one of some choices. Only numbers have per=."
        )
    rule = Rule(kind, low, high, tuple(choices), doc=doc, heritable=True, per=per, up_to=up_to)
    return _field(DefaultText(default) if kind is str else rule.convert(default), rule, kw_only)


def _field(default: T, rule: Rule, kw_only: bool) -> T:
    return attrs.field(
        default=default,
        converter=rule.convert,
        validator=lambda _, field, value: rule.check(field.name, value),
        metadata={Rule: rule},
        kw_only=kw_only,
    )


def copy_with(original: T, **changes: Any) -> T:
    """A copy of a frozen object, with changes that are known to be valid.

    Unlike `attrs.evolve`, it converts and checks nothing, unless the class is a user's. Arrays
    become read-only, and cached properties are left out.
    """
    if not is_builtin(cls := type(original)):
        return attrs.evolve(original, **changes)  # type: ignore[misc]
    twin = object.__new__(cls)
    for name, value in (vars(original) | changes).items():
        if name in changes and isinstance(value, np.ndarray):
            value.setflags(write=False)
        if name != "_mount" and type(getattr(cls, name, None)) is not cached_property:
            vars(twin)[name] = value
    return twin


def fields(cls: type[Any]) -> dict[str, "attrs.Attribute[Any]"]:
    """A plugin class's parameters by name."""
    return (
        {field.alias: field for field in attrs.fields(cls) if field.init} if attrs.has(cls) else {}
    )


def rule_of(field: "attrs.Attribute[Any]") -> Rule | None:
    """The rule of a `parameter`, or the one that a plain field's type or default implies."""
    if Rule in field.metadata:
        rule: Rule = field.metadata[Rule]
        return rule
    for kind in _NOUNS:
        if field.type in (kind, kind.__name__):
            return Rule(kind)
    return None


def unmet_conditions(
    known: Mapping[str, "attrs.Attribute[Any]"], values: Mapping[str, Any]
) -> dict[str, tuple[str, str]]:
    """The parameters that do not apply, each with the setting in its way and one that would do."""
    found: dict[str, tuple[str, str]] = {}
    for name, field in known.items():
        for other, allowed in rule.when if (rule := rule_of(field)) else ():
            if other not in values:
                raise UnknownNameError(f"In {name}'s when=: {unknown('parameter', other, values)}")
            if values[other] not in allowed:
                now, needed = (f"{other}={spelt(one)}" for one in (values[other], allowed[0]))
                found.setdefault(name, (now, needed))
    return found


def spelt(value: Any) -> str:
    """A parameter's value as it is typed in a command."""
    return str(value).lower() if isinstance(value, bool | None) else str(value)


def help_of(cls: type[Any], name: str) -> str:
    """What a parameter means: its `doc`, or else its entry under `Args:` in a class's docstring."""
    if (field := fields(cls).get(name)) and (rule := rule_of(field)) and rule.doc:
        return rule.doc
    entry = rf"^ *{re.escape(name)}(?: \(.*?\))?: (.*(?:\n {{5,}}.*)*)"
    for base in cls.__mro__:
        if found := re.search(entry, inspect.cleandoc(base.__doc__ or ""), re.M):
            return " ".join(found[1].split())
    return ""


def headline(cls: type[Any]) -> str:
    """The first line of a class's docstring."""
    return inspect.cleandoc(cls.__doc__ or "").partition("\n")[0]


def trait_names(cls: type[Any]) -> list[str]:
    """The parameters of a plugin class that genes may set."""
    return [k for k, field in fields(cls).items() if (rule := rule_of(field)) and rule.heritable]


def check_names(cls: type[Any], values: Mapping[str, object]) -> None:
    """Raises, with the nearest name, if a key of `values` is not a parameter of `cls`."""
    known = fields(cls)
    for name in values:
        if name not in known:
            raise UnknownNameError(unknown(f"{cls.__name__} parameter", name, known))


def whole_number(name: str, value: Any, low: int = 0, high: int | None = None) -> int:
    """Checks an argument that counts something."""
    Rule(int, low, high).check(name, value)
    return int(value)


def as_names(given: str | Iterable[str]) -> tuple[str, ...]:
    """A converter for a parameter that is several names. One name alone is not taken apart."""
    names = (given,) if isinstance(given, str) else tuple(given)
    return names if {*map(type, names)} <= {str} else tuple(map(native, names))
