"""What optical flow tells beyond a direction: growth, turning, changes of speed, and the camera.

Each step's moving regions are fitted with a shift, a growth and a turn. All are measured as the
distance that they carry a region's pixels, so that they can be weighed against each other.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from motionlens.video.flow import Field, Step

# The components that follow (x, y) in a detailed field.
GROWTH, TURN, ACCELERATION, FASTER, SLOWER, PAN, TILT, ZOOM = range(2, 10)
WIDTH = 10

_EVIDENT = 0.3  # of the flow's evidence
_JOINED = np.ones((9, 9), np.uint8)  # pixels: the edges of one plain object are one region
_SMALLEST = 30  # pixels of a region
_RIM = 5 / 12  # of the frame's side: a zoom is how far it carries a place so far from the middle
_LEAD = 1.5  # one region is faster than another only by this factor


class _Region(NamedTuple):
    mask: NDArray[np.bool_]
    shift: complex
    growth: float
    turn: float  # clockwise


def details(steps: Sequence[Step], times: Sequence[float]) -> Iterator[Field]:
    """Yield a detailed field (H, W, WIDTH) for each step. `times` are those of the frames."""
    earlier: list[_Region] = []
    for step, before in zip(steps, [steps[0], *steps], strict=False):
        field, (pan, change) = np.zeros((*step.evidence.shape, WIDTH), np.float32), step.camera
        field[..., :2], field[..., PAN : TILT + 1] = step.flow, (-pan.real, -pan.imag)
        field[..., ZOOM] = change.real * _RIM * step.evidence.size**0.5
        regions = list(_regions(step))
        earlier = earlier if before.last == step.first else []  # a cut lies between them
        speeds = [abs(region.shift) for region in regions]
        for region, speed in zip(regions, speeds, strict=True):
            values = np.zeros(WIDTH, np.float32)
            values[GROWTH], values[TURN] = region.growth, region.turn
            values[FASTER] = speed * (speed == max(speeds) > _LEAD * min(speeds))
            values[SLOWER] = max(speeds) * (_LEAD * speed < max(speeds))
            last = max(earlier, key=lambda x: (x.mask & region.mask).sum(), default=None)
            if last and (last.mask & region.mask).any():
                now, then = (abs(times[x.last] - times[x.first]) for x in (step, before))
                shift = last.shift * now / then
                values[ACCELERATION] = speed - abs(shift)
                values[TURN] += (shift.conjugate() * region.shift).imag / max(
                    speed, abs(shift), 1e-6
                )
            field[region.mask] += values
        earlier = regions
        yield field


def _regions(step: Step) -> Iterator[_Region]:
    joined = cv2.morphologyEx((step.evidence > _EVIDENT).astype(np.uint8), cv2.MORPH_CLOSE, _JOINED)
    count, labels = cv2.connectedComponents(joined)
    for label in range(1, count):
        if (mask := labels == label).sum() >= _SMALLEST:
            yield _Region(mask, *_fit(step, mask))


def _fit(step: Step, mask: NDArray[np.bool_]) -> tuple[complex, float, float]:
    """Fit a shift, a growth and a turn to the flow under a mask, by weighted least squares."""
    (rows, columns), weights = mask.nonzero(), step.evidence[mask] + 1e-6
    places, flow = columns + 1j * rows, step.raw[mask] @ [1, 1j]
    places = places - np.average(places, weights=weights)
    radius = np.sqrt(np.average(np.abs(places) ** 2, weights=weights))
    change = np.average(places.conj() * flow, weights=weights) / radius
    return complex(np.average(flow, weights=weights)), float(change.real), float(change.imag)
