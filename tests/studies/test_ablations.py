"""The ablations' tables, several seeds, and full fine-tuning's data."""

from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf
from safetensors.torch import save_file
from scipy import stats
from support.planning import absences, find, plan

from motionlens import InputError
from motionlens.api.runner import build
from motionlens.core.example import by_scene, read_examples
from motionlens.core.files import write_json
from motionlens.core.records import Record, write_records
from motionlens.datasets.folder import DatasetFolder
from motionlens.datasets.stand_ins.parts import WAYS, walk
from motionlens.datasets.videochat2 import sample
from motionlens.models.loading import load_backbone
from motionlens.models.tiny import _text, _tokenizer
from motionlens.studies.direction.settings import ABLATIONS
from motionlens.studies.direction.tables import ablation, table1
from motionlens.video.encode import write_video

pytestmark = pytest.mark.xdist_group("ablations")  # they share one folder

FEW = {"mixes": {"modirect_inst": [{"scenes": 8}]}, "synbench": {"scenes": 4}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ablations")


@pytest.fixture(autouse=True)
def in_the_folder(folder):
    with chdir(folder):
        yield


def built(planned, name):
    build(planned, report := planned.reports[name])
    return pd.read_csv(report.folder / f"{name}.csv", index_col=0)


@pytest.mark.parametrize("name", [*ABLATIONS, "table41", "table42"])
@pytest.mark.study
def test_each_table_builds_with_every_cell_filled(name):
    planned = plan(columns="C-Syn", **FEW)
    table = built(planned, name)
    assert table.notna().all(axis=None)
    assert len(planned.reports[name].rows) > 1


def sample_of(stage, rows=None, lenient=False):
    videos = DatasetFolder(stage.videos, stage.frames)
    return sample(stage.dataset, videos, rows or stage.rows, stage.seed, lenient)


def test_the_harmonic_mean_is_of_direction_and_mvbench(tmp_path):
    planned = plan(**FEW)
    report = planned.reports["table36"]
    files = {name: tmp_path / name for name in report.examples}
    for name, file in report.examples.items():
        build(planned, planned.stages[file.parent])
        examples = enumerate(read_examples(file))
        said = (
            Record.of(x, x.right_reply if name != "MVBench" or at % 4 == 0 else "")
            for at, x in examples
        )
        write_records(files[name], said)
    rows = (report.rows[0].model_copy(update={"records": files}),)
    wide = ablation(report.model_copy(update={"rows": rows})).wide
    assert wide.iloc[0, -3:].to_dict() == {"Overall Avg.": 100, "MVBench": 25, "Harm. Mean": 40}
    short = ablation(report.model_copy(update={"rows": rows, "name": "table2"})).wide
    assert list(short) == ["method", "SynBench Avg.", "RealBench Avg.", "MVBench"]


def test_seeds_give_a_mean_a_spread_and_a_paired_test(tmp_path):
    planned = plan(experiments={"modirect_inst": {"seeds": [0, 1, 2]}}, columns="C-Syn", **FEW)
    report = planned.reports["table1"]
    assert report.rows[2].records == plan(columns="C-Syn", **FEW).reports["table1"].rows[2].records
    trainings = [
        x for x in planned.stages.pending([report]) if x.stage_type == "training" and x.seed
    ]
    assert len({(x.seed, x.examples) for x in trainings}) == len(trainings) / 2 == 2

    build(planned, planned.stages[report.examples["C-Syn"].parent])
    examples, rows, right = (
        read_examples(report.examples["C-Syn"]),
        [],
        np.array([[8, 16, 12], [12, 24, 24]]),
    )
    for row, counts in zip(report.rows[1:3], right, strict=True):
        for count in counts:
            said = (
                Record.of(x, x.right_reply * (at < int(count))) for at, x in enumerate(examples)
            )
            write_records(tmp_path / str(count), said)
        first, *others = ({"C-Syn": tmp_path / str(count)} for count in counts)
        rows.append(row.model_copy(update={"records": first, "reruns": tuple(others)}))
    cell, shares = (
        table1(report.model_copy(update={"rows": rows})).long.iloc[1],
        100 * right / len(examples),
    )
    assert cell[["seeds", "accuracy", "spread", "gain", "p_seeds"]].tolist() == pytest.approx(
        [3, shares[1].mean(), shares[1].std(ddof=1), 25, stats.ttest_rel(*shares).pvalue], abs=0.01
    )

    # A parent's only run is as noisy as any other.
    rows[0] = rows[0].model_copy(update={"seeds": (), "reruns": ()})
    cell = table1(report.model_copy(update={"rows": rows})).long.iloc[1]
    t = (shares[1].mean() - shares[0, 0]) / shares[1].std(ddof=1) / (1 + 1 / 3) ** 0.5
    assert cell["p_seeds"] == pytest.approx(2 * stats.t.sf(t, df=2), abs=1e-4)


def test_full_tuning_blends_a_seeded_sample_of_videochat2_with_the_mix():
    planned = plan(**FEW)
    build(planned, stage := find(planned, "blend", "modirect_inst"))
    scenes = by_scene(read_examples(stage.output))
    real = {scene[0].source.file.parent.name: scene for scene in scenes if not scene[0].track}
    assert (len(scenes), {name: len(x) for name, x in real.items()}) == (
        10,
        {"videochat1": 5, "textvr": 1},
    )
    assert (real["textvr"][0].text, real["textvr"][0].right_reply) == (
        "Describe the video.",
        "A bar goes down.",
    )

    def drawn(seed, rows=1):
        planned = plan(seed=seed, variants={"full_videochat2": {"videochat2_rows": rows}})
        build(planned, stage := find(planned, "videochat2", "videochat2_it"))
        return read_examples(stage.output)[0].scene

    assert len(set(map(drawn, range(6)))) == 2
    with pytest.raises(InputError, match="has 2 rows, and 3 are wanted"):
        drawn(0, rows=3)


def videochat2_in(folder, rows):
    own = {"dataset": folder / "rows", "videos": folder / "videos", "rows": rows}
    return find(plan(), "videochat2", "videochat2_it").model_copy(update=own)


def test_videochat2s_videos_are_found_in_public_copies_and_lost_ones_are_not_drawn(tmp_path):
    files = {
        "p2:s3://k600/train_videos/yoga/a_000001_000011.mp4": "k600/train/a_000001_000011.mp4",
        "k400/a.mp4": "k400/train/a_000020_000030.mp4",
        "v_b.mkv": "v_b.mp4",
        "c": "more/c.mp4",
    }
    for file in files.values():
        write_video(tmp_path / "videos/k710" / file, walk(WAYS[0]), fps=8)
    rows = [{"video": x, "QA": [{"i": "", "q": x or "?", "a": "A"}]} for x in [*files, "", "d.mp4"]]
    write_json(tmp_path / "rows/video/classification/k710/train.json", rows)
    stage = videochat2_in(tmp_path, rows=6)
    with pytest.raises(
        InputError, match=r"(?s)2 clip\(s\) cannot be read.*unnamed in k710.*d\.mp4"
    ):
        sample_of(stage)
    examples, _ = sample_of(stage, 4, lenient=True)
    assert {x.text: str(x.source.file).partition("k710/")[2] for x in examples} == files


def test_a_row_of_videochat2_never_takes_another_video_and_what_is_left_out_is_said(tmp_path):
    names = ["a/split_0.mp4", "k_000001_000011.mp4", "v_00:01.500_00:09.250"]
    for name in names:
        file = tmp_path / "videos/ego_qa/split_videos" / f"{name.removesuffix('.mp4')}.mp4"
        write_video(file, walk(WAYS[0]), fps=8)
    asked = [*names, "b/split_0.mp4", "k_000100_000110.mp4"]
    rows = [{"video": x, "QA": [{"q": x, "a": "A"}]} for x in asked]
    rows[0]["QA"] += [{"q": "", "a": "A"}, {"q": "Q", "a": " "}]
    write_json(tmp_path / "rows/video/vqa/ego_qa/train.json", rows)
    stage = videochat2_in(tmp_path, rows=5)
    with pytest.raises(InputError, match=r"(?s)2 clip\(s\) cannot be read.*b/split_0.mp4: is miss"):
        sample_of(stage)
    examples, notes = sample_of(stage, 3, lenient=True)
    assert sorted(x.text for x in examples) == names
    assert notes == [
        "VideoChat2-IT's rows without a video were not drawn from: 2 of ego_qa",
        "2 of VideoChat2-IT's turns left out, for an empty question or answer",
    ]
    write_json(tmp_path / "rows/video/vqa/webvid_qa/train.json", {"data": rows})
    with pytest.raises(InputError, match=r"webvid_qa/train\.json: holds no list"):
        sample_of(stage)


@pytest.mark.parametrize(
    ("video", "files"),
    [
        ("k400/a.mp4", ["k600/a_000001_000011.mp4"]),
        ("p2:s3://k600/yoga/a_000001_000011.mp4", ["Kinetics-400/train/a.mp4"]),
        ("k400/a.mp4", ["a_000001_000011.mp4", "a_000100_000110.mp4"]),
        ("split_0.mp4", ["a/split_0.mp4"]),
    ],
)
def test_a_video_that_may_be_another_segment_counts_as_missing(tmp_path, video, files):
    for file in files:
        write_video(tmp_path / "videos/k710" / file, walk(WAYS[0]), fps=8)
    rows = [{"video": video, "QA": [{"q": "Q", "a": "A"}]}]
    write_json(tmp_path / "rows/video/classification/k710/train.json", rows)
    stage = videochat2_in(tmp_path, rows=1)
    with pytest.raises(InputError, match=r"k710/\w+\.mp4: is missing"):
        sample_of(stage)


def test_table_6_has_the_papers_settings():
    values = built(plan("paper"), "table6")["Value"]
    assert values[["Epochs", "Effective batch size", "VideoChat2-IT"]].tolist() == [
        "2",
        "96",
        "354655",
    ]
    assert values["Total steps"] == "9472"  # the paper's mix has 1,601 clips fewer, and 9,438


def test_stage_0_is_siglip_less_its_last_layer_the_projector_and_qwen2(tmp_path):
    tokenizer = _tokenizer(["<|im_start|>"])
    text = _text(tokenizer, vocab_size=len(tokenizer) + 8, tie_word_embeddings=True)
    tower = {
        "hidden_size": 72,
        "num_attention_heads": 1,
        "intermediate_size": 8,
        "num_hidden_layers": 2,
    }
    both = hf.SiglipConfig(
        text_config=tower | {"vocab_size": 8},
        vision_config=tower | {"image_size": 384, "patch_size": 14},
    )
    siglip, qwen = hf.SiglipModel(both).eval(), hf.Qwen2ForCausalLM(hf.Qwen2Config(**text))
    projector = torch.nn.Sequential(
        torch.nn.Linear(72, 32), torch.nn.GELU(), torch.nn.Linear(32, 32)
    )
    siglip.save_pretrained(tmp_path / "encoder")
    for part in qwen, tokenizer:
        part.save_pretrained(tmp_path / "decoder")
    parts = {name: str(tmp_path / name) for name in ("encoder", "decoder", "projector")}
    keys = {
        "models": {"stage_0": {"name": "Zero", "assembled": parts}},
        "tables": {"table41": ["stage_0"]},
    }
    assert "save its stage-0 projector" in absences(plan(**keys), "table41")[0]
    save_file(
        {f"model.mm_projector.{x}": y for x, y in projector.state_dict().items()},
        parts["projector"],
    )

    planned = plan(**keys)
    build(planned, stage := find(planned, "model", "stage_0"))
    backbone = load_backbone(stage.folder / "checkpoint")
    frames = np.random.default_rng(0).integers(0, 255, (1, 384, 384, 3), np.uint8)
    pixels = torch.from_numpy(frames).movedim(-1, 1) / 127.5 - 1
    states = siglip.vision_model(pixels, output_hidden_states=True).hidden_states[-2]
    pooled = torch.nn.functional.avg_pool2d(
        projector(states).unflatten(1, (27, 27)).movedim(-1, 1), 2
    )
    torch.testing.assert_close(
        backbone.project(backbone.encode(frames)), pooled.movedim(1, -1), atol=1e-4, rtol=0
    )
    assert backbone.model.lm_head.weight.equal(qwen.lm_head.weight)
