# Tables and figures. Each is built in its stage's folder, and copied to its fixed target.

TABLE = [".csv", ".long.csv", ".md", ".tex"]
FIGURE = [".pdf", ".png"]
REPORT_FILES = {
    "blindness": TABLE + FIGURE,
    "table1": TABLE + FIGURE,
    "controls": TABLE + FIGURE,
    **{f"table{number}": TABLE for number in (4, 5, 7, 42, 43)},
    "figure12": FIGURE + [".mp4"],
    "figure13": FIGURE + [".mp4"],
    **{f"figure{number}": FIGURE for number in (14, 18, 19, 20)},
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


def announcing(name, inputs):
    """An input function, which is called only for the reports that a run is asked for."""
    unannounced = PLAN.absences(name) if workflow.is_main_process else []

    def announce(wildcards):
        while unannounced:
            print(f"motionlens: {name}: {unannounced.pop(0)}", file=sys.stderr)
        return inputs

    return announce


for name, stage in PLAN.reports.items():

    rule:
        name:
            f"build_{name}"
        input:
            stage.folder / SETTINGS,
            announcing(name, PLAN.inputs(stage)),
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
            show=f"cat results/{name}.md" if stage.rows and ".md" in REPORT_FILES[name] else "",
        shell:
            PUBLISH + "; {params.show}"


# Only until it has been shown: behind a job that runs, an ancient input hides other changes.
if not FIRST_LOOK_SHOWN.exists():

    rule show_first_look:
        input:
            "results/blindness.csv",
        output:
            touch(FIRST_LOOK_SHOWN),
        priority: 2
        localrule: True
