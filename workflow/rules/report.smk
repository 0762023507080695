# The tables and figures that the studies declare in their targets.py.
# Each is built in its stage's folder, and copied to its fixed target.

PUBLISH = (
    "motionlens publish {input} --to {params.target} --whole {params.whole} {params.show} "
    "2>&1 | tee {log}"
)


for name, stage in PLAN.reports.items():

    rule:
        name:
            f"build_{name}"
        input:
            settings=stage.folder / SETTINGS,
            results=announcing(stage),
            code=source_files(stage),  # an edit to it rebuilds the report, and loads no model
        output:
            stage.target.files(stage.folder / name),
        log:
            stage.folder / "job.log",
        priority: 2
        localrule: True
        shell:
            RUN_STAGE

    rule:
        name:
            f"publish_{name}"
        input:
            stage.target.files(stage.folder / name),
        output:
            # Snakemake would otherwise delete a whole table before a part of it is published.
            [update(file) for file in published_files(stage)],
        log:
            stage.folder / "publish.log",
        priority: 2
        localrule: True
        params:
            version=stage.folder.name,  # so that going back to an older one copies again
            caption=stage.target.caption,
            target=lambda wildcards, output: output[0],
            whole=lambda wildcards, name=name: str(PLAN.whole_version(name)),
            show="--show" if is_printed(stage) else "",
        shell:
            PUBLISH


rule show_first_look:
    input:
        "results/blindness.csv",
    output:
        touch(FIRST_LOOK_SHOWN),
    priority: 2
    localrule: True
