# Models that run elsewhere: on a server, in lmms-eval, or in code of their own.

SERVING = "--concurrency {0.concurrency} --retries {0.retries}".format(PLAN.settings.serving)
SERVING += " --allow-paid-calls" if PLAN.settings.allow_paid_calls else ""
OFFLINE = "HF_HUB_OFFLINE=1" if IN_IMAGE else ""  # on a cluster, a local rule fetches the weights


rule ask_served:
    input:
        unpack(stage_inputs("served")),
    output:
        in_stage("served", "records.parquet"),
    log:
        in_stage("served", "job.log"),
    localrule: True
    resources:  # unlike params, a change of these runs nothing again
        serving=SERVING,
    shell:
        "motionlens stage {input.settings} {resources.serving} 2>&1 | tee {log}"


rule export_task:
    input:
        unpack(stage_inputs("task")),
    output:
        directory(in_stage("task", "task")),
    log:
        in_stage("task", "job.log"),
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
        unpack(stage_inputs("environment")),
    output:
        directory(in_stage("environment", "venv")),
    log:
        in_stage("environment", "job.log"),
    localrule: True
    shell:
        RUN_STAGE


rule fetch_lmms_weights:
    output:
        temp(touch(in_stage("lmms", "weights-fetched"))),
    log:
        in_stage("lmms", "fetch.log"),
    localrule: True
    params:
        repository=lmms_weights,
    shell:
        "hf download -- {params.repository:q} 2>&1 | tee {log}"


rule run_lmms_eval:
    input:
        unpack(stage_inputs("lmms")),
    output:
        in_stage("lmms", "samples.jsonl"),
    log:
        in_stage("lmms", "job.log"),
    container:
        lmms_container
    threads: HALF_THE_CORES
    params:
        gpus=gpu_options,
    shell:
        f"{OFFLINE} motionlens stage {{input.settings}} {{params.gpus}} 2>&1 | tee {{log}}"


rule import_replies:
    input:
        unpack(stage_inputs("replies")),
    output:
        in_stage("replies", "records.parquet"),
    log:
        in_stage("replies", "job.log"),
    localrule: True
    shell:
        RUN_STAGE
