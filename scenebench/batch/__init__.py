"""One stage over many scenes, on this machine or a cluster, with its state in files."""
