"""A server that speaks OpenAI's chat protocol. Its failures are errors, and never replies."""

import json
import os
import time
from pathlib import Path
from typing import Any

import openai

from motionlens.core.errors import InputError
from motionlens.core.files import digest_text, read_json, write_json
from motionlens.core.model_settings import Served

REFUSED = "[refused]"  # the reply that stands for a refusal by the model or by a filter

_NO_KEY = "no-key"
_LONGEST_REPLY = 200_000  # characters: more than the most tokens that are asked for
_FIRST_WAIT, _LONGEST_WAIT = 0.1, 8  # seconds between tries


class _NoReply(Exception):
    """The server answered with status 200, and without a reply."""


class _Client(openai.OpenAI):
    """Sends none of the headers that the environment holds for OpenAI's own service."""

    @property
    def default_headers(self) -> dict[str, Any]:
        return {"Accept": "application/json", "Content-Type": "application/json"}


class Server:
    def __init__(self, served: Served, retries: int, may_pay: bool) -> None:
        self._served, self._retries, self._may_pay = served, retries, may_pay
        # A server without a key gets a dummy, or the client would send it OPENAI_API_KEY.
        self._key = os.environ.get(served.key_variable or "") or _NO_KEY
        client = openai.OpenAI if served.key_variable == "OPENAI_API_KEY" else _Client
        self._client = client(base_url=served.url, api_key=self._key, max_retries=retries)

    def request(self, content: list[dict[str, Any]], max_tokens: int) -> dict[str, Any]:
        request: dict[str, Any] = {
            "model": self._served.model,
            "messages": [{"role": "user", "content": content}],
            "max_tokens": max_tokens,
            "temperature": 0,
        }
        if self._served.reasoning_effort:
            request["reasoning_effort"] = self._served.reasoning_effort
        return request

    def reply(self, request: dict[str, Any], store: Path) -> str:
        """Ask, unless `store` has the reply under the request's digest. An empty one is none."""
        stored = store / f"{digest_text(json.dumps(request))}.json"
        if not (stored.exists() and str(read_json(stored)).strip()):
            write_json(stored, self.ask(request))
        return str(read_json(stored))

    def ask(self, request: dict[str, Any]) -> str:
        if self._served.paid and not self._may_pay:
            raise InputError(f"{self._served.url}: calls cost money; set allow_paid_calls: true")
        if self._served.key_variable and self._key == _NO_KEY:
            raise InputError(f"{self._served.url}: put its key in {self._served.key_variable}")
        for tried in range(self._retries + 1):  # the client retries only what has a bad status
            time.sleep(min(_FIRST_WAIT * (2**tried - 1), _LONGEST_WAIT))
            try:
                return self._text_of(self._client.chat.completions.create(**request))
            except _NoReply as error:
                cause = str(error)
            except (openai.APIError, json.JSONDecodeError) as error:
                cause = str(error)
                break
        # Not chained: some servers repeat the key in their refusal.
        cause = " ".join(cause.replace(self._key, "[key]").split())[:300]
        raise InputError(f"{self._served.url}: {self._served.model}: {cause}")

    def _text_of(self, completion: Any) -> str:
        if not hasattr(completion, "choices"):
            raise InputError(f"{self._served.url}: does not answer in OpenAI's chat protocol")
        choice = completion.choices[0] if completion.choices else None
        if error := getattr(completion, "error", None) or getattr(choice, "error", None):
            raise _NoReply(f"it reports an error: {error}")
        if choice is None:
            raise _NoReply("its answer has no choices")
        text = getattr(choice.message, "content", None) or ""
        if not isinstance(text, str) or len(text) > _LONGEST_REPLY:
            cause = f"a reply is no text, or has over {_LONGEST_REPLY:,} characters"
            raise InputError(f"{self._served.url}: {cause}")
        if text.strip() and choice.finish_reason != "error":
            return text
        if choice.finish_reason == "content_filter" or getattr(choice.message, "refusal", None):
            return REFUSED
        if choice.finish_reason == "length":
            raise _NoReply(
                "it spent all of its tokens before it replied, most likely on thinking; raise "
                "max_new_tokens, or set its reasoning_effort"
            )
        raise _NoReply(f"it gave no reply, and ended with {choice.finish_reason!r}")
