"""Cutting an object out of a photo along its mask."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# Smaller or thinner objects are unrecognisable once they are scaled to the scene.
MIN_SIDE = 32
MIN_FILL = 0.3
USABLE = f"at least {MIN_SIDE} pixels a side, filling {MIN_FILL:.0%} of its box"


def cut_out(photo: Image.Image, mask: NDArray[np.bool_]) -> Image.Image | None:
    """Return the masked object as a tight RGBA image, or None if it is too small or thin."""
    alpha = Image.fromarray(mask).convert("L")
    box = alpha.getbbox()
    if box is None:
        return None
    cutout = photo.crop(box)
    cutout.putalpha(alpha.crop(box))
    usable = min(cutout.size) >= MIN_SIDE and mask.sum() >= MIN_FILL * np.prod(cutout.size)
    return cutout if usable else None
