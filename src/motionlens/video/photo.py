"""A picture file as a viewer shows it."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from motionlens.core.errors import InputError


def open_photo(path: Path, upright: bool = True, max_pixels: int | None = None) -> Image.Image:
    try:
        with Image.open(path) as image:
            if max_pixels and image.width * image.height > max_pixels:
                raise InputError(f"{path}: is over {max_pixels:,} pixels")
            photo = ImageOps.exif_transpose(image) if upright else image
            if photo.mode in ("I", "F"):
                raise InputError(f"{path}: 32-bit pixels have no known range; save it with 8 or 16")
            if photo.mode.startswith("I;16"):  # Pillow would clip these to white
                photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
            return photo.convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot be read as a photo ({error})") from error
