"""Cues on a frame's four edges: the visual prompts of appendix D.2.1 of arXiv 2605.22823."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from motionlens.video.clip import Clip

EDGE_COLOURS = {"up": "red", "down": "blue", "left": "green", "right": "yellow"}

_BAND = 0.08  # of the frame's shorter side


def with_edges(clip: Clip, edges: str) -> Clip:
    """Draw `coloured` or `lettered` edges over the frames, which keep their size."""
    overlay = np.asarray(_overlay(clip.frame_size, edges))
    return replace(clip, frames=np.where(overlay[..., 3:] > 0, overlay[..., :3], clip.frames))


def _overlay(size: tuple[int, int], edges: str) -> Image.Image:
    (width, height), band = size, max(2, round(_BAND * min(size)))
    overlay = Image.new("RGBA", size)
    places = {  # each band's length, corner and turn
        "left": (height, (0, 0), 90),
        "right": (height, (width - band, 0), -90),
        "up": (width, (0, 0), 0),
        "down": (width, (0, height - band), 0),
    }
    for side, (length, corner, turn) in places.items():
        colour = EDGE_COLOURS[side] if edges == "coloured" else "white"
        strip = Image.new("RGBA", (length, band), colour)
        if edges == "lettered":
            font, middle = ImageFont.load_default(0.85 * band), (length / 2, band / 2)
            ImageDraw.Draw(strip).text(middle, side.capitalize(), "black", font, anchor="mm")
        overlay.paste(strip.rotate(turn, expand=True), corner)
    return overlay
