# Jobs that load a model. An interrupted one continues from the state in its stage's folder.
# Only fetch_model needs a network, which compute nodes often lack.

RUN_SHARD = (
    "HF_HUB_OFFLINE=1 motionlens stage {input.settings} --shard {wildcards.shard} {params.gpus} "
    "2>&1 | tee {log}"
)
MERGE_SHARDS = "motionlens stage {input.settings} --merge {params.shards} 2>&1 | tee {log}"


rule fetch_model:
    input:
        unpack(stage_inputs("model")),
    output:
        in_stage("model", "model.json"),
    log:
        in_stage("model", "job.log"),
    priority: 2
    localrule: True
    shell:
        RUN_STAGE


rule fetch_model_again:
    input:
        settings=in_stage("model", SETTINGS),
    output:
        temp(touch(in_stage("model", "fetched-again"))),
    log:
        in_stage("model", "again.log"),
    localrule: True
    shell:
        RUN_STAGE


rule encode_frames:
    input:
        unpack(stage_inputs("features")),
    output:
        temp(in_stage("features", "shards/{shard}.json")),
    log:
        in_stage("features", "shards/{shard}.log"),
    priority: 1  # training waits for it
    threads: model_threads("features")
    params:
        gpus=gpu_options,
    shell:
        RUN_SHARD.replace("--shard", f"--cache-gb {PLAN.settings.cache_gb} --shard")


rule merge_features:
    input:
        unpack(shard_inputs("features")),
    output:
        directory(in_stage("features", "features")),
    log:
        in_stage("features", "job.log"),
    priority: 2
    localrule: True
    params:
        shards=count_shards,
    shell:
        MERGE_SHARDS


rule train:
    input:
        unpack(stage_inputs("training")),
    output:
        directory(in_stage("training", "adapter")),
    log:
        in_stage("training", "job.log"),
    priority: 1
    container:
        None if spans_nodes("train") else CONTAINER
    threads: training_threads
    params:
        launcher=on_every_node,
        gpus=gpu_options,
        zero=zero_stage,
    shell:
        "HF_HUB_OFFLINE=1 {params.launcher} motionlens stage {input.settings} {params.gpus} "
        "--zero {params.zero} 2>&1 | tee {log}"


rule evaluate:
    input:
        unpack(stage_inputs("records")),
    output:
        temp(in_stage("records", "shards/{shard}.json")),
    log:
        in_stage("records", "shards/{shard}.log"),
    threads: model_threads("records")
    params:
        gpus=gpu_options,
    shell:
        RUN_SHARD


rule merge_records:
    input:
        unpack(shard_inputs("records")),
    output:
        in_stage("records", "records.parquet"),
    log:
        in_stage("records", "job.log"),
    priority: 2
    localrule: True
    params:
        shards=count_shards,
    shell:
        MERGE_SHARDS


rule race:
    input:
        unpack(stage_inputs("speed")),
    output:
        in_stage("speed", "laps.json"),
    log:
        in_stage("speed", "job.log"),
    threads: CORES  # so that no other job disturbs its times
    params:
        gpus=gpu_options,
    shell:
        "HF_HUB_OFFLINE=1 motionlens stage {input.settings} {params.gpus} 2>&1 | tee {log}"
