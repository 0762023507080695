# The ablations of "Which Way Did It Move?" (arXiv 2605.22823), for every scale. A variant is an
# experiment that runs only for the tables that list it. Those that train alike share one run.

variants:
  # Where to supervise. The depths give the paper's layers in LLaVA-Video, and fit any model.
  pre_projector:
    parent: deltadirect
    training:
      auxiliary: {taps: [{at: pre_projector}], pooling: mean}
      encoder_learning_rate: 1.0e-5  # our choice: of LoRA, up to the tap
      micro_batch_size: 1  # the encoder keeps its activations
  encoder_7: {parent: pre_projector, training: {auxiliary: {taps: [{at: encoder, depth: 0.26}]}}}
  encoder_14: {parent: pre_projector, training: {auxiliary: {taps: [{at: encoder, depth: 0.52}]}}}
  encoder_21: {parent: pre_projector, training: {auxiliary: {taps: [{at: encoder, depth: 0.78}]}}}
  decoder_7: {parent: deltadirect, training: {auxiliary: {taps: [{at: decoder, depth: 0.25}]}}}
  decoder_14: {parent: deltadirect, training: {auxiliary: {taps: [{at: decoder, depth: 0.5}]}}}
  decoder_21: {parent: deltadirect, training: {auxiliary: {taps: [{at: decoder, depth: 0.75}]}}}
  readout:  # it has no frames, whatever its parent does with them
    parent: deltadirect
    training: {auxiliary: {taps: [{at: readout}], operator: subtract, pooling: mean}}
  two_taps_last:
    parent: deltadirect
    training: {auxiliary: {taps: [{at: post_projector}, {at: decoder}]}}
  two_taps_4:
    parent: deltadirect
    training: {auxiliary: {taps: [{at: post_projector}, {at: decoder, depth: 0.14}]}}

  # What to supervise (appendix E.1.11).
  frame_order:
    parent: deltadirect
    training:
      auxiliary: {target: frame_order, taps: [{at: decoder, depth: 0.57}], operator: subtract, pooling: mean}
  appended_deltas: {parent: modirect_inst, training: {branch: appended_deltas}}
  equivariance: {parent: deltadirect, training: {auxiliary: {target: equivariance}}}

  # The parts of the loss (E.1.3 to E.1.7), and the branches (E.1.10).
  mlp_head: {parent: deltadirect, training: {auxiliary: {head: mlp}}}
  flatten: {parent: deltadirect, training: {auxiliary: {pooling: flatten}}}
  cosine: {parent: deltadirect, training: {auxiliary: {distance: cosine}}}
  concat_linear: {parent: deltadirect, training: {auxiliary: {operator: concat_linear}}}
  gated_diff: {parent: deltadirect, training: {auxiliary: {operator: gated_diff}}}
  weight_tenth: {parent: deltadirect, training: {motion_loss_weight: 0.1}}
  weight_half: {parent: deltadirect, training: {motion_loss_weight: 0.5}}
  weight_one: {parent: deltadirect, training: {motion_loss_weight: 1.0}}
  residual: {parent: deltadirect, training: {branch: residual}}
  dual_stream: {parent: deltadirect, training: {branch: dual_stream}}

  # LoRA's rank, here on the projector too (E.1.8), and the frames (E.1.9).
  rank_64: {parent: deltadirect, training: {lora: {rank: 64, alpha: 128, projector: true}}}
  rank_32: {parent: rank_64, training: {lora: {rank: 32, alpha: 64}}}
  rank_16: {parent: rank_64, training: {lora: {rank: 16, alpha: 32}}}
  plain_8_frames: {parent: modirect_inst, frames: 8}
  plain_32_frames: {parent: plain_8_frames, frames: 32, training: {micro_batch_size: 1}}
  delta_8_frames: {parent: deltadirect, frames: 8}
  delta_16_frames: {parent: delta_8_frames, frames: 16, training: {micro_batch_size: 1}}
  delta_32_frames: {parent: delta_8_frames, frames: 32, training: {micro_batch_size: 1}}

  # Full fine-tuning (A.4). Its text has 8 frames, where Table 6 has 16.
  full_videochat2:
    name: Full-FT, VideoChat2
    mix: null
    videochat2_rows: 354_655
    frames: 8
    training:
      lora: null
      learning_rate: 2.0e-5
      projector_learning_rate: 2.0e-5
      encoder_learning_rate: 2.0e-6
      epochs: 2
      batch_size: 96
      micro_batch_size: 2
  full_inst: {name: "Full-FT, MoDirect-Inst", parent: full_videochat2, mix: modirect_inst}
  full_deltadirect:
    name: Full-FT, DeltaDirect
    parent: full_inst
    training: {motion_loss_weight: 1.0}

ablations:
  columns: [P-Syn, C-Syn, P-Real, C-Real, SSv2, KTH, TOMATO, MVBench]
  tables:  # each row's label, and its method
    table2:
      No motion loss: modirect_inst
      Vision encoder: encoder_14
      Pre-projector: pre_projector
      Post-projector: deltadirect
      LLM visual tokens: decoder_14
      Final readout: readout
    table3:
      MoDirect-Inst tuning only: modirect_inst
      Frame order: frame_order
      Concat. feature deltas: appended_deltas
      Delta equivariance: equivariance
      DeltaDirect: deltadirect
    table32:
      No motion loss: modirect_inst
      Vision encoder, 26%: encoder_7
      Vision encoder, 52%: encoder_14
      Vision encoder, 78%: encoder_21
      Pre-projector: pre_projector
      Post-projector: deltadirect
      LLM visual tokens, 25%: decoder_7
      LLM visual tokens, 50%: decoder_14
      LLM visual tokens, 75%: decoder_21
      Final readout: readout
      Post-projector and LLM, 100%: two_taps_last
      Post-projector and LLM, 14%: two_taps_4
    table33: {Linear: deltadirect, MLP: mlp_head}
    table34: {Mean: deltadirect, Flatten: flatten}
    table35: {MSE: deltadirect, Cosine: cosine}
    table36: {Subtract: deltadirect, concat_linear: concat_linear, gated_diff: gated_diff}
    table37: {Weight 0.1: weight_tenth, Weight 0.5: weight_half, Weight 1: weight_one}
    table38: {Rank 16: rank_16, Rank 32: rank_32, Rank 64: rank_64}
    table39:
      Baseline, 8 frames: plain_8_frames
      Baseline, 32 frames: plain_32_frames
      DeltaDirect, 8 frames: delta_8_frames
      DeltaDirect, 16 frames: delta_16_frames
      DeltaDirect, 32 frames: delta_32_frames
    table40:
      Residual injection: residual
      Dual-stream fusion: dual_stream
      DeltaDirect: deltadirect
