# Tables and figures. Each is built in its stage's folder, and copied to its fixed target.

TABLE = [".csv", ".long.csv", ".md", ".tex"]
FIGURE = [".pdf", ".png"]
REPORT_FILES = {
    "blindness": TABLE + FIGURE,
    "table1": TABLE + FIGURE,
    "controls": TABLE + FIGURE,
    "table7": TABLE,
    "figure12": FIGURE + [".mp4"],
    "figure13": FIGURE + [".mp4"],
}

# An edit to these rebuilds the reports, and loads no model.
REPORT_SOURCES = [
    *sorted(PACKAGE.glob("report/*.py")),
    *(PACKAGE / f"evaluation/{module}.py" for module in ("choices", "scoring", "statistics")),
]

# Through a copy, so that a target is never half written.
PUBLISH = (
    "for file in {input}; do cp $file $file.copy; mv $file.copy results/$(basename $file); done"
)


def files(folder, name):
    return [f"{folder}/{name}{suffix}" for suffix in [*REPORT_FILES[name], ".provenance.json"]]


def targets(name):
    return files("results", name)


for name, stage in PLAN.reports.items():

    rule:
        name:
            f"build_{name}"
        input:
            stage.folder / SETTINGS,
            PLAN.inputs(stage),
            REPORT_SOURCES,
        output:
            files(stage.folder, name),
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
            files(stage.folder, name),
        output:
            targets(name),
        priority: 2
        localrule: True
        params:
            show=f"cat results/{name}.md" if stage.rows else "",
        shell:
            PUBLISH + "; {params.show}"


rule show_first_look:
    input:
        "results/blindness.csv",
    output:
        touch(FIRST_LOOK_SHOWN),
    priority: 2
    localrule: True
