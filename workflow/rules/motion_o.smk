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
