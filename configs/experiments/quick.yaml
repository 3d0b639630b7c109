# A first try: from nothing to a report, with no GPU, model or network.
#
#   scenebench run quick
#   scenebench run quick --show > mine.yaml     to start your own

generate: {count: 3, rooms: 1}    # or  scenes: [my-scan.ply, /data/InteriorGS, list.txt]

tours:                            # the flags of render-trajectories
  heights: [mid]
  size: 320x240
  frames: 64

eval:
  agents: [random, prior]         # baselines, which need no model
  # agents: [blind, video]
  # models: [{model: openai/qwen3-vl, base_url: "http://localhost:11434/v1"}]
