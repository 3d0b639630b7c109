# The words that questions may use, and which of them a viewer could confuse. Categories are those
# of vocabulary.yaml. To change anything, copy this file and pass it as --words.
format: scenebench.question_words/1

# For each attribute, the values that are asked about, with other words for each. An object whose
# value is not here is neither said to have any of them nor said to lack it.
values:
  color:
    white: []
    cream: [ivory, off white]
    beige: [tan, sand, khaki]
    brown: [chocolate]
    black: []
    grey: [gray, charcoal]
    silver: []
    gold: [golden]
    red: [crimson, scarlet, burgundy, maroon]
    orange: []
    yellow: [mustard]
    green: [olive, lime]
    turquoise: [teal, cyan]
    blue: [navy]
    purple: [violet, lavender, lilac]
    pink: []
  material:
    wooden: [wood, timber, oak, pine, walnut, plywood, bamboo]
    metal: [metallic, steel, stainless steel, iron, aluminium, aluminum, brass, chrome, copper]
    fabric: [cloth, textile, cotton, linen, wool, velvet, upholstered]
    leather: []
    plastic: [acrylic]
    glass: []
    ceramic: [porcelain, clay, terracotta]
    marble: []
    stone: [granite, concrete]
    wicker: [rattan]
    cardboard: []
    paper: []
  pattern:
    plain: [solid, solid color, solid colour]
    striped: [stripes, stripe, stripy]
    checked: [checkered, chequered, plaid, tartan, gingham]
    dotted: [dots, spotted, polka dot, polka dots]
    zigzag: [chevron]
    floral: [flowers, flowery]
  lighting:
    "on": [lit, switched on, glowing, burning]
    "off": [unlit, switched off]

# Words that qualify a value without changing it: "dark blue" is blue.
shades: [dark, light, pale, deep, bright, matte, glossy, and, with]

# Values that a question never uses, since a viewer cannot see them.
unsaid:
  material: [plastic, ceramic, metal, fabric, leather, paper, stone, glass, cardboard]

# Things of several parts, which nobody calls by the colour or pattern of one.
many_coloured: [bed, plant, cactus, book, row of books, stack of books, magazine, mirror, window]

# Materials that are called by no pale colour: nobody says "beige" of bare wood.
natural: [wooden, wicker]

# Things that might be in any room, so that naming one does not tell where it is.
anywhere: [
  picture, poster, sign, clock, photo frame, plant, cactus, vase, candle, basket, storage box,
  cardboard box, speaker, stool, ottoman, guitar, suitcase, floor lamp, wall shelf, magazine,
  stack of books, bag,
]

# Values in one list are too alike for one to rule out another.
alike:
  color:
    - [white, cream, beige]
    - [white, silver, grey]
    - [grey, black]
    - [grey, beige]
    - [beige, brown, gold]
    - [beige, cream, yellow, gold]
    - [brown, orange]
    - [orange, gold]
    - [red, orange]
    - [red, brown]
    - [red, pink]
    - [pink, purple]
    - [green, turquoise]
    - [blue, turquoise]
  material:
    - [ceramic, plastic, glass]
    - [ceramic, marble, stone]
    - [metal, plastic]
    - [wooden, wicker]
    - [cardboard, paper]
  pattern:
    - [striped, zigzag]
    - [dotted, floral]
  depicts:
    - [house, lighthouse, building]
    - [tree, forest, landscape]
    - [mountain range, landscape]
    - [flower, sunflower]

# A name, and things that some viewers would call by it and others would not. Such a thing spoils
# "the lamp", a "no" and a count, even where the vocabulary makes it a kind of that category.
doubtful:
  basket: [trash can]
  bench: [ottoman]
  bookshelf: [wall shelf]
  bottle: [soap dispenser]
  bowl: [plate]
  cabinet: [wardrobe, nightstand, tv stand, chest of drawers, counter, sideboard]
  ceiling light: [pendant lamp, chandelier]
  chair: [stool]
  chest of drawers: [nightstand, sideboard]
  coffee table: [side table]
  computer: [laptop, monitor]
  cooking pot: [pan]
  desk: [console table]
  jar: [vase]
  kettle: [teapot]
  lamp: [ceiling light]
  monitor: [tv, laptop]
  nightstand: [side table]
  ottoman: [stool]
  photo frame: [photo]
  picture: [poster, photo frame]
  pillow: [cushion, bed]  # a bed's own pillows are seldom labelled
  plant: [cactus, flower]
  plate: [tray]
  poster: [painting]
  row of books: [stack of books]
  stack of books: [row of books]
  rug: [mat]
  shelf: [bookshelf]
  side table: [nightstand, console table]
  sideboard: [chest of drawers, tv stand]
  sign: [chalkboard, poster]
  stool: [ottoman]
  table: [desk, nightstand]
  table lamp: [desk lamp]
  desk lamp: [table lamp]
  teapot: [kettle]
  tv: [monitor]
  vase: [jar]
  bedroom: ["children's room"]

# A viewer cannot tell where one of these ends and the next begins.
uncountable: [
  counter, kitchen cabinet, wall cabinet, wall shelf, curtain, blinds, door, book, row of books,
  stack of books, door frame, pipe, railing,
]

# Their boxes may or may not take in a cord, a tap or a cupboard.
unmeasurable: [ceiling light, sink, shower, window]

# These are "lit" or "unlit". Other things are "switched on" or "switched off".
luminous: [lamp, candle, light]

# Values that such things could well have, so that a "no" cannot be told from the words alone.
# A value met on the category in an earlier scene of the set is plausible too.
plausible:
  - things: [
      chair, sofa, ottoman, bench, mat, pillow, blanket, rug, curtain, towel, bag, suitcase, vase,
      cup, bowl, plate, jar, teapot, kettle, toaster, cooking pot, candle, sign, storage box,
      food box, pair of shoes, soap dispenser, alarm clock, desk lamp, pendant lamp, ball, toy car,
    ]
    color: [white, beige, grey, black, red, orange, yellow, green, blue, purple, pink]
  - things: [table, shelf, cabinet, nightstand, tv stand, chest of drawers, stool, door, tray]
    color: [white, beige, brown, black]
  - things: [pillow, rug, curtain, towel, blanket, mat]
    pattern: [striped, checked, dotted, zigzag, floral]
  - things: [coffee table, side table, dining table]
    material: [wooden, marble]
  - things: [table lamp, floor lamp, desk lamp, wall lamp, candle, tv, monitor]
    lighting: ["on", "off"]
