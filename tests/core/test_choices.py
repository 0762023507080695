from string import ascii_uppercase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motionlens.core.choices import parse_choice, parse_word, pick
from motionlens.core.errors import InputError

DIRECTIONS = ["Left", "Right", "Up", "Down"]
CORNERS = ["Left", "Top-left", "Top"]
TURNS = ["Clockwise", "Counter-clockwise"]
SENTENCES = ["A man opens the door.", "The man does not move.", "He takes vitamin A."]
MANY = [f"Item {number}" for number in range(26)]

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def picked(reply, options=DIRECTIONS):
    index = parse_choice(reply, options)
    return None if index is None else ascii_uppercase[index]


@pytest.mark.parametrize(
    "form",
    [
        "@",
        " @.",
        "(@)",
        "[@]",
        "@)",
        "**@**",
        "**@** the best match",
        "Option @",
        "Answer: @",
        "**Answer:** @",
        "The answer is **@**.",
        "The correct answer is: @",
        "The correct answer is:\n\n@",
        "The right answer is @",
        "@ is right.",
        "Based on the clip, (@)",
        "I think it's @.",
        "<think>A or B? Left? The answer is C.</think><answer>@</answer>",
        "A or B?</think>\n@",
        r"Left or right? \boxed{@}",
        r"$\boxed{\text{@}}$",
        r"\boxed{\mathrm{@}}",
        '{"answer": "@"}',
        '```json\n{"answer": "@", "why": "One may think the answer is C."}\n```',
        "\uff08@\uff09",
        "答案是@。",
        "@\nIt could have been left, right or C.",
        "It could be left or right.\n\n@",
        "It starts left and ends right, so the answer is @ because of that.",
    ],
)
@pytest.mark.parametrize("letter", "ABDab")
def test_reads_a_letter(form, letter):
    assert picked(form.replace("@", letter)) == letter.upper()


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("【\uff22】", "B"),
        ("B. Right", "B"),
        ("B选项", "B"),
        ("正确的是C选项。", "C"),
        ("◁think▷It could be A or C.◁/think▷B", "B"),
        ("[THINK]A or C?[/THINK]B", "B"),
        ("<thinking>A or C?</thinking>\nB", "B"),
        ("Caption B: A kite is falling.\n\nThat rules out caption A.", "B"),
        ("Sentence A is the one.", "A"),
        ("The ball moves to the right. It starts on the left side of the frame.", "B"),
        ("It begins at the right edge, and rolls left.", "A"),
        ("It does not move left, right, or down. It moves up.", "C"),
        ("Not left, right.", "B"),
        ("B) Right", "B"),
        ("B.Right", "B"),
        ("Right (B)", "B"),
        ("left.", "A"),
        ("The ball moves to the left", "A"),
        ("downward", "D"),
        ("It moves upwards, starting from the bottom left.", "C"),
        ("The ball moves from left to right. Therefore, option B is correct.", "B"),
        ("It goes from the left side to the right (B).", "B"),
        ("Answer: B (left to right)", "B"),
        ("A ball rolls left", "A"),
        ("A ball rolls right", "B"),
        ("I see it move down along the Y axis, e.g. at the end.", "D"),
        ("It moves up from point A.", "C"),
        ("The answer is right.", "B"),
        ("Not left but right.", "B"),
        ("It moves up rather than down.", "C"),
        ("A is wrong and B is correct.", "B"),
        ("A, C and D are incorrect, which leaves B.", "B"),
        ("B. Right\nThe ball starts on the left.", "B"),
        ("B. Right because it starts on the left.", "B"),
        ("B\n\nA. Left: wrong\nC. Up: wrong", "B"),
        ("B\n\nOption A would need a move to the left.", "B"),
        ("B\n\n- A. Left: the ball never goes there.\n- C. Up: it stays level.", "B"),
        ("B\nA. Left: the ball never goes there.\nC. Up: it stays level.", "B"),
        ("B - not left", "B"),
        ("The answer is B, not A.", "B"),
        ("The answer is B. Option A suggests leftward motion.", "B"),
        ("Answer: B\n\nIf it went left, the answer would be A.", "B"),
        ("The answer is B. A is incorrect.", "B"),
        ("The answer is B. Clearly left to right.", "B"),
        ("The answer is A. Wait, it turns. Final answer: C", "C"),
        ("It starts on the right. Answer: the ball moves left.", "A"),
        ("A. Left\nB. Right\nC. Up\nD. Down\nAnswer: C", "C"),
        ("A. Left\nB. Right\nC. Up\nD. Down\n\nC", "C"),
    ],
)
def test_reads_prose(reply, expected):
    assert picked(reply) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "",
        " \n",
        "A ball rolls",
        "The answer is a ball",
        "A or B",
        "It stays still. It does not move left, right, or anywhere else.",
        "It doesn't go up, down, left or right.",
        "It moves neither left, right, nor up.",
        "It moves left and then moves right.",
        "◁think▷The answer is B",
        "A\nB",
        "B and A look alike.",
        "The answer is A or B.",
        "The answer is A, or maybe B.",
        r"\boxed{A} or \boxed{B}",
        "The answer is A or the answer is B",
        "A\nActually, not A.",
        "left to right",
        "Let me break it down step by step. First, the",
        "The object ends up at the bottom of the frame.",
        "The object moves away from the left edge.",
        "It moves downward on the right side.",
        "It moves to the upper right.",
        "Right, let me look at the frames.",
        "I cannot determine whether it is left, or right.",
        "Answer: B\nWait, no. It's C.",
        "A. Left\nB. Right\nC. Up\nD. Down",
        "(A) Left (B) Right (C) Up (D) Down",
        "Answer:\nA. Left\nB. Right\nC. Up\nD. Down",
        "A. Left\nIt starts there.\nB. Right\nIt ends there.",
        "A. Right",
        "A Right",
        "The answer is A (Right).",
        "E",
        "E. Left",
        "Left, perhaps. Answer: E",
        "not left",
        "It is not B",
        "The answer isn't B.",
        "It doesn\u2019t move to the left.",
        "Neither A nor B",
        "B is incorrect.",
        "upright",
        "leftover",
        "top-left",
        "I'm sorry, I can't help with that right now.",
        "I cannot tell whether it moves left.",
        "<think>The answer is B",
        "<think>The answer is B</think>",
        "Maybe B. <answer>unknown</answer>",
    ],
)
def test_never_guesses(reply):
    assert picked(reply) is None


