"""Replies that think, box their working, or go on to discuss the other options."""

from string import ascii_uppercase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motionlens import parse_choice
from motionlens.core.choices import pick

DIRECTIONS = ["Left", "Right", "Up", "Down"]
SPEEDS = ["Slow motion", "Time-lapse", "Normal speed"]

quick = settings(derandomize=True, max_examples=80, deadline=None, database=None)

THINKING = [
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysisWe look. ", "assistantfinal"),
    ("<seed:think>", "</seed:think>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|think|>", "<|end|><|begin|>assistant<|content|>"),
    ("<unused94>thought\n", "<unused95>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<analysis>", "</analysis>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<think>", "</think>"),
]
ANSWERS = [
    "<|begin_of_box|>@<|end_of_box|>",
    "<answer>Left or right? It is <|begin_of_box|>@<|end_of_box|>.</answer>",
    "<|START_RESPONSE|>@<|END_RESPONSE|>",
    "<|begin_of_solution|>Up or down? \\boxed{@}<|end_of_solution|>",
    "[BEGIN FINAL RESPONSE]\n@\n[END FINAL RESPONSE]",
    "[ANSWER]@[/ANSWER]",
    "<final_answer>@</final_answer>",
    "<CONCLUSION>@</CONCLUSION>",
    "<solution><answer>@</answer></solution>",
    "\\boxed {@}",
    "\\boxed{\\textbf{(@)}}",
]
STATEMENTS = [
    "The correct answer is **@**.",
    "The answer is (@).",
    'The answer is "@".',
    "Answer: [@].",
    "**Answer: @.**",
    "So option @ is correct.",
    "I see the motion, and **@** is the correct answer.",
]
DISCUSSIONS = [
    "Option # describes the reverse.",
    "Option **#** describes the reverse.",
    "(#) would need another motion.",
    "Option #, however, has the reverse.",
    "Option # is also wrong.",
    "Option # would better describe another clip.",
    "The answer would be # if the clip were reversed.",
    "One might think the answer is #.",
    "Option # is correct only for a reversed clip.",
    "Note: if the clip is mirrored, the answer is #.",
    "In the reversed clip, the answer would be #.",
    "A tempting answer is #.",
    "You might think the answer is #.",
]
WORKING = ["a = 0", "v_x > 0", "b - a", "\\frac{a}{b}", "c^{2}", "\\Delta x = -3", "d = 2 \\cdot t"]


def picked(reply, options=DIRECTIONS):
    index = parse_choice(reply, options)
    return None if index is None else ascii_uppercase[index]


