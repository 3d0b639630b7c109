# How the models of a furniture library are used in generated homes. Categories are those of
# vocabulary.yaml.
format: scenebench.furniture/1

# Drawn things whose place a model of the same kind and a like size takes. Pictures, signs, mirrors,
# rugs, ceiling lights and kitchen units are always drawn.
replaced: [
  armchair, backpack, ball, basket, bathtub, bed, bench, bookshelf, bottle, bowl, cactus, candle,
  chair, chest of drawers, coffee table, console table, cooking pot, desk, desk lamp, dining table,
  floor lamp, guitar, handbag, kettle, laptop, microwave, mobile phone, monitor, mug, nightstand,
  office chair, ottoman, pair of shoes, plate, potted plant, refrigerator, remote control, shower,
  side table, sideboard, soap dispenser, sofa, speaker, stool, stove, suitcase, table lamp, teapot,
  teddy bear, television, toaster, toilet, toy car, trash can, tv stand, vase, wardrobe, washbasin,
  washing machine,
]

# Things are put on these.
holders: [
  table, nightstand, chest of drawers, cabinet, tv stand, bookshelf, bench, washing machine,
  tumble dryer, freezer, trunk, safe, crate,
]

# Where the things that are never drawn belong. One in a CSV that is not here goes in any room: on
# furniture if it is small, and else on the floor.
habitats:
  - where: furniture
    rooms: [kitchen]
    things: [
      blender, bread box, coffee machine, cutting board, deep fryer, french press, juicer,
      kitchen scale, knife, knife block, moka pot, paper towel, rice cooker, sandwich maker,
      spice rack, stand mixer, toaster oven, utensil holder,
    ]
  - where: furniture
    rooms: [kitchen, dining room]
    things: [
      baby bottle, bread, butter dish, cake, cup, drinking glass, fork, french fries, hamburger,
      hot dog, jug, milk carton, roast chicken, spoon, steak, sugar bowl, wine glass,
    ]
  - where: floor
    rooms: [kitchen, laundry room]
    things: [broom, dustpan, fire extinguisher, freezer, high chair, kitchen sink, water cooler]
  - where: furniture
    rooms: [bathroom]
    things: [comb, hairbrush, medicine bottle, medicine box, perfume bottle, shampoo bottle, sponge]
  - where: floor
    rooms: [bathroom, laundry room]
    things: [bidet, drying rack, laundry basket, potty, tumble dryer, washtub, water heater]
  - where: furniture
    rooms: [bedroom, hallway]
    things: [
      cap, folded clothes, gift, glasses, glove, hat, helmet, keys, sock, sunglasses, thermometer,
    ]
  - where: floor
    rooms: [bedroom]
    things: [
      boots, changing table, clothes rack, crib, exercise bike, folding screen, punching bag,
      slippers, trunk, weight bench,
    ]
  - where: furniture
    rooms: ["children's room", bedroom]
    things: [doll, playing cards, puzzle, toy plane, toy train, xylophone]
  - where: floor
    rooms: ["children's room", bedroom]
    things: [dollhouse, rocking horse, skateboard, tricycle]
  - where: furniture
    rooms: [living room, dining room]
    things: [
      amplifier, aquarium, ashtray, bonsai, book, chessboard, dvd player, electric keyboard,
      figurine, game console, game controller, lantern, newspaper, orchid, projector, radio,
    ]
  - where: floor
    rooms: [living room]
    things: [
      beanbag, christmas tree, fireplace, firewood, foosball table, piano, pinball machine,
      wood stove,
    ]
  - where: floor
    rooms: [hallway, living room]
    things: [bicycle, briefcase, crate, ladder, stroller, tennis racket, umbrella, wheelchair]
  - where: furniture
    rooms: [study, living room, bedroom]
    things: [
      calendar, camera, desk fan, flashlight, headphones, letter tray, pen holder, phone, printer,
      scissors, stapler, table tennis bat, tablet,
    ]
  - where: furniture
    rooms: [study, laundry room, hallway]
    things: [computer, drill, hammer, highlighter, ruler, saw, screwdriver, tape measure]
  - where: floor
    rooms: [study]
    things: [filing cabinet, safe, whiteboard, workbench]
  - where: wall
    rooms: [living room, hallway, study, bedroom]
    things: [air conditioner, cuckoo clock, dartboard, intercom, security camera]

