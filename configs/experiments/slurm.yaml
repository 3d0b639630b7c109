# A Slurm cluster, on which each job serves the model with vLLM on its own GPU.
#
#   scenebench run slurm --show > mine.yaml     then fill in the lines marked "yours"
#   scenebench run mine.yaml --dry-run

out: experiment                   # beside this file; the nodes must share that disk
scenes: [InteriorGS]              # yours: scenes, datasets' roots or list files

models:
  qwen:
    model: openai/Qwen/Qwen3-VL-8B-Instruct
    # vLLM has an environment of its own, and leaves part of the GPU to the renderer.
    serve: >-
      $HOME/vllm/bin/vllm serve Qwen/Qwen3-VL-8B-Instruct --host 127.0.0.1 --port {port}
      --max-model-len 32768 --gpu-memory-utilization 0.75
    concurrency: 32
    max_tokens: 1024

describe: {model: qwen}           # the datasets have labels, but no attributes to ask about

tours:
  heights: [mid]

questions:                        # by rule; add  model: qwen  for the paper's way
  frames: 32                      # only what the 32 frames that the video agent gets can answer

eval:
  agents: [blind, video, prior]
  models: [qwen]

batch:
  executor: slurm
  workers: 16
  gpus: 1
  threads: 8
  slurm:
    partition: gpu                # yours
    minutes: 240                  # a job that runs out of time is requeued, and carries on
    memory_gb: 64
    setup: []                     # yours: such as "module load cuda"