@pytest.mark.parametrize(
    ("options", "reply", "expected"),
    [
        (CORNERS, "top left", "B"),
        (CORNERS, "left", "A"),
        (CORNERS, "top-left, then left", None),
        (TURNS, "counterclockwise", "B"),
        (TURNS, "It turns counter clockwise.", "B"),
        (TURNS, "clockwise", "A"),
        (TURNS, "anti-clockwise", "B"),
        (["Clockwise", "Counterclockwise"], "counter-clockwise", "B"),
        (SENTENCES, "a man opens the door", "A"),
        (SENTENCES, "The man does not move.", "B"),
        (SENTENCES, "He takes vitamin A.", "C"),
        (SENTENCES, "B. A man opens the door.", None),
        (["Up", "Down", "Both A and B"], "Both A and B", "C"),
        (["Yes", "No"], "No, it does not.", "B"),
        (["Yes", "No"], "I have no way to see the clip.", None),
        (["B", "A"], "A", "A"),
        (["B", "A"], "B. A", "B"),
        (["X", "Y"], "Y", "B"),
        (["1", "2", "12"], "It bounces 2 times.", "B"),
        (["1", "2", "12"], "12", "C"),
        (["1", "2", "12"], "1 2", None),
        (["1", "5"], "1.5", None),
        (["1", "-1"], "-1", "B"),
        (["1", "2"], "B.2", "B"),
        (["1", "2"], "A.2", None),
        (["Left", "Left", "Up"], "Left", None),
        (["Left", "Left", "Up"], "B. Left", "B"),
        (["Left"], "A", "A"),
        (MANY, "I", "I"),
        (MANY, "I think so", None),
        (MANY, "I think it is Z", "Z"),
    ],
)
def test_unusual_options(options, reply, expected):
    assert picked(reply, options) == expected


