"""Converts parsed TOML or JSON to a msgspec type, and says what is wrong in words for whoever edits the file."""

import difflib
from collections.abc import Callable, Iterator
from datetime import date
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import inspect

from doorface.errors import DoorfaceError

T = TypeVar("T")
DecodeHook = Callable[[type, Any], Any]

_SCALARS: dict[type, Any] = {
    inspect.StrType: str,
    inspect.IntType: int,
    inspect.FloatType: float,
    inspect.BoolType: bool,
    inspect.DateType: date,
}
_LIMITS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below", "min_length": "of a length from"}
_WORDS: dict[type, str] = {
    inspect.StrType: "text in quotes",
    inspect.IntType: "a whole number, without quotes",
    inspect.FloatType: "a number, without quotes",
    inspect.BoolType: "true or false, without quotes",
    inspect.DateType: "a date such as 2027-01-08",
    inspect.DictType: "a table",
    inspect.StructType: "a table",
    inspect.DataclassType: "a table",
}


def validated(value: object, kind: type[T], subject: str, dec_hook: DecodeHook | None = None) -> T:
    """Raises a DoorfaceError that names `subject`, the key at fault and what it must be.

    Unknown keys are refused in a struct with `forbid_unknown_fields`. A field's `msgspec.Meta(description=...)` ends
    the sentence "it must be". `dec_hook` and `__post_init__` give their own words by raising ValueError.
    """
    try:
        return msgspec.convert(value, kind, dec_hook=dec_hook)
    except msgspec.ValidationError as error:
        # msgspec's own message leaves out the keys of tables, such as which door is meant.
        key, fault = next(_faults(value, inspect.type_info(kind), ""), _own_words(error))
        if fault.startswith(("has ", "lacks ")):
            raise DoorfaceError(f"{subject} {fault}") from error
        raise DoorfaceError(f"in {subject}, {key}: {fault}" if key else f"in {subject}: {fault}") from error


def _own_words(error: msgspec.ValidationError) -> tuple[str, str]:
    fault, _, key = str(error).partition(" - at `$")
    return key.strip(".`"), fault


def _faults(value: Any, kind: inspect.Type, key: str) -> Iterator[tuple[str, str]]:
    """Each key whose value has the wrong type, with what is wrong."""
    fitting = [each for each in _choices(kind) if _fits(value, each)]
    if not fitting:
        yield key, f"it must be {_describe(kind)}"  # Never the value, which may hold a password.
        return
    match fitting[0]:
        case inspect.StructType() | inspect.DataclassType() as struct:
            yield from _field_faults(value, struct, key)
        case inspect.DictType(key_type=key_type, value_type=value_type):
            for name, item in value.items():
                yield from _faults(name, key_type, _join(key, name))
                yield from _faults(item, value_type, _join(key, name))
        case inspect.CollectionType(item_type=item_type):
            for item in value:
                yield from _faults(item, item_type, key)


def _field_faults(
    value: dict[str, Any], struct: inspect.StructType | inspect.DataclassType, key: str
) -> Iterator[tuple[str, str]]:
    fields = {field.encode_name: field for field in struct.fields}
    place = f" in {key}" if key else ""
    for name, item in value.items():
        if name in fields:
            yield from _faults(item, fields[name].type, _join(key, name))
        elif getattr(struct, "forbid_unknown_fields", False):
            yield key, f"has an unknown key {name!r}{place}; {suggest(name, list(fields))}"
    yield from ((key, f"lacks {name!r}{place}") for name, each in fields.items() if each.required and name not in value)


def suggest(word: str, keys: list[str]) -> str:
    """The key that a mistyped one resembles, or else all of them."""
    close = difflib.get_close_matches(word.lower(), keys, 1)
    return f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(keys)}"


def _choices(kind: inspect.Type) -> list[inspect.Type]:
    if isinstance(kind, inspect.Metadata):
        return _choices(kind.type)
    return [each for part in kind.types for each in _choices(part)] if isinstance(kind, inspect.UnionType) else [kind]


def _fits(value: object, kind: inspect.Type) -> bool:
    """Whether the value has this type, whatever a table or a list holds."""
    match kind:
        case inspect.StructType() | inspect.DataclassType() | inspect.DictType():
            return isinstance(value, dict)
        case inspect.CollectionType():
            return isinstance(value, list | tuple)
        case inspect.LiteralType(values=values):
            return value in values
        case inspect.NoneType():
            return value is None
    if type(kind) not in _SCALARS:
        return True
    limits = {name: limit for name, limit in msgspec.structs.asdict(kind).items() if limit is not None}
    try:
        scalar = _SCALARS[type(kind)]
        msgspec.convert(value, Annotated[scalar, msgspec.Meta(**limits)] if limits else scalar)
    except msgspec.ValidationError:
        return False
    return True


def _describe(kind: inspect.Type) -> str:
    match kind:
        case inspect.Metadata(extra_json_schema={"description": str(description)}):
            return description
        case inspect.Metadata(type=inner):
            return _describe(inner)
        case inspect.UnionType(types=types):
            return " or ".join(_describe(each) for each in types if not isinstance(each, inspect.NoneType))
        case inspect.LiteralType(values=values):
            return " or ".join(map(repr, values))
        case inspect.CollectionType(item_type=item_type):
            return f"a list in [square brackets], each item {_describe(item_type)}"
    limits = [f"{word} {limit}" for name, word in _LIMITS.items() if (limit := getattr(kind, name, None)) is not None]
    return ", ".join([_WORDS.get(type(kind), "of another type"), *limits])


def _join(key: str, name: str) -> str:
    shown = name if name.replace("-", "_").isidentifier() else ascii(name)[:80]
    return f"{key}.{shown}" if key else shown
