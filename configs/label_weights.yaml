# The weights of the terms in annotate/naming.py, from benchmarks/labelling/fit.py.
naming:
  picture: 0.33
  own patches: 0.503
  votes: 0.876
  size misfit: -1.693
  legs unseen: 0.247
  sunk: -1.216
  company: 0.706
  none: 7.539
choosing:
  bias: -6.079
  agreement: 0.56
  masks: 0.164
  standing out: 1.343
  apart: 1.477
  thickness: 0.445
  likeness: 0.264
  votes: 0.568
  size misfit: -1.694
  legs unseen: 1.408
  in pieces: -4.243
confidence:
  bias: -10.181
  agreement: 0.304
  masks: 0.945
  standing out: 1.811
  apart: 0.778
  thickness: 0.539
  likeness: 0.582
  votes: 0.454
  size misfit: -1.667
  legs unseen: -0.231
  in pieces: 0.0
