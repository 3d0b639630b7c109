# What the free-text labels of a dataset mean. Letter case, underscores, hyphens and plurals do
# not matter. A file of your own needs only the entries that you want to add or change.
format: scenebench.vocabulary/1

# A category, and other names for the same thing.
synonyms:
  air conditioner: [air conditioning, aircon]
  armchair: [arm chair, easy chair, lounge chair]
  backpack: [rucksack]
  bathtub: [bath, bath tub, tub]
  blanket: [throw, throw blanket]
  blinds: [blind, window blind]
  bookshelf: [bookcase, book case, book shelf, bookshelves]
  cabinet: [cupboard, storage cabinet]
  ceiling light: [ceiling lamp]
  chest of drawers: [dresser, commode]
  coat rack: [coat stand]
  coffee machine: [coffee maker]
  coffee table: [tea table, teatable]
  computer: [computer tower, desktop computer, pc]
  counter: [countertop, kitchen counter, worktop]
  curtain: [drape]
  dishwasher: [dish washer]
  downlight: [down light, recessed light]
  duvet: [comforter, quilt]
  faucet: [tap]
  floor lamp: [standing lamp]
  kettle: [electric kettle, water kettle]
  keyboard: [computer keyboard]
  laptop: [laptop computer, notebook computer]
  microwave: [microwave oven]
  monitor: [computer monitor, computer screen]
  mouse: [computer mouse]
  nightstand: [bedside cabinet, bedside table, night stand, night table]
  office chair: [desk chair, swivel chair]
  pendant lamp: [hanging lamp, pendant light]
  phone: [telephone]
  plant: [green plant, house plant, houseplant, pot plant, potted plant]
  power socket: [electrical outlet, outlet, socket]
  radiator: [heater]
  range hood: [cooker hood, extractor hood, kitchen hood]
  refrigerator: [fridge]
  remote control: [remote, remote controller]
  rug: [carpet]
  shelf: [shelves, shelving, shelving unit]
  shower: [shower cubicle, shower room, shower stall]
  side table: [end table]
  sink: [basin, wash basin, washbasin]
  sofa: [couch, multi person sofa, settee]
  speaker: [loudspeaker]
  stove: [cooker, cooktop, gas stove, hob, integrated cooktop]
  toilet: [closestool, wc]
  trash can: [bin, dustbin, garbage bin, garbage can, rubbish bin, trash bin, trashcan, waste bin]
  tv: [television, tv set]
  tv stand: [media console, tv bench, tv cabinet]
  wall lamp: [sconce, wall light]
  wardrobe: [armoire, closet]
  washing machine: [washer]
  whiteboard: [white board]

# A category, and the broader one that it is a kind of.
parents:
  armchair: chair
  dining chair: chair
  office chair: chair
  bar stool: stool
  loveseat: sofa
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
  backpack: bag
  handbag: bag
  frying pan: pan
  saucepan: pan

# Not objects: the building's shell, and what labelling tools write for the rest.
ignore: [
  wall, floor, ceiling, roof, ground, room, background, baseboard, skirting, skirting board,
  suspended ceiling, object, other, misc, unknown, unlabeled, unlabelled, remove, split,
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
