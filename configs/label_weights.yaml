# The weights of the terms in annotate/naming.py, from benchmarks/labelling/fit.py.
naming:
  picture: 0.216
  own patches: 0.618
  votes: 0.72
  size misfit: -1.502
  legs unseen: -0.701
  sunk: -1.201
  furniture: 0.75
  beside: 0.983
  near: 0.765
  held: -6.358
  none: 8.151
choosing:
  bias: -4.685
  agreement: 0.485
  masks: 0.22
  standing out: 1.184
  apart: 1.199
  thickness: 0.63
  likeness: 0.212
  votes: 0.379
  size misfit: -1.466
  legs unseen: 1.201
  held: -1.347
  hollow: -1.616
  in pieces: -2.618
confidence:
  bias: -6.739
  agreement: 0.169
  masks: 0.703
  standing out: 1.08
  apart: 0.941
  thickness: 0.885
  likeness: 0.433
  votes: 0.266
  size misfit: -2.246
  legs unseen: 1.009
  held: -0.856
  hollow: -5.769
  in pieces: 0.0
