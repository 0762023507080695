"""Recognising a server's model, by what it says of itself and by how it answers again."""

import json
from pathlib import Path
from threading import Lock
from typing import Any

from motionlens.core.errors import InputError
from motionlens.core.files import digest_text, read_json, write_json
from motionlens.evaluation.server import Reply, Server

PROBES = 8

_TRIES = 3  # of each, since even at temperature 0 a server's replies vary a little
_COMPARED = 40  # characters: later ones vary more


class Identity:
    """A few of a server's stored replies, each with its request."""

    def __init__(self, server: Server, folder: Path) -> None:
        self._server, self._folder, self._lock = server, folder, Lock()
        self._probes = {file: read_json(file) for file in sorted(folder.glob("[!.]*.json"))}
        self._model = next(filter(None, (x["model"] for x in self._probes.values())), None)

    def keep(self, request: dict[str, Any], reply: Reply) -> None:
        """Keep a reply as a probe, if more are needed."""
        with self._lock:
            if len(self._probes) < PROBES:
                file = self._folder / f"{digest_text(json.dumps(request))[:16]}.json"
                write_json(
                    file, self._probes.setdefault(file, reply._asdict() | {"request": request})
                )

    def require(self, reply: Reply) -> Reply:
        """Refuse a reply that names another model than the others did."""
        with self._lock:
            self._model = self._model or reply.model
        if cause := self._renaming(reply):
            raise self.changed(cause)
        return reply

    def change(self) -> str | None:
        """Ask the probes again. Return how the server has changed, if it has."""
        differing = 0
        for probe in self._probes.values():
            for _ in range(_TRIES):
                reply = self._server.ask(probe["request"], may_be_empty=True)
                if cause := self._renaming(reply):
                    return cause
                if reply.text[:_COMPARED] == probe["text"][:_COMPARED]:
                    break
            else:
                differing += 1
        # Paid hosts name their models' versions, and answer less steadily.
        tolerated = len(self._probes) // 2 if self._server.served.paid else 0
        if differing > tolerated:
            return f"it now answers {differing} of {len(self._probes)} stored questions otherwise"
        return None

    def changed(self, cause: str) -> InputError:
        cure = "run the command again, which then asks it anew"
        return InputError(f"{self._server.name}: has changed, since {cause}; {cure}")

    def _renaming(self, reply: Reply) -> str | None:
        if reply.model and self._model and reply.model != self._model:
            return f"it now calls its model {reply.model!r:.80}, and not {self._model!r:.80}"
        return None
