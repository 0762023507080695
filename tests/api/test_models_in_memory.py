"""Models in memory as other software leaves them: wrapped, patched, compiled, or sharing a base."""

import random
import subprocess
import sys
from contextlib import chdir
from copy import copy, deepcopy
from functools import partial
from pathlib import Path
from types import MethodType

import numpy as np
import pytest
import torch
from accelerate import cpu_offload
from accelerate.hooks import AlignDevicesHook, add_hook_to_module
from peft import LoHaConfig, LoraConfig, get_peft_model
from support.moving import moving
from support.small import assert_same
from support.stock import stock_scores
from transformers import AutoModelForImageTextToText, Trainer, TrainingArguments, logging

import motionlens
from motionlens.core.files import read_json
from motionlens.core.records import read_records
from motionlens.evaluation.asking import ask
from motionlens.models.loading import borrow_backbone, load_backbone
from motionlens.models.sources import Borrowed
from motionlens.video.encode import write_video

SMOKE = {"settings": {"scale": "smoke", "evaluation": {"max_new_tokens": 1}}, "frames": 2}

compiled = partial(torch.compile, backend="eager")  # whose compiler is quick to import

ORIGINALS = {}  # as a notebook's global variables


@pytest.fixture(scope="module", autouse=True)
def with_clips(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("in memory")):
        for number, way in enumerate(["left", "up"]):
            write_video(folder / f"{way}.mp4", moving(way, ground=60 * number, colour=220), fps=10)
        (folder / "clips.csv").write_text("file,direction\nleft.mp4,left\nup.mp4,up")
        yield


@pytest.fixture
def base(tiny_folder):
    return AutoModelForImageTextToText.from_pretrained(tiny_folder)


def adapted(base, mixed=False, **changes):
    """Add adapters that change the answers, with much dropout, and leave them in training."""
    torch.manual_seed(0)
    how = {"target_modules": ["q_proj", "v_proj"], "init_lora_weights": False, "lora_dropout": 0.5}
    return get_peft_model(base, LoraConfig(r=2, **how | changes), mixed=mixed).train()


def scores(model, against=None):
    """Return each model's scores of the options, as `evaluate` stores them."""
    result = motionlens.evaluate(model, clips="clips.csv", against=against, **SMOKE)
    rows = read_json(result.output / "settings.json")["rows"]
    records = (read_records(Path(row["records"]["clips"])) for row in rows)
    return [np.concatenate(x["option_scores"].tolist()) for x in records]


def state_of(model):
    weights = [(x.requires_grad, x.data_ptr(), x.tolist()) for x in model.parameters()]
    modules = [
        (x.training, vars(x).get("forward"), len(x._forward_pre_hooks)) for x in model.modules()
    ]
    adapters = [
        (x.disable_adapters, x.merged) for x in model.modules() if "merged_adapters" in vars(x)
    ]
    return weights, modules, adapters


@pytest.fixture(scope="module")
def of_the_base(tiny_folder):
    return scores(AutoModelForImageTextToText.from_pretrained(tiny_folder))[0]


@pytest.mark.parametrize("how", ["plain", "turned round", "merged", "hooked", "compiled", "mixed"])
def test_a_peft_model_is_compared_with_its_base_as_that_was(base, of_the_base, how):
    tuned = adapted(base, mixed=how == "mixed", modules_to_save=["connector"])
    for weight in base.model.connector.modules_to_save.parameters():
        weight.data *= 2
    if how == "merged":
        tuned.merge_adapter()
    if how == "hooked":
        patch_all(base, with_accelerates_hook)
    before = state_of(tuned)
    if how == "turned round":
        found, without = scores(base, against=tuned)
    else:
        without, found = scores(compiled(tuned) if how == "compiled" else tuned, against=base)
    assert without == pytest.approx(of_the_base, abs=1e-4)
    assert found != pytest.approx(of_the_base, abs=1e-3)
    assert state_of(tuned) == before


def unfreezing(tuned):
    tuned.get_base_model().model.connector.requires_grad_()
    return tuned


def second_wrapper(base):
    with pytest.warns(UserWarning, match="second time|Already found"):
        return adapted(base), adapted(base)


SAME = "is the same model as `model`"
PAIRS = {
    "itself": (lambda base: (base, base), SAME),
    "compiled": (lambda base: (compiled(base), base), SAME),
    "a shallow copy": (lambda base: (copy(base), base), SAME),
    "merged and unloaded": (lambda base: (adapted(base).merge_and_unload(), base), SAME),
    "two wrappers": (second_wrapper, SAME),
    "biases": (lambda base: (adapted(base, bias="all"), base), "trains its biases"),
    "pissa": (lambda base: (adapted(base, init_lora_weights="pissa"), base), "rewrites its"),
    "unfrozen": (lambda base: (unfreezing(adapted(base)), base), "connector.* is trained too"),
    "a global": (lambda base: (patch_all(adapted(base), by_a_global), base), "a patched forward"),
}


