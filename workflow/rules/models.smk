# Jobs that load a model. An interrupted one continues from the state in its stage's folder.

FIRST_LOOK_SHOWN = ROOT / "first-look-shown"
CORES = workflow.cores or 1


def is_first_look(kind, wildcards):
    return planned(kind, wildcards).name in ("P-Syn", "untuned-on-P-Syn")


def after_first_look(kind):
    """Only for the order: it is ancient, so a new first look runs nothing again."""
    return lambda wildcards: [] if is_first_look(kind, wildcards) else ancient(FIRST_LOOK_SHOWN)


def model_threads(kind):
    """Two jobs side by side beat one on all cores, but the first look has the machine to itself."""
    return lambda wildcards: CORES if is_first_look(kind, wildcards) else max(1, CORES // 2)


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
        after_first_look("features"),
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
        after_first_look("training"),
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
        after_first_look("records"),
    output:
        in_stage("records", "records.parquet"),
    log:
        in_stage("records", "job.log"),
    threads: model_threads("records")
    shell:
        RUN_STAGE
