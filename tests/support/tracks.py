"""Things that move, drawn as a video and written as a file of tracks."""

import json

import numpy as np
from PIL import Image

from support.moving import pattern
from support.videos import write

SIZE = 160, 120


def walk(start, step, size=(16, 16), frames=range(11)):
    """Return a thing's boxes by frame, as left, top, width and height."""
    return {at: (start[0] + step[0] * at, start[1] + step[1] * at, *size) for at in frames}


def drawn(things, frames=11, size=SIZE, pan=0):
    """Draw each thing over those before it. The camera pans right by `pan` pixels a frame."""
    (width, height), edge = size, 200
    ground = pattern(0, height, width + pan * frames) // 2 + 40
    video = np.zeros((frames, height + 2 * edge, width + 2 * edge, 3), np.uint8)
    for at, frame in enumerate(video):
        frame[edge:-edge, edge:-edge] = ground[:, pan * at :][:, :width]
        for number, boxes in enumerate(things, start=1):
            if at in boxes:
                x, y, w, h = np.round(boxes[at]).astype(int) + np.array([edge, edge, 0, 0])
                frame[y : y + h, x : x + w] = pattern(number, h, w)
    return video[:, edge:-edge, edge:-edge]


def filmed(path, frames, fps=10, **more):
    return write(path, list(frames), fps=fps, options={"preset": "ultrafast", "crf": "12"}, **more)


def pictured(folder, frames, numbers=None, name="{:06}.png"):
    folder.mkdir(parents=True)
    for number, frame in zip(numbers or range(1, len(frames) + 1), frames, strict=True):
        Image.fromarray(frame).save(folder / name.format(number), compress_level=1)
    return folder


def mot(things, first=1, tails=None, ids=None):
    """`tails` are the columns after each thing's box."""
    tails, ids = tails or ["1,1,1"] * len(things), ids or range(1, len(things) + 1)
    return "".join(
        f"{at + first},{number},{','.join(map(str, box))},{tail}\n"
        for number, boxes, tail in zip(ids, things, tails, strict=True)
        for at, box in boxes.items()
    )


def seqinfo(**stated):
    return "[Sequence]\n" + "".join(f"{key}={value}\n" for key, value in stated.items())


def cvat(things, meta="", size=SIZE, label="car"):
    box = '<box frame="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}" outside="0"/>'.format
    tracks = "".join(
        f'<track id="{number}" label="{label}">'
        + "".join(box(at, x, y, x + w, y + h) for at, (x, y, w, h) in boxes.items())
        + "</track>"
        for number, boxes in enumerate(things)
    )
    stated = "<original_size><width>{}</width><height>{}</height></original_size>".format(*size)
    return f"<annotations><meta><task>{meta}{stated}</task></meta>{tracks}</annotations>"


def coco(things, image=lambda at: {"frame_id": at}, category=None, **video):
    frames = sorted({at for boxes in things for at in boxes})
    document = {
        "videos": [{"id": 7, "name": "video.mp4", **video}],
        "images": [{"id": at, "video_id": 7, **image(at)} for at in frames],
        "annotations": [
            {"image_id": at, "track_id": number, "category_id": 1, "bbox": box}
            for number, boxes in enumerate(things)
            for at, box in boxes.items()
        ],
        "categories": [{"id": 1, "name": "car", **(category or {})}],
    }
    return json.dumps(document)


def saved(file, text, encoding="utf-8"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding)
    return file
