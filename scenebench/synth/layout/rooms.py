"""What each kind of room holds."""

from scenebench.synth.building.room import Room
from scenebench.synth.catalogue import lamps, seating, storage, tables
from scenebench.synth.layout.furnisher import Furnisher, Piece
from scenebench.synth.modelling.model import Model, pose
from scenebench.synth.modelling.paint import Paint, rgb
from scenebench.synth.style import Style


def furnish(room: Room, style: Style) -> list[Piece]:
    """Everything in the room, holders before what they hold."""
    f = Furnisher(room, style)
    with f.cluster("window area"):
        for wall in room.walls:
            for o in wall.openings:
                if o.kind == "window":
                    pane = Model("window")
                    pane.box(Paint(rgb("cfe6f7"), glow=1), (o.width, 0.05, o.top - o.bottom))
                    f.fix(pane, wall.wall_to_world @ pose((o.middle, 0, o.bottom)))
    with f.cluster("sitting area"), f.cluster("seating group"):
        sofa = f.against_wall(seating.sofa(style), front=0.3)
        table = f.facing(sofa, tables.coffee_table(style), "front", 0.4)
        f.facing(table, seating.armchair(style), "left", 0.3, skew=20)
        f.put_on(f.next_to(sofa, tables.side_table(style), "left"), lamps.table_lamp(style))
        f.next_to(sofa, lamps.floor_lamp(style), "right")
    with f.cluster("work area"), f.cluster("workstation"):
        desk = f.against_wall(tables.desk(style), front=0)
        f.facing(desk, seating.chair(style), "front", 0.03, skew=15)
        f.put_on(desk, lamps.desk_lamp(style))
    with f.cluster("storage area"):
        for build in (storage.bookshelf, storage.sideboard, storage.wardrobe):
            f.against_wall(build(style))
        f.overhead(lamps.ceiling_light(style))
    return f.finish()
