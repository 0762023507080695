# The data sizes and the recipe of "Which Way Did It Move?" (arXiv 2605.22823), for a GPU.
# Keys that are left out have the paper's values by default: docs/settings.md cites each.

# The paper's model is LLaVA-Video-7B. Only the SmolVLM family has an adapter.
model: smolvlm2_256m
models:
  smolvlm2_256m:
    name: SmolVLM2-256M
    checkpoint: HuggingFaceTB/SmolVLM2-256M-Video-Instruct
    revision: 9cda5c165b28c68a52e9bb542d2b89f0f6963709
    published_as: LLaVA-Video-7B

synbench:
  scenes: 3000  # with their reversals, the 6,000 clips a domain of appendix B.1.2
  control_scenes: 500  # our choice

mixes:
  modirect_inst:
    - scenes: 100_000  # appendix B.1.1, in the proportions of Table 7

experiments:
  modirect_inst:
    name: MoDirect-Inst
    mix: modirect_inst
  deltadirect:
    name: DeltaDirect
    parent: modirect_inst
    training: {motion_loss_weight: 1.0}  # appendix A.3.1
