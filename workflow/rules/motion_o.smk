# Motion-o. Its supervised tuning and its evaluation go through the rules `train` and `evaluate`.


rule make_stories:
    input:
        unpack(stage_inputs("stories")),
    output:
        in_stage("stories", "examples.parquet"),
    log:
        in_stage("stories", "job.log"),
    shell:
        RUN_STAGE


rule read_stgr:
    input:
        unpack(stage_inputs("stgr")),
    output:
        in_stage("stgr", "rows.parquet"),
    log:
        in_stage("stgr", "job.log"),
    priority: 3
    threads: CORES
    shell:
        RUN_STAGE


rule densify:
    input:
        unpack(stage_inputs("dense")),
    output:
        in_stage("dense", "rows.parquet"),
    log:
        in_stage("dense", "job.log"),
    priority: 3
    shell:
        RUN_STAGE


rule mix_stgr:
    input:
        unpack(stage_inputs("mix")),
    output:
        in_stage("mix", "examples.parquet"),
    log:
        in_stage("mix", "job.log"),
    priority: 3
    shell:
        RUN_STAGE


rule instruct:
    input:
        unpack(stage_inputs("instructed")),
    output:
        in_stage("instructed", "examples.parquet"),
    log:
        in_stage("instructed", "job.log"),
    localrule: True
    shell:
        RUN_STAGE


rule pair_answers:
    input:
        unpack(stage_inputs("answers")),
    output:
        in_stage("answers", "pairs.parquet"),
    log:
        in_stage("answers", "job.log"),
    localrule: True
    shell:
        RUN_STAGE


rule reinforce:
    input:
        unpack(stage_inputs("gspo")),
    output:
        directory(in_stage("gspo", "adapter")),
    log:
        in_stage("gspo", "job.log"),
    priority: 1
    threads: HALF_THE_CORES
    params:
        gpus=gpu_options,
    shell:
        "HF_HUB_OFFLINE=1 motionlens stage {input.settings} {params.gpus} 2>&1 | tee {log}"
