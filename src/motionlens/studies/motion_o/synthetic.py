"""Tag accuracy, box overlap and each reward, on held-out synthetic clips."""

import json
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from motionlens.core.example import Example, read_examples
from motionlens.motion.descriptors import STAT
from motionlens.motion.traces import Trace
from motionlens.report.stage import Report
from motionlens.report.table import Table
from motionlens.studies.motion_o.scores import Scores, by_column, read_traces, tabulate
from motionlens.studies.motion_o.tag_matching import matches, paired_tags
from motionlens.studies.motion_o.tag_scores import EXACT, GUESS_NOTE, guesses, tag_accuracy
from motionlens.training.rewards import score_trace

_TERMS = {
    "spatial": "Box IoU",
    "accuracy": "Answer",
    "temporal_point": "Time",
    "trajectory": "Trajectory",
    "grounding": "Grounding",
    "format": "Format",
}
_OUR_GROUNDING, _OUR_REWARD = "Grounding (ours)", "Reward (ours)"
_OF_MOVERS, _OF_STILL = "Direction, moving", "Direction, still"
_COLUMNS = (
    *("Well-formed", *EXACT[:3], "Speed, adjacent", *_TERMS.values(), "Reward"),
    *(_OUR_GROUNDING, _OUR_REWARD, "Still when frozen", _OF_MOVERS, _OF_STILL),
)
_NOTES = (
    "Box IoU to Format are the paper's rewards, and Reward is their mean. A missing tag counts as "
    "wrong, and an adjacent speed is at most one step from the truth.",
    f"{_OUR_GROUNDING} pays only for a right tag, and {_OUR_REWARD} has it in place of Grounding.",
    "Still when frozen is the share of moving objects that are tagged STAT on frozen frames.",
    "The last two columns divide Direction into the objects that move and those that do not.",
    GUESS_NOTE,
)


def scores_by_seed(report: Report) -> dict[str, list[Scores]]:
    """Score each row's traces, once for each of its seeds."""
    examples = read_examples(report.examples["stories"])  # each is followed by its frozen twin
    return {
        row.label: [
            _scores(examples, read_traces(files["stories"])) for files in (row.records, *row.reruns)
        ]
        for row in report.rows
    }


def synthetic(report: Report) -> Table:
    guessed = guesses(read_examples(report.examples["stories"])[::2])
    notes = list(_NOTES)
    if seeds := max(len(row.seeds) for row in report.rows):
        notes.append(
            f"A row of GSPO is the mean of {seeds} seeds. In the long form, the interval of its "
            "gain covers both the clips and the seeds."
        )
    title = "Motion tags and rewards (%) on held-out synthetic clips"
    return tabulate(report, title, guessed, _COLUMNS, notes, by_seed=scores_by_seed(report))


def _scores(examples: Sequence[Example], traces: Mapping[str, str]) -> Scores:
    return tag_accuracy(examples[::2], traces) | by_column(
        (example.scene, *score)
        for example, twin in zip(examples[::2], examples[1::2], strict=True)
        for score in _of_story(example, traces[example.id], traces[twin.id])
    )


def _of_story(example: Example, said: str, still: str) -> Iterator[tuple[str, float]]:
    record = json.loads(example.record)
    terms = score_trace(said, record, still, grounding="any_change")
    rewards = {column: terms.get(term, 0.0) for term, column in _TERMS.items()}
    yield from rewards.items()
    yield "Reward", fmean(rewards.values())
    ours = score_trace(said, record, still, grounding="right_tag").get("grounding", 0.0)
    yield _OUR_GROUNDING, ours
    yield _OUR_REWARD, fmean((rewards | {"Grounding": ours}).values())
    yield "Well-formed", terms["format"] == 1
    answer = Trace.parse(example.answer)
    (tag, true), (frozen, _) = (next(paired_tags(Trace.parse(x), answer)) for x in (said, still))
    is_right, *_ = matches(tag, true, 0)
    yield _OF_STILL if true.direction == STAT else _OF_MOVERS, is_right
    if true.direction != STAT:
        yield "Still when frozen", bool(frozen and frozen.direction == STAT)
