"""Planning how each method answers each set of examples."""

import os
from pathlib import Path
from typing import Any

from motionlens.core import stages
from motionlens.core.catalogue import BENCHMARKS, MOTION_O
from motionlens.core.columns import WORDINGS, is_description, source_of
from motionlens.core.errors import InputError
from motionlens.core.experiments import Baseline
from motionlens.core.model_settings import LmmsEval, Model, Served
from motionlens.core.plan.data import ORDER_CONTROLS, Absent, DataPlan
from motionlens.core.plan.naming import identified
from motionlens.core.plan.tuning import first_alike, training_examples
from motionlens.core.servers import generation_of
from motionlens.core.settings import Geometry
from motionlens.core.stages.census import JudgeLocally, JudgeServed

_DESCRIPTION_TOKENS = 32  # a sentence or two
_REPLY_SUFFIXES = (".csv", ".tsv", ".jsonl")
_NO_ADAPTER = "its model needs remote code, so it has no adapter, and must be tuned in that code"


class ModelPlan:
    """A method is one of `Settings.methods`."""

    def __init__(self, data: DataPlan, lmms_pins: Path) -> None:
        self._data, self._settings, self._lmms_pins = data, data.settings, lmms_pins
        self._others: dict[tuple[Geometry, int], ModelPlan] = {}
        self._records: dict[tuple[str, str, int], Path] = {}  # many tables share a row
        self.stored: dict[str, Path] = {}  # by model, an adapter that is part of it

    def records(self, method: str, name: str, seed: int) -> Path:
        if (key := (method, name, seed)) not in self._records:
            self._records[key] = self._plan_records(*key)
        return self._records[key]

    def _plan_records(self, method: str, name: str, seed: int) -> Path:
        settings, model = self._settings, self._settings.model_of(method)
        job, is_tuned = f"{method}-on-{name}", method in settings.tunings
        if baseline := settings.baselines.get(method):
            return self._baseline(method, baseline, name)
        if model.runs_here and is_tuned:
            return self._evaluate_tuned(method, name, seed)
        if model.runs_here:
            return self.evaluate(
                "untuned" if method == settings.model else method, method, None, name
            )
        self._require_replies()
        if is_tuned:
            model = model.model_copy(update={"replies": Path(str(model.replies), method)})
        try:
            return self.elsewhere(
                job, model, name, self._data.examples(name), self._max_new_tokens(name)
            )
        except Absent as reason:
            raise Absent(f"{_NO_ADAPTER}; {reason}") if is_tuned else reason from None

    def _baseline(self, method: str, baseline: Baseline, name: str) -> Path:
        job, examples = f"{method}-on-{name}", self._data.examples(name)
        if baseline.flow == "alone":
            if name in (WORDINGS, "TOMATO"):
                raise Absent("it reads no words, and these options are not the directions' names")
            return self._data.add(stages.AnswerByFlow(name=job, examples=examples)).output
        key, model = self._settings.key_of(method), self._settings.model_of(method)
        told = self._data.add(stages.TellFlow(name=name, examples=examples)).output
        if model.runs_here:
            return self.evaluate(method, key, None, name, examples=told)
        self._require_replies()
        return self.elsewhere(job, model, name, told, self._max_new_tokens(name))

    def _require_replies(self) -> None:
        if self._settings.evaluation.score_by == "option_scores":
            raise Absent("it runs elsewhere, and gives no option scores; score by reply")

    def _under(self, method: str, seed: int) -> "ModelPlan":
        """The plan of the same stages, under an experiment's own frames and seed."""
        if (key := (self._settings.clips_of(method), seed)) not in self._others:
            settings = self._settings.model_copy(update={"clips": key[0], "seed": seed})
            self._others[key] = ModelPlan(DataPlan(settings, self._data), self._lmms_pins)
        return self._others[key]

    def elsewhere(self, job: str, model: Model, name: str, examples: Path, limit: int) -> Path:
        """Only a served model can be asked other `examples` than the column's own."""
        if model.served:
            return self._ask_served(job, model.served, examples, limit, self._longest_reply(name))
        if model.lmms_eval:
            replies = self._run_lmms_eval(job, model.lmms_eval, name)
        else:
            replies = _reply_file(Path(str(model.replies)), name)
        stage = stages.ImportReplies(
            name=job, examples=examples, replies=replies, partial=model.partial
        )
        return self._data.add(stage).output

    def task(self, name: str) -> stages.ExportTask:
        """Its replies cannot be asked again, so all get the room at once."""
        examples = self._data.examples(name)
        limit = max(self._max_new_tokens(name), self._longest_reply(name) or 0)
        return self._data.add(stages.ExportTask(name=name, examples=examples, max_new_tokens=limit))

    def _max_new_tokens(self, name: str) -> int:
        if name in self._settings.descriptions:
            return self._settings.descriptions[name].max_new_tokens
        if is_description(name):
            return _DESCRIPTION_TOKENS
        if name in MOTION_O:
            return self._settings.motion_o.max_new_tokens
        own = BENCHMARKS[name].max_new_tokens if name in BENCHMARKS else None
        return own or self._settings.evaluation.max_new_tokens

    def _longest_reply(self, name: str) -> int | None:
        """A benchmark that has a limit of its own keeps it, and a description has no option."""
        is_described = name in self._settings.descriptions or is_description(name)
        has_limit = name in MOTION_O or (name in BENCHMARKS and BENCHMARKS[name].max_new_tokens)
        return None if is_described or has_limit else self._settings.evaluation.longest_reply

    def _evaluate_tuned(self, method: str, name: str, seed: int) -> Path:
        key = self._settings.key_of(method)
        adapter = self._adapter(key, method, seed)
        run = self._data.stages[adapter.parent]
        assert isinstance(run, stages.Train)
        is_cached = not run.recipe.encoder_learning_rate
        return self._under(method, seed).evaluate(run.name, key, adapter, name, is_cached)

    def evaluate(
        self,
        who: str,
        key: str,
        adapter: Path | None,
        name: str,
        is_cached: bool = True,
        examples: Path | None = None,
    ) -> Path:
        """`examples` may word the questions of `name` otherwise."""
        # The controls add no frame, but Qwen pairs them anew. Only SmolVLM takes a frame_size.
        reuses = name == ORDER_CONTROLS and self._settings.models[key].frame_size
        footage = "P-Syn" if reuses else source_of(name)
        stage = stages.Evaluate(
            name=f"{who}-on-{name}",
            **self.with_adapter(key, adapter, examples or self._data.examples(name)),
            features=self.features(key, footage, self._data.examples(footage))
            if is_cached
            else None,
            max_new_tokens=self._max_new_tokens(name),
            longest_reply=self._longest_reply(name),
        )
        return self._data.add(stage).output

    def asking(self, key: str, experiment: str | None, examples: Path) -> dict[str, Any]:
        """What every stage needs that asks this model, tuned or not, under its first seed."""
        seed = self._settings.seeds_of(experiment or key)[0]
        return self.with_adapter(
            key, self._adapter(key, experiment, seed) if experiment else None, examples
        )

    def with_adapter(self, key: str, adapter: Path | None, examples: Path) -> dict[str, Any]:
        return self.model_on(key, examples) | {
            "adapter": adapter or self.stored.get(key),
            "batch_size": self._settings.evaluation.batch_size,
        }

    def model_on(self, key: str, examples: Path) -> dict[str, Any]:
        model = self._settings.models[key]
        how = model.model_dump(include={"frame_size", "precision"})
        return {"model": self.fetched(key), "examples": examples, **how}

    def fetched(self, key: str) -> Path:
        model = self._settings.models[key]
        if model.assembled and not model.assembled.projector.exists():
            raise Absent(
                f"save its stage-0 projector as {model.assembled.projector}; see docs/models.md"
            )
        source = model.model_dump(include={"checkpoint", "revision", "random", "assembled"})
        return self._data.add(stages.FetchModel(name=key, **source)).output

    def features(
        self, key: str, name: str, examples: Path, reuses: Path | None = None
    ) -> Path | None:
        """Only those of `model` are kept, since it sees a frame most often."""
        if not self._settings.cache_features or key != self._settings.model:
            return None
        stage = stages.Encode(name=name, **self.model_on(key, examples), reuses=reuses)
        return self._data.add(stage).output

    def _adapter(self, key: str, method: str, seed: int) -> Path:
        settings, method = self._settings, first_alike(self._settings, method, key)
        plan, experiment = self._under(method, seed), settings.tunings[method]
        examples, name = training_examples(plan._data, method), method
        name = name if key == settings.key_of(method) else f"{key}-{name}"
        is_cached = not experiment.training.encoder_learning_rate
        mix = self._data.stages[examples.parent].name
        stage = stages.Train(
            name=name if seed == settings.seed else f"{name}-seed{seed}",
            **self.model_on(key, examples),
            features=plan.features(key, mix, examples) if is_cached else None,
            recipe=experiment.training,
            seed=seed,
        )
        return self._data.add(stage).output

    def _ask_served(
        self, job: str, served: Served, examples: Path, limit: int, longest_reply: int | None
    ) -> Path:
        stage = stages.AskServed(
            name=job,
            examples=examples,
            served=served,
            max_new_tokens=limit,
            longest_reply=longest_reply,
            generation=generation_of(served),
        )
        return self._of_server(stage)

    def judged(self, key: str, name: str, pairs: Path, **how: Any) -> Path:
        judge, how = self._settings.models[key], how | {"name": name, "pairs": pairs}
        if not (served := judge.served):
            local = JudgeLocally(**how, model=self.fetched(key), precision=judge.precision)
            return self._data.add(local).output
        return self._of_server(JudgeServed(**how, served=served, generation=generation_of(served)))

    def _of_server(self, stage: stages.AskServed | JudgeServed) -> Path:
        if not identified(stage).is_built:  # its job makes no call that is not allowed
            self._require_access(stage.served)
        return self._data.add(stage).output

    def _require_access(self, served: Served) -> None:
        if served.paid and not self._settings.allow_paid_calls:
            raise Absent("its calls cost money; set allow_paid_calls: true")
        if served.key_variable and not os.environ.get(served.key_variable):
            raise Absent(f"put its key in the environment variable {served.key_variable}")

    def _run_lmms_eval(self, job: str, wrapper: LmmsEval, name: str) -> Path:
        if wrapper.remote_code and not self._settings.allow_remote_code:
            raise Absent("it runs its authors' code; set allow_remote_code: true")
        environment = None
        if wrapper.python is None:
            pins = tuple(self._lmms_pins.read_text(encoding="utf-8").splitlines())
            environment = self._data.add(stages.MakeEnvironment(name="lmms-eval", pins=pins)).output
        task = self.task(name).output
        stage = stages.RunLmmsEval(name=job, task=task, wrapper=wrapper, environment=environment)
        return self._data.add(stage).output


def _reply_file(folder: Path, name: str) -> Path:
    wanted = [f"{name}{suffix}".lower() for suffix in _REPLY_SUFFIXES]
    found = sorted(file for file in folder.glob("*") if file.name.lower() in wanted)
    if len(found) > 1:
        raise InputError(f"{found[0]} and {found[1]} both hold replies to {name}; keep one")
    if not found:
        raise Absent(f"put its replies in {folder}/COLUMN.csv, to the questions in results/tasks")
    return found[0]
