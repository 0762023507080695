# The main claims of "Which Way Did It Move?" (arXiv 2605.22823), and the rule that judges each at
# every scale. A claim holds if the 95% interval of its statistic is wholly on the stated side of the
# bound, fails if it is wholly on the other, and is otherwise undecided. The bounds are our choice.
# A probe has to beat 75, since the object's place in one frame already scores about 65.

claims:
  blindness:
    says: The untuned model is near chance on direction
    section: "3.4"
    statistic: answers
    published: 27.6
    below: 40
  scaffolds:
    says: No visual or text prompt cures that
    section: "3.2"
    statistic: best_scaffold
    published: 34.7
    below: 50
  encoder:
    says: The encoder keeps the direction
    section: "3.3"
    statistic: encoder_probe
    published: 99.8
    above: 75
  projector:
    says: The projector keeps it
    section: "3.3"
    statistic: projector_probe
    published: 96.5
    above: 75
  readout:
    says: It reaches the final readout
    section: "3.4"
    statistic: readout_probe
    published: 95.3
    above: 75
  order:
    says: Probes read it from the order of the frames
    section: D.3.3
    statistic: gain_from_order
    published: 57.5
    above: 10
  deltas:
    says: Differences between frames cancel the object's identity
    section: D.9.2
    statistic: identity_lost_in_delta
    published: 68.4
    above: 10
  binding_gap:
    says: The readout knows more than the answer says
    section: "3.4"
    statistic: gap
    published: 67.7
    above: 10
  formats:
    says: It does so in every format of answer
    section: D.4
    statistic: smallest_gap_of_formats
    published: 64.5
    above: 10
  tuning:
    says: Tuning closes the gap on its own domain
    section: "4.2"
    statistic: tuned_gap
    published: 0.3
    below: 10
  reopening:
    says: The gap reopens out of domain
    section: "4.3"
    statistic: gap_reopened
    published: 11.8
    above: 0
  orientation:
    says: After tuning, the domains share the concept vectors' orientation
    section: "4.4"
    statistic: alignment
    published: 0.931
    above: 0.8
  magnitude:
    says: Their magnitude falls out of domain
    section: "4.4"
    statistic: magnitude_kept
    published: 0.49
    below: 1
  restoring:
    says: Restoring the magnitude recovers accuracy
    section: "4.4"
    statistic: steering_gain
    published: 11.1
    above: 0
  specificity:
    says: A random axis does not do as much
    section: D.7.6
    statistic: steering_gain_over_random
    published: 9.9
    above: 0
  invariance:
    says: DeltaDirect makes the projector's signal carry across domains
    section: E.4
    statistic: transfer_gain
    published: 26.4
    above: 0
  amplification:
    says: DeltaDirect raises the magnitude out of domain
    section: E.4
    statistic: magnitude_gain
    published: 20.4
    above: 0
  repair:
    says: DeltaDirect answers better out of domain than plain tuning
    section: D.6
    statistic: answers_gain
    published: 8.6
    above: 0
