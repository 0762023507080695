"""Camera: how it moves, whether it is what moves, and which way an object goes while it does."""

import numpy as np
from numpy.typing import ArrayLike

from motionlens.core.modirect import CARDINALS
from motionlens.kinds.declaration import Kind, Question, Totals, Wording, channel
from motionlens.kinds.props import Props, heading, line
from motionlens.synth.phrasings import PHRASINGS
from motionlens.synth.world import TIMES, View, World

MOVES = ("pan left", "pan right", "tilt up", "tilt down", "zoom in", "zoom out")
_OPPOSITES = list(zip(MOVES[::2], MOVES[1::2], strict=True))


def views(step: ArrayLike = (0, 0), zoom: float = 1) -> list[View]:
    columns = np.column_stack([line((0.5, 0.5), step), zoom**TIMES]).round(5)
    return list(map(View._make, columns.tolist()))


def draw_move(props: Props, answer: str) -> World:
    side, reach, zoom = props.rng.uniform((0.15, 0.08, 1.12), (0.3, 0.16, 1.25))
    actor, way = props.actor(0, props.place(0.3), side), answer.split()[1]
    zoom = {"in": zoom, "out": 1 / zoom}.get(way, 1)
    return props.world(actor, views=views(reach * heading(way), zoom))


def draw_mover(props: Props, answer: str) -> World:
    """Carry the object across the picture in the same way, by moving it or the camera."""
    side, reach, angle = props.rng.uniform((0.15, 0.08, 0), (0.3, 0.16, 360))
    centre, step = props.place(reach + side / 2), reach * heading("right", angle)
    if answer == "object":
        return props.world(props.actor(0, line(centre, step), side))
    return props.world(props.actor(0, centre, side), views=views(-step))


def draw_way(props: Props, answer: str) -> World:
    """Move the camera any way, often faster than the object, whose way over the ground counts."""
    side, reach, pan, angle = props.rng.uniform((0.18, 0.09, 0.08, 0), (0.28, 0.14, 0.16, 360))
    path = line(props.place(reach + pan + side / 2), reach * heading(answer))
    return props.world(props.actor(0, path, side), views=views(pan * heading("right", angle)))


def mover_by_flow(totals: Totals, answer: str) -> float:
    return sum(totals[name] for name in (MOVES if answer == "camera" else CARDINALS))


def moves(sideways: str, upright: str, zoom: str) -> list[str]:
    forms = sideways, sideways, upright, upright, zoom, zoom
    return [form.format(move.split()[1]) for form, move in zip(forms, MOVES, strict=True)]


KIND = Kind(
    "Camera",
    [
        Question(
            "camera_move",
            MOVES,
            draw_move,
            train=Wording(
                [
                    "How does the camera move?",
                    "What is the camera doing?",
                    "What kind of camera motion is this?",
                    "Which way does the camera go?",
                ],
                [
                    moves("Pan {}", "Tilt {}", "Zoom {}"),
                    moves("It pans {}", "It tilts {}", "It zooms {}"),
                    moves("Panning to the {}", "Tilting {}ward", "Zooming {}"),
                    moves("Camera moves {}", "Camera moves {}", "Camera zooms {}"),
                    moves("Swinging {}ward", "Swinging {}ward", "Zoom-{}"),
                    moves("To the {}", "Straight {}", "Zooms {}"),
                ],
            ),
            validation=Wording(
                ["How does the shot change?"],
                [moves("It turns to the {}", "It looks {}", "The lens zooms {}")],
            ),
            test=Wording(
                ["Describe the camerawork."], [moves("A {}ward pan", "A tilt {}wards", "A zoom {}")]
            ),
            reversal_swaps=_OPPOSITES,
            mirror_swaps=_OPPOSITES[:1],
            by_flow=channel,
            practice=3,
            needs_detail=True,
        ),
        Question(
            "mover",
            ("camera", "object"),
            draw_mover,
            train=Wording(
                [
                    "Is it the camera or the {0} that moves?",
                    "What is moving?",
                    "What causes the motion in this video?",
                ],
                [
                    ("Camera", "Object"),
                    ("The camera", "The {0}"),
                    (
                        "The camera does, and the {0} is still",
                        "The {0} does, and the camera is still",
                    ),
                    ("The whole view", "Just the thing"),
                    ("The camera moves", "The object moves"),
                    ("Camera motion", "Object motion"),
                ],
            ),
            validation=Wording(["Which is in motion here?"], [("Only the camera", "Only the {0}")]),
            test=Wording(
                ["Why does the {0} shift in the picture?"],
                [("Because the camera is moving", "Because it is itself moving")],
            ),
            by_flow=mover_by_flow,
            needs_detail=True,
        ),
        Question(
            "way_over_ground",
            CARDINALS,
            draw_way,
            train=Wording(
                [
                    "Which way does the {0} move over the ground?",
                    "Relative to the background, where is the {0} going?",
                    "The camera moves. Which way does the {0} itself go?",
                ],
                PHRASINGS["train"].vocabularies[:12],  # those that name one end
            ),
            validation=Wording(
                ["Within the scene, where is the {0} off to?"],
                PHRASINGS["validation"].vocabularies[::2],
            ),
            test=Wording(
                ["Leaving the camera's motion aside, what course does the {0} take?"],
                PHRASINGS["test"].vocabularies[::3],
            ),
            reversal_swaps=[("left", "right"), ("up", "down")],
            mirror_swaps=[("left", "right")],
            by_flow=channel,
            needs_detail=True,
        ),
    ],
    place=6,
)
