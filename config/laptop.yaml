# Real weights and small sizes, for two cores. The recipe is ours, chosen on the validation split;
# docs/method.md says how and why it differs from the paper's.

model: smolvlm2_256m
models:
  smolvlm2_256m:
    name: SmolVLM2-256M
    checkpoint: HuggingFaceTB/SmolVLM2-256M-Video-Instruct
    revision: 9cda5c165b28c68a52e9bb542d2b89f0f6963709
    licence: apache-2.0
    frame_size: 256
    published_as: LLaVA-Video-7B
  smolvlm2_500m:
    name: SmolVLM2-500M
    checkpoint: HuggingFaceTB/SmolVLM2-500M-Video-Instruct
    revision: 4cde9d208e19519c36917aa170fffc7e381aa0ad
    licence: apache-2.0
    frame_size: 256

tables:  # the larger model is left out of Table 1, and so of the default job, for its cost
  table42:
    [smolvlm2_500m, smolvlm2_256m, modirect_inst, deltadirect, flow, flow_alone, flow_selected, flow_told]
  transfer:
    [smolvlm2_256m, inst_by_word, delta_by_word, inst_as_published, delta_as_published, delta_longer]
profile: {rows: [smolvlm2_256m, smolvlm2_500m, flow_alone, flow_selected, flow]}
real_footage: [Walkers, Everyday, Named]
ablations: {columns: [P-Syn, C-Syn, P-Real, C-Real]}

clips: {shown: 2}
synbench: {scenes: 40, control_scenes: 16, word_scenes: 132}
cache_features: true
evaluation: {max_new_tokens: 4}
speed: {repeats: 2}  # each takes seven minutes on two fast cores
diagnosis:
  scenes: 132  # so that the 30% held out are Table 1's 40
  rotations: 4
  scaffolds: {scenes: 16, max_new_tokens: 4}  # it is made to answer at once

mixes:
  modirect_inst:  # what Table 7 counts
    - scenes: 100_000
  rectangles:
    - scenes: 256
      clips: rectangle
      motions: {linear: 1}
      directions: {left: 1, right: 1, up: 1, down: 1}
      every_clip: [direction_word, direction_mcq4]
      questions: {colour_mcq: 3, colour_word: 1}  # what is not rehearsed is forgotten
      rotations: 2
  rectangles_by_word:
    - scenes: 512  # on the validation split, P-Syn is then at 100
      clips: rectangle
      motions: {linear: 1}
      directions: {left: 1, right: 1, up: 1, down: 1}
      every_clip: [direction_word]
      questions: {colour_word: 1}
  varied:
    - scenes: 24  # the plain words first, from which the matrix is learned quickly
      clips: reversed
      motions: {slanted: 1}
      directions: {left: 1, right: 1, up: 1, down: 1}
      object_size: [0.1, 0.55]
      every_clip: [direction_word, direction_mcq4]
      questions: {direction_mcq4: 1}
      rotations: 4
    - scenes: 60
      visits: 2
      clips: reversed
      motions: {slanted: 11, static: 1}
      directions: {left: 8, right: 8, up: 8, down: 8, top-left: 1, top-right: 1, bottom-left: 1, bottom-right: 1}
      object_size: [0.1, 0.55]
      every_clip: [varied_mcq, varied_listed, varied_open]
      questions: {unrelated: 1}
      rotations: 4

experiments:
  modirect_inst:
    name: MoDirect-Inst
    mix: rectangles
    training:
      lora: {rank: 16, alpha: 32, dropout: 0, layers: 24}
      learning_rate: 6.0e-4
      projector_learning_rate: 4.0e-4
      head_learning_rate: 2.0e-4
      betas: [0.7, 0.95]
      schedule: linear
      warmup: 0.02
      batch_size: 1
      micro_batch_size: 1
      passes: 2  # so that both methods train at once in 8 GB
      whitening: {scenes: 2, lora_damping: 0.3, projector_damping: 1.0}
  deltadirect:
    name: DeltaDirect
    parent: modirect_inst
    training: {motion_loss_weight: 1.0, head_gradient_scale: 0.01}
  flow:
    name: Flow injection
    mix: null
    kinds: {scenes: 640}
    training:
      flow: true
      selection: {}
      lora: {rank: 14, alpha: 28, dropout: 0}
      learning_rate: 7.0e-4
      head_learning_rate: 0.07
      betas: [0.8, 0.95]
      schedule: linear
      warmup: 0.02
      batch_size: 1
      micro_batch_size: 1
      whitening: {scenes: 2, lora_damping: 0.3, projector_damping: 1.0}

variants:  # the rows of transfer.csv
  inst_by_word:
    name: MoDirect-Inst, by word
    parent: modirect_inst
    mix: rectangles_by_word
    seeds: [0, 1, 2]
    training: {passes: 1}
  delta_by_word:
    name: DeltaDirect, by word
    parent: inst_by_word
    training: &motion_loss {motion_loss_weight: 1.0, head_gradient_scale: 0.01}
  inst_as_published:
    name: MoDirect-Inst, by word, authors' objective
    parent: inst_by_word
    training: {objective: authors}
  delta_as_published:
    name: DeltaDirect, by word, authors' objective
    parent: inst_as_published
    training: *motion_loss
  delta_longer:  # since under that objective, the motion loss slows the learning of the answer
    name: DeltaDirect, by word, authors' objective, two epochs
    parent: inst_as_published
    training: {<<: *motion_loss, epochs: 2}

motion_o:
  stories:
    sft: 104  # so that about 60% of the tags are right, as after the paper's SFT
    gspo: 64
    test: 120
    seeds: [0, 1, 2]
    objects: 1
    turning: 0
    brief: true
    recipe:  # this model can neither draw boxes nor see motion, so it is given both
      branch: boxes
      flow: true
      flow_details: true
      flow_speed: true
      lora: {rank: 16, alpha: 32, dropout: 0}
      learning_rate: 1.0e-3
      projector_learning_rate: 1.0e-4  # for the rows of combined.csv that have no flow
      head_learning_rate: 0.07
      head_gradient_scale: 0.01
      branch_learning_rate: 0.02
      digit_weight: 0.15
      betas: [0.8, 0.95]
      schedule: linear
      warmup: 0.02
      batch_size: 2
      micro_batch_size: 2
  sft:  # on STGR. It borrows the recipe of modirect_inst, and has never run on real data
    lora: {rank: 16, alpha: 32, dropout: 0}
    learning_rate: 6.0e-4
    projector_learning_rate: 4.0e-4
    head_learning_rate: 2.0e-4
    betas: [0.7, 0.95]
    schedule: linear
    batch_size: 2
    micro_batch_size: 2
    epochs: 1
    whitening: {scenes: 16, lora_damping: 0.3, projector_damping: 1.0}
  gspo: {learning_rate: 4.0e-5, warmup: 0.1, scaling: none, prompts: 4, max_new_tokens: 128}
  batch_size: 16

combined:  # a trace is 50 times as long as a letter, and its loss is a mean over its tokens
  stories: 320
  motion_loss_weight: 0.02
  head_learning_rate: 2.0e-4
  columns: [P-Syn]
