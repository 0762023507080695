"""Depth: whether an object comes closer or goes away."""

from motionlens.kinds.declaration import Kind, Question, Wording, channel
from motionlens.kinds.props import Props, line
from motionlens.synth.world import TIMES, World


def draw(props: Props, answer: str) -> World:
    side, growth, *drift = props.rng.uniform((0.18, 1.2, -0.04, -0.04), (0.42, 1.45, 0.04, 0.04))
    times = TIMES if answer == "approaching" else -TIMES
    centre = props.place(0.04 + side * growth / 2)
    return props.world(props.actor(0, line(centre, drift, times), side * growth**times))


KIND = Kind(
    "Depth",
    [
        Question(
            "depth",
            ("approaching", "receding"),
            draw,
            train=Wording(
                [
                    "Is the {0} approaching or receding?",
                    "Does the {0} come closer or move away?",
                    "How does the {0} move relative to the camera?",
                    "How does its distance change?",
                ],
                [
                    ("Closer", "Farther"),
                    ("Approaching", "Receding"),
                    ("Toward the camera", "Away from the camera"),
                    ("It comes closer", "It moves away"),
                    ("It comes at the viewer", "It leaves the viewer behind"),
                    ("Coming forward", "Going back"),
                    ("It closes in", "It withdraws"),
                    ("To the foreground", "To the background"),
                    ("Getting nearer", "Getting further away"),
                    ("It grows", "It shrinks"),
                ],
            ),
            validation=Wording(
                ["In depth, where is the {0} going?"], [("Drawing near", "Backing away")]
            ),
            test=Wording(
                ["What does the {0} do along the line of sight?"],
                [("It advances towards us", "It retreats into the distance")],
            ),
            reversal_swaps=[("approaching", "receding")],
            by_flow=channel,
            practice=1.5,
        )
    ],
    place=4,
)
