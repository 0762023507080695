"""The types of question: Table 7's twelve, and SynBench's four."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from numpy.random import Generator

from motionlens.core.modirect import CARDINALS
from motionlens.motion.directions import STEPS, opposite
from motionlens.synth import wording
from motionlens.synth.scene import Primitive, Scene, Texture
from motionlens.synth.shapes import COLOURS, SHAPES

T = TypeVar("T")


class Question(NamedTuple):
    """The fields of an Example that follow its task, in that order."""

    text: str
    answer: str
    options: tuple[str, ...] = ()
    lettered: bool = False


def pick(rng: Generator, items: Sequence[T]) -> T:
    return items[int(rng.integers(len(items)))]


def _word(text: str, answer: str, options: Sequence[str]) -> Question:
    return Question(text, answer.capitalize(), tuple(option.capitalize() for option in options))


def _mcq(rng: Generator, text: str, answer: str, options: Sequence[str]) -> Question:
    shuffled = [options[index] for index in rng.permutation(len(options))]
    return _word(text, answer, shuffled)._replace(lettered=True)


def _primitive(scene: Scene) -> Primitive:
    assert isinstance(scene.sprite, Primitive), "a cut-out has no named shape or colour"
    return scene.sprite


def _thing(scene: Scene) -> str:
    return f"{_primitive(scene).colour} {_primitive(scene).shape}"


def direction_mcq9(scene: Scene, rng: Generator) -> Question:
    answer = scene.direction or wording.STATIONARY
    return _mcq(rng, pick(rng, wording.DIRECTION), answer, [*STEPS, wording.STATIONARY])


def direction_mcq5(scene: Scene, rng: Generator) -> Question:
    answer = scene.direction or wording.STATIONARY
    return _mcq(rng, pick(rng, wording.DIRECTION), answer, [*CARDINALS, wording.STATIONARY])


def direction_open(scene: Scene, rng: Generator) -> Question:
    text = pick(rng, wording.DIRECTION)
    if scene.direction is None:
        return Question(text, pick(rng, wording.STAYS))
    heading = wording.HEADINGS[scene.direction]
    return Question(text, pick(rng, wording.MOVES).format(heading=heading))


def description(scene: Scene, rng: Generator) -> Question:
    manner = wording.MANNERS[scene.motion].format(
        heading=wording.HEADINGS.get(scene.direction or ""),
        sense=wording.SENSES[bool(scene.clockwise)],
    )
    return Question(pick(rng, wording.DESCRIPTION), f"The {_thing(scene)} {manner}.")


def appearance_of(scene: Scene) -> dict[str, str]:
    """Name the object (`thing`) and its background (`ground`)."""
    assert isinstance(scene.background, Texture), "a photo has no named texture"
    thing = ("an " if _thing(scene)[0] in "aeiou" else "a ") + _thing(scene)
    return {"thing": thing, "ground": wording.GROUNDS[scene.background.name]}


def appearance(scene: Scene, rng: Generator) -> Question:
    text = pick(rng, wording.APPEARANCE)
    return Question(text, pick(rng, wording.LOOKS).format(**appearance_of(scene)))


def _location(scene: Scene, rng: Generator) -> tuple[str, str]:
    moment, frame = pick(rng, [("start", 0), ("end", -1)])
    column, row = (
        int(3 * (corner + side / 2) / scene.size)
        for corner, side in zip(scene.path[frame], scene.extent, strict=True)
    )
    return pick(rng, wording.LOCATION).format(moment=moment), wording.REGIONS[row][column]


def location_mcq(scene: Scene, rng: Generator) -> Question:
    return _mcq(rng, *_location(scene, rng), [name for row in wording.REGIONS for name in row])


def location_open(scene: Scene, rng: Generator) -> Question:
    text, region = _location(scene, rng)
    return Question(text, f"It is in the {region} of the frame.")


def move_or_not_mcq(scene: Scene, rng: Generator) -> Question:
    answer = "no" if scene.motion == "static" else "yes"
    return _mcq(rng, pick(rng, wording.MOVE_OR_NOT), answer, ["yes", "no"])


def move_or_not_open(scene: Scene, rng: Generator) -> Question:
    answer = "No, it stays still." if scene.motion == "static" else "Yes, it moves."
    return Question(pick(rng, wording.MOVE_OR_NOT), answer)


def trajectory_mcq(scene: Scene, rng: Generator) -> Question:
    # The four round trips of its own kind, so that the options do not hint at the answer.
    alike = [name for name in STEPS if (name in CARDINALS) == (scene.direction in CARDINALS)]
    trips = {name: f"{name}, then {opposite(name)}" for name in alike}
    answer = trips[str(scene.direction)]
    return _mcq(rng, pick(rng, wording.TRAJECTORY), answer, list(trips.values()))


def rotation_mcq(scene: Scene, rng: Generator) -> Question:
    sense = wording.SENSES[bool(scene.clockwise)]
    return _mcq(rng, pick(rng, wording.ROTATION), sense, list(wording.SENSES.values()))


def rotation_open(scene: Scene, rng: Generator) -> Question:
    sense = wording.SENSES[bool(scene.clockwise)]
    return Question(pick(rng, wording.ROTATION), f"It circles {sense}.")


def direction_mcq4(scene: Scene, rng: Generator) -> Question:
    return _mcq(rng, wording.BENCH_DIRECTION, str(scene.direction), CARDINALS)


def direction_word(scene: Scene, rng: Generator) -> Question:
    return _word(wording.BENCH_DIRECTION, str(scene.direction), CARDINALS)


def colour_mcq(scene: Scene, rng: Generator) -> Question:
    colour = _primitive(scene).colour
    others = rng.choice([name for name in COLOURS if name != colour], 3, replace=False)
    return _mcq(rng, wording.BENCH_COLOUR, colour, [colour, *others.tolist()])


def shape_mcq(scene: Scene, rng: Generator) -> Question:
    """Ask for the shape. No mix trains on this, so it shows what tuning loses."""
    shape = _primitive(scene).shape
    others = rng.choice([name for name in SHAPES if name != shape], 3, replace=False)
    return _mcq(rng, wording.BENCH_SHAPE, shape, [shape, *others.tolist()])


def colour_word(scene: Scene, rng: Generator) -> Question:
    return _word(wording.BENCH_COLOUR, _primitive(scene).colour, list(COLOURS))


QUESTIONS: dict[str, Callable[[Scene, Generator], Question]] = {
    ask.__name__: ask
    for ask in (
        *(direction_mcq9, direction_mcq5, direction_open, description, appearance),
        *(location_mcq, location_open, move_or_not_mcq, move_or_not_open),
        *(trajectory_mcq, rotation_mcq, rotation_open),
        *(direction_mcq4, direction_word, colour_mcq, colour_word),
    )
}
