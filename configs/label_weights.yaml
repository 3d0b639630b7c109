# The weights of the terms in annotate/naming.py, from benchmarks/labelling/fit.py.
naming:
  picture: 0.262
  own patches: 0.481
  votes: 0.741
  size misfit: -0.608
  legs unseen: -0.481
  sunk: -1.44
  none: 7.677
choosing:
  bias: -5.199
  agreement: 0.357
  masks: 0.294
  standing out: 1.366
  apart: 1.084
  thickness: 0.485
  likeness: 0.234
  over background: -0.013
  chance: 0.341
  votes: 0.416
  size misfit: -1.466
  legs unseen: 1.776
confidence:
  bias: -10.457
  agreement: 0.298
  masks: 0.464
  standing out: 1.744
  apart: 1.844
  thickness: 0.636
  likeness: 0.599
  over background: -0.012
  chance: -0.417
  votes: 0.481
  size misfit: -1.75
  legs unseen: 1.812
