"""Noticing, before a run reuses a server's replies, that the server has another model now."""

import sys
from collections.abc import Iterable

from motionlens.core.errors import InputError
from motionlens.core.example import read_examples
from motionlens.core.stage import Stage
from motionlens.settings.shared import Settings
from motionlens.stages.external import AskServed
from motionlens.stages.judges import JudgeServed


def notice_changed_servers(stages: Iterable[Stage], settings: Settings) -> bool:
    """Start a new generation of replies for each changed server. Return whether there was one.

    The stages must then be planned again. A server that charges is not asked anew in this run.
    """
    asking = [x for x in stages if isinstance(x, AskServed | JudgeServed)]
    by_server = {x.served.folder_of(x.generation): x for x in sorted(asking, key=_has_replies)}
    has_changed = False
    for stage in by_server.values():
        if not (cause := _change(stage, settings)):
            continue
        (folder := stage.served.folder_of(stage.generation + 1)).mkdir(parents=True, exist_ok=True)
        found = f"{stage.served.url}: {stage.served.model}: has changed, since {cause}"
        if stage.served.paid:
            keep = f"To keep the old ones, delete {folder} and set allow_paid_calls: false"
            raise InputError(f"{found}; run the command again to pay for new replies. {keep}")
        print(f"motionlens: {found}; asking it anew", file=sys.stderr)
        has_changed = True
    return has_changed


def _has_replies(stage: AskServed | JudgeServed) -> bool:
    return isinstance(stage, AskServed) and stage.first_replies.exists() and stage.examples.exists()


def _change(stage: AskServed | JudgeServed, settings: Settings) -> str | None:
    from motionlens.evaluation.identity import Identity
    from motionlens.evaluation.server import Server

    server = Server(stage.served, min(1, settings.serving.retries), settings.allow_paid_calls)
    try:
        if isinstance(stage, AskServed) and _has_replies(stage):
            stage.asker(server).recall(read_examples(stage.examples))
        return Identity(server, stage.served.folder_of(stage.generation)).change()
    except InputError as error:  # a job that needs it will fail, and stored replies stay true
        print(f"motionlens: its stored replies are not checked: {error}", file=sys.stderr)
        return None
