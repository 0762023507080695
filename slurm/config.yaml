# Your cluster: the one file to edit. `./run motionlens doctor` checks it; see docs/cluster.md.

default-resources:
  slurm_partition: cpu  # for the jobs that need no GPU
  # slurm_account: my-account
  mem_mb: 16000 * attempt  # a job that fails is tried again, with more
  runtime: 240 * attempt  # minutes
  disk_mb: 0  # SLURM is not asked for it, so spare Snakemake its estimate

# Your data and the model cache are bound for you. Add variables, and binds of folders that every
# node has, the login node too:
#   --bind /scratch --env HF_HOME=/scratch/huggingface --env NCCL_SOCKET_IFNAME=ib0
apptainer-args: --nv --env NCCL_DEBUG=WARN
apptainer-prefix: images  # the folder of the image, built or prebuilt

set-resources:
  # The paper's 6 GPUs, for about 7 hours. Any number of 40 GB or more gives the same batch.
  # For several nodes, put these in the place of `gpu` and `nodes`:
  #   {nodes: 2, tasks: 2, tasks_per_gpu: 0, mpi: srun, gres: "gpu:3"}
  train: &train
    slurm_partition: &gpus gpu  # for every job that needs a GPU
    gpu: 6
    nodes: 1
    zero: 2  # or 3, which also shares out the frozen weights
    mem_mb: 128000 + 64000 * attempt
    runtime: 720 * attempt
    # tmpdir: /tmp/scratch  # node-local; outside /tmp it needs a bind
  probe:
    <<: *train
    runtime: 10
  reinforce:  # Motion-o's 2 GPUs, of one node. On STGR it takes days, and resumes when run again
    slurm_partition: *gpus
    gpu: 2
    nodes: 1
    mem_mb: 64000 * attempt
    runtime: 2880
  evaluate: &one_gpu  # of 24 GB or more
    slurm_partition: *gpus
    gpu: 1
    mem_mb: 32000 * attempt
    runtime: 120 * attempt
  encode_frames: *one_gpu
  store_states: *one_gpu
  steer: *one_gpu
  race: *one_gpu
  judge_locally: *one_gpu
  run_lmms_eval: *one_gpu
  fetch_model:  # converts or merges weights
    mem_mb: 48000 * attempt

set-threads:  # the CPUs of a job, on each of its nodes
  train: 24
  probe: 24
  reinforce: 8
  evaluate: 4
  encode_frames: 4
  store_states: 4
  steer: 4
  race: 4
  judge_locally: 4
  analyse: 8
  run_lmms_eval: 4
  read_benchmark: 8
  read_clip_list: 8
  read_inst: 32
  read_stgr: 16
  read_videochat2: 32
  make_inst: 8
  answer_by_flow: 8
  tell_flow: 8

jobs: 50  # in the queue at once
local-cores: 2  # for downloads, served models and tables, where you run the command
latency-wait: 60  # seconds for a shared disk to show a new file

# The rest seldom needs a change.
executor: slurm
configfile: scale.yaml
software-deployment-method: apptainer
slurm-status-command: squeue  # no accounting database is needed
retries: 2
rerun-incomplete: true
keep-going: true
