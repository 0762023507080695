# Tables and figures. Each is built in its stage's folder, and copied to its fixed target.

TABLE = [".csv", ".long.csv", ".md", ".tex"]
FIGURE = [".pdf", ".png"]
REPORT_FILES = {
    "blindness": TABLE + FIGURE,
    "table1": TABLE + FIGURE,
    "controls": TABLE + FIGURE,
    "flow": TABLE,
    "retention": TABLE,
    "demo": [".gif"],
    "claims": TABLE,
    "combined": TABLE,
    "speed": TABLE,
    **{f"motion_o_{name}": TABLE for name in ("synthetic", "tokens", "data", "overlap")},
    "census_sample": [".csv"],
    "figure12": FIGURE + [".mp4"],
    "figure13": FIGURE + [".mp4"],
}
for name in PLAN.reports:
    REPORT_FILES.setdefault(name, TABLE if "table" in name else FIGURE)

CAPTIONS = yaml.safe_load((HOME / "workflow/report/figures.yaml").read_bytes())

# An edit to these rebuilds the reports, and loads no model.
REPORT_SOURCES = sources_of("motionlens.report.build")

# Through a copy, so that a target is never half written.
PUBLISH = (
    "set -- {output}; for file in {input}; do cp $file $file.copy; mv $file.copy $1; shift; done "
    "2> {log}; {params.show}"
)


for name, stage in PLAN.reports.items():

    rule:
        name:
            f"build_{name}"
        input:
            settings=stage.folder / SETTINGS,
            reads=announcing(name, stage.parents),
            code=REPORT_SOURCES,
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
            reported(name),
        log:
            stage.folder / "publish.log",
        priority: 2
        localrule: True
        params:
            version=stage.folder.name,  # so that going back to an older one copies again
            caption=CAPTIONS.get(name, ""),
            show=f"cat results/{target_of(name)}.md" if is_shown(stage) else "",
        shell:
            PUBLISH


MOTION_O = [name for name in PLAN.reports if name.startswith("motion_o_")]


rule motion_o:
    input:
        [target for name in MOTION_O for target in targets(name)],


rule show_first_look:
    input:
        "results/blindness.csv",
    output:
        touch(FIRST_LOOK_SHOWN),
    priority: 2
    localrule: True
