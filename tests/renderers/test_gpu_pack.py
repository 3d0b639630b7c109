"""Which wheels travel to a GPU machine that has no network."""

import zipfile

import pytest

from benchmarks.rendering.gpu_pack import missing_wheels, read_packages

NEEDS = {
    "gsplat": ["torch", "jaxtyping", "ninja", "black; extra == 'dev'"],
    "jaxtyping": ["numpy>=2", "colorama; sys_platform == 'win32'"],
}


def packed(folder, listing, needs):
    def download(requirement):
        name = requirement.partition(">")[0]
        with zipfile.ZipFile(folder / name, "w") as wheel:
            rows = "".join(f"Requires-Dist: {need}\n" for need in NEEDS.get(name, []))
            wheel.writestr(f"{name}-1.dist-info/METADATA", rows)
        return folder / name

    (folder / "packages.txt").write_text(listing)
    have = read_packages(folder / "packages.txt")
    return [path.name for path in missing_wheels(needs, have, {"sys_platform": "linux"}, download)]


@pytest.mark.parametrize(
    "listing",
    [
        "Package Version\n------- -------\nNinja   1.13.0\nnumpy   1.26.4\ntorch   2.11.0+cu130\n",
        "ninja\nnumpy==1.26.4\ntorch==2.11.0\n",
    ],
)
def test_only_what_is_absent_or_too_old_is_packed(tmp_path, listing):
    assert packed(tmp_path, listing, ["gsplat", "torch>=2.2"]) == ["gsplat", "jaxtyping", "numpy"]


def test_torch_is_never_packed(tmp_path):
    with pytest.raises(SystemExit, match=r"needs torch>=2\.2, which is too large"):
        packed(tmp_path, "torch==2.1.0\n", ["torch>=2.2"])
