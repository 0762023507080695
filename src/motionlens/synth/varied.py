"""The questions that flow injection is trained on: the direction in many wordings and formats."""

from string import ascii_uppercase

from numpy.random import Generator

from motionlens.core.modirect import CARDINALS
from motionlens.motion.directions import STEPS, opposite
from motionlens.synth import phrasings, wording
from motionlens.synth.questions import Question, appearance_of, pick
from motionlens.synth.scene import Primitive, Scene

_TRAIN = phrasings.PHRASINGS["train"]
_PLAIN = 0.12  # the share of questions in the first vocabulary, which users ask most
_PAIRS = 0.3  # of those with only a direction and its opposite as options
_COMPASS = 0.08  # of those on a cardinal direction that also offer diagonal ones
_WITH_STILL = 0.2  # of those on a moving clip that also offer "it does not move"


def varied_mcq(scene: Scene, rng: Generator) -> Question:
    return Question(_question(scene, rng), *_choices(scene, rng), lettered=True)


def varied_listed(scene: Scene, rng: Generator) -> Question:
    """List the options as other benchmarks and users do, with no reply begun for the model."""
    text, (answer, options) = _question(scene, rng), _choices(scene, rng)
    form, joint, request = pick(rng, phrasings.LISTINGS)
    listing = joint.join(map(form.format, ascii_uppercase, options))
    return Question(f"{text}\n{listing}\n{request}", ascii_uppercase[options.index(answer)])


def varied_open(scene: Scene, rng: Generator) -> Question:
    """Ask for an answer in a sentence, in a word, or with yes or no."""
    text, form = _question(scene, rng), rng.random()
    if form < 0.25:
        guess = pick(rng, [*CARDINALS, *[_axis(scene)[int(rng.integers(2))]] * 4])
        is_right = _shares_a_way(guess, scene.direction)
        asked = f"{pick(rng, ['Is', 'In this video, is'])} the {_thing(scene, rng)} moving"
        return Question(f"{asked} {wording.HEADINGS[guess]}?", "Yes" if is_right else "No")
    if form < 0.5:
        word = (scene.direction or wording.STATIONARY).capitalize()
        return Question(f"{text} {pick(rng, ['Answer with one word.', 'One word.'])}", word)
    if scene.direction is None:
        return Question(text, "It does not move.")
    return Question(text, f"It moves {wording.HEADINGS[scene.direction]}.")


def unrelated(scene: Scene, rng: Generator) -> Question:
    """Ask about something else. The answer is no target: along it, the base model is imitated."""
    text = pick(rng, phrasings.UNRELATED).format(thing=_thing(scene, rng))
    return Question(text, pick(rng, phrasings.OPENINGS).format(**appearance_of(scene)))


def _question(scene: Scene, rng: Generator) -> str:
    return pick(rng, _TRAIN.questions).format(thing=_thing(scene, rng))


def _thing(scene: Scene, rng: Generator) -> str:
    """Name the object, often wrongly, since users ask about things that no scene has."""
    assert isinstance(scene.sprite, Primitive)
    return pick(rng, ["object", "object", scene.sprite.shape, pick(rng, phrasings.THINGS)])


def _choices(scene: Scene, rng: Generator) -> tuple[str, tuple[str, ...]]:
    """Draw the answer and the shuffled options. A clip's reversal gets the same options."""
    names: dict[str | None, str]
    if rng.random() > _COMPASS and scene.direction in (*CARDINALS, None):
        vocabularies = _TRAIN.vocabularies[: 1 if rng.random() < _PLAIN else None]
        names = dict(zip(CARDINALS, pick(rng, vocabularies), strict=True))
    else:
        kept = [*_axis(scene), *rng.permutation(list(STEPS)).tolist()[:4]]
        names = {name: name.capitalize() for name in kept}
    if rng.random() < _PAIRS:
        names = {name: names[name] for name in _axis(scene)}
    if rng.random() < _WITH_STILL or scene.direction is None:
        names[None] = pick(rng, phrasings.STILL)
    return names[scene.direction], tuple(rng.permutation(list(names.values())).tolist())


def _axis(scene: Scene) -> list[str]:
    """Return the scene's direction and its opposite, in an order that gives neither away."""
    direction = scene.direction or CARDINALS[0]
    return sorted([direction, opposite(direction)])


def _shares_a_way(guess: str, direction: str | None) -> bool:
    (x, y), (true_x, true_y) = STEPS[guess], STEPS.get(direction or "", (0, 0))
    return x * true_x + y * true_y > 0


QUESTIONS = {ask.__name__: ask for ask in (varied_mcq, varied_listed, varied_open, unrelated)}
