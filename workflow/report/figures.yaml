# What each figure shows, for `snakemake --report`. A table brings its own caption.
demo: A clip and its reversal, with the model's replies before and after flow injection.
figure1: A clip with each model's replies, and their accuracy on colour and on direction.
figure2: Direction by probe at each stage of the untuned model, beside its logit lens and its answer.
figure3: For each model, a probe of the last readout beside its own answer. Their difference is the binding gap.
figure4: Probe and logit lens at each layer, before and after plain tuning.
figure5: The binding gap in each domain, and the alignment and magnitude of the concept vectors there.
figure6: DeltaDirect. A head predicts each step's direction from the change in the projector's tokens.
figure7: The judge's labels of the instruction data, against those of a label file.
figure8: A frame as it is, with coloured edges, and with lettered edges.
figure9: The concept vectors' magnitude outside the tuning's domain, over that within it, by layer.
figure10: How well direction and identity can be read from each way of combining the frames.
figure11: The concept vectors' magnitude after plain tuning and after DeltaDirect.
figure12: A sample of each motion in MoDirect-Inst.
figure13: A sample of each domain of MoDirect-SynBench.
figure14: A sample of each benchmark of real footage.
figure15: The default prompt.
figure16: The prompt that has the model compare the first frame with the last.
figure17: The prompt that has the model place the object on a grid.
figure18: &described A clip, and each model's description of it.
figure19: *described
figure20: *described
motion_o_figure1: Reasoning with nothing to check, beside a chain of evidence.
motion_o_figure2: A trace of snapshots alone, beside one whose tag states the motion.
motion_o_figure3: Motion-o's training, from SFT to GSPO's rewards.
motion_o_figure4: The model's traces of an object at rest, and of objects that move.
motion_o_figureS5: How often each direction, speed and scale is the true tag.
motion_o_figureS8: A trace that rightly tags an object as still.
motion_o_figureS9: A trace of an object that turns back.
motion_o_figureS10: A trace with the right directions and misplaced boxes.
motion_o_rewards: GSPO's reward on stories as it trains.
motion_o_trace: A trace of a held-out story, on its frames.
