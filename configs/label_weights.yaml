# The weights of the terms in annotate/naming.py, from benchmarks/labelling/fit.py.
naming:
  picture: 0.164
  own patches: 0.642
  votes: 0.65
  size misfit: -1.468
  legs unseen: -0.873
  sunk: -1.193
  furniture: 0.922
  beside: 0.874
  near: 0.636
  held: -10.808
  none: 7.919
choosing:
  bias: -4.729
  agreement: 0.504
  masks: 0.21
  standing out: 1.176
  apart: 1.169
  thickness: 0.623
  likeness: 0.217
  votes: 0.382
  size misfit: -1.442
  legs unseen: 1.181
  held: -3.093
  hollow: -1.611
  in pieces: -2.523
confidence:
  bias: -8.975
  agreement: 0.307
  masks: 0.826
  standing out: 1.384
  apart: 0.406
  thickness: 0.61
  likeness: 0.561
  votes: 0.456
  size misfit: -2.537
  legs unseen: 0.568
  held: -0.001
  hollow: -5.396
  in pieces: 0.0
