"""describe_motion: hand-worked tracks, and what must hold of any."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motionlens import InputError, describe_motion
from motionlens.motion.descriptors import COMPASS

SQUARE, SEEDED = (100, 100), settings(derandomize=True, max_examples=80, deadline=None)


def track(*centres, side=0.2):
    return [[x - side / 2, y - side / 2, x + side / 2, y + side / 2] for x, y in centres]


def words(motion):
    return motion.direction, motion.speed, motion.scale


@pytest.mark.parametrize(
    ("seconds", "speed"), [(1, "fast"), (4, "moderate"), (10, "slow"), (60, "stationary")]
)
def test_speed_is_in_diagonals_of_the_box_a_second(seconds, speed):
    motion = describe_motion(track((0.5, 0.6), (0.5, 0.4)), [0, seconds], SQUARE)  # 0.71 of one
    assert words(motion) == ("STAT" if speed == "stationary" else "N", speed, "stable")


@pytest.mark.parametrize(
    ("side", "scale"), [(0.22, "approaching"), (0.21, "stable"), (0.18, "receding")]
)
def test_scale_compares_the_last_area_with_the_first(side, scale):
    boxes = track((0.5, 0.5)) + track((0.5, 0.5), side=side)
    assert words(describe_motion(boxes, [0, 1], SQUARE)) == ("STAT", "stationary", scale)


@pytest.mark.parametrize("count", [2, 3, 4, 6, 9, 40, 300])
@pytest.mark.parametrize("phase", range(6))
def test_a_walkers_stride_neither_makes_nor_hides_an_approach(count, phase):
    along = np.linspace(0, 1, count)
    stride, bob = 1 + 0.3 * np.sin(27 * along + phase), 1 + 0.02 * np.cos(54 * along + phase)

    def scale(zoom):
        half = np.column_stack([0.04 * stride, 0.2 * bob]) * zoom ** along[:, None]
        centres = np.column_stack([0.2 + 0.6 * along, np.full(count, 0.5)])
        boxes = np.hstack([centres - half, centres + half])
        return describe_motion(boxes, 4 * along, (1920, 1080)).scale

    assert scale(1) == "stable"
    if count > 3:  # fewer, or one at every stride, cannot show which side is the steady one
        assert (scale(1.3), scale(1 / 1.3)) == ("approaching", "receding")


def test_what_fills_the_frames_height_approaches_by_its_width():
    boxes = [[0.4, 0, 0.6, 1], [0.1, 0, 0.9, 1]]
    assert describe_motion(boxes, [0, 2], (640, 360)).scale == "approaching"


def test_sitting_down_is_no_retreat():
    standing, sitting = [0.4, 0.2, 0.5, 0.9], [0.4, 0.5, 0.51, 0.9]
    assert describe_motion([standing, sitting], [0, 2], SQUARE).scale == "stable"


def test_a_heading_is_taken_in_pixels():
    boxes = track((0.2, 0.7), (0.6, 0.5))
    assert describe_motion(boxes, [0, 1], SQUARE).direction == "NE"
    assert describe_motion(boxes, [0, 1], (1920, 1080)).direction == "E"


def test_the_longest_way_wins_and_a_corner_is_no_turn():
    motion = describe_motion(track((0.2, 0.8), (0.6, 0.8), (0.6, 0.5)), [0, 1, 2], SQUARE)
    assert (motion.direction, motion.legs) == ("E", ())


def test_a_track_is_split_where_it_turns_back_and_not_for_a_small_step_back():
    there_and_back = track(*((x, 0.5) for x in (0.2, 0.5, 0.8, 0.6, 0.3, 0.7)))
    motion = describe_motion(there_and_back, range(6), SQUARE)
    assert motion.direction is None
    legs = [(leg.direction, leg.start, leg.end) for leg in motion.legs]
    assert legs == [("E", 0, 2), ("W", 2, 4), ("E", 4, 5)]
    assert (
        describe_motion(track((0.2, 0.5), (0.8, 0.5), (0.75, 0.5)), range(3), SQUARE).direction
        == "E"
    )


@pytest.mark.parametrize("count", [15, 30, 120])
@pytest.mark.parametrize("height", [lambda x: 1.2 * x * (1 - x), lambda x: 0.025 * np.sin(40 * x)])
def test_a_throw_or_a_bobbing_walk_goes_where_it_ends(height, count):
    along = np.linspace(0, 1, count)
    boxes = track(*np.column_stack([0.2 + 0.4 * along, 0.7 - height(along)]))
    assert describe_motion(boxes, 5 * along, (1920, 1080)).direction == "E"


@pytest.mark.parametrize("seed", range(10))
def test_a_detectors_noise_or_one_stray_box_moves_nothing(seed):
    noisy, stray = np.random.default_rng(seed).normal(0.5, 0.005, (60, 2)), np.full((30, 2), 0.5)
    stray[seed + 1, 0] += 0.03
    for centres in noisy, stray:
        motion = describe_motion(track(*centres), np.arange(len(centres)) / 6, (1920, 1080))
        assert motion.direction == "STAT"


def test_a_small_box_that_crosses_its_own_width_moves():
    boxes = track((0.5, 0.5), (0.51, 0.5), side=0.01)
    assert words(describe_motion(boxes, [0, 1], (1920, 1080))) == ("E", "fast", "stable")


def test_one_sighting_has_no_motion_however_often_it_is_listed():
    for count in 0, 1, 3:
        assert describe_motion(track((0.5, 0.5)) * count, [2] * count, SQUARE) is None


@SEEDED
@given(st.integers(0, 7), st.integers(2, 200), st.integers(0, 99), st.sampled_from([0, 0.3]))
def test_jitter_density_and_order_change_nothing_and_reversal_turns_the_heading(
    heading, count, seed, distance
):
    rng, along = np.random.default_rng(seed), np.linspace(0, 1, count)
    step = distance * np.array([np.cos(heading * np.pi / 4), -np.sin(heading * np.pi / 4)])
    boxes = np.array(track(*(0.5 + along[:, None] * step + rng.uniform(-0.004, 0.004, (count, 2)))))
    order = rng.permutation(count)
    for times, turned in (6 * along, 0), (6 - 6 * along, 4):
        moving = (COMPASS[(heading + turned) % 8], "moderate", "stable")
        found = describe_motion(boxes[order], times[order], SQUARE)
        assert words(found) == (moving if distance else ("STAT", "stationary", "stable"))


@SEEDED
@given(st.lists(st.tuples(st.floats(0.1, 0.9), st.floats(0.1, 0.9)), min_size=2, max_size=12))
def test_legs_cover_any_track_and_direction_and_speed_agree_on_rest(centres):
    motion = describe_motion(track(*centres), range(len(centres)), (640, 360))
    legs = motion.legs or (motion,)
    assert [0, *(leg.end for leg in legs)] == [*(leg.start for leg in legs), len(centres) - 1]
    assert all(leg.direction for leg in legs)
    assert all((x.direction == "STAT") == (x.speed == "stationary") for x in (motion, *legs))


@pytest.mark.parametrize(
    ("boxes", "times", "size", "cause"),
    [
        ([[40, 80, 120, 160]], [0], SQUARE, "as fractions of the frame"),
        ([[0.5, 0.1, 0.2, 0.3]], [0], SQUARE, "x1 < x2"),
        (track((0.5, 0.5)), [0, 1], SQUARE, "four numbers for each of the 2 times"),
        (track((0.5, 0.5)), [float("nan")], SQUARE, "times: must be finite"),
        (track((0.5, 0.5), (0.6, 0.5)), [1, 1], SQUARE, "1 has two different boxes"),
        (track((0.5, 0.5)), [0], (0, 5), "frame_size"),
        (track((0.5, 0.5)) * 10_001, range(10_001), SQUARE, "at most 10000"),
    ],
)
def test_what_is_no_track_is_refused(boxes, times, size, cause):
    with pytest.raises(InputError, match=cause):
        describe_motion(boxes, times, size)
