"""Speed: which of two objects is faster, and whether one speeds up or slows down."""

from motionlens.kinds.declaration import Kind, Question, Wording, channel
from motionlens.kinds.props import Props, heading, line
from motionlens.synth.world import TIMES, World


def draw_pair(props: Props, answer: str) -> World:
    side, fast, ratio = props.rng.uniform((0.18, 0.11, 0.25), (0.24, 0.14, 0.45))
    reaches = [fast, fast * ratio][:: 1 if answer == "first" else -1]
    centres, angles = props.places_apart(2, fast + side / 2), props.rng.uniform(0, 360, 2)
    steps = (reach * heading("right", angle) for reach, angle in zip(reaches, angles, strict=True))
    return props.world(*(props.actor(x, line(centres[x], y), side) for x, y in enumerate(steps)))


def draw_change(props: Props, answer: str) -> World:
    """Go one way faster and faster, or come back along that path slower and slower."""
    side, reach, bend, angle = props.rng.uniform((0.15, 0.14, 0.3, 0), (0.3, 0.2, 0.42, 360))
    path = line(
        props.place(reach * (1 + bend) + side / 2),
        reach * heading("right", angle),
        TIMES + bend * TIMES**2,
    )
    return props.world(props.actor(0, path if answer == "accelerating" else path[::-1], side))


KIND = Kind(
    "Speed",
    [
        Question(
            "faster",
            ("first", "second"),
            draw_pair,
            train=Wording(
                [
                    "Which object moves faster?",
                    "Which is faster?",
                    "Which one has the higher speed?",
                    "Which of the two goes quicker?",
                    "Which object covers more ground?",
                ],
                [("{0}", "{1}"), ("The {0}", "The {1}"), ("The {0} does", "The {1} does")],
            ),
            validation=Wording(
                ["Which of them is the speedier?"], [("It is the {0}", "It is the {1}")]
            ),
            test=Wording(
                ["Which of the two objects travels more rapidly?"],
                [("That is the {0}", "That is the {1}")],
            ),
            practice=2,
            probed_in=[],  # nothing that a model is shown says which object is the first
        ),
        Question(
            "acceleration",
            ("accelerating", "decelerating"),
            draw_change,
            train=Wording(
                [
                    "Does the {0} speed up or slow down?",
                    "How does the {0}'s speed change?",
                    "What happens to its speed?",
                    "Is the {0} accelerating or decelerating?",
                ],
                [
                    ("Faster", "Slower"),
                    ("Speeding up", "Slowing down"),
                    ("Accelerating", "Decelerating"),
                    ("It gets faster", "It gets slower"),
                    ("It hurries more", "It eases off"),
                    ("The speed rises", "The speed drops"),
                    ("It increases", "It decreases"),
                    ("Gaining speed", "Losing speed"),
                    ("It accelerates", "It brakes"),
                ],
            ),
            validation=Wording(
                ["How does its pace develop?"], [("Quicker and quicker", "Slower and slower")]
            ),
            test=Wording(
                ["Over the clip, what does the {0}'s velocity do?"],
                [("It picks up speed", "It slows")],
            ),
            reversal_swaps=[("accelerating", "decelerating")],
            by_flow=channel,
            fewest_frames=3,
            practice=1.5,
        ),
    ],
    place=3,
)
