# The twelve types of reasoning question. The SceneBench paper has twelve; of their names we know
# only the first. The other eleven, and every definition and case here, are our own.
#
# A model is given a type's `name` and `about`. The rule-based writer uses its `cases`:
#   things, with   which objects are in question, and an attribute that they must have
#   pick           only: there is one;  nearest: to {anchor};  largest;  highest;  count
#   question       may hold {room}, which confines the case to one room, and {anchor}
#   answer         holds {target}, {location}, {text}, {depicts} or {count}
#   inference      the sixth step of the reasoning
# To change anything, copy this file and pass it as --reasoning-types.
format: scenebench.reasoning_types/1

types:
  narrative_synthesis:
    name: Narrative and Contextual Synthesis
    about: What the things in a place say about who uses it and what has been going on.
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
    cases:
      - pick: nearest
        things: [chair, sofa, stool, bench, ottoman]
        question: You are standing by {anchor} and want to sit down. Which seat is nearest?
        inference: Each of the seats would do, so the shortest distance decides.
        answer: "{target}."

  functional_zoning:
    name: Functional Zoning
    about: Where an activity takes place, judged by how an area is furnished.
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
    cases:
      - pick: largest
        things: [picture, poster, photo frame]
        question: Of the pictures, posters and photos in {room}, what is the subject of the one that is given the most space?
        inference: The largest of them takes up the most space.
        answer: It shows {depicts}.

  material_care:
    name: Material and Care
    about: What follows from what a thing is made of.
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
