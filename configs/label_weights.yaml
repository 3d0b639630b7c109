# The weights of the terms in annotate/naming.py, from benchmarks/labelling/fit.py.
naming:
  picture: 0.167
  own patches: 0.659
  votes: 0.625
  size misfit: -1.463
  legs unseen: 0.711
  sunk: -1.078
  furniture: 0.66
  beside: 0.84
  near: 0.643
  held: -10.344
  none: 8.059
choosing:
  bias: -4.719
  agreement: 0.49
  masks: 0.138
  left over: 1.168
  standing out: 1.115
  apart: 1.159
  thickness: 0.578
  likeness: 0.219
  votes: 0.358
  size misfit: -1.066
  legs unseen: 1.961
  held: -2.879
  hollow: -1.909
  in pieces: -2.561
confidence:
  bias: -10.073
  agreement: 0.399
  masks: 0.96
  left over: 1.558
  standing out: 1.588
  apart: 0.88
  thickness: 0.372
  likeness: 0.576
  votes: 0.442
  size misfit: -1.868
  legs unseen: 0.371
  held: 0.0
  hollow: -6.249
  in pieces: 0.0
