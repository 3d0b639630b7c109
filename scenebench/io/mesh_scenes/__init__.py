"""A glTF or OBJ whose nodes have names, read as a labelled scene."""
