"""The page of settings: every key with its type, default, value at each scale, and meaning."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args, get_origin

import yaml
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from motionlens.config import AllSettings, load_settings
from reference.markup import anchor, code, prose, table
from reference.schema import Schema, describe
from reference.source import ROOT, attribute_docstring, required

_LONGEST_VALUE = 90  # characters; a scale's longer value is left to its file
_INTRODUCTION = """\
These are all the keys of the settings. [Changing settings](../settings.md) says how to set them.

A *default* applies if neither you nor the scale's file sets the key. Where a scale has another \
value, that is shown below the default.

A *section* holds further keys, which are listed under their own heading. In a heading, `KEY` \
stands for a key of a mapping, made of letters, digits and underscores, and `[]` stands for each \
item of a list. A `name` is one line of up to 100 characters.

Appendices, equations, tables and figures are those of *Which Way Did It Move?* \
(arXiv 2605.22823), unless a section says otherwise. A value that cites none is our choice."""

Sections = Mapping[str, BaseModel]  # one section's values, by scale


@dataclass(frozen=True)
class _Key:
    section: type[BaseModel]
    name: str
    path: str
    scales: Sections  # empty within a mapping or a list, whose entries differ from each other

    @property
    def type(self) -> str:
        return describe(_properties(self.section)[self.name])

    @property
    def meaning(self) -> str:
        remedy = f"put a docstring below {self.section.__name__}.{self.name}"
        docstring = attribute_docstring(self.section, self.name)
        return prose(required(docstring, f"The key {self.path}", remedy))

    @property
    def inner(self) -> "tuple[Any, str] | None":
        """The class of the section that this key holds, if any, and the path of that section."""
        return _section_in(self.section.model_fields[self.name].annotation, self.path)

    @property
    def values(self) -> dict[str, Any]:
        return {scale: getattr(section, self.name) for scale, section in self.scales.items()}

    def defaults(self, with_scales: bool) -> list[str]:
        """List the default, and then each other value with the scales that have it."""
        field = self.section.model_fields[self.name]
        default = field.get_default(call_default_factory=True)
        scales_of: dict[str, list[str]] = {}
        for scale, value in self.values.items() if with_scales else ():
            if value != default and value != scale:  # `scale` is each scale's own name
                scales_of.setdefault(_at_a_scale(value), []).append(scale)
        others = [
            f"{'every scale' if len(scales) == len(self.scales) else ', '.join(scales)}: {value}"
            for value, scales in scales_of.items()
        ]
        if field.is_required():
            return ["set by the scale" if self.scales else "required", *others]
        return ["its keys' defaults" if isinstance(default, BaseModel) else _yaml(default), *others]


def blocks() -> Iterator[str]:
    folder = ROOT / "config"
    names = sorted(file.stem for file in folder.glob("*.yaml"))
    scales = {name: load_settings(folder, {"scale": name}) for name in names}
    keys = [_Key(AllSettings, name, name, scales) for name in AllSettings.model_fields]
    yield from ("# Settings", _INTRODUCTION)
    yield " · ".join(f"[`{name}`]({anchor(name)})" for name in sorted(AllSettings.model_fields))
    headings: dict[type[BaseModel], str] = {}
    for key in keys:
        is_new = _claim_heading(key, headings, key.name)
        yield from (f"## {key.name}", _meaning(key, headings, is_listed_here=is_new))
        if not (is_new and _is_one_section(key)):
            default, *others = key.defaults(with_scales=True)
            facts = [f"Type: {key.type}", f"Default: {default}", *(f"At {x}" for x in others)]
            yield "\n".join(f"- {fact}" for fact in facts)
        if is_new:
            yield from _section(key, headings)


def _section(holder: _Key, headings: dict[type[BaseModel], str]) -> Iterator[str]:
    """Yield the table of the section that a key holds, and then the sections within it."""
    assert holder.inner
    section, path = holder.inner
    scales = holder.values if _is_one_section(holder) else {}
    keys = [_Key(section, name, f"{path}.{name}", scales) for name in section.model_fields]
    new = [key for key in keys if _claim_heading(key, headings, key.inner and key.inner[1])]
    rows = []
    for key in keys:
        defaults = key.defaults(with_scales=not (key in new and _is_one_section(key)))
        rows.append([code(key.name), key.type, "<br>".join(defaults), _meaning(key, headings)])
    header = "Key" if path == headings[section] else f"Key of `{path}`"
    yield table([header, "Type", "Default", "Meaning"], rows)
    for key in new:
        assert key.inner
        yield f"### `{key.inner[1]}`"
        yield from _section(key, headings)


def _claim_heading(key: _Key, headings: dict[type[BaseModel], str], heading: str | None) -> bool:
    """Give the key's section a heading, unless it holds none or is listed already."""
    if not (key.inner and heading) or key.inner[0] in headings:
        return False
    headings[key.inner[0]] = heading
    return True


def _meaning(key: _Key, headings: dict[type[BaseModel], str], is_listed_here: bool = False) -> str:
    if not key.inner or is_listed_here:
        return key.meaning
    heading = headings[key.inner[0]]
    return f"{key.meaning} Its keys are under [`{heading}`]({anchor(heading)})."


def _is_one_section(key: _Key) -> bool:
    return bool(key.inner and key.inner[0] is key.section.model_fields[key.name].annotation)


def _section_in(annotation: Any, path: str) -> tuple[type[BaseModel], str] | None:
    """Find a section within an annotation, through mappings, lists and optional parts."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation, path
    path += {dict: ".KEY", tuple: "[]"}.get(get_origin(annotation), "")
    return next(filter(None, (_section_in(inner, path) for inner in get_args(annotation))), None)


@cache
def _properties(section: type[BaseModel]) -> Mapping[str, Schema]:
    return section.model_json_schema()["properties"]


def _at_a_scale(value: Any) -> str:
    """Show a scale's value. If that is too long, show a mapping's keys, or else a link."""
    shown = [_yaml(value)]
    if isinstance(value, Mapping):
        shown.append("the keys " + ", ".join(map(code, value)))
    return next((x for x in shown if len(x) <= _LONGEST_VALUE), "see [`config/`](../../config)")


def _yaml(value: Any) -> str:
    """Write a value as users would in YAML, without the keys that its sections leave unset."""
    plain = to_jsonable_python(_without_unset(value))
    text = yaml.safe_dump([plain], default_flow_style=True, sort_keys=False, width=float("inf"))
    return code(text.strip()[1:-1])


def _without_unset(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_unset=True)
    if isinstance(value, Mapping):
        return {key: _without_unset(item) for key, item in value.items()}
    return [_without_unset(item) for item in value] if isinstance(value, tuple) else value
