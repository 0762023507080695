"""Planning the diagnosis's jobs: the stores of states, and what is measured on them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from motionlens.core import stages
from motionlens.core.diagnosis import Edges
from motionlens.core.modirect import SOURCE
from motionlens.core.plan.data import Absent, DataPlan
from motionlens.core.plan.models import ModelPlan
from motionlens.core.stages.diagnosis import Probed, Study

EXPORTED = "diagnosis"  # in results/tasks: the questions that an outside store answers

_OPEN_REPLY = 32  # tokens: a sentence


class Method(NamedTuple):
    model: str
    experiment: str | None = None


class StudyPlan:
    def __init__(self, data: DataPlan, models: ModelPlan) -> None:
        self._data, self._models, self._settings = data, models, data.settings
        self._diagnosis = data.settings.diagnosis
        self._questions: dict[tuple[str, str], Path] = {}  # most reports ask for the same ones
        self._stores: dict[tuple[Method, str, str], Probed] = {}

    def analysis(
        self, study: Study, method: Method, domains: Sequence[str], form: str = "letters"
    ) -> Path:
        where = f"-on-{domains[0]}" if len(domains) == 1 else ""
        stage = stages.Analyse(
            name=f"{study}-of-{self._name(method)}{where}",
            study=study,
            stores={domain: self.store(method, domain, form) for domain in domains},
            held_out=self._diagnosis.held_out,
            probe=None if study == "concepts" else self._diagnosis.probe,
            layer=self._diagnosis.layers.get(method.model) if study == "concepts" else None,
        )
        return self._data.add(stage).output

    def steering(self, method: Method, domain: str, concepts: Path) -> Path:
        asking: dict[str, Any] = self._asking(method, domain, "letters")
        asking |= {"max_new_tokens": 1, "longest_reply": None}
        stage = stages.Steer(
            **asking,
            store=self.store(method, domain),
            source=self.store(method, SOURCE),
            concepts=concepts,
            held_out=self._diagnosis.held_out,
        )
        return self._data.add(stage).output

    def scaffolded(self, column: str, edges: Edges) -> stages.Rephrase:
        stage = stages.Rephrase(
            name=f"{column}-{edges}-edges",
            examples=self._data.examples(column),
            form="scaffolds",
            scenes=self._diagnosis.scaffolds.scenes,
            edges=edges,
        )
        return self._data.add(stage)

    def scaffold_records(self, column: str, edges: Edges) -> Path:
        examples = self.scaffolded(column, edges)
        stage = stages.Evaluate(
            name=f"untuned-on-{examples.name}",
            **self._models.asking(self._settings.model, None, examples.output),
            features=None,
            max_new_tokens=self._diagnosis.scaffolds.max_new_tokens,
            longest_reply=self._settings.evaluation.longest_reply,
        )
        return self._data.add(stage).output

    def task(self) -> stages.ExportTask:
        limit = self._settings.evaluation.max_new_tokens
        examples = self._examples(SOURCE, "letters")
        return self._data.add(
            stages.ExportTask(name=EXPORTED, examples=examples, max_new_tokens=limit)
        )

    def store(self, method: Method, domain: str, form: str = "letters") -> Probed:
        if (key := (method, domain, form)) not in self._stores:
            model, examples = self._settings.models[method.model], self._examples(domain, form)
            if model.runs_here:
                stage = self._data.add(stages.StoreStates(**self._asking(method, domain, form)))
                store = Probed(examples=examples, states=stage.output, model=stage.subject)
            elif model.states and model.states.exists():
                store = Probed(examples=examples, states=model.states, model=model.name)
            else:
                raise Absent(
                    f"it runs elsewhere; export its states on results/tasks/{EXPORTED}, to "
                    + str(model.states or f"a folder that models.{method.model}.states names")
                )
            self._stores[key] = store
        return self._stores[key]

    def _asking(self, method: Method, domain: str, form: str) -> dict[str, Any]:
        examples, is_open = self._examples(domain, form), form == "formats"
        tables = self._models.features(method.model, domain, self._data.examples(domain))
        frames = self._examples(domain, "letters")  # every form shows the same
        return {
            "name": f"{self._name(method)}-on-{domain}{'-formats' * is_open}",
            **self._models.asking(*method, examples),
            "features": self._models.features(method.model, f"{domain}-letters", frames, tables),
            "max_new_tokens": _OPEN_REPLY if is_open else self._settings.evaluation.max_new_tokens,
            "longest_reply": self._settings.evaluation.longest_reply,
        }

    def _examples(self, domain: str, form: Any) -> Path:
        if (domain, form) not in self._questions:
            stage = stages.Rephrase(
                name=f"{domain}-{form}",
                examples=self._data.synbench(domain, self._diagnosis.scenes),
                form=form,
                rotations=self._diagnosis.rotations if form == "letters" else 1,
            )
            self._questions[domain, form] = self._data.add(stage).output
        return self._questions[domain, form]

    def _name(self, method: Method) -> str:
        if method.model == self._settings.model:
            return method.experiment or "untuned"
        return "-".join(filter(None, method))
