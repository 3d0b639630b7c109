# Over 100,000 training questions with their videos, split by scene. It needs no GPU or model.
#
#   scenebench run training
#   scenebench run training --show > mine.yaml     for other scenes, amounts or formats

generate: {count: 50, rooms: 4, seed: 100000}   # far from the seeds of anyone's benchmark

tours:                            # only the frames that a trainer will see are rendered
  heights: [mid]
  size: 448x336
  frames: 32
  overlay: none

questions:
  preset: training
  amount: 6

export:
  format: llama-factory           # or ms-swift, trl, grpo, qwen-vl
  frames: 32
  rationales: true
  test_share: 0.1
