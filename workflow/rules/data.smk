# MoDirect-Inst and MoDirect-SynBench. These are quick, so bad input shows before a model runs.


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
