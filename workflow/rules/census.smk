# The census, by keywords first and then a judge: studies/census/stages.py and stages/judges.py.

workflow.register_resource("served_judges", 1)  # they take turns, or two could pay for one pair


rule match_keywords:
    input:
        settings=STAGE_SETTINGS,
        dataset=parent("dataset"),
    output:
        in_stage("matches", "pairs.parquet"),
    log:
        LOG,
    priority: 3
    shell:
        RUN_STAGE


rule draw_sample:
    input:
        settings=STAGE_SETTINGS,
        pairs=parent("pairs"),
    output:
        in_stage("sample", "pairs.parquet"),
    log:
        LOG,
    priority: 3
    localrule: True
    shell:
        RUN_STAGE


rule import_labels:
    input:
        settings=STAGE_SETTINGS,
        pairs=parent("pairs"),
    output:
        in_stage("labels", "pairs.parquet"),
    log:
        LOG,
    priority: 3
    localrule: True
    shell:
        RUN_STAGE


rule judge_served:
    input:
        settings=STAGE_SETTINGS,
        pairs=parent("pairs"),
    output:
        in_stage("servedjudge", "pairs.parquet"),
    log:
        LOG,
    localrule: True
    resources:
        serving=SERVING,
        served_judges=1,
    shell:
        CALL_SERVER


rule judge_locally:
    input:
        settings=STAGE_SETTINGS,
        model=parent("model"),
        pairs=parent("pairs"),
        after=lost_weights,
    output:
        in_stage("localjudge", "pairs.parquet"),
    log:
        LOG,
    threads: HALF_THE_CORES
    params:
        gpus=gpu_options,
    shell:
        RUN_MODEL
