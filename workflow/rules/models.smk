# Jobs that load a model. An interrupted one continues from the state in its stage's folder.

FIRST_LOOK_SHOWN = ROOT / "first-look-shown"
CORES = workflow.cores or 1


def model_threads(kind):
    """Two jobs side by side beat one on all cores, but the first look has the machine to itself."""

    def threads(wildcards):
        first_look = planned(kind, wildcards).name in ("P-Syn", "untuned-on-P-Syn")
        return CORES if first_look else max(1, CORES // 2)

    return threads


rule fetch_model:
    input:
        stage_inputs("model"),
    output:
        in_stage("model", "model.json"),
    log:
        in_stage("model", "job.log"),
    priority: 2
    localrule: True
    shell:
        RUN_STAGE


rule encode_frames:
    input:
        stage_inputs("features"),
    output:
        directory(in_stage("features", "features")),
    log:
        in_stage("features", "job.log"),
    priority: 1  # training waits for it
    threads: model_threads("features")
    shell:
        RUN_STAGE


rule train:
    input:
        stage_inputs("training"),
        ancient(FIRST_LOOK_SHOWN),  # only for the order: a new first look trains nothing again
    output:
        directory(in_stage("training", "adapter")),
    log:
        in_stage("training", "job.log"),
    priority: 1
    threads: model_threads("training")
    shell:
        RUN_STAGE


rule evaluate:
    input:
        stage_inputs("records"),
    output:
        in_stage("records", "records.parquet"),
    log:
        in_stage("records", "job.log"),
    threads: model_threads("records")
    shell:
        RUN_STAGE
