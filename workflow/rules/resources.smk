# GPUs and nodes, which a profile gives to a rule as its resources.


def gpu_options(wildcards, resources):
    gpus = resources.get("gpu", 1 if resources.get("gpu_model") else 0)
    if gres := re.fullmatch(r"gpu(?::.+?)??(?::(\d+))?", str(resources.get("gres"))):
        gpus = gres[1] or 1
    return f"--gpus {gpus} --nodes {resources.get('nodes', 1)}"


def spans_nodes(rule):
    return "mpi" in workflow.resource_settings.overwrite_resources.get(rule, {})


def on_every_node(wildcards, resources, threads):
    """Start the job by srun, which must run outside the image. So the job enters it itself."""
    if not resources.get("mpi"):
        return ""
    tasks = f"--nodes={resources.nodes} --ntasks={resources.nodes} --cpus-per-task={threads}"
    options = f"--home {shlex.quote(os.getcwd())} {workflow.deployment_settings.apptainer_args}"
    srun = f"{LAUNCH_VARIABLE}={uuid4().hex} {resources.mpi} --kill-on-bad-exit {tasks}"
    return f"{srun} apptainer exec {options} {IMAGE}" if IN_IMAGE else srun


def folders_to_see(wildcards):
    return image.user_folders(PLAN)


# Models that run in lmms-eval.


def hub_weights(wildcards):
    name = stage_of(wildcards).weights
    return name if name and not Path(name).exists() else None


def fetched_hub_weights(wildcards):
    stage, is_fetched = stage_of(wildcards), ON_CLUSTER and hub_weights(wildcards)
    return waiting(stage, [stage.folder / "weights-fetched"] if is_fetched else [])


def lmms_container(wildcards):
    """Use no container with an environment of the user's, which is made for the host."""
    return None if stage_of(wildcards).wrapper.python else CONTAINER
