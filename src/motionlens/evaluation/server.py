"""A server that speaks OpenAI's chat protocol. Its failures are errors, and never replies."""

import json
import os
import time
from typing import Any, NamedTuple

import openai

from motionlens.core.errors import InputError
from motionlens.core.records import CUT, OUT_OF_TOKENS, Ending
from motionlens.settings.models import Served

REFUSED = "[refused]"  # the reply that stands for a refusal by the model or by a filter

_FAILED = ("error", "abort", "aborted", "cancelled", "insufficient_system_resource")
_GONE = (404, 410)
_NO_KEY = "no-key"
_LONGEST_REPLY = 200_000  # characters: more than the most tokens that are asked for
_FIRST_WAIT, _LONGEST_WAIT = 0.1, 8  # seconds between tries


class Reply(NamedTuple):
    text: str
    ended: Ending
    model: str | None = None  # as the server calls it


class Retired(InputError):
    """The host says that it does not serve the model."""


class _NoReply(Exception):
    """The server answered with status 200, and without a reply."""


class _Client(openai.OpenAI):
    """A client that sends none of the headers that the environment holds for OpenAI's service."""

    @property
    def default_headers(self) -> dict[str, Any]:
        return {"Accept": "application/json", "Content-Type": "application/json"}


class Server:
    def __init__(self, served: Served, retries: int, may_pay: bool) -> None:
        self.served, self._retries, self._may_pay = served, retries, may_pay
        # A server without a key gets a dummy, or the client would send it OPENAI_API_KEY.
        self._key = os.environ.get(served.key_variable or "") or _NO_KEY
        client = openai.OpenAI if served.key_variable == "OPENAI_API_KEY" else _Client
        self._client = client(base_url=served.url, api_key=self._key, max_retries=retries)

    def request(self, content: list[dict[str, Any]], max_tokens: int) -> dict[str, Any]:
        request: dict[str, Any] = {
            "model": self.served.model,
            "messages": [{"role": "user", "content": content}],
            "max_tokens": max_tokens + self.served.thinking_tokens,
            "temperature": 0,
        }
        if self.served.reasoning_effort:
            request["reasoning_effort"] = self.served.reasoning_effort
        return request

    @property
    def name(self) -> str:
        return f"{self.served.url}: {self.served.model}"

    @property
    def may_be_called(self) -> bool:
        has_key = not self.served.key_variable or self._key != _NO_KEY
        return has_key and (self._may_pay or not self.served.paid)

    def ask(self, request: dict[str, Any], may_be_empty: bool = False) -> Reply:
        """Send a request. With `may_be_empty`, a reply cut before any word is no failure."""
        if self.served.paid and not self._may_pay:
            raise InputError(f"{self.served.url}: calls cost money; set allow_paid_calls: true")
        if self.served.key_variable and self._key == _NO_KEY:
            raise InputError(f"{self.served.url}: put its key in {self.served.key_variable}")
        failure = InputError
        for tried in range(self._retries + 1):  # the client retries only what has a bad status
            time.sleep(min(_FIRST_WAIT * (2**tried - 1), _LONGEST_WAIT))
            try:
                completion = self._client.chat.completions.create(**request)
                return self._reply_of(completion, request["max_tokens"], may_be_empty)
            except _NoReply as error:
                cause = str(error)
            except (openai.APIError, json.JSONDecodeError) as error:
                if getattr(error, "code", None) == "content_filter":  # as Azure refuses a question
                    return Reply(REFUSED, "filter")
                cause = str(error)
                if getattr(error, "status_code", None) in _GONE and self.served.model in cause:
                    failure = Retired  # a wrong address gives 404 too, and names no model
                break
        # Not chained: some servers repeat the key in their refusal.
        cause = " ".join(cause.replace(self._key, "[key]").split())[:300]
        raise failure(f"{self.name}: {cause}")

    def _reply_of(self, completion: Any, limit: int, may_be_empty: bool) -> Reply:
        if not hasattr(completion, "choices"):
            raise InputError(f"{self.served.url}: does not answer in OpenAI's chat protocol")
        choice = completion.choices[0] if completion.choices else None
        if error := getattr(completion, "error", None) or getattr(choice, "error", None):
            raise _NoReply(f"it reports an error: {error}")
        if choice is None:
            raise _NoReply("its answer has no choices")
        text = getattr(choice.message, "content", None) or ""
        if not isinstance(text, str) or len(text) > _LONGEST_REPLY:
            cause = f"a reply is no text, or has over {_LONGEST_REPLY:,} characters"
            raise InputError(f"{self.served.url}: {cause}")
        model, ended = str(completion.model or "") or None, _ending(completion, limit)
        if text.strip() and choice.finish_reason not in _FAILED:
            return Reply(text, ended, model)
        if ended == "filter" or getattr(choice.message, "refusal", None):
            return Reply(REFUSED, "filter", model)
        if ended == CUT and may_be_empty:
            return Reply("", CUT, model)
        if ended == CUT:
            raise _NoReply(
                "it spent all of its tokens before it replied, most likely on thinking; raise "
                "evaluation.longest_reply, or set its thinking_tokens or reasoning_effort"
            )
        raise _NoReply(f"it gave no reply, and ended with {choice.finish_reason!r}")


def _ending(completion: Any, limit: int) -> Ending:
    """Tell why a reply ended. Some servers give no reason, or their own word, but count tokens."""
    reason = str(completion.choices[0].finish_reason).lower()
    if reason == "content_filter":
        return "filter"
    spent = getattr(completion.usage, "completion_tokens", None) or 0
    is_cut = reason in OUT_OF_TOKENS or (reason != "stop" and spent >= limit)
    return CUT if is_cut else "stop"
