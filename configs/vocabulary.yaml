# What the free-text labels of a dataset mean. Letter case, underscores, hyphens and plurals do
# not matter. A file of your own needs only the entries that you want to add or change.
format: scenebench.vocabulary/1

# A category, and other names for the same thing.
synonyms:
  air conditioner: [aircon]
  armchair: [arm chair, easy chair, lounge chair]
  backpack: [rucksack]
  bathtub: [bath, bath tub, tub]
  bath mat: [bathmat, bath rug]
  beanbag: [bean bag]
  bicycle: [bike]
  binder: [file binder, file folder, folder]
  blanket: [throw, throw blanket]
  blinds: [blind, roller blind, roller blinds, rolling blinds, window blind]
  bookshelf: [bookcase, book case, book shelf, bookshelves]
  cabinet: [cupboard, storage cabinet]
  cart: [rolling cart, trolley]
  ceiling light: [ceiling lamp]
  chalkboard: [blackboard]
  chest of drawers: [dresser, commode]
  coat rack: [coat stand]
  coffee machine: [coffee maker]
  coffee table: [tea table]
  computer: [computer tower, desktop computer, pc]
  copier: [copy machine, photocopier, photocopy machine]
  counter: [countertop, kitchen counter, worktop]
  curtain: [drape]
  desk: [computer desk, office desk, office table, study desk, writing desk]
  desk lamp: [work lamp]
  dishwasher: [dish washer]
  door: [front door, garage door]
  door frame: [doorframe]
  doormat: [door mat]
  downlight: [down light, recessed light, spotlight]
  dressing table: [makeup table]
  duvet: [comforter, quilt]
  faucet: [tap]
  filing cabinet: [file cabinet]
  floor lamp: [floor uplight, standing lamp]
  kettle: [electric kettle, water kettle]
  keyboard: [computer keyboard]
  laptop: [laptop computer, notebook computer]
  microwave: [microwave oven]
  monitor: [computer monitor, computer screen]
  mouse: [computer mouse]
  nightstand: [bedside cabinet, bedside table, night stand, night table]
  office chair: [desk chair, rolling chair, swivel chair]
  pendant lamp: [hanging lamp, pendant light]
  phone: [telephone]
  pinboard: [bulletin board, notice board]
  plant: [green plant, house plant, houseplant, pot plant, potted plant]
  plant pot: [flowerpot, flower pot]
  power socket: [electrical outlet, outlet, socket]
  radiator: [electric radiator, heater, hot water radiator]
  range hood: [cooker hood, extractor hood, kitchen hood]
  refrigerator: [fridge, fridge freezer]
  remote control: [remote, remote controller]
  rug: [carpet]
  shelf: [shelves, shelving, shelving unit]
  shower: [shower cubicle, shower stall]
  side table: [end table]
  sink: [basin, wash basin, washbasin]
  sofa: [couch, settee]
  speaker: [loudspeaker]
  stove: [cooker, cooktop, gas stove, hob]
  toilet: [toilet unit, wc]
  toilet roll: [toilet paper]
  trash can: [bin, dustbin, garbage bin, garbage can, rubbish bin, trash bin, trashcan, waste bin]
  tv: [television, tv set]
  tv stand: [media console, tv bench, tv cabinet, tv table, tv unit]
  wall cabinet: [kitchen upper cabinet, upper cabinet]
  wall lamp: [sconce, wall light, wall uplight]
  wardrobe: [armoire, closet]
  washing machine: [clothes washer, washer]
  whiteboard: [white board]
  window: [double hung window, fixed window, french window, slider window, half round window]
  window frame: [windowframe]
  windowsill: [window sill]

# Synonyms that a question never repeats: InteriorGS's translations, and ScanNet++'s slips.
misnomers:
  air conditioner: [ac system, air conditioning, vertical air conditioning]
  bed: [functional bed]
  bookshelf: [bookshelf cabinet]
  coffee table: [teatable]
  computer: [cpu]
  kitchen cabinet: [kitchen unit]
  counter: [cooking bench]
  pet bed: [pet nest]
  plant: [fig, landscape plant]
  range hood: [hood, smoke lampblack machine]
  shower: [shower room]
  sink: [hand sink]
  sofa: [multi person sofa]
  squat toilet: [squatting toilet]
  stove: [gas stoves, integrated cooktop]
  stuffed animal: [toy animal]
  toilet: [closestool]
  toothbrush: [tooth brush]
  tv: [tv screen]
  vacuum cleaner: [vaccum cleaner]
  vanity cabinet: [basin cabinet]

