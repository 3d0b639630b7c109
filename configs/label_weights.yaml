# The weights of the terms in annotate/naming.py, from benchmarks/labelling/fit.py.
naming:
  picture: 0.389
  own patches: 0.46
  votes: 0.777
  size misfit: -1.706
  legs unseen: -0.221
  sunk: -1.114
  none: 7.192
choosing:
  bias: -6.014
  agreement: 0.411
  masks: 0.226
  standing out: 1.435
  apart: 1.019
  thickness: 0.508
  likeness: 0.301
  over background: -0.039
  chance: 0.431
  votes: 0.482
  size misfit: -1.568
  legs unseen: 1.75
confidence:
  bias: -9.519
  agreement: 0.184
  masks: 0.696
  standing out: 1.537
  apart: 2.011
  thickness: 0.332
  likeness: 0.504
  over background: -0.015
  chance: 0.344
  votes: 0.325
  size misfit: -1.048
  legs unseen: 1.204
