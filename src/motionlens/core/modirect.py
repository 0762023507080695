"""MoDirect's vocabulary, with the counts that Table 7 of arXiv 2605.22823 publishes."""

from typing import Literal

QUESTIONS = {
    "direction_mcq9": 17_973,
    "direction_mcq5": 17_903,
    "direction_open": 13_953,
    "description": 9_885,
    "appearance": 10_393,
    "location_mcq": 6_461,
    "location_open": 6_386,
    "move_or_not_mcq": 5_128,
    "move_or_not_open": 5_168,
    "trajectory_mcq": 4_039,
    "rotation_mcq": 1_294,
    "rotation_open": 1_417,
}
MOTIONS = {
    "perturbed_linear": 29_942,
    "zigzag": 20_126,
    "circular": 19_830,
    "roundtrip": 14_972,
    "static": 15_130,
}
DIRECTIONS = {
    "right": 8_268,
    "left": 8_087,
    "up": 8_122,
    "down": 8_176,
    "top-right": 8_068,
    "top-left": 8_067,
    "bottom-right": 8_083,
    "bottom-left": 8_169,
}
TEXTURES = {
    "gradient": 23_528,
    "stripes": 9_840,
    "solid": 9_701,
    "checker": 9_690,
    "noise": 9_407,
    "gaussian_noise": 9_407,
    "blobs": 9_096,
    "speckle": 8_953,
    "paper": 5_917,
    "vignette": 4_406,
}

# SynBench's question and its controls. They are not in Table 7, but a mix may ask them.
BENCH_QUESTIONS = ("direction_mcq4", "direction_word", "colour_mcq", "colour_word")

# Ours, for flow injection: the direction in many wordings, and prompts that are not about it.
UNRELATED = "unrelated"
VARIED_QUESTIONS = ("varied_mcq", "varied_listed", "varied_open", UNRELATED)

# Primitive or Cut-out, on a Synthetic or Real background.
DOMAINS = ("P-Syn", "C-Syn", "P-Real", "C-Real")
SOURCE, *OOD = DOMAINS  # tuning sees only the first

CARDINALS = ("left", "right", "up", "down")

WOBBLE = 0.06  # how far a zigzag strays from its line, as a fraction of the frame


def fits(question: str, motion: str, direction: str | None) -> bool:
    """Whether a clip of this motion and direction has an answer to the question."""
    one_way = motion in ("linear", "slanted", "perturbed_linear", "zigzag")
    match question:
        case "direction_mcq9" | "direction_open" | "varied_mcq" | "varied_listed" | "varied_open":
            return one_way or motion == "static"
        case "direction_mcq5":
            return (one_way and direction in CARDINALS) or motion == "static"
        case "direction_mcq4" | "direction_word":
            return one_way and direction in CARDINALS
        case "trajectory_mcq":
            return motion == "roundtrip"
        case "rotation_mcq" | "rotation_open":
            return motion == "circular"
    return True


# The other forms in which the diagnosis asks the direction.
LETTERS, WORDS, OPEN_ENDED = "direction_mcq4", "direction_words", "direction_free"  # Table 18
PROMPTS = ("Default", "Temporal", "Grid")  # Table 10
EDGES = {"plain": "Plain", "coloured": "Colored edge", "lettered": "Text edge"}
Edges = Literal["plain", "coloured", "lettered"]


def scaffold(edges: str, prompt: str) -> str:
    """Name the task of Table 10's questions with these edges and this prompt."""
    return f"{edges}_{prompt.lower()}"