# What the names in Sweet Home 3D's own libraries stand for, judged by a model from their icons. A
# name in brackets is that of one model's file. Any other name is used if it is a category above.
sweet_home_names:
  air conditioner: [Air conditioning - Internal unit]
  amplifier: [Stereo amplifier]
  armchair: [Modern armchair, Winchester armchair, Chair (leaf_chair)]
  ashtray: [Hashtray]
  ball: [Basketball, Soccer ball]
  basket: [Shopping basket]
  bathtub: [Island bath]
  beanbag: [Puff]
  bed: ["Captain's bed", Child bed, Iron bed]
  bench: [Piano bench]
  bonsai: [Bonsai tree]
  bookshelf: [Shelves (kids_shelves), Shelves (utility-shelving)]
  boots: [Bootie]
  bottle: [Beer bottle, Wine bottle, Yogurt bottle]
  bowl: [Apples, Bowl with fruits, Bowl with salad]
  butter dish: [Butter]
  cake: [Birthday cake]
  camera: [Reflex camera]
  chair: [Chair with cushion, Folding chair, Oak chair, Osaka chair, Plastic chair]
  chest of drawers: [Chest, Dresser with drawers]
  coffee machine: [Coffee brewer]
  coffee table: [Table (living_room_table)]
  computer: [Apple iMac 1998]
  cooking pot: [Large pan]
  crib: [Baby bed]
  cup: [Coffee cup, Plastic cup]
  cutting board: [Chopping board]
  dartboard: [Dart game]
  desk: [Desk table, Table on trestles, Wooden desk, Wooden alder table]
  desk fan: [Rigged fan, Table fan]
  dining table: [Black table, Glass table, Oak table, Round table, Table]
  dollhouse: [Doll house]
  drinking glass: [Glass]
  drying rack: [Clothes horse]
  dustpan: [Shovel (shovel)]
  electric keyboard: [Keyboard]
  exercise bike: [Indoor bike]
  figurine: [Deer]
  fire extinguisher: [Extinguisher]
  firewood: [Wood logs]
  floor lamp: [Lamp (living_lamp)]
  folding screen: [Screen]
  foosball table: [Football table]
  freezer: [Chest freezer]
  french press: [Coffee press]
  game console: [PlayStation]
  game controller: [Joystick]
  guitar: [Electric guitar]
  hairbrush: [Brush]
  high chair: [Baby high chair]
  highlighter: [Text marker]
  intercom: [Intercom with screen]
  jug: [Creamer, Old jar]
  juicer: [Squeezer]
  kettle: [Boiler]
  kitchen scale: [Electronic scale]
  knife: [Kitchen knife]
  knife block: [Knife stand (kitchenKnifeStandSet)]
  ladder: [Small step ladder, Step ladder]
  lantern: [Camping lamp, Japanese lantern]
  laptop: [Apple iBook]
  laundry basket: [Clothes basket]
  milk carton: [Milk]
  mobile phone: [Apple iPhone]
  moka pot: [Espresso kettle]
  mug: [Coffee mug]
  office chair: [Chair (kids_desk_chair), Chair (office-chair), Chair (office_chair)]
  orchid: [Orchids]
  pair of shoes: [Mocassin, Sneakers, Woman shoes]
  paper towel: [Paper towel holder]
  pen holder: [Penbox]
  perfume bottle: [Flacon]
  phone: [Wireless phone]
  piano: [Grand piano, Upright piano]
  pinball machine: [Flipper]
  plant: [
    Bamboo, Decorative plant, Indoor plant, Little plant, Spider plant, Succulent plant, Yucca,
  ]
  plate: [Oval plate]
  playing cards: [Card game]
  printer: [Inkjet printer and scanner]
  projector: [Video projector]
  punching bag: [Punching ball]
  refrigerator: [Large fridge]
  remote control: [TV remote control]
  rice cooker: [Cooker]
  roast chicken: [Roasted chicken]
  security camera: [Surveillance camera]
  shampoo bottle: [Bottle]
  side table: [Table (table4), Round table (cafe_set_mota_table)]
  soap dispenser: [Soap]
  sock: [Socket]
  sofa: [Burlap sofa, Clear sofa, Futon couch, Sofa 2 seats, Sofa 3 seats, Winchester sofa]
  spice rack: [Spice tower]
  stand mixer: [Mixer]
  stove: [Propane stove]
  sugar bowl: [Sugar]
  table lamp: [Lamp, Little lamp, Pedestal vase lamp]
  toaster oven: [Small oven]
  toilet: [Toilets unit]
  toy car: [Car model]
  toy plane: [Biplane]
  trash can: [Bullet trash can]
  trunk: [Trunck]
  tumble dryer: [Dryer machine]
  tv: ["TV 16:9"]
  utensil holder: [Utensils pot]
  vase: [Flowers, Tulips]
  washbasin: [Vanity (modernVanity)]
  washing machine: [Clothes washing machine]
  washtub: [Basin]
  water heater: [Electric water heater (electric_water_heater_big)]
  weight bench: [Abdominal bench]
  wine glass: [Glass (glass)]
  wood stove: [Furnace]

# Models that are not what their name says, or that hold other things, such as a mirror. Last
# come three whose meshes take seconds to read.
sweet_home_left_out: [
  Armchair (armchair), Bookcase (dining_room), Bookcase (office_furniture1), Bowl (bowl),
  Candle (complements2), Cooktop, Corner sofa, Desk (custom-desk),
  Large stove, Sink, Stove, Table (table3), Wardrobe (wardrobe2),
  Ficus, Flowers (calla_lily_with_roses), Tulips (tulip),
]
