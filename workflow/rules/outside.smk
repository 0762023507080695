# Models that run elsewhere: on a server, in lmms-eval, or in code of their own.

SERVING = "--concurrency {0.concurrency} --retries {0.retries}".format(PLAN.settings.serving)
SERVING += " --allow-paid-calls" if PLAN.settings.allow_paid_calls else ""


def exported_task(wildcards):
    try:
        return PLAN.task(wildcards.column).output
    except motionlens.InputError as error:
        print(f"motionlens: {error}", file=sys.stderr)
        sys.exit(2)


rule ask_served:
    input:
        stage_inputs("served"),
    output:
        in_stage("served", "records.parquet"),
    log:
        in_stage("served", "job.log"),
    localrule: True
    resources:  # unlike params, a change of these runs nothing again
        serving=SERVING,
    shell:
        "motionlens stage {input[0]} {resources.serving} 2>&1 | tee {log}"


rule export_task:
    input:
        stage_inputs("task"),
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
    wildcard_constraints:
        column="[^/]+",
    localrule: True
    shell:
        "cp -r {input} {output}"


rule make_environment:
    input:
        stage_inputs("environment"),
    output:
        directory(in_stage("environment", "venv")),
    log:
        in_stage("environment", "job.log"),
    localrule: True
    shell:
        RUN_STAGE


rule run_lmms_eval:
    input:
        stage_inputs("lmms"),
    output:
        in_stage("lmms", "samples.jsonl"),
    log:
        in_stage("lmms", "job.log"),
    threads: model_threads("lmms")
    shell:
        RUN_STAGE


rule import_replies:
    input:
        stage_inputs("replies"),
    output:
        in_stage("replies", "records.parquet"),
    log:
        in_stage("replies", "job.log"),
    localrule: True
    shell:
        RUN_STAGE
