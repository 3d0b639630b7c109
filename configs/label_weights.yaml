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
  bias: -10.41
  agreement: 0.209
  masks: 0.785
  standing out: 1.693
  apart: 2.259
  thickness: 0.244
  likeness: 0.536
  over background: -0.023
  chance: 0.393
  votes: 0.315
  size misfit: -1.129
  legs unseen: 1.198
