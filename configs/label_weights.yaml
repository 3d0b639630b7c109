# The weights of the terms in annotate/naming.py, from benchmarks/labelling/fit.py.
naming:
  picture: 0.206
  own patches: 0.635
  votes: 0.696
  size misfit: -1.466
  legs unseen: -0.856
  sunk: -0.959
  furniture: 0.798
  beside: 0.848
  near: 0.619
  held: -6.314
  none: 8.21
choosing:
  bias: -4.692
  agreement: 0.479
  masks: 0.222
  standing out: 1.193
  apart: 1.24
  thickness: 0.642
  likeness: 0.211
  votes: 0.375
  size misfit: -1.463
  legs unseen: 1.222
  held: -1.469
  hollow: -1.687
  in pieces: -2.545
confidence:
  bias: -7.713
  agreement: 0.367
  masks: 0.599
  standing out: 1.465
  apart: 0.571
  thickness: 0.772
  likeness: 0.503
  votes: 0.426
  size misfit: -2.596
  legs unseen: 0.489
  held: 0.0
  hollow: -5.304
  in pieces: 0.0
