# The weights of the terms in annotate/naming.py, from benchmarks/labelling/fit.py.
naming:
  picture: 0.206
  own patches: 0.635
  votes: 0.696
  size misfit: -1.465
  legs unseen: -0.854
  sunk: -0.959
  furniture: 0.799
  beside: 0.848
  near: 0.62
  held: -6.306
  none: 8.209
choosing:
  bias: -4.728
  agreement: 0.483
  masks: 0.224
  standing out: 1.199
  apart: 1.226
  thickness: 0.634
  likeness: 0.214
  votes: 0.376
  size misfit: -1.466
  legs unseen: 1.191
  held: -1.468
  hollow: -1.654
  in pieces: -2.549
confidence:
  bias: -5.873
  agreement: 0.332
  masks: 0.541
  standing out: 1.115
  apart: 0.567
  thickness: 0.976
  likeness: 0.411
  votes: 0.295
  size misfit: -2.11
  legs unseen: 1.346
  held: 0.0
  hollow: -5.23
  in pieces: 0.0
