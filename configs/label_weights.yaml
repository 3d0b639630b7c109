# The weights of the terms in annotate/naming.py, from benchmarks/labelling/fit.py.
naming:
  picture: 0.166
  own patches: 0.66
  votes: 0.624
  size misfit: -1.462
  legs unseen: 0.709
  sunk: -1.077
  furniture: 0.659
  beside: 0.823
  near: 0.65
  held: -10.325
  none: 8.053
choosing:
  bias: -4.702
  agreement: 0.495
  masks: 0.135
  left over: 1.198
  standing out: 1.108
  apart: 1.15
  thickness: 0.58
  likeness: 0.219
  votes: 0.358
  size misfit: -1.067
  legs unseen: 1.965
  held: -2.906
  hollow: -1.917
  in pieces: -2.55
confidence:
  bias: -9.441
  agreement: 0.404
  masks: 0.832
  left over: 1.581
  standing out: 1.516
  apart: 0.873
  thickness: 0.401
  likeness: 0.549
  votes: 0.396
  size misfit: -1.943
  legs unseen: 0.562
  held: 0.0
  hollow: -5.858
  in pieces: 0.0
