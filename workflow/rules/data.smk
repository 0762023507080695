# MoDirect, and the public benchmarks. These come first, so bad input shows before a model runs.


rule fetch_dataset:
    input:
        unpack(stage_inputs("dataset")),
    output:
        directory(in_stage("dataset", "files")),
    log:
        in_stage("dataset", "job.log"),
    priority: 3
    localrule: True
    shell:
        RUN_STAGE


rule read_benchmark:
    input:
        unpack(stage_inputs("benchmark")),
    output:
        in_stage("benchmark", "examples.parquet"),
    log:
        in_stage("benchmark", "job.log"),
    priority: 3
    threads: CORES
    shell:
        RUN_STAGE


rule store_photos:
    input:
        unpack(stage_inputs("photos")),
    output:
        in_stage("photos", "pictures.json"),
        directory(in_stage("photos", "pictures")),
    log:
        in_stage("photos", "job.log"),
    priority: 2
    localrule: True
    shell:
        RUN_STAGE


rule store_cutouts:
    input:
        unpack(stage_inputs("cutouts")),
    output:
        in_stage("cutouts", "pictures.json"),
        directory(in_stage("cutouts", "pictures")),
    log:
        in_stage("cutouts", "job.log"),
    priority: 2
    localrule: True
    shell:
        RUN_STAGE


rule make_synbench:
    input:
        unpack(stage_inputs("synbench")),
    output:
        in_stage("synbench", "examples.parquet"),
    log:
        in_stage("synbench", "job.log"),
    priority: 2
    localrule: True
    shell:
        RUN_STAGE


rule make_inst:
    input:
        unpack(stage_inputs("inst")),
    output:
        in_stage("inst", "examples.parquet"),
    log:
        in_stage("inst", "job.log"),
    threads: min(8, HALF_THE_CORES)
    shell:
        RUN_STAGE


rule read_videochat2:
    input:
        unpack(stage_inputs("videochat2")),
    output:
        in_stage("videochat2", "examples.parquet"),
    log:
        in_stage("videochat2", "job.log"),
    priority: 3
    threads: CORES
    shell:
        RUN_STAGE


rule blend:
    input:
        unpack(stage_inputs("blend")),
    output:
        in_stage("blend", "examples.parquet"),
    log:
        in_stage("blend", "job.log"),
    shell:
        RUN_STAGE
