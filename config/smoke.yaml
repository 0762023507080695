# A tiny random model and a few clips, through the same rules: for tests. The numbers mean nothing.

model: tiny_smolvlm
models:
  tiny_smolvlm: {name: Tiny-SmolVLM, random: smolvlm, frame_size: 32}

clips: {size: 96, shown: 3}
synbench: {scenes: 4, control_scenes: 4}
cache_features: true
evaluation: {max_new_tokens: 3}

mixes:
  modirect_inst:
    - scenes: 24

experiments:
  modirect_inst:
    name: MoDirect-Inst
    mix: modirect_inst
    training:
      lora: {rank: 4, alpha: 8}
      learning_rate: 1.0e-3
      projector_learning_rate: 1.0e-3
      head_learning_rate: 1.0e-3
      batch_size: 8
      micro_batch_size: 4
  deltadirect:
    name: DeltaDirect
    parent: modirect_inst
    training: {motion_loss_weight: 1.0}