@pytest.mark.parametrize("case", PAIRS)
def test_a_comparison_whose_other_model_is_gone_is_refused(base, case):
    pair, cause = PAIRS[case]
    with pytest.raises(motionlens.InputError, match=f"against: .*{cause}"):
        scores(*pair(base))


def with_accelerates_hook(module):
    add_hook_to_module(module, AlignDevicesHook("cpu"))


def by_a_method(module):
    module.forward = MethodType(type(module).forward, module)


def by_a_partial(module):
    module.forward = partial(type(module).forward, module)


def by_a_closure(module):
    original = module.forward
    module.forward = lambda *args, **kwargs: original(*args, **kwargs)


def by_a_global(module):
    ORIGINALS[key := id(module)] = module.forward
    module.forward = lambda *args, **kwargs: ORIGINALS[key](*args, **kwargs)


def compiled_in_place(module):
    module.compile(backend="eager")


def with_compiled_forward(module):
    module.forward = compiled(module.forward)


def patch_all(model, patch):
    for name, module in model.named_modules():
        if name.endswith(("self_attn", "q_proj", "lora_dropout.default")):
            patch(module)
    return model


@pytest.fixture(scope="module")
def without_dropout(tiny_folder):
    return scores(adapted(AutoModelForImageTextToText.from_pretrained(tiny_folder)).eval())[0]


@pytest.mark.parametrize(
    "patch",
    [
        with_accelerates_hook,
        by_a_method,
        by_a_partial,
        by_a_closure,
        by_a_global,
        compiled_in_place,
        with_compiled_forward,
    ],
)
def test_a_patched_forward_runs_without_dropout(base, without_dropout, patch):
    before = state_of(model := patch_all(adapted(base), patch))
    assert scores(model)[0] == pytest.approx(without_dropout, abs=1e-4)
    assert state_of(model) == before


def with_compiled_layers(model):
    layers = model.get_base_model().model.text_model.layers
    for index, layer in enumerate(layers):
        layers[index] = compiled(layer)
    return model


def with_two_kinds(base):
    model = adapted(base, mixed=True)
    model.add_adapter("other", LoHaConfig(target_modules=["q_proj"], init_weights=False))
    model.set_adapter(["default", "other"])
    return model


WRAPPED = {
    "compiled": compiled,
    "compiled peft": lambda base: compiled(adapted(base)),
    "compiled layers": lambda base: with_compiled_layers(adapted(base)),
    "parallel": lambda base: torch.nn.DataParallel(adapted(base)),
    "mixed": with_two_kinds,
}


@pytest.mark.parametrize("case", WRAPPED)
def test_a_wrapped_model_answers_and_is_saved_as_it_runs(base, bench, tiny_folder, tmp_path, case):
    model, examples = WRAPPED[case](base), bench[:1]
    records = ask(borrow_backbone(Borrowed(model)), examples, 1)
    Borrowed(model).save(tmp_path)
    assert_same(records, ask(load_backbone(tmp_path), examples, 1))
    with torch.compiler.set_stance("force_eager"):
        expected = stock_scores(load_backbone(tiny_folder), examples[0], model.eval().forward)
    assert records[0].option_scores == pytest.approx(expected, abs=1e-3)


def test_a_peft_models_base_model_is_its_base(base, of_the_base):
    tuned = adapted(base)
    without, with_adapters = scores(tuned, against=tuned.base_model)
    np.testing.assert_allclose(without, of_the_base, atol=1e-5)
    assert not np.allclose(with_adapters, of_the_base, atol=1e-3)


def test_a_base_that_holds_adapters_is_not_compared_with_a_copy_of_them(base, tmp_path):
    (tuned := adapted(base)).save_pretrained(tmp_path)
    for model, against in (tmp_path, base), (tuned, deepcopy(base)):
        with pytest.raises(motionlens.InputError, match="against: holds adapters"):
            scores(model, against)


def test_an_offloaded_model_is_refused(base):
    with pytest.raises(motionlens.InputError, match="has its weights offloaded"):
        motionlens.evaluate(cpu_offload(base, "cpu"))


def global_state():
    generators = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
    return *generators, np.random.get_state()[2:], random.getstate()


def test_the_global_generators_are_left_as_they_were(base, tiny_folder):
    model = adapted(base)
    trainer = Trainer(model, TrainingArguments("out", use_cpu=True, report_to="none"))
    logging.enable_progress_bar()
    before = global_state()
    for call in (
        lambda: scores(model, against=tiny_folder),
        lambda: motionlens.diagnose(model, **SMOKE),
        lambda: motionlens.DirectionCallback(trainer, scenes=2, frames=2).on_train_begin(
            trainer.args, trainer.state, trainer.control
        ),
    ):
        call()
        assert global_state() == before
        assert logging.is_progress_bar_enabled()


@pytest.mark.process
def test_so_is_pythons_by_the_first_use_of_a_public_name():
    script = "import random, motionlens; s = random.getstate(); motionlens.evaluate; "
    subprocess.run([sys.executable, "-c", script + "assert s == random.getstate()"], check=True)
