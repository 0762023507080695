# The census of instruction data: keywords first, then a judge.


rule match_keywords:
    input:
        unpack(stage_inputs("matches")),
    output:
        in_stage("matches", "pairs.parquet"),
    log:
        in_stage("matches", "job.log"),
    priority: 3
    shell:
        RUN_STAGE


rule draw_sample:
    input:
        unpack(stage_inputs("sample")),
    output:
        in_stage("sample", "pairs.parquet"),
    log:
        in_stage("sample", "job.log"),
    priority: 3
    localrule: True
    shell:
        RUN_STAGE


rule import_labels:
    input:
        unpack(stage_inputs("labels")),
    output:
        in_stage("labels", "pairs.parquet"),
    log:
        in_stage("labels", "job.log"),
    priority: 3
    localrule: True
    shell:
        RUN_STAGE


rule judge_served:
    input:
        unpack(judge_inputs("servedjudge")),
    output:
        in_stage("servedjudge", "pairs.parquet"),
    log:
        in_stage("servedjudge", "job.log"),
    localrule: True
    resources:
        serving=SERVING,
    shell:
        "motionlens stage {input.settings} {resources.serving} 2>&1 | tee {log}"


rule judge_locally:
    input:
        unpack(judge_inputs("localjudge")),
    output:
        in_stage("localjudge", "pairs.parquet"),
    log:
        in_stage("localjudge", "job.log"),
    threads: HALF_THE_CORES
    params:
        gpus=gpu_options,
    shell:
        "HF_HUB_OFFLINE=1 motionlens stage {input.settings} {params.gpus} 2>&1 | tee {log}"
