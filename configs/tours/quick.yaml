# A first look at a scene.
heights: [mid]
size: 320x240
fps: 12
