"""A shard is one of several jobs that share a stage's work."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from motionlens.core.errors import InputError

T = TypeVar("T")


class Shard(NamedTuple):
    number: int  # from 1
    total: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"(\d{1,6})-of-(\d{1,6})", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(f"--shard: must be like 2-of-5, not {text!r}")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.number}-of-{self.total}"

    @property
    def report(self) -> str:
        """The file, in the stage's folder, that says that this shard is done and how it ran."""
        return f"shards/{self}.json"

    def of(self, items: Sequence[T]) -> Sequence[T]:
        """Take every nth item, so that long videos, which come together, are spread evenly."""
        return items[self.number - 1 :: self.total]


WHOLE = Shard(1, 1)


def shards(total: int) -> list[Shard]:
    return [Shard(number, total) for number in range(1, total + 1)]
