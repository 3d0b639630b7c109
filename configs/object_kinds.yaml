# What `label` can call an object. `words` are what the models are asked for, besides the name.
# The ranges are usual sizes in metres: the longer and the shorter side in plan, the height, and
# the underside's height over the floor. They are wide, and a box outside them is only less likely.
#
# `legs` is the most of a standing thing's height that masks may miss, if that is not 0.8 m.
# `rests: true` is for what may lie on or in another object, and is not a part of it.
# `flush: true` is for what may lie in a wall, a floor or a ceiling.
# `inset: true` is for what is set into furniture, which masks of it then take in.
# `depth` is for what is built in, and may show only its front.
# `broader` has names to fall back on, besides the vocabulary's.
# `stem: true` is for what has a thin stem, between a shade or a crown and its base.
# `heaps: true` is for what lies in heaps or rows that no mask takes apart.
furniture:
  sofa: {words: [couch, sectional sofa], length: [1.3, 5], width: [0.65, 3.2], height: [0.55, 1.15], base: [0, 0.2], broader: [seat]}
  chair: {words: [dining chair], length: [0.38, 0.8], width: [0.35, 0.7], height: [0.6, 1.2], base: [0, 0.2], broader: [seat]}
  armchair: {words: [lounge chair], length: [0.62, 1.25], width: [0.58, 1.1], height: [0.58, 1.15], base: [0, 0.2], broader: [seat]}
  office chair: {length: [0.5, 0.8], width: [0.45, 0.8], height: [0.75, 1.35], base: [0, 0.3], broader: [seat]}
  stool: {words: [bar stool], length: [0.28, 0.6], width: [0.25, 0.55], height: [0.35, 1.05], base: [0, 0.2], broader: [seat]}
  ottoman: {words: [pouf, footstool], length: [0.35, 1.2], width: [0.35, 0.9], height: [0.28, 0.55], base: [0, 0.15], broader: [seat]}
  bench: {length: [0.9, 2.6], width: [0.28, 0.75], height: [0.35, 1], base: [0, 0.2], broader: [seat]}
  dining table: {length: [0.8, 3.4], width: [0.65, 1.8], height: [0.68, 1.1], base: [0, 0.2]}
  coffee table: {length: [0.55, 1.8], width: [0.4, 1.4], height: [0.22, 0.55], base: [0, 0.15]}
  side table: {words: [small round table], length: [0.28, 0.7], width: [0.25, 0.65], height: [0.35, 0.75], base: [0, 0.15]}
  console table: {length: [0.8, 2.2], width: [0.25, 0.5], height: [0.68, 1], base: [0, 0.2]}
  high table: {words: [bar table], length: [0.55, 2.4], width: [0.45, 0.9], height: [0.92, 1.15], base: [0, 0.2]}
  desk: {words: [dressing table], length: [0.85, 2.6], width: [0.4, 1], height: [0.68, 0.9], base: [0, 0.2]}
  bed: {words: [double bed], length: [1.8, 2.6], width: [0.8, 2.5], height: [0.4, 1.6], base: [0, 0.2]}
  nightstand: {words: [bedside table], length: [0.33, 0.8], width: [0.28, 0.55], height: [0.35, 0.75], base: [0, 0.3], broader: [cabinet]}
  wardrobe: {words: [closet], length: [0.75, 4.5], width: [0.02, 0.75], height: [1.7, 2.8], base: [0, 0.2], flush: true, depth: 0.58}
  cabinet: {words: [cupboard], length: [0.38, 3], width: [0.15, 0.7], height: [0.5, 2.7], base: [0, 0.3], depth: 0.45}
  sideboard: {length: [0.9, 3], width: [0.28, 0.6], height: [0.5, 1.1], base: [0, 0.25]}
  tv stand: {length: [0.9, 4.5], width: [0.28, 0.6], height: [0.2, 0.65], base: [0, 0.35], broader: [cabinet]}
  chest of drawers: {length: [0.45, 1.8], width: [0.33, 0.6], height: [0.65, 1.4], base: [0, 0.2], broader: [cabinet]}
  kitchen cabinet: {words: [kitchen counter with cabinets], length: [0.55, 6], width: [0.02, 0.85], height: [0.8, 1.1], base: [0, 0.2], depth: 0.6, broader: [counter]}
  kitchen island: {length: [1, 3.6], width: [0.6, 1.4], height: [0.8, 1.1], base: [0, 0.2], broader: [counter, cabinet]}
  wall cabinet: {words: [upper kitchen cabinet], length: [0.4, 5], width: [0.02, 0.5], height: [0.35, 1.2], base: [1.25, 2], flush: true, depth: 0.33}
  vanity cabinet: {words: [bathroom vanity with a sink], length: [0.55, 3], width: [0.38, 0.7], height: [0.7, 1.05], base: [0, 0.3]}
  bookshelf: {words: [shelving unit], length: [0.45, 4], width: [0.2, 0.6], height: [0.7, 2.7], base: [0, 0.25]}
  wall shelf: {length: [0.4, 3], width: [0.1, 0.45], height: [0.02, 1.2], base: [0.9, 2.1]}
  piano: {length: [1.3, 2.4], width: [0.4, 1.6], height: [0.85, 1.4], base: [0, 0.15]}
  refrigerator: {length: [0.5, 1.1], width: [0.02, 0.85], height: [0.8, 2.1], base: [0, 0.2], depth: 0.62}
  stove: {words: [cooktop, range cooker], length: [0.45, 1.1], width: [0.35, 0.7], height: [0.02, 1], base: [0, 0.95], rests: true}
  oven: {length: [0.5, 0.9], width: [0.02, 0.7], height: [0.4, 1.2], base: [0.08, 1.3], rests: true, inset: true, flush: true, depth: 0.55}
  range hood: {length: [0.55, 1.2], width: [0.28, 0.65], height: [0.1, 1.1], base: [1.35, 1.9], rests: true, flush: true, depth: 0.45}
  washing machine: {length: [0.55, 0.75], width: [0.02, 0.7], height: [0.78, 1], base: [0, 0.95], rests: true, depth: 0.58}
  dishwasher: {length: [0.45, 0.7], width: [0.02, 0.68], height: [0.75, 0.92], base: [0, 0.15], depth: 0.58}
  toilet: {length: [0.48, 0.85], width: [0.33, 0.55], height: [0.3, 0.9], base: [0, 0.2]}
  bathtub: {length: [1.3, 2.1], width: [0.65, 1.5], height: [0.42, 0.8], base: [0, 0.15]}
  shower: {words: [shower cubicle], length: [0.75, 1.8], width: [0.7, 1.3], height: [1.8, 2.5], base: [0, 0.2], flush: true}
  sink: {words: [wash basin], length: [0.33, 1.1], width: [0.25, 0.65], height: [0.05, 1.1], base: [0, 0.95], rests: true, inset: true}

