"""The spans in which a thing goes clearly in one direction, from its steps between frames."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from motionlens.motion.directions import STEPS

_SHORTEST, _LONGEST = 0.5, 3  # seconds
_LEAST_TRAVEL = 0.1  # of the frame's side
_SWERVE = np.radians(35)  # of a step from the way so far
_OFF_AXIS, _OFF_DIAGONAL = np.radians(18), np.radians(12)  # any way between is left unnamed
_CAMERA_SHARE = 0.25  # of the travel. Shake adds up to less, and a pan to more


class Move(NamedTuple):
    """A thing's step from one frame to a later one, as x + iy in sides of the frame."""

    first: int
    last: int
    seconds: float
    step: complex
    camera: complex = 0


class Heading(NamedTuple):
    first: int
    last: int
    direction: str


def headings(moves: Iterable[Move]) -> Iterator[Heading]:
    """Yield the clear spans of some moves, which are in order. A missing move ends a span."""
    run: list[Move] = []
    for move in moves:
        if run and not _continues(run, move):
            yield from _named(run)
            run = []
        run.append(move)
    yield from _named(run)


def _continues(run: Sequence[Move], move: Move) -> bool:
    so_far, seconds = sum(x.step for x in run), sum(x.seconds for x in run)
    is_straight = bool(so_far and move.step) and abs(np.angle(move.step / so_far)) <= _SWERVE
    return move.first == run[-1].last and seconds < _LONGEST and is_straight


def _named(run: Sequence[Move]) -> Iterator[Heading]:
    travel, camera = sum(x.step for x in run), sum(x.camera for x in run)
    is_long = sum(x.seconds for x in run) >= _SHORTEST and abs(travel) >= _LEAST_TRAVEL
    if is_long and abs(camera) <= _CAMERA_SHARE * abs(travel):
        for name, (x, y) in STEPS.items():
            if abs(np.angle(travel / complex(x, y))) <= (_OFF_DIAGONAL if x and y else _OFF_AXIS):
                yield Heading(run[0].first, run[-1].last, name)
