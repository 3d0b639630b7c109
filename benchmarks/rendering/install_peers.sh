#!/bin/sh
# Installs Open3D, gausscam and the software Vulkan driver that they run on into a folder of their
# own. Needs micromamba and, on Debian: apt-get install libvulkan1 libusb-1.0-0 libgl1 libegl1
set -eu
folder=${1:-build/peers}
mkdir -p "$folder"
folder=$(cd "$folder" && pwd)
# Debian 12's own driver is several times slower, which would flatter us.
micromamba create -y -q -p "$folder/mesa" -c conda-forge mesa-lavapipe=26.2.3
python3 -m venv "$folder/venv"
"$folder/venv/bin/pip" install -q open3d-cpu==0.20.0 'gausscam[webgpu]==0.1.5'
