#!/bin/sh
# Gathers what the GPU benchmark needs on a Linux machine with no network: this commit, Python,
# compilers, nvcc with its headers, and wheels. Run it from the repository's root, with micromamba, on
# a connected machine of the same architecture. Then copy the folder (about 10 GB) to the SAME path
# there, as conda environments cannot move, and run FOLDER/run.sh. Only the driver is not included.
set -eu
folder=${1:?usage: pack_for_gpu.sh FOLDER}
mkdir -p "$folder/source"
folder=$(cd "$folder" && pwd)
git archive HEAD | tar -x -C "$folder/source"

# nvcc must be of the CUDA release that torch was built for: 12.8 for PyPI's torch 2.9.1.
micromamba create -y -q -p "$folder/env" -c conda-forge python=3.11 pip cmake 'gxx=13' \
  cuda-version=12.8 cuda-nvcc cuda-cudart-dev cuda-cccl libcublas-dev libcusparse-dev libcusolver-dev
micromamba run -p "$folder/env" pip install -q "$folder/source[cuda]" torch==2.9.1 gsplat==1.5.3

cat > "$folder/run.sh" <<'SCRIPT'
#!/bin/sh
set -eu
folder=$(cd "$(dirname "$0")" && pwd)
target=$(echo "$folder"/env/targets/*-linux)
export PATH="$folder/env/bin:$PATH" CUDA_HOME="$folder/env" TORCH_EXTENSIONS_DIR="$folder/kernels"
export CPATH="$target/include" LIBRARY_PATH="$target/lib"
cd "$folder/source"
exec python -m benchmarks.rendering.gpu "$@"
SCRIPT
chmod +x "$folder/run.sh"
