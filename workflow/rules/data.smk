# MoDirect, and the public benchmarks. These come first, so bad input shows before a model runs.


rule fetch_dataset:
    input:
        stage_inputs("dataset"),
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
        stage_inputs("benchmark"),
    output:
        in_stage("benchmark", "examples.parquet"),
    log:
        in_stage("benchmark", "job.log"),
    priority: 3
    threads: workflow.cores or 1  # so that no model starts beside it
    shell:
        RUN_STAGE


rule store_photos:
    input:
        stage_inputs("photos"),
    output:
        in_stage("photos", "pictures.json"),
        directory(in_stage("photos", "pictures")),
    log:
        in_stage("photos", "job.log"),
    priority: 2
    shell:
        RUN_STAGE


rule store_cutouts:
    input:
        stage_inputs("cutouts"),
    output:
        in_stage("cutouts", "pictures.json"),
        directory(in_stage("cutouts", "pictures")),
    log:
        in_stage("cutouts", "job.log"),
    priority: 2
    shell:
        RUN_STAGE


rule make_synbench:
    input:
        stage_inputs("synbench"),
    output:
        in_stage("synbench", "examples.parquet"),
    log:
        in_stage("synbench", "job.log"),
    priority: 2
    shell:
        RUN_STAGE


rule make_inst:
    input:
        stage_inputs("inst"),
    output:
        in_stage("inst", "examples.parquet"),
    log:
        in_stage("inst", "job.log"),
    threads: max(1, min(8, (workflow.cores or 1) // 2))
    shell:
        RUN_STAGE
