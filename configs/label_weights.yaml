# The weights of the terms in annotate/naming.py, from benchmarks/labelling/fit.py.
naming:
  picture: 0.172
  own patches: 0.634
  votes: 0.653
  size misfit: -1.529
  legs unseen: -0.911
  sunk: -1.185
  furniture: 0.873
  beside: 0.814
  near: 0.645
  held: -11.404
  none: 7.871
choosing:
  bias: -4.612
  agreement: 0.478
  masks: 0.207
  left over: 1.345
  standing out: 1.082
  apart: 1.058
  thickness: 0.634
  likeness: 0.22
  votes: 0.354
  size misfit: -1.425
  legs unseen: 1.214
  held: -1.747
  hollow: -2.193
  in pieces: -2.476
confidence:
  bias: -8.753
  agreement: 0.458
  masks: 0.699
  left over: 2.497
  standing out: 1.396
  apart: 0.638
  thickness: 0.569
  likeness: 0.543
  votes: 0.481
  size misfit: -2.658
  legs unseen: 0.437
  held: 0.0
  hollow: -6.314
  in pieces: 0.0
