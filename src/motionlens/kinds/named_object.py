"""Named object: which way one of two or three movers goes. Flow cannot tell which is meant."""

from motionlens.core.modirect import CARDINALS
from motionlens.kinds.declaration import Kind, Question, Wording
from motionlens.kinds.props import Props, heading, line
from motionlens.synth.phrasings import PHRASINGS
from motionlens.synth.world import World

BOTH_AXES = [("left", "right"), ("up", "down")]


def draw(props: Props, answer: str) -> World:
    """Send the others other ways, so that the flow as a whole gives little away."""
    count, (side, reach) = props.rng.integers(2, 4), props.rng.uniform((0.18, 0.09), (0.24, 0.12))
    turns = [0, *props.rng.permutation([90, 180, 270])]
    actors = (
        props.actor(number, line(centre, reach * heading(answer, turns[number])), side)
        for number, centre in enumerate(props.places_apart(int(count), reach + side / 2))
    )
    return props.world(*actors)


KIND = Kind(
    "Named object",
    [
        Question(
            "named_way",
            CARDINALS,
            draw,
            train=Wording(
                [x.format(thing="{0}") for x in PHRASINGS["train"].questions if "{thing}" in x],
                PHRASINGS["train"].vocabularies[:12],  # those that name one end
            ),
            validation=Wording(
                [
                    "Watch the {0}. Where is it off to?",
                    "Along which direction is the {0} displaced?",
                ],
                PHRASINGS["validation"].vocabularies[::2],
            ),
            test=Wording(
                [
                    "What course does the {0} take over the clip?",
                    "Which best matches how the {0} travels?",
                ],
                PHRASINGS["test"].vocabularies[::3],  # none that has it cross the frame
            ),
            reversal_swaps=BOTH_AXES,
            mirror_swaps=BOTH_AXES[:1],
            practice=4,
            probed_in=["readout"],
        )
    ],
    place=2,
)