@pytest.mark.parametrize("options", [[], [*MANY, "More"], "Left", ["Left", ""], [" \n"], [1]])
def test_rejects_bad_options(options):
    with pytest.raises(InputError, match=r"\A.+\Z"):
        parse_choice("A", options)


def test_rejects_a_missing_reply():
    with pytest.raises(InputError, match="reply must be a string"):
        parse_choice(None, DIRECTIONS)


any_options = st.lists(st.text(min_size=1, max_size=8).filter(str.strip), min_size=1, max_size=26)
words = st.sampled_from([*DIRECTIONS, "A", "b", "E", "not", "or", "Answer:", ".", "\n", "ball"])
replies = st.lists(words, max_size=12).map(" ".join)


@quick
@given(st.text() | replies, any_options)
def test_any_reply_gives_an_index_or_none(reply, options):
    assert parse_choice(reply, options) in (None, *range(len(options)))


@quick
@given(any_options, st.data())
def test_a_bare_label_picks_its_option(options, data):
    index = data.draw(st.integers(0, len(options) - 1))
    assert parse_choice(ascii_uppercase[index], options) == index


@quick
@given(replies, replies)
def test_thinking_changes_nothing(thought, reply):
    assert picked(f"<think>{thought}</think>{reply}") == picked(reply)


@quick
@given(replies, st.sampled_from("ABCD"))
def test_a_final_statement_outranks_the_reasoning(reasoning, letter):
    assert picked(f"{reasoning}\nThe final answer is {letter}.") == letter


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("Left.", 0), (" up", 2), ("It is moving down", 3), ("B", None), ("Left or right", None)],
)
def test_a_word_answer_is_read_and_a_letter_picks_nothing(reply, expected):
    assert parse_word(reply, ["Left", "Right", "Up", "Down"]) == expected


@pytest.mark.parametrize(
    ("reply", "picked"),
    [
        ("In the first frame the square is near the left edge, and", None),
        ("In the first frame the square is near the left edge. In the", None),
        ("The square is moving to the left of", None),
        ("Answer: the square starts on the left", None),
        ("The answer is B or", None),
        ("A. Left\nB", None),
        ("Let me look at each option.\nA", None),
        ("A red square that", None),
        ("<think>It goes left. So A.", None),
        ("Answer: In frame one the square is near the left edge. In", None),
        ("Does it move left? Let me compare the frames and", None),
        ("The square could be moving left. Let me check the", None),
        ("The camera moves to the left. Meanwhile the square itself is", None),
        ("The square moves left. Then it turns and", None),
        ("Right, the square begins in the middle and then", None),
        ("Option A: Left. The square would have to", None),
        ("<answer>It ends up going right</answer> Since", 1),
        ("B", 1),
        ("B. Right\n\nThe square starts on the", 1),
        ("B. Ri", 1),
        ("It starts on the left, so the answer is B because", 1),
        ("Right. It starts near the", 1),
        ("The square moves to the right. In the first", 1),
        ("<answer>B</answer> Since", 1),
    ],
)
def test_a_cut_reply_counts_only_if_it_has_committed(reply, picked):
    assert pick(reply, ["Left", "Right"], is_cut=True) == picked


@pytest.mark.parametrize(
    ("reply", "picked"),
    [
        ("It stays still, without moving right.", None),
        ("The square is near the left edge and stays still.", None),
        ("The person walks to the right. He starts on the left side.", 1),
        ("The ball is moving rightward from its position on the left.", 1),
        ("The ball moves to the right. In the first frame it's on the left.", 1),
    ],
)
def test_a_place_is_no_direction(reply, picked):
    assert parse_choice(reply, ["Left", "Right"]) == picked
