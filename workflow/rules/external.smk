# Models on a server, in lmms-eval, or in code of their own: stages/external.py.

SERVING = "--concurrency {0.concurrency} --retries {0.retries}".format(PLAN.settings.serving)
SERVING += " --allow-paid-calls" if PLAN.settings.allow_paid_calls else ""


rule ask_served:
    input:
        settings=STAGE_SETTINGS,
        examples=parent("examples"),
    output:
        in_stage("served", "records.parquet"),
    log:
        LOG,
    localrule: True
    resources:  # unlike params, a change of these runs nothing again
        serving=SERVING,
    shell:
        CALL_SERVER


rule export_task:
    input:
        settings=STAGE_SETTINGS,
        examples=parent("examples"),
    output:
        directory(in_stage("task", "task")),
    log:
        LOG,
    shell:
        RUN_STAGE


rule publish_task:
    input:
        exported_task,
    output:
        directory("results/tasks/{column}"),
    log:
        ROOT / "task/publish-{column}.log",
    wildcard_constraints:
        column="[^/]+",
    localrule: True
    params:
        version=task_version,  # so that going back to an older one copies again
    shell:
        "cp -r {input} {output} 2> {log}"


rule make_environment:
    input:
        settings=STAGE_SETTINGS,
    output:
        directory(in_stage("environment", "venv")),
    log:
        LOG,
    localrule: True
    shell:
        RUN_STAGE


rule fetch_lmms_weights:
    output:
        temp(touch(in_stage("lmms", "weights-fetched"))),
    log:
        f"{STAGE}/fetch.log",
    localrule: True
    params:
        repository=hub_weights,
    shell:
        "hf download -- {params.repository:q} 2>&1 | tee {log}"


rule run_lmms_eval:
    input:
        settings=STAGE_SETTINGS,
        task=parent("task"),
        environment=parent("environment"),
        weights=fetched_hub_weights,
    output:
        temp(in_stage("lmms", "shards/{shard}.json")),
    log:
        SHARD_LOG,
    container:
        lmms_container
    threads: HALF_THE_CORES
    params:
        gpus=gpu_options,
    shell:
        RUN_SHARD.replace("HF_HUB_OFFLINE=1", OFFLINE)


use rule merge_records as merge_lmms_eval with:
    output:
        in_stage("lmms", "samples.jsonl"),
    localrule: True


rule import_replies:
    input:
        settings=STAGE_SETTINGS,
        examples=parent("examples"),
        replies=parent("replies"),
    output:
        in_stage("replies", "records.parquet"),
    log:
        LOG,
    localrule: True
    shell:
        RUN_STAGE
