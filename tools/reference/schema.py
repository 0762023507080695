"""A setting's type and limits in words, from its JSON schema."""

from collections.abc import Mapping
from typing import Any

from reference.markup import code, listed

Schema = Mapping[str, Any]

_LITERALS = {"boolean": "`true` or `false`", "null": "`null`"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_LENGTHS = {"minItems": "at least", "maxItems": "at most"}


def describe(schema: Schema, plural: bool = False) -> str:
    """Say which values a schema accepts, as in "integer (≥ 2, ≤ 256), or `null`"."""
    ending = "s" if plural else ""
    if "$ref" in schema:
        return f"section{ending}"
    if "anyOf" in schema:
        return ", or ".join(describe(choice, plural) for choice in schema["anyOf"])
    if "enum" in schema:
        return listed([code(value) for value in schema["enum"]], "or")
    if schema["type"] in _LITERALS:
        return _LITERALS[schema["type"]]
    if schema["type"] == "array":
        return f"list{ending} of {_items(schema)}"
    if schema["type"] == "object":
        (values,) = schema.get("patternProperties", {}).values() or [schema["additionalProperties"]]
        choices = [describe(choice, plural=True) for choice in values.get("anyOf", [values])]
        return f"mapping{ending} to {' or to '.join(choices)}"
    noun = schema.get("format", schema["type"]) + ending
    limits = [f"{sign} {_number(schema[key])}" for key, sign in _BOUNDS.items() if key in schema]
    if "multipleOf" in schema:
        limits.append(f"a multiple of {schema['multipleOf']}")
    return f"{noun} ({', '.join(limits)})" if limits else noun


def _items(schema: Schema) -> str:
    if items := schema.get("prefixItems"):
        if all(item == items[0] for item in items):
            return f"{len(items)} {describe(items[0], plural=True)}"
        return listed([describe(item) for item in items], "and")
    lengths = [f"{words} {schema[key]}" for key, words in _LENGTHS.items() if key in schema]
    return ", ".join(filter(None, [describe(schema["items"], plural=True), listed(lengths, "and")]))


def _number(value: float) -> str:
    return f"{int(value):,}" if value == int(value) else str(round(value, 4))
