# The image, and the job of `motionlens doctor --submit`.

if IN_IMAGE:  # each job reads this file as it starts, so these are the commits that the job runs
    origin.pass_commits_to_jobs()


rule image:
    output:
        update(IMAGE),
    log:
        f"{IMAGE}.log",
    localrule: True
    container:
        None
    run:
        with errors_in_one_line():
            image.provide(HOME, IMAGE)


rule probe:
    output:
        ROOT / "probe/found.json",
    log:
        ROOT / "probe/job.log",
    container:
        None if spans_nodes("probe") else CONTAINER
    params:
        launcher=on_every_node,
        gpus=gpu_options,
        folders=folders_to_see,
    shell:
        "{params.launcher} motionlens probe {output} {params.folders:q} {params.gpus} 2>&1 | tee {log}"
