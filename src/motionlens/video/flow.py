"""Optical flow: how far what is at each place of a clip travels, told from its pixels alone.

Distances are fractions of the frame's side, which is the square root of its area, with y downward.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from motionlens.video.clip import sample_evenly
from motionlens.video.film import Film
from motionlens.video.timeline import Pixels

Field = NDArray[np.float32]  # (..., H, W, 2): a vector (x, y) at each place
Grey = NDArray[np.uint8]
Mismatch = NDArray[np.float32]  # (H, W), in grey levels

_FEWEST_STEPS, _LONGEST_STRIDE = 7, 8  # of the first, coarse pass over a clip's frames
_LONGEST_STEP = 4.0  # pixels: a step with faster motion is halved
_UNEXPLAINED = 0.4  # so is one whose flow leaves this share of the change unexplained
_NOISE, _CLEAR = 1.5, 6.0  # grey levels of change
_BLUR = (7, 7)
_BACKGROUND_FRAMES = 9
_BLOCKS, _VOTE, _CAMERA_SHARE = 16, 0.5, 0.4  # blocks a side; grey levels; share of the rim's
_AT_REST = np.zeros(2, np.float32)


class Step(NamedTuple):
    """The motion from one frame to a later one, in pixels."""

    middle: float  # between two sampled frames, from 0 to 1
    frames: int  # how many it spans
    flow: Field  # without the camera's shift, and weighed by its evidence
    raw: Field  # without the camera's shift
    evidence: Mismatch  # from 0 to 1
    camera: Field  # the shift (x, y) of the whole picture


def optical_flow(
    film: Film,
    order: Sequence[int],
    describe: Callable[[Sequence[Step]], Iterable[Field]] | None = None,
) -> Field:
    """Measure the motion around each of the sampled frames, when they are played in `order`.

    Between neighbours it follows the film, forwards or backwards. Any other pair is a cut.
    The camera's own shift is left out. `describe` may turn the steps into wider fields.
    """
    frames = _in_grey(film.frames)
    meter, steps = _Meter(frames), list[tuple[int, Step]]()
    stride = min(max((len(frames) - 1) // _FEWEST_STEPS, 1), _LONGEST_STRIDE)
    for at, (one, other) in enumerate(pairwise(order)):
        start, end = film.shown[one], film.shown[other]
        way = 1 if end >= start else -1
        played = range(start, end + way, way) if abs(other - one) == 1 else [start, end]
        steps += [(at, step) for step in meter.steps([frames[index] for index in played], stride)]
    found = [step.flow for _, step in steps]
    if describe and steps:
        steps.sort(key=lambda item: (item[0], item[1].middle))
        found = list(describe([step for _, step in steps]))
    fields = np.zeros(
        (len(order), *frames[0].shape, found[0].shape[-1] if found else 2), np.float32
    )
    for (at, step), field in zip(steps, found, strict=True):
        later = np.sign(step.middle - 0.5) / 2 + 0.5  # a step counts for the nearer frame
        fields[at] += (1 - later) * field
        fields[at + 1] += later * field
    return fields / np.float32(frames[0].size ** 0.5)


def steps_through(frames: Sequence[Pixels], stride: int) -> list[Step]:
    """Measure the steps from the first of some frames to the last, in order."""
    grey = _in_grey(frames)
    return sorted(_Meter(grey).steps(grey, stride), key=lambda step: step.middle)


def _in_grey(frames: Sequence[Pixels]) -> list[Grey]:
    """Mix the colours so that change shows most: in plain grey, red can cross green unseen."""
    colours = np.array(frames, np.float32)
    changes = np.diff(colours[:, ::2, ::2], axis=0).reshape(-1, 3).astype(np.float64)
    mix = np.linalg.eigh(changes.T @ changes)[1][:, -1]
    mix = (mix / np.abs(mix).sum()).astype(np.float32)
    return list((colours @ mix - 255 * mix.clip(max=0).sum()).round().astype(np.uint8))


class _Match(NamedTuple):
    """Two frames, the flow between them, and how much they differ without it and with it."""

    before: Grey
    after: Grey
    flow: Field
    change: Mismatch
    residual: Mismatch

    @property
    def unexplained(self) -> float:
        """The share of the clear changes that the flow does not undo."""
        clear = self.change > _CLEAR
        return float((self.residual[clear] - _NOISE).sum() / max(self.change[clear].sum(), 1))


class _Meter:
    """A wrapper of OpenCV's DIS flow, whose buffers threads cannot share."""

    def __init__(self, frames: Sequence[Grey]) -> None:
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        some = [frames[index] for index in sample_evenly(len(frames), _BACKGROUND_FRAMES)]
        self._background = np.median(some, axis=0).astype(np.uint8)

    def steps(self, frames: Sequence[Grey], stride: int) -> Iterator[Step]:
        """Yield the steps from the first frame to the last, in any order.

        Slow motion is lost in the noise of short steps, and fast motion is lost between long
        ones. So steps begin `stride` frames long, and are halved until flow can follow them.
        """
        last = len(frames) - 1
        cuts = np.linspace(0, last, -(-last // stride) + 1).round().astype(int)
        waiting = list(pairwise(cuts.tolist()))
        while waiting:
            start, end = waiting.pop()
            if (step := self._step(frames[start], frames[end], end - start == 1)) is None:
                waiting += pairwise([start, (start + end) // 2, end])
            else:
                yield step._replace(middle=(start + end) / 2 / last, frames=end - start)

    def _step(self, before: Grey, after: Grey, is_shortest: bool) -> Step | None:
        """Return the flow from one frame to the next, or None if shorter steps should be tried."""
        if _mismatch(before, after, _AT_REST).max() <= _NOISE:
            none = np.zeros((*before.shape, 2), np.float32)
            return Step(0, 0, none, none, none[..., 0], _AT_REST)
        match, camera = self._match(before, after), _AT_REST
        shift = np.median(match.flow[::4, ::4], axis=(0, 1))
        if _is_the_camera(match.change, panned := _mismatch(before, after, shift)):
            match, camera = match._replace(change=panned), shift
        if match.unexplained > _UNEXPLAINED:
            if not is_shortest:
                return None
            if camera is _AT_REST:  # DIS loses a small, fast thing among the background's details
                alone = self._match(*map(self._foreground, (before, after)))
                match = min(match, alone, key=lambda match: match.unexplained)
        raw, evidence = match.flow - camera, _evidence(match, camera)
        step = Step(0, 0, raw * evidence, raw, evidence.max(axis=-1), camera)
        return step if is_shortest or np.abs(step.flow).max() <= _LONGEST_STEP else None

    def _match(self, before: Grey, after: Grey) -> _Match:
        flow = self._dis.calc(before, after, None)  # type: ignore[call-overload]
        change, residual = (_mismatch(before, after, each) for each in (_AT_REST, flow))
        return _Match(before, after, flow, change, residual)

    def _foreground(self, frame: Grey) -> Grey:
        return np.asarray(cv2.GaussianBlur(cv2.absdiff(frame, self._background), (0, 0), 1))


def _evidence(match: _Match, camera: Field) -> Field:
    """Rate each component of the flow from 0 to 1, by how much worse the match is without it.

    Flow is a guess where nothing changed, along a straight edge, and where only the light did.
    """
    without = [np.where(axis, camera, match.flow) for axis in np.eye(2, dtype=bool)]
    worse = [np.minimum(match.change, _mismatch(match.before, match.after, x)) for x in without]
    gain = np.stack(worse, axis=-1) - match.residual[..., None]
    return np.asarray(np.clip((gain - _NOISE) / (_CLEAR - _NOISE), 0, 1), np.float32)


def _mismatch(before: Grey, after: Grey, flow: Field) -> Mismatch:
    """Measure how the frames differ around each pixel, once `flow` and the exposure are undone."""
    if flow is not _AT_REST:
        rows, columns = _places(*before.shape)
        x, y = columns + flow[..., 0], rows + flow[..., 1]
        after = np.asarray(cv2.remap(after, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))
    difference = after.astype(np.float32) - before
    return np.asarray(cv2.blur(np.abs(difference - np.median(difference[::4, ::4])), _BLUR))


@lru_cache(maxsize=8)
def _places(height: int, width: int) -> NDArray[np.float32]:
    return np.indices((height, width), np.float32)


def _is_the_camera(change: Mismatch, panned: Mismatch) -> bool:
    """Whether a shift fits the frame's rim. A large object's shift fits only its middle."""
    gain = cv2.resize(change - panned, (_BLOCKS, _BLOCKS), interpolation=cv2.INTER_AREA)
    rim = np.concatenate([gain[0], gain[-1], gain[1:-1, 0], gain[1:-1, -1]])
    moved, stayed = (rim > _VOTE).mean(), (rim < -_VOTE).mean()
    return bool(moved >= _CAMERA_SHARE and moved > 2 * stayed)
