# The diagnosis. A model passes over each domain once, and every analysis reads that store of states.


rule rephrase:
    input:
        unpack(stage_inputs("questions")),
    output:
        in_stage("questions", "examples.parquet"),
    log:
        in_stage("questions", "job.log"),
    priority: 2
    localrule: True
    shell:
        RUN_STAGE


use rule evaluate as store_states with:
    input:
        unpack(stage_inputs("states")),
    output:
        temp(in_stage("states", "shards/{shard}.json")),
    log:
        in_stage("states", "shards/{shard}.log"),
    threads: HALF_THE_CORES


use rule merge_records as merge_states with:
    input:
        unpack(shard_inputs("states")),
    output:
        directory(in_stage("states", "states")),
    log:
        in_stage("states", "job.log"),
    localrule: False  # at the paper's size it copies 23 GB


rule analyse:
    input:
        unpack(stage_inputs("measures")),
        code=parsers_of,
    output:
        in_stage("measures", "measures.parquet"),
    log:
        in_stage("measures", "job.log"),
    threads: HALF_THE_CORES
    shell:
        RUN_STAGE


use rule evaluate as steer with:
    input:
        unpack(stage_inputs("steering")),
    output:
        temp(in_stage("steering", "shards/{shard}.json")),
    log:
        in_stage("steering", "shards/{shard}.log"),
    threads: HALF_THE_CORES


use rule merge_records as merge_steering with:
    input:
        unpack(shard_inputs("steering")),
    output:
        in_stage("steering", "records.parquet"),
    log:
        in_stage("steering", "job.log"),
    localrule: True


rule diagnosis:
    input:
        [target for name in DIAGNOSIS for target in targets(name)],
