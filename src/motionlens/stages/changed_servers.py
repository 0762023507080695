"""Noticing, before a run reuses a server's replies, that its model has changed or gone."""

import sys
from collections.abc import Iterable

from motionlens.core.errors import InputError
from motionlens.core.example import read_examples
from motionlens.core.files import write_text
from motionlens.core.stage import Stage
from motionlens.settings.models import Served
from motionlens.settings.shared import Settings
from motionlens.stages.external import AskServed
from motionlens.stages.judges import JudgeServed


def notice_changed_servers(stages: Iterable[Stage], settings: Settings) -> bool:
    """Start a new generation of replies for each changed server. Return whether there was one.

    A retired model counts as one too. The stages must then be planned again.
    A server that charges is not asked anew in this run.
    """
    asking = [x for x in stages if isinstance(x, AskServed | JudgeServed)]
    by_server = {x.served.folder_of(x.generation): x for x in sorted(asking, key=_has_replies)}
    unfinished = {x.served.retirement: x.served for x in asking if not x.is_finished}
    retired = [x for x in unfinished.values() if x.paid and _is_retired(x, settings)]
    has_changed = bool(retired)
    for stage in by_server.values():
        if stage.served in retired or not (cause := _change(stage, settings)):
            continue
        (folder := stage.served.folder_of(stage.generation + 1)).mkdir(parents=True, exist_ok=True)
        found = f"{stage.served.url}: {stage.served.model}: has changed, since {cause}"
        if stage.served.paid:
            keep = f"To keep the old ones, delete {folder} and set allow_paid_calls: false"
            raise InputError(f"{found}; run the command again to pay for new replies. {keep}")
        print(f"motionlens: {found}; asking it anew", file=sys.stderr)
        has_changed = True
    return has_changed


def _is_retired(served: Served, settings: Settings) -> bool:
    """Ask a host for one token. If it does not serve the model, keep its word for the plan."""
    from motionlens.evaluation.server import Retired, Server

    server = Server(served.model_copy(update={"thinking_tokens": 0}), 0, settings.allow_paid_calls)
    try:
        server.ask(server.request([{"type": "text", "text": "Say OK."}], 1), may_be_empty=True)
    except Retired as error:
        write_text(served.retirement, str(error).removeprefix(f"{server.name}: "))
        return True
    except InputError:
        pass  # its job will meet this too, and say so
    return False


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