letters = st.sampled_from("ABCD")
phrases = ["The answer is A?", "Answer: D.", "Left.", "\\boxed{C}", "or B", "not up", "\n", "wait"]
thoughts = st.lists(st.sampled_from(phrases), max_size=6).map(" ".join)
prose = st.lists(st.sampled_from(["Option A is left.", "C is up.", "D?", "Or right."]), max_size=4)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("With \\boxed{a = 0} the ball keeps its speed. Final answer: C", "C"),
        ("<|channel>thought It goes left. The answer is A? No, look again.<channel|>B", "B"),
        ("The correct answer is **B**. Option A describes the reverse.", "B"),
        ("A is left, and C is up. <|begin_of_box|>B<|end_of_box|>", "B"),
        ("\\boxed{a = 0}, so \\boxed{C}", "C"),
        ("The answer is C, since \\boxed{a = 0}.", "C"),
        ("With \\boxed{a = 0}, it moves up.", "C"),
        ("It takes \\boxed{2} seconds. The answer is D.", "D"),
        ("First \\boxed{A}. That was the camera. Final answer: C", "C"),
        ("\\boxed{B: v > 0}", "B"),
        ("\\boxed{B}. Option A describes the reverse.", "B"),
        ("<answer>B</answer><reasoning>Left or up would differ.</reasoning>", "B"),
        ("It could be A. Here is my response: B", "B"),
        ("Left</s>", "A"),
        ("<b>C</b>", "C"),
        ("The answer is B, and option A describes the reverse.", "B"),
        ("The answer is B. Option A (Left) describes the reverse.", "B"),
        ("The answer is **B (Right)**. Left would mean that x falls.", "B"),
        ("The answer is B.\nIncorrect answer: A", "B"),
        ("It moves left, which is the opposite of right.", "A"),
        ("Right would mean that x grows. It does. So right.", "B"),
        ("The acceleration is \\boxed{a}. The answer is C.", "C"),
        ("\\boxed{B}. If it is mirrored, the answer is A.", "B"),
        ("If x grows, the answer is B.", "B"),
        ("If we compare the frames, choose B.", "B"),
        ("At first I thought the answer is A, but it is actually B.", "B"),
        ("The answer is A. Correction: B.", "B"),
        ("Answer: A\n\nSorry, I meant B.", "B"),
        ("You might think the answer is A, but the ball moves right.", "B"),
        ("B\n\nQuestion: Which way does the cat go?\nA. Left\nB. Right\nAnswer: A", "B"),
        ("Let me see.\nQuestion: Which way does it go?\nAnswer: A", "A"),
        ("Answer: B. Left is what you'd see if the video were reversed.", "B"),
        ("Frame 1: on the left.\n\nThe ball moves **B. Right**.", "B"),
        ("A. Left ❌\nB. Right ✅\nC. Up ❌\nD. Down ❌", "B"),
        ("A. Left: No.\nB. Right: Yes.\n\nSo it is B.", "B"),
        ("Option B best describes the motion, while option A is its opposite.", "B"),
        ("Among A, B, C and D, the most appropriate choice is C.", "C"),
        ("All right, it goes up.", "C"),
    ],
)
def test_reads_the_answer_among_the_rest(reply, expected):
    assert picked(reply) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "\\boxed{a = 0}",
        "Since a = 0, nothing changes.",
        "It starts left. \\boxed{v = 0}",
        "The answer is B, I thought. \\boxed{unknown}",
        "\\boxed{unknown}, though it may be B",
        "\\boxed{\\text{A}\\text{ or }\\text{B}}",
        "\\boxed{A/B}",
        "\\boxed{A} <answer>B</answer>",
        "\\boxed{A}. Wait, it is C.",
        "<|begin_of_box|>A<|end_of_box|> or <|begin_of_box|>B<|end_of_box|>",
        "The answer is A? Or is it B?",
        "The answer is **B**. Option A is also possible.",
        "The answer is **B**. Option A fits too.",
        "The answer is **B**. Option A is correct.",
        "The answer is **B**. Option A seems more likely.",
        "The answer is **B**. Option C: Up, which matches.",
        "The answer is (B). A or C.",
        "Option A is my choice. B is correct.",
        "The answer is **B** or **A**.",
        "The answer is **A**. Right",
        "The answer is A. Right describes the motion.",
        "So A or B is correct.",
        "So option B is correct. Option A is also possible.",
        "Hence A is correct, or so. Then B is correct. Or C is correct.",
        "The ball moves left, whereas the right one moves up.",
        "It moves left while moving up.",
        "It moves left. Right would make the better answer.",
        "It is the opposite of left.",
        "I can't view videos. If it moves left, choose A.",
        "If x falls, the answer is A. If x grows, the answer is B.",
        "It moves up. If it is flipped, the answer is D.",
        "The answer is A. On closer inspection, it is B.",
    ],
)
def test_still_never_guesses(reply):
    assert picked(reply) is None


CONTRASTS = [
    "The clip is a @. This differs from #, where time passes otherwise.",
    "The clip is a @. This differs from #, where…",
    "The video shows @, unlike #.",
    "Unlike #, this is a @.",
    "It is a @, as opposed to a #.",
    "@. In contrast, # changes the pace otherwise.",
    "This is @, whereas # has another pace.",
    "The clip is a @. #, on the other hand, has another pace.",
    "The clip was shot in @. # would look different.",
    "Answer: the clip is a @, which is different from #.",
    "This is @. In a #, the clouds would have another pace.",
    "The video is a @, since the clouds move otherwise than in #.",
    "This is a @. # is the opposite effect.",
]


