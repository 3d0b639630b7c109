# The SceneBench paper's protocol, as far as its text gives it. Each setting is marked as the
# paper's or ours. It calls Gemini a great deal: see --dry-run first, and set a token budget.
#
#   hf download lihy285/GeoThinker --include 'GeoThinker-VGGT-Scaled-Qwen3VL-8B/*' --local-dir released
#   pip install --no-deps git+https://github.com/facebookresearch/vggt
#   scenebench run paper --scenes InteriorGS/ ScanNet++/ --dry-run

models:
  gemini:
    model: google/gemini-3-flash-preview        # paper
    max_tokens: 8192                            # ours
  qwen:
    model: openai/Qwen/Qwen3-VL-8B-Instruct     # paper: Qwen3-VL-8B; ours: the Instruct variant
    serve: >-                                   # ours
      vllm serve Qwen/Qwen3-VL-8B-Instruct --host 127.0.0.1 --port {port}
      --max-model-len 131072 --gpu-memory-utilization 0.8
  released:                                     # paper; ours: which of the released checkpoints
    model: hf/./released/GeoThinker-VGGT-Scaled-Qwen3VL-8B  # ours: where you downloaded it
  judge:
    model: openai/Qwen/Qwen3-32B                # paper
    serve: >-                                   # ours
      vllm serve Qwen/Qwen3-32B --host 127.0.0.1 --port {port} --max-model-len 8192
    thinking: "off"                             # ours

describe:
  model: gemini                                 # ours, as are the views and prompts

tours:
  preset: paper                                 # paper: 5x5 waypoints, A*, B-spline, ids at centres
  heights: [floor, mid, flying]                 # paper; ours: how high each is
  size: 640x480                                 # ours
  fov: 80                                       # ours
  frames: 300                                   # ours; its ScanNet++ videos have 165 to 330

questions:
  model: gemini                                 # paper; ours: the prompts, and checks by rule
  video: auto                                   # paper: ScanNet++'s own frames; ours: otherwise mid
  seed: 0                                       # ours

train:                                          # its text gives no settings for this
  model: released                               # paper
  geometry: hf/facebook/VGGT-1B                 # GeoThinker's own paper
  frames: 32                                    # GeoThinker's own paper, as is one epoch
  batch: 64                                     # GeoThinker's own paper
  tune: lora                                    # ours, so that one 80 GB card will do
  gradient_checkpointing: true                  # ours
  holdout: 0.2                                  # ours: every run below is of these scenes alone

eval:
  - agents:
      - {agent: video, frames: all}             # paper
      - panorama                                # paper; ours: where they are taken
    models: [gemini, qwen]                      # paper
  - agents:
      - {agent: video-cot, frames: all}         # paper
      - {agent: cov, frames: 16}                # paper; ours: the step budget
      - {agent: think3d, frames: 16}            # paper; ours: clouds from rendered depth
      - blind                                   # ours: what the words alone give away
    models: [gemini]                            # paper for video-cot; ours for the others
  - agents:
      - {agent: geothinker, frames: 16, name: geothinker-16}  # paper
      - {agent: geothinker, frames: 32, name: geothinker-32}  # paper
      - {agent: geothinker, frames: 64, name: geothinker-64}  # paper
    models: [released, tuned]                   # paper: as released, and fine-tuned

judge: judge                                    # paper; ours: the rubric

notes:
  - >-
    These questions were generated anew, by other prompts and with no human check. They are not
    the paper's questions, so these scores are not comparable with the paper's tables.