# A category, and the broader one that it is a kind of.
parents:
  armchair: chair
  dining chair: chair
  office chair: chair
  bar stool: stool
  loveseat: sofa
  corner sofa: sofa
  coffee table: table
  desk: table
  dining table: table
  side table: table
  bunk bed: bed
  double bed: bed
  single bed: bed
  bookshelf: shelf
  kitchen cabinet: cabinet
  sideboard: cabinet
  wall cabinet: cabinet
  wardrobe: cabinet
  ceiling light: lamp
  chandelier: ceiling light
  downlight: ceiling light
  pendant lamp: ceiling light
  desk lamp: lamp
  floor lamp: lamp
  table lamp: lamp
  wall lamp: lamp
  cushion: pillow
  duvet: blanket
  painting: picture
  photo: picture
  poster: picture
  laptop: computer
  mug: cup
  mobile phone: phone
  bath mat: mat
  doormat: mat
  backpack: bag
  handbag: bag
  frying pan: pan
  saucepan: pan
  recliner: armchair
  high stool: stool
  l shaped sofa: sofa
  conference table: table
  console table: table
  dressing table: table
  high table: table
  mahjong table: table
  canopy bed: bed
  loft bed: bed
  wall shelf: shelf
  storage rack: shelf
  bathroom cabinet: cabinet
  display cabinet: cabinet
  filing cabinet: cabinet
  laundry cabinet: cabinet
  office cabinet: cabinet
  shoe cabinet: cabinet
  vanity cabinet: cabinet
  wine cabinet: cabinet
  squat toilet: toilet
  kitchen sink: sink
  sliding door: door
  shower curtain: curtain
  mini fridge: refrigerator
  cardboard box: box
  laundry basket: basket
  wall clock: clock
  ceiling fan: fan
  desk fan: fan
  pedestal fan: fan
  paper bag: bag
  tote bag: bag
  kitchen towel: towel
  baby bottle: bottle
  medicine bottle: bottle
  perfume bottle: bottle
  shampoo bottle: bottle
  bonsai: plant
  orchid: plant
  cuckoo clock: clock
  high chair: chair
  sugar bowl: bowl
  sunglasses: glasses

# Other known categories. A label that this file does not know may be another name for anything
# of its size, or for a thing that it mentions, so no count or "no" is asked that it bears on.
others: [
  air duct, air purifier, air vent, alarm clock, amplifier, aquarium, ashtray, ball, banner, beam,
  bedsheet, bench, bidet, blender, book, boots, bottle, bowl, bread, bread box, briefcase, broom,
  bucket, butter dish, cable, cable tray, cactus, cake, calendar, camera, candle, cap,
  changing table, chessboard, christmas tree, cloth, clothes, clothes hanger, clothes rack, coat,
  coat hanger, comb, container, cooking pot, crate, crib, curtain rail, curtain rod, cutting board,
  dartboard, deep fryer, dish rack, doll, dollhouse, drill, drink can, drinking glass, drying rack,
  dustpan, dvd player, electric keyboard, electrical duct, electrical panel, exercise bike,
  exhaust fan, figurine, fire extinguisher, fireplace, firewood, flashlight, flower, folded clothes,
  folding screen, food box, foosball table, fork, freezer, french fries, french press, fruit,
  game console, game controller, gift, glove, guitar, gym mat, hairbrush, hamburger, hammer, hat,
  headboard, headphones, helmet, highlighter, hot dog, intercom, jacket, jar, jug, juicer, keys,
  kitchen scale, knife, knife block, ladder, lantern, laptop stand, letter tray, light switch,
  locker, magazine, mat, mattress, medicine box, milk carton, mirror, moka pot, newspaper, notebook,
  ornament, ottoman, pair of shoes, paper, paper towel, paper towel dispenser, partition,
  pen holder, photo frame, piano, pillar, pinball machine, pipe, plate, playing cards, potty,
  power strip, printer, projector, projector screen, punching bag, puzzle, radio, railing,
  rice cooker, roast chicken, rocking horse, row of books, rubber duck, ruler, safe, sandwich maker,
  saw, scissors, screwdriver, security camera, shirt, shoe rack, shoes, sign, skateboard,
  slippers, smoke detector, soap dispenser, sock, spice rack, sponge, spoon, stack of books,
  stack of towels, staircase, stand mixer, stapler, steak, storage box, stroller, suitcase,
  table tennis bat, tablecloth, tablet, tape measure, teapot, teddy bear, tennis racket,
  thermometer, tissue box, toaster, toaster oven, toilet brush, toy block, toy car, toy plane,
  toy train, tray, treadmill, tricycle, tripod, trunk, tumble dryer, umbrella, urinal,
  utensil holder, vase, washtub, water cooler, water heater, watering can, weight bench, wheelchair,
  whiteboard eraser, window, wine glass, wood stove, workbench, xylophone,
]

# Words that leave a thing's kind as it is: a "rattan armchair" is an armchair.
adjectives: [
  big, large, small, tall, low, long, round, square, old, folding, foldable, fitted, open, rolling,
  double, flat, corner, rounded, curve, curved, modern,
  wood, wooden, metal, steel, glass, plastic, leather, fabric, rattan, wicker, marble, ceramic,
  black, white, grey, gray, brown, beige, red, orange, yellow, green, blue, purple, pink,
]

# Not objects: the building's shell, and what labelling tools write for the rest.
ignore: [
  wall, floor, ceiling, roof, ground, room, background, baseboard, skirting, skirting board,
  suspended ceiling, fake ceiling, false ceiling, raised floor, shower wall, shower floor,
  shower ceiling, bathroom floor, tile wall, brick wall, structure, reflection, object, other,
  misc, unknown, unlabeled, unlabelled, remove, split,
]

# A functional area, and the categories around which it forms.
areas:
  sleeping area: [bed]
  sitting area: [sofa, coffee table, tv stand]
  dining area: [dining table]
  work area: [desk]
  cooking area: [stove, oven, refrigerator, dishwasher, kitchen cabinet]
  bathing area: [bathtub, shower]
  toilet area: [toilet]
  laundry area: [washing machine]
  storage area: [wardrobe, bookshelf, chest of drawers]

# For rooms that the dataset leaves unnamed: the first kind with any of its categories present.
rooms:
  bathroom: [toilet, bathtub, shower]
  bedroom: [bed]
  living room: [sofa]
  kitchen: [stove, oven]
  dining room: [dining table]
  office: [desk]
  laundry room: [washing machine]
