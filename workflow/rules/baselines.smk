# The two uses of optical flow that train nothing.


rule answer_by_flow:
    input:
        unpack(stage_inputs("flow")),
    output:
        in_stage("flow", "records.parquet"),
    log:
        in_stage("flow", "job.log"),
    threads: HALF_THE_CORES
    shell:
        RUN_STAGE


rule tell_flow:
    input:
        unpack(stage_inputs("told")),
    output:
        in_stage("told", "examples.parquet"),
    log:
        in_stage("told", "job.log"),
    threads: HALF_THE_CORES
    shell:
        RUN_STAGE