@pytest.mark.parametrize("form", CONTRASTS)
@pytest.mark.parametrize("case", [str, str.lower])
def test_an_option_that_is_named_for_contrast_is_not_picked(form, case):
    for said, other in (0, 1), (1, 0), (2, 1):
        reply = form.replace("@", case(SPEEDS[said])).replace("#", case(SPEEDS[other]))
        assert parse_choice(reply, SPEEDS) == said, reply


@pytest.mark.parametrize(
    "reply",
    [
        "This differs from slow motion.",
        "The clouds move faster than at normal speed.",
        "Slow motion differs from time-lapse.",
        "Slow motion stretches time, whereas time-lapse compresses it.",
        "Slow motion stretches time. In contrast, this clip might be time-lapse.",
        "Is it slow motion? That differs from time-lapse.",
        "The clip is slow motion or time-lapse, unlike normal speed.",
    ],
)
def test_a_contrast_alone_picks_nothing(reply):
    assert parse_choice(reply, SPEEDS) is None


def test_the_adverb_still_is_not_the_option_still():
    options = ["Left", "Right", "Still"]
    assert picked("The man is still walking left.", options) == "A"
    assert picked("I still cannot tell.", options) is None
    assert picked("These are still images, so I cannot tell.", options) is None
    assert picked("He is standing still looking at us.", options) == "C"


def test_a_cut_reply_has_committed_before_its_contrast_and_not_in_its_thinking():
    contrast = "The clip is a time-lapse. This differs from slow motion, where"
    assert pick(contrast, SPEEDS, is_cut=True) == 1
    assert pick("<|channel>thought\nThe answer is A. But", SPEEDS, is_cut=True) is None
    assert pick("With \\boxed{a = 0} we get", SPEEDS, is_cut=True) is None


def test_a_formula_that_is_an_option_and_a_numbered_option_are_read_in_their_box():
    assert parse_choice("\\boxed{a = 0}", ["a > 0", "a = 0"]) == 1
    assert pick("1 or 3? <|begin_of_box|>2<|end_of_box|>", DIRECTIONS, numbered=True) == 1


@pytest.mark.parametrize(("start", "end"), THINKING)
@settings(quick, max_examples=10)
@given(thought=thoughts, reply=thoughts)
def test_thinking_in_any_marks_changes_nothing_and_picks_nothing(start, end, thought, reply):
    assert picked(f"{start}{thought}{end}{reply}") == picked(reply)
    assert picked(f"{thought}{end}{reply}") == picked(reply)
    assert picked(f"{start}{thought}") is None


@quick
@given(st.sampled_from(ANSWERS), prose, prose, letters)
def test_a_marked_answer_outranks_the_prose_around_it(form, before, after, letter):
    assert picked(" ".join([*before, form.replace("@", letter), *after])) == letter


@quick
@given(
    st.sampled_from(STATEMENTS), st.lists(st.tuples(st.sampled_from(DISCUSSIONS), letters)), letters
)
def test_discussing_other_options_leaves_a_stated_answer(statement, discussed, letter):
    rest = [form.replace("#", other) for form, other in discussed if other != letter]
    assert picked(" ".join([statement.replace("@", letter), *rest])) == letter


@quick
@given(
    st.lists(st.sampled_from(WORKING), min_size=1), st.sampled_from(STATEMENTS + ANSWERS), letters
)
def test_boxed_working_picks_nothing_and_hides_no_answer(steps, form, letter):
    working = " ".join(f"We get $\\boxed{{{step}}}$." for step in steps)
    assert picked(working) is None
    assert picked(f"{working} {form.replace('@', letter)}") == letter
    assert picked(f"{form.replace('@', letter)} {working}") == letter


@quick
@given(st.sampled_from(STATEMENTS + ANSWERS), st.permutations("ABCD"))
def test_a_hedge_between_two_options_picks_neither(form, order):
    assert picked(form.replace("@", f"{order[0]} or {order[1]}")) is None
