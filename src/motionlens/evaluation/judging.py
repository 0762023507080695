"""Asking a judge about question-answer pairs. No prompt is sent twice."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event, Lock

from motionlens.core.errors import InputError
from motionlens.core.files import digest_text
from motionlens.core.pairs import Pair, chunks, count_pairs, read_pairs
from motionlens.core.progress import progress_bar

FORMAT = 1  # of the store

Keep = Callable[[str, str], None]  # takes a prompt and its reply
Ask = Callable[[Sequence[str], Keep], None]  # keeps a reply to each prompt, as soon as it has it

_PAIRS_AT_ONCE = 1024


class Store:
    """A store of replies by prompt, in one file: a million would burden a cluster's file system."""

    def __init__(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        self._lock = Lock()
        try:
            self._db = sqlite3.connect(file, 60, isolation_level=None, check_same_thread=False)
            (found,) = self._db.execute("PRAGMA user_version").fetchone()
            if found not in (0, FORMAT):
                raise InputError(f"{file}: its format is {found}, and this release reads {FORMAT}")
            self._db.execute(f"PRAGMA user_version = {FORMAT}")
            self._db.execute("CREATE TABLE IF NOT EXISTS replies (prompt PRIMARY KEY, reply)")
        except sqlite3.Error as error:
            raise InputError(f"{file}: cannot hold the judge's replies ({error})") from error

    def get(self, prompt: str) -> str | None:
        query = "SELECT reply FROM replies WHERE prompt = ?"
        row = self._db.execute(query, [digest_text(prompt)]).fetchone()
        return row[0] if row else None

    def keep(self, prompt: str, reply: str) -> None:
        with self._lock:
            row = digest_text(prompt), reply
            self._db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", row)

    def close(self) -> None:
        self._db.close()


def judge(file: Path, template: str, ask: Ask, store_file: Path, name: str) -> Iterator[Pair]:
    """Yield the file's pairs, each with the reply to its prompt."""
    bar = progress_bar(f"Judging {name}", count_pairs(file))
    with bar, closing(Store(store_file)) as store:
        for pairs in chunks(read_pairs(file), _PAIRS_AT_ONCE):
            prompts = [template.format(question=x.question, answer=x.answer) for x in pairs]
            unanswered = [x for x in dict.fromkeys(prompts) if not (store.get(x) or "").strip()]
            ask(unanswered, store.keep)
            for pair, prompt in zip(pairs, prompts, strict=True):
                yield pair._replace(reply=store.get(prompt))
            bar.update(len(pairs))


def concurrently(reply: Callable[[str], str], concurrency: int) -> Ask:
    """Ask a server in threads. After a failure no call starts, and those under way are kept."""

    def ask(prompts: Sequence[str], keep: Keep) -> None:
        stopped = Event()

        def ask_one(prompt: str) -> None:
            try:
                if not stopped.is_set():
                    keep(prompt, reply(prompt))
            except Exception:
                stopped.set()
                raise

        with ThreadPoolExecutor(concurrency) as pool:
            try:
                list(pool.map(ask_one, prompts))
            finally:
                stopped.set()

    return ask


def in_batches(replies: Callable[[list[str]], list[str]], size: int) -> Ask:
    """Ask a local model in batches of prompts of like length, to spare padding."""

    def ask(prompts: Sequence[str], keep: Keep) -> None:
        for batch in chunks(sorted(prompts, key=len), size):
            for prompt, reply in zip(batch, replies(batch), strict=True):
                keep(prompt, reply)

    return ask
