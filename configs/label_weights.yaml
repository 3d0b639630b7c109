# The weights of the terms in annotate/naming.py, from benchmarks/labelling/fit.py.
naming:
  picture: 0.172
  own patches: 0.633
  votes: 0.653
  size misfit: -1.53
  legs unseen: -0.908
  sunk: -1.184
  furniture: 0.874
  beside: 0.818
  near: 0.647
  held: -11.476
  none: 7.867
choosing:
  bias: -4.611
  agreement: 0.48
  masks: 0.202
  left over: 1.254
  standing out: 1.096
  apart: 1.082
  thickness: 0.636
  likeness: 0.221
  votes: 0.344
  size misfit: -1.445
  legs unseen: 1.183
  held: -1.763
  hollow: -2.214
  in pieces: -2.509
confidence:
  bias: -9.043
  agreement: 0.424
  masks: 0.699
  left over: 2.374
  standing out: 1.468
  apart: 0.667
  thickness: 0.586
  likeness: 0.563
  votes: 0.485
  size misfit: -2.77
  legs unseen: 0.432
  held: -0.031
  hollow: -5.672
  in pieces: 0.0
