"""What the plan, the reports and the readers of video all need to know of optical flow."""

FLOW_FRAMES = 128  # the most that it reads of a clip, unless the model is shown more
FLOW_WEIGHTS = "flow.safetensors"  # in the folder of a flow repair

READS_MORE = f"Its optical flow reads up to {FLOW_FRAMES} frames of a clip"
