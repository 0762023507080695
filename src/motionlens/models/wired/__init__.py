"""The smoke scale's model: a tiny SmolVLM that is wired by hand, in place of being pretrained.

Like a pretrained Video-LLM, it sees where an object is, knows the words for directions and can
find an option's letter, but it is blind to motion. So a method scores above chance only if it
brings the direction to the decoder. What is not wired is random, and every weight can be tuned.

No stage's name depends on this code, so a change to its weights must raise `FetchModel.version`.
"""
