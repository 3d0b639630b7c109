# The SceneBench paper's procedure. It gives no image size, field of view or heights, so those
# stay ours.
planning: paper   # every waypoint of each room's 5x5 grid, always looking along the path
overlay: centers  # an id at each projected box centre, also behind walls
quality: exact
