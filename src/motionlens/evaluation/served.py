"""Asking a model on a server, through the openai client. No reply is asked for twice."""

import base64
import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from threading import Event
from typing import Any

from PIL import Image

from motionlens.core.example import Example, by_clip
from motionlens.core.files import digest_text
from motionlens.core.model_settings import Serving
from motionlens.core.progress import Progress
from motionlens.core.records import Record
from motionlens.core.stages import AskServed
from motionlens.datasets.clips import load_clip
from motionlens.evaluation.server import Server
from motionlens.video.clip import Clip

_LONGEST_SIDE = 768  # pixels: servers charge by size, and shrink what is larger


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
