"""The stages of the census of instruction data."""

from collections import Counter
from functools import partial
from pathlib import Path

from motionlens.cli.data_jobs import Facts
from motionlens.cli.options import Options
from motionlens.cluster.ranks import require_gpus
from motionlens.core.files import digest, digest_text, read_json, resumable
from motionlens.core.pairs import count_pairs, draw, read_pairs, write_pairs
from motionlens.core.servers import folder_of
from motionlens.core.stages import SETTINGS, census
from motionlens.evaluation.census import in_batches, judge, side_by_side

_BATCH_SIZE = 8  # prompts


def run(stage: census.CensusStage, output: Path, options: Options) -> Facts:
    match stage:
        case census.MatchKeywords():
            return _match_keywords(stage, output)
        case census.DrawSample():
            write_pairs(output, draw(read_pairs(stage.pairs), stage.size, stage.seed))
            return {}
        case census.ImportLabels():
            from motionlens.datasets.labels import labelled_pairs

            write_pairs(output, labelled_pairs(read_pairs(stage.pairs), stage.labels))
            return {"labels_sha256": digest(stage.labels)}
        case census.JudgeServed():
            return _judge_served(stage, output, options)
        case census.JudgeLocally():
            return _judge_locally(stage, output, options.gpus)


def _match_keywords(stage: census.MatchKeywords, output: Path) -> Facts:
    from motionlens.datasets.instructions import matching_pairs

    totals: Counter[str] = Counter()
    write_pairs(output, matching_pairs(stage.name, stage.dataset, stage.keywords, totals))
    files = {
        x: {"pairs": count, "sha256": digest(stage.dataset / x)} for x, count in totals.items()
    }
    return {"total": totals.total(), "matched": count_pairs(output), "files": files}


def _judge_served(stage: census.JudgeServed, output: Path, options: Options) -> Facts:
    from motionlens.evaluation.identity import Identity
    from motionlens.evaluation.server import Server

    server = Server(stage.served, options.serving.retries, options.may_pay)
    identity = Identity(server, folder_of(stage.served, stage.generation))
    identity.require_unchanged()

    def reply(prompt: str) -> str:
        request = server.request([{"type": "text", "text": prompt}], stage.max_new_tokens)
        identity.keep(request, said := identity.require(server.ask(request)))
        return said.text

    # Kept for good, and shared by all of this judge's stages: datasets and samples overlap.
    judge_name = digest_text(f"{stage.served.url} {server.request([], stage.max_new_tokens)}")[:10]
    judge_name += f"-{stage.generation}" if stage.generation else ""
    store = output.absolute().parents[1] / f"replies-{judge_name}.sqlite"
    write_pairs(output, judge(stage, side_by_side(reply, options.serving.concurrency), store))
    return {}


def _judge_locally(stage: census.JudgeLocally, output: Path, gpus: int) -> Facts:
    from motionlens.models.loading import load_backbone
    from motionlens.models.text import reply_to_texts

    if gpus and not read_json(stage.model.with_name(SETTINGS))["random"]:  # as for evaluation
        require_gpus(gpus)
    backbone = load_backbone(stage.model.with_name("checkpoint"), precision=stage.precision)
    backbone.halve_decoder()
    replies = partial(reply_to_texts, backbone, max_new_tokens=stage.max_new_tokens)
    with resumable(output, digest(stage.model)) as work:
        write_pairs(output, judge(stage, in_batches(replies, _BATCH_SIZE), work / "replies.sqlite"))
    return {"device": backbone.device.type, "precision": backbone.precision}
