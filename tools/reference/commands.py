"""The page of commands: what `--help` says of each, with every argument and option."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from typer.main import get_command

from motionlens.cli.commands import app
from reference.markup import anchor, code, listed, prose, table
from reference.source import PACKAGE, required

_INTRODUCTION = """\
These are all the commands, as `motionlens COMMAND --help` describes them. \
[The commands](../commands.md) explains how to use them. Bad input ends a command with status 2."""
_EXAMPLE = f": {PACKAGE} "  # a command's help ends with one
_TYPES = {bool: "no value", float: "number", int: "integer", Path: "path", str: "string"}


def blocks() -> Iterator[str]:
    program: Any = get_command(app)
    commands = {name: x for name, x in program.commands.items() if not x.hidden}
    yield from ("# Commands", _INTRODUCTION)
    yield " · ".join(f"[`{name}`]({anchor(name)})" for name in commands)
    yield _parameters(PACKAGE, program)
    for name, command in commands.items():
        text = required(command.help, f"The command {name}", "give its function a docstring")
        description, _, example = prose(text).rpartition(_EXAMPLE)
        yield from (f"## {name}", code(_usage(name, command)), f"{description}:")
        yield f"```sh\n{PACKAGE} {example}\n```"
        if command.params:
            yield _parameters(name, command)


def _usage(name: str, command: Any) -> str:
    arguments = [x for x in command.params if x.param_type_name == "argument"]
    words = [_name(x) if x.required else f"[{_name(x)}]" for x in arguments]
    options = ["[OPTIONS]"] * (len(arguments) < len(command.params))
    passed_on = ["[SNAKEMAKE_ARGUMENTS...]"] * command.allow_extra_args
    return " ".join([PACKAGE, name, *words, *options, *passed_on])


def _parameters(name: str, command: Any) -> str:
    rows = []
    for parameter in command.params:
        subject = f"{_name(parameter)} of {name}"
        meaning = prose(required(parameter.help, subject, "give it a help text"))
        rows.append([code(_name(parameter)), _limits(parameter), _default(parameter), meaning])
    return table(["Argument", "Accepts", "Default", "Meaning"], rows)


def _name(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return str(parameter.name).upper() + "..." * (parameter.nargs == -1)
    return str(parameter.opts[0])


def _limits(parameter: Any) -> str:
    accepted = parameter.type_descriptor.annotation
    if get_origin(accepted) is Literal:
        return listed([code(choice) for choice in get_args(accepted)], "or")
    name = _TYPES[get_args(accepted)[0] if get_origin(accepted) is list else accepted]
    bounds = {"≥": parameter.min, "≤": parameter.max}
    limits = ", ".join(f"{sign} {bound:,}" for sign, bound in bounds.items() if bound is not None)
    return f"{name} ({limits})" if limits else name


def _default(parameter: Any) -> str:
    if parameter.required:
        return "required"
    shown = parameter.show_default if isinstance(parameter.show_default, str) else parameter.default
    return "" if shown in (None, "") or shown is False else code(shown)
