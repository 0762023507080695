"""Asking a model on a server, through the openai client. No reply is asked for twice."""

import base64
import io
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from threading import Event
from typing import Any

import openai
from PIL import Image

from motionlens.core.errors import InputError
from motionlens.core.example import Example, by_clip
from motionlens.core.files import digest_text, read_json, write_json
from motionlens.core.model_settings import Served, Serving
from motionlens.core.progress import Progress
from motionlens.core.records import Record
from motionlens.core.stages import AskServed
from motionlens.datasets.clips import load_clip
from motionlens.video.clip import Clip

_NO_KEY = "no-key"
_LONGEST_REPLY = 200_000  # characters: more than the most tokens that are asked for
_LONGEST_SIDE = 768  # pixels: servers charge by size, and shrink what is larger


class Server:
    def __init__(self, served: Served, retries: int, may_pay: bool) -> None:
        self._served, self._may_pay = served, may_pay
        # A server without a key gets a dummy, or the client would send it OPENAI_API_KEY.
        self._key = os.environ.get(served.key_variable or "") or _NO_KEY
        self._client = openai.OpenAI(base_url=served.url, api_key=self._key, max_retries=retries)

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
        """`store` keeps each reply, under the digest of its request."""
        stored = store / f"{digest_text(json.dumps(request))}.json"
        if not stored.exists():
            write_json(stored, self.ask(request))
        return str(read_json(stored))

    def ask(self, request: dict[str, Any]) -> str:
        if self._served.paid and not self._may_pay:
            raise InputError(f"{self._served.url}: calls cost money; set allow_paid_calls: true")
        if self._served.key_variable and self._key == _NO_KEY:
            raise InputError(f"{self._served.url}: put its key in {self._served.key_variable}")
        try:
            completion = self._client.chat.completions.create(**request)
        except openai.APIError as error:
            # Not chained: some servers repeat the key in their refusal.
            cause = " ".join(str(error).replace(self._key, "[key]").split())[:300]
            raise InputError(f"{self._served.url}: {self._served.model}: {cause}") from None
        if not hasattr(completion, "choices"):
            raise InputError(f"{self._served.url}: does not answer in OpenAI's chat protocol")
        message = completion.choices[0].message if completion.choices else None
        reply = (message and message.content) or ""  # a filtered reply is scored as unparsed
        if len(reply) > _LONGEST_REPLY:
            raise InputError(f"{self._served.url}: a reply has over {_LONGEST_REPLY:,} characters")
        return reply


def ask_served(
    examples: Sequence[Example], stage: AskServed, serving: Serving, store: Path, may_pay: bool
) -> list[Record]:
    server, stopped = Server(stage.served, serving.retries, may_pay), Event()

    def ask(group: list[Example]) -> list[Record]:
        clip = load_clip(group[0].source)
        frames, records = _as_images(clip), []
        for example in group:
            if stopped.is_set():
                break
            text = f"These are {len(frames)} frames of a video, in order.\n"
            text += example.text_at(clip.times)
            content = [*frames, {"type": "text", "text": text}]
            reply = server.reply(server.request(content, stage.max_new_tokens), store)
            records.append(Record.of(example, reply, clip.times, digest_text(text)[:16]))
        return records

    pool = ThreadPoolExecutor(serving.concurrency)
    jobs = [pool.submit(ask, group) for group in by_clip(examples)]
    progress = Progress(f"Asking {stage.name}", len(jobs))
    try:
        for done, job in enumerate(as_completed(jobs), start=1):
            job.result()
            progress.update(done)
    finally:  # calls under way are paid for, so their replies are awaited and stored
        stopped.set()
        pool.shutdown(cancel_futures=True)
    return [record for job in jobs for record in job.result()]


def _as_images(clip: Clip) -> list[dict[str, Any]]:
    parts = []
    for frame in clip.frames:
        image, jpeg = Image.fromarray(frame), io.BytesIO()
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        image.save(jpeg, "JPEG", quality=90)
        url = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
        parts.append({"type": "image_url", "image_url": {"url": url}})
    return parts
