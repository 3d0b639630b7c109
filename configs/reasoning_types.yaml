# The twelve types of reasoning question. The SceneBench paper has twelve; of their names we know
# only the first. The other eleven, and every definition and case here, are our own.
#
# A model is given a type's `name` and `about`. The rule-based writer composes programs from its
# `needs`, each a kind of thing that common sense picks:
#   situation      the sentence that opens the question
#   called         how the question speaks of those things, in the plural
#   things, with   which objects they are, and an attribute that they must have
#   perhaps        what some would count among them; it must not be what is picked
#   picks          nearest and farthest (the default), highest, lowest, largest, smallest
#   asks           color, depicts, text, which; count, of those in a room; and for training,
#                  holder and room
#   inference      the sixth step of the reasoning
#
# `cases` are questions in fixed words, which can often be answered without the video. They are
# asked with --preset training, and for any type that has no `needs`:
#   things, with   as above
#   pick           only: there is one;  nearest: to {anchor};  largest;  highest;  count
#   question       may hold {room}, which confines the case to one room, and {anchor}
#   answer         holds {target}, {location}, {text}, {depicts} or {count}
#
# To change anything, copy this file and pass it as --reasoning-types.
format: scenebench.reasoning_types/1

types:
  narrative_synthesis:
    name: Narrative and Contextual Synthesis
    about: What the things in a place say about who uses it and what has been going on.
    needs:
      - situation: You want to know what the people here care about.
        called: small framed photos that stand on furniture
        things: [photo frame]
        picks: [nearest, farthest, highest, lowest]
        asks: [depicts, holder, room]
        inference: People stand a photo where they will see it, so it shows what they care about.
      - situation: You want to know what the people here like to look at.
        called: pictures and posters on the walls
        things: [picture, poster]
        perhaps: [sign, chalkboard]
        picks: [nearest, farthest, largest, smallest]
        asks: [depicts, room]
        inference: What people hang on their walls shows their interests.
      - situation: You are looking for signs that someone has green fingers.
        called: living things in pots
        things: [plant, cactus]
        perhaps: [flower, vase]
        asks: [holder, room]
        inference: Plants stay alive only where someone looks after them.
    cases:
      - pick: only
        things: [guitar, piano, ball, suitcase]
        question: What in {room} best shows that someone here has a pastime such as music, sport or travel?
        inference: People keep such a thing to hand for a pastime, not to furnish a room.
        answer: "{target}."
      - pick: only
        things: [chalkboard, whiteboard]
        question: Someone has left a message for the household in {room}. What is it?
        inference: A board that can be wiped is where people leave each other passing messages.
        answer: The board reads "{text}".
      - pick: only
        things: [photo frame]
        question: Someone cared enough about one subject to stand a small framed photo of it in {room}. What is the subject?
        inference: A small standing frame holds something of personal value.
        answer: The photo shows {depicts}.

  affordance:
    name: Object Affordance
    about: Which object would serve a stated need, given what objects can be used for.
    needs:
      - situation: You want to sit down.
        called: things to sit on
        things: [chair, sofa, stool, bench, ottoman]
        perhaps: [bed, toilet]
        asks: [color, which, room]
        inference: Chairs, sofas, stools, benches and ottomans are all made to sit on.
      - situation: You have brought home some cut flowers.
        called: things meant for flowers
        things: [vase]
        perhaps: [jar, bottle, jug]
        picks: [nearest, farthest, highest, lowest, largest]
        asks: [color, holder, room]
        inference: A vase is what cut flowers go in.
    cases:
      - pick: nearest
        things: [chair, sofa, stool, bench, ottoman]
        question: You are standing by {anchor} and want to sit down. Which seat is nearest?
        inference: Each of the seats would do, so the shortest distance decides.
        answer: "{target}."

  functional_zoning:
    name: Functional Zoning
    about: Where an activity takes place, judged by how an area is furnished.
    needs:
      - situation: You are working out where people relax.
        called: scatter cushions
        things: [cushion]
        perhaps: [pillow]
        asks: [color, holder]
        inference: Cushions mark the places where people sit at ease.
      - situation: You are working out where things are put away.
        called: pieces of storage furniture
        things: [bookshelf, wardrobe, sideboard, chest of drawers, nightstand]
        perhaps: [tv stand, cabinet, wall shelf, desk, console table, counter]
        asks: [color, which]
        inference: Shelves, cupboards and drawers mark where things are kept.
      - situation: You are working out where people read or work in the evening.
        called: portable lamps
        things: [table lamp, floor lamp, desk lamp]
        asks: [color, which, room, holder]
        inference: A lamp is put where light is wanted for a task.
      - situation: You are working out where people eat and drink.
        called: pieces of crockery
        things: [bowl, plate, cup]
        perhaps: [tray]
        asks: [color, holder]
        inference: Crockery is found where people eat and drink.
    cases:
      - pick: only
        things: [dining table]
        question: In which room would the household sit down to a meal together, and at what?
        inference: Shared meals need a dining table, and there is no other.
        answer: In {location}, at {target}.
      - pick: only
        things: [desk]
        question: In which room would someone settle down to a day of paperwork, and at what?
        inference: Long work needs a desk, and there is no other.
        answer: In {location}, at {target}.
      - pick: only
        things: [bookshelf]
        question: Which piece of furniture in {room} marks the place where books are meant to be kept?
        inference: Books are kept on a bookshelf, and the room has just one.
        answer: "{target}."

  state_and_activity:
    name: State and Activity
    about: What the state of an object says about what someone is doing or has just done.
    needs:
      - situation: Someone has been making tea.
        called: things for making or drinking tea
        things: [cup, teapot, kettle]
        picks: [nearest, farthest, highest, lowest]
        asks: [color, holder, which]
        inference: Tea takes a kettle, a teapot and cups.
      - situation: Someone has been unpacking.
        called: boxes and baskets that could be carried
        things: [storage box, cardboard box, basket, suitcase]
        perhaps: [food box]
        picks: [nearest, farthest, highest, largest]
        asks: [color, which, room]
        inference: Things are carried in boxes, baskets and cases.
      - situation: Someone has been cooking.
        called: containers for food or drink
        things: [jar, food box, bottle]
        perhaps: [bowl, storage box]
        picks: [nearest, farthest, highest, lowest]
        asks: [color, holder, text]
        inference: Ingredients are kept in jars, boxes and bottles.
    cases:
      - pick: only
        things: [tv, monitor, laptop]
        with: {lighting: "on"}
        question: Someone has left a screen on in {room}. What were they looking at?
        inference: A screen that was left on still shows what was being looked at.
        answer: An image of {depicts}.
      - pick: only
        things: [cup]
        question: Someone has put down a hot drink in {room}. What did they drink it from?
        inference: Hot drinks come in a mug or cup, and the room has just one.
        answer: "{target}."

  safety:
    name: Safety and Hazards
    about: What could cause harm, and why.
    needs:
      - situation: You are checking for fire risks.
        called: things with a wick
        things: [candle]
        perhaps: [stove]
        picks: [nearest, farthest, highest, lowest]
        asks: [color, holder, room]
        inference: A candle is an open flame once it is lit.
      - situation: A toddler is coming to stay.
        called: vases, jars and teapots
        things: [vase, jar, teapot]
        picks: [nearest, farthest, highest, lowest]
        asks: [color, holder, which, room]
        inference: What stands loose on furniture can be knocked off it.
    cases:
      - pick: only
        things: [candle]
        with: {lighting: "on"}
        question: You are about to go out. What in {room} could start a fire if you left it as it is?
        inference: An open flame must not be left unattended.
        answer: "{target}, because it is still burning."
      - pick: highest
        things: [vase, jar, teapot, bottle]
        question: Of the vases, jars, teapots and bottles in {room}, which has furthest to fall if it is knocked?
        inference: The higher a thing stands, the further it falls.
        answer: "{target}."

  lighting:
    name: Lighting and Ambience
    about: Where light comes from, and how it could be changed.
    needs:
      - situation: It is getting dark.
        called: lamps that stand on the floor or on furniture
        things: [table lamp, floor lamp, desk lamp]
        asks: [color, which, holder, room]
        inference: A standing lamp lights the place around it.
      - situation: The power has gone off.
        called: lights that need no electricity
        things: [candle]
        picks: [nearest, farthest, highest, lowest]
        asks: [color, holder, room]
        inference: A candle needs no power.
      - situation: You are changing light bulbs.
        called: electric lights of any kind
        things: [lamp, ceiling light]
        asks: [count]
        inference: Every electric light has a bulb.
    cases:
      - pick: nearest
        things: [table lamp, floor lamp, desk lamp, wall lamp, ceiling light, pendant lamp]
        with: {lighting: "on"}
        question: You want it darker around {anchor}. Which electric light that is on is closest to it?
        inference: The nearest of the lights that are on is the first to switch off.
        answer: "{target}."
      - pick: only
        things: [table lamp, floor lamp, desk lamp, wall lamp, ceiling light, pendant lamp]
        with: {lighting: "off"}
        question: You want more light in {room}. Which electric light could still be switched on?
        inference: Only a light that is off can add anything.
        answer: "{target}."

  text_understanding:
    name: Text in Context
    about: What written words in the scene mean for someone who is there.
    needs:
      - situation: You are reading whatever is on the walls.
        called: signs, posters and boards that bear words
        things: [sign, poster, chalkboard]
        perhaps: [picture]
        picks: [nearest, farthest, largest, smallest]
        asks: [text, room]
        inference: Signs, posters and boards are hung to be read.
      - situation: You want to know what is packed away, without opening anything.
        called: boxes with a label
        things: [storage box, food box]
        perhaps: [cardboard box]
        picks: [nearest, farthest, highest, lowest]
        asks: [text, color, holder]
        inference: A label says what a box holds.
    cases:
      - pick: only
        things: [storage box]
        question: Without opening it, what can you tell about the contents of the storage box in {room}?
        inference: A label on a box says what is kept in it.
        answer: It is labelled "{text}".
      - pick: only
        things: [sign]
        question: What message has been chosen to decorate {room} on a sign?
        inference: A sign is hung for its words.
        answer: It says "{text}".
      - pick: only
        things: [poster]
        question: Going by its lettering, what does the poster in {room} advertise?
        inference: The caption of a poster names what it advertises.
        answer: It advertises "{text}".

  decor:
    name: Decor and Taste
    about: What the pictures, colours and patterns of a place have in common or give weight to.
    needs:
      - situation: You are studying how the walls are decorated.
        called: pictures and posters
        things: [picture, poster]
        perhaps: [sign, chalkboard]
        picks: [nearest, farthest, largest, smallest]
        asks: [depicts, count]
        inference: Pictures and posters are what give a wall its character.
      - situation: You are studying the ornaments.
        called: vases and candles
        things: [vase, candle]
        picks: [nearest, farthest, highest, lowest]
        asks: [color, holder, which]
        inference: Vases and candles are chosen for their looks.
    cases:
      - pick: largest
        things: [picture, poster, photo frame]
        question: Of the pictures, posters and photos in {room}, what is the subject of the one that is given the most space?
        inference: The largest of them takes up the most space.
        answer: It shows {depicts}.

  material_care:
    name: Material and Care
    about: What follows from what a thing is made of.
    needs:
      - situation: You have filled a watering can.
        called: things that need watering
        things: [plant, cactus]
        perhaps: [vase, flower]
        picks: [nearest, farthest, highest, lowest]
        asks: [holder, room, count]
        inference: Plants and cacti need water.
      - situation: You have fetched the vacuum cleaner.
        called: rugs and mats
        things: [rug, mat]
        picks: [nearest, farthest, largest, smallest]
        asks: [which, room]
        inference: Rugs and mats gather the most dust.
      - situation: You are about to wash up.
        called: bowls, plates and cups
        things: [bowl, plate, cup]
        perhaps: [tray]
        asks: [color, holder]
        inference: Bowls, plates and cups are washed after use.
    cases:
      - pick: only
        things: [sofa, armchair, ottoman, office chair, chair, bench]
        with: {material: leather}
        question: You have a tin of leather balm. Which seat in {room} would you use it on?
        inference: Balm suits leather and would stain cloth.
        answer: "{target}."
      - pick: only
        things: [table, desk]
        with: {material: marble}
        question: Lemon juice etches stone. Which table in {room} is most at risk from a spill?
        inference: Marble is a stone that acid marks.
        answer: "{target}."
      - pick: largest
        things: [rug]
        question: Which rug in {room} would take longest to vacuum?
        inference: The largest rug has the most to clean.
        answer: "{target}."
      - pick: only
        things: [sofa]
        with: {material: fabric}
        question: Wine soaks into cloth. Which seat for several people in {room} would a spill stain?
        inference: Cloth upholstery absorbs a spill.
        answer: "{target}."

  capacity:
    name: Capacity and Sufficiency
    about: Whether there is enough of something for a stated purpose.
    needs:
      - situation: Guests are coming.
        called: chairs, armchairs and stools
        things: [chair, stool]
        perhaps: [ottoman, bench]
        asks: [count]
        inference: Each of them seats one person.
      - situation: You are buying picture hooks.
        called: pictures, posters, signs and clocks that hang on a wall
        things: [picture, poster, sign, clock, chalkboard]
        asks: [count]
        inference: Each of them takes one hook.
      - situation: You are buying plant food, one stick for each pot.
        called: potted plants and cacti
        things: [plant, cactus]
        perhaps: [flower]
        asks: [count]
        inference: Each pot takes one stick.
    cases:
      - pick: count
        things: [chair, stool]
        question: With one person to each chair, armchair or stool, how many people could sit down in {room}?
        inference: Each of them seats one person.
        answer: "{count}."
      - pick: count
        things: [plant, cactus]
        question: You are giving every plant and cactus in {room} one cup of water. How many cups do you need?
        inference: Each of them takes one cup.
        answer: "{count}."

  accessibility:
    name: Reach and Accessibility
    about: What a person of a given height or mobility could or could not get at.
    needs:
      - situation: You are helping someone who uses a wheelchair.
        called: boxes and baskets
        things: [storage box, food box, cardboard box, basket]
        picks: [nearest, farthest, highest, lowest]
        asks: [color, text, which, room]
        inference: What stands high or far off is hard to get at from a seat.
      - situation: You are checking what a small child could get at.
        called: candles and vases
        things: [candle, vase]
        picks: [nearest, highest, lowest]
        asks: [color, which, room]
        inference: A child gets at what is low and near.
    cases:
      - pick: highest
        things: [plant, cactus]
        question: A small child is watering the plants in {room}. Which one stands furthest out of reach?
        inference: The pot that stands highest is the hardest for a child to reach.
        answer: "{target}."
      - pick: highest
        things: [storage box, food box, basket]
        question: Which box or basket in {room} would be hardest to lift down from a wheelchair?
        inference: The one that stands highest is the hardest to reach from a seat.
        answer: "{target}."

  task_planning:
    name: Task Planning
    about: What to fetch or where to go to get a job done with the least effort.
    needs:
      - situation: You need to bring over a spare seat.
        called: seats for one person
        things: [stool, ottoman, chair]
        perhaps: [bench]
        asks: [color, which, room]
        inference: A stool, an ottoman or a chair seats one more.
      - situation: You have nuts to share out.
        called: dishes for serving snacks
        things: [bowl]
        perhaps: [plate]
        asks: [color, holder]
        inference: Any bowl would hold the nuts.
      - situation: You have things to tidy away.
        called: boxes and baskets for storage
        things: [storage box, cardboard box, basket]
        perhaps: [food box, trash can, suitcase]
        asks: [color, which, room]
        inference: Loose things go in a box or a basket.
    cases:
      - pick: nearest
        things: [vase]
        question: You are by {anchor} with a bunch of flowers. Which vase is the nearest to fetch?
        inference: Any vase would hold the flowers, so the shortest distance decides.
        answer: "{target}."
      - pick: nearest
        things: [bowl]
        question: You are by {anchor} with a bag of nuts to share out. Which bowl is the nearest to fetch?
        inference: Any bowl would hold the nuts, so the shortest distance decides.
        answer: "{target}."
