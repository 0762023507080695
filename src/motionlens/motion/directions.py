"""The eight directions of the image plane, with y downward."""

STEPS = {
    "left": (-1, 0),
    "right": (1, 0),
    "up": (0, -1),
    "down": (0, 1),
    "top-left": (-1, -1),
    "top-right": (1, -1),
    "bottom-left": (-1, 1),
    "bottom-right": (1, 1),
}

_NAMES = {step: name for name, step in STEPS.items()}


def opposite(direction: str) -> str:
    x, y = STEPS[direction]
    return _NAMES[-x, -y]
