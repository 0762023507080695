"""The words of MoDirect's questions and answers. One variant of each is drawn for a scene."""

# SynBench asks this and nothing else (appendix B.1.2).
BENCH_DIRECTION = (
    "From the viewer's perspective, in which direction is the object moving in this video?"
)
BENCH_COLOUR = "What color is the object?"
BENCH_SHAPE = "What shape is the object?"

DIRECTION = (
    BENCH_DIRECTION,
    "In which direction does the object move?",
    "Which way is the object going?",
    "What is the object's overall direction of travel?",
    "As you see it on the screen, where is the object heading?",
)
DESCRIPTION = (
    "Describe the motion in this video.",
    "How does the object move?",
    "What does the object do during the clip?",
    "Give a short account of the object's movement.",
)
APPEARANCE = (
    "What does the object look like, and what is behind it?",
    "Describe the object and the background.",
    "What can be seen in this video? Ignore any movement.",
)
LOCATION = (
    "Where is the object at the {moment} of the video?",
    "In which part of the frame is the object at the {moment}?",
    "At the {moment} of the clip, which region holds the object?",
)
MOVE_OR_NOT = (
    "Does the object move?",
    "Is the object moving in this video?",
    "Does the object change its position at any time?",
)
TRAJECTORY = (
    "Which path does the object follow?",
    "Which sequence of directions matches the video?",
    "How does the object's direction change?",
)
ROTATION = (
    "Does the object circle clockwise or counter-clockwise?",
    "In which sense does the object go round?",
    "From the viewer's perspective, which way does the object circle?",
)

MOVES = ("The object moves {heading}.", "It is moving {heading}.", "It travels {heading}.")
STAYS = ("The object does not move.", "It stays where it is.", "It is stationary.")
LOOKS = (
    "There is {thing} on {ground}.",
    "The video shows {thing} against {ground}.",
    "The object is {thing}, in front of {ground}.",
)

STATIONARY = "Stationary"
SENSES = {True: "clockwise", False: "counter-clockwise"}
HEADINGS = {
    "left": "to the left",
    "right": "to the right",
    "up": "upward",
    "down": "downward",
    "top-left": "toward the top left",
    "top-right": "toward the top right",
    "bottom-left": "toward the bottom left",
    "bottom-right": "toward the bottom right",
}
MANNERS = {
    "perturbed_linear": "moves {heading} in a nearly straight line",
    "linear": "moves {heading} in a straight line",
    "slanted": "moves {heading} in a straight line",
    "zigzag": "zigzags {heading}",
    "roundtrip": "moves {heading} and then returns to where it began",
    "circular": "moves {sense} along a circle",
    "static": "stays in one place",
}
REGIONS = (
    ("top left", "top center", "top right"),
    ("middle left", "center", "middle right"),
    ("bottom left", "bottom center", "bottom right"),
)
GROUNDS = {
    "gradient": "a smooth gradient",
    "stripes": "a striped background",
    "solid": "a plain background",
    "checker": "a checkerboard",
    "noise": "a mottled background",
    "gaussian_noise": "a grainy background",
    "blobs": "a background of blobs",
    "speckle": "a speckled background",
    "paper": "a paper-like background",
    "vignette": "a background that darkens toward its edges",
}