others:
  radiator: {length: [0.4, 2], width: [0.05, 0.25], height: [0.4, 1.8], base: [0, 0.4], flush: true}
  fireplace: {length: [0.7, 2.2], width: [0.05, 0.7], height: [0.5, 1.5], base: [0, 0.5], flush: true}
  door: {length: [0.6, 1.8], width: [0, 0.25], height: [1.9, 2.6], base: [0, 0.2], flush: true}
  window: {length: [0.45, 6], width: [0, 0.4], height: [0.5, 2.6], base: [0, 1.6], flush: true}
  curtain: {length: [0.3, 6], width: [0.03, 0.45], height: [1.3, 3.2], base: [0, 1], flush: true}
  blinds: {words: [window blinds, roman blind], length: [0.5, 5], width: [0, 0.3], height: [0.5, 2.6], base: [0, 1.8], flush: true}
  rug: {words: [carpet], length: [0.7, 6], width: [0.4, 5], height: [0, 0.1], base: [0, 0.06], flush: true}
  picture: {words: [picture frame, painting on a wall], length: [0.2, 2.2], width: [0, 0.12], height: [0.2, 1.8], base: [0.7, 2.1], rests: true, flush: true}
  photo frame: {length: [0.08, 0.4], width: [0, 0.2], height: [0.1, 0.45], base: [0.35, 1.8], rests: true, broader: [picture]}
  mirror: {length: [0.3, 2.6], width: [0, 0.2], height: [0.4, 2.2], base: [0, 1.4], flush: true}
  clock: {length: [0.1, 0.7], width: [0, 0.15], height: [0.1, 0.7], base: [0.4, 2.3], rests: true, flush: true}
  tv: {words: [television], length: [0.65, 2.3], width: [0, 0.3], height: [0.4, 1.35], base: [0.35, 1.7], rests: true, flush: true}
  monitor: {words: [computer monitor], length: [0.4, 0.9], width: [0.02, 0.3], height: [0.28, 0.6], base: [0.65, 1.1], rests: true}
  laptop: {length: [0.26, 0.45], width: [0.18, 0.4], height: [0.01, 0.3], base: [0.3, 1.1], rests: true}
  keyboard: {words: [computer keyboard], length: [0.28, 0.52], width: [0.1, 0.22], height: [0, 0.06], base: [0.6, 1], rests: true}
  speaker: {words: [loudspeaker], length: [0.1, 0.45], width: [0.08, 0.4], height: [0.12, 1.2], base: [0, 1.8], rests: true}
  floor lamp: {length: [0.15, 1.6], width: [0.12, 0.7], height: [1, 2.2], base: [0, 0.25], legs: 1.7}
  table lamp: {words: [desk lamp], length: [0.12, 0.8], width: [0.08, 0.5], height: [0.2, 0.95], base: [0.35, 1.3], rests: true, stem: true}
  ceiling light: {words: [pendant lamp, chandelier], length: [0.12, 2], width: [0.1, 1.4], height: [0.04, 1.6], base: [1, 3.5], flush: true}
  wall lamp: {words: [wall sconce], length: [0.08, 0.5], width: [0.03, 0.35], height: [0.1, 0.7], base: [1, 2.2], flush: true}
  pillow: {words: [cushion], length: [0.3, 0.95], width: [0.1, 0.65], height: [0.08, 0.65], base: [0.28, 0.85], rests: true, heaps: true}
  blanket: {length: [0.5, 2.4], width: [0.3, 2], height: [0.02, 0.6], base: [0.1, 0.7], rests: true, heaps: true}
  towel: {length: [0.15, 0.8], width: [0.02, 0.45], height: [0.03, 1], base: [0.3, 1.7], rests: true, heaps: true}
  clothes: {words: [hanging clothes], length: [0.3, 1.8], width: [0.05, 0.6], height: [0.5, 1.6], base: [0.2, 1.4], rests: true, heaps: true}
  plant: {words: [potted plant], length: [0.12, 1.6], width: [0.1, 1.4], height: [0.12, 2.5], base: [0, 2.1], rests: true, stem: true}
  vase: {words: [vase of flowers], length: [0.07, 0.6], width: [0.06, 0.5], height: [0.12, 1.1], base: [0, 2], rests: true}
  sculpture: {words: [figurine], length: [0.08, 1], width: [0.05, 0.8], height: [0.12, 1.8], base: [0, 2], rests: true}
  book: {words: [stack of books], length: [0.15, 0.6], width: [0.02, 0.35], height: [0.01, 0.38], base: [0, 2.2], rests: true, heaps: true}
  bowl: {length: [0.11, 0.5], width: [0.1, 0.45], height: [0.04, 0.25], base: [0.25, 2], rests: true}
  cup: {words: [mug], length: [0.06, 0.16], width: [0.05, 0.13], height: [0.05, 0.17], base: [0.25, 2], rests: true}
  bottle: {length: [0.04, 0.15], width: [0.04, 0.13], height: [0.12, 0.42], base: [0, 2], rests: true}
  wine glass: {length: [0.05, 0.14], width: [0.05, 0.13], height: [0.12, 0.28], base: [0.25, 2], rests: true}
  cooking pot: {words: [saucepan], length: [0.15, 0.5], width: [0.13, 0.35], height: [0.05, 0.3], base: [0.7, 1.8], rests: true}
  microwave: {length: [0.42, 0.65], width: [0.02, 0.5], height: [0.24, 0.45], base: [0.7, 1.7], rests: true, depth: 0.35}
  toaster: {length: [0.2, 0.42], width: [0.13, 0.3], height: [0.15, 0.26], base: [0.7, 1.1], rests: true}
  kettle: {length: [0.15, 0.3], width: [0.12, 0.25], height: [0.17, 0.33], base: [0.7, 1.1], rests: true}
  coffee machine: {length: [0.2, 0.5], width: [0.12, 0.45], height: [0.22, 0.48], base: [0.7, 1.1], rests: true}
  faucet: {length: [0.08, 0.4], width: [0.02, 0.25], height: [0.1, 0.55], base: [0.5, 1.2], rests: true}
  trash can: {length: [0.18, 0.75], width: [0.18, 0.7], height: [0.22, 1.15], base: [0, 0.12]}
  basket: {length: [0.2, 0.7], width: [0.15, 0.6], height: [0.1, 0.75], base: [0, 2], rests: true}
  box: {words: [storage box], length: [0.14, 0.8], width: [0.1, 0.6], height: [0.06, 0.6], base: [0, 2.3], rests: true}
  bag: {words: [handbag, backpack], length: [0.2, 0.6], width: [0.08, 0.42], height: [0.15, 0.6], base: [0, 2], rests: true}
  suitcase: {length: [0.33, 0.85], width: [0.18, 0.55], height: [0.2, 1.1], base: [0, 2]}
  teddy bear: {words: [stuffed animal], length: [0.12, 0.8], width: [0.1, 0.7], height: [0.12, 1], base: [0, 1.9], rests: true}
  guitar: {length: [0.3, 1.1], width: [0.08, 0.45], height: [0.1, 1.2], base: [0, 1.3]}
  sign: {length: [0.2, 2], width: [0, 0.5], height: [0.2, 2.6], base: [0, 2.2], flush: true}
  street lamp: {length: [0.1, 1.5], width: [0.08, 0.8], height: [2.2, 9], base: [0, 0.5]}
  bicycle: {length: [1.1, 2], width: [0.3, 0.8], height: [0.65, 1.25], base: [0, 0.15]}

# What a kind is nearly always within an arm's length of: one of these, or a narrower kind.
beside:
  nightstand: [bed]
  coffee table: [seat]
  dining table: [seat]
  high table: [seat]
  desk: [seat]
  office chair: [table]
  pillow: [bed, seat]
  blanket: [bed, seat]
  tv stand: [tv]
  monitor: [table]
  keyboard: [monitor]
  vanity cabinet: [sink, faucet, mirror]
  faucet: [sink, bathtub, vanity cabinet, counter]
  range hood: [stove, counter]
  dishwasher: [counter]

# Kinds that are usually within a few steps of one of some others, which tell what room it is.
near:
  - kinds: [toilet, bathtub, shower, vanity cabinet, towel]
    told_by: [toilet, bathtub, shower]
  - kinds: [
      kitchen cabinet, kitchen island, wall cabinet, stove, oven, range hood, refrigerator,
      dishwasher, microwave, toaster, kettle, coffee machine, cooking pot,
    ]
    told_by: [stove, oven, refrigerator, range hood, kitchen island]
  - kinds: [nightstand, wardrobe]
    told_by: [bed]
