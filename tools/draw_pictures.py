"""Draw the pictures of the README and the tutorials anew.

    python tools/draw_pictures.py BUFFALO_FILE

docs/tutorial-buffalo.md says where to get that file. The picture of the report needs Chromium.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

import levelset_geo as lg

IMAGES = Path(__file__).resolve().parent.parent / "docs/images"
WIDTH = 1200  # pixels


def keep(path: Path, name: str) -> None:
    """Put a small copy among the manual's images."""
    picture = Image.open(path).convert("RGB")
    picture.thumbnail((WIDTH, 10 * WIDTH), Image.Resampling.LANCZOS)
    picture.quantize(256, Image.Quantize.FASTOCTREE).save(IMAGES / f"{name}.png", optimize=True)


def main(buffalo_file: str, scratch: Path) -> None:
    drawn = scratch / "drawn.png"
    buffalo = lg.home_range(buffalo_file)
    print(buffalo)
    buffalo.plot(drawn, animals=["Cilla", "Gabs", "Toni"], overwrite=True)
    keep(drawn, "buffalo")
    buffalo.plot(drawn, overwrite=True)
    keep(drawn, "buffalo-figure")
    buffalo.report(page := scratch / "report.html")
    browser = [shutil.which("chromium") or "chrome", "--headless", "--no-sandbox", "--hide-scrollbars"]
    subprocess.run(
        [*browser, f"--window-size={WIDTH},1250", f"--screenshot={drawn}", page.as_uri()], check=True
    )
    keep(drawn, "report")

    lg.home_range(lg.example_fixes()).plot(drawn, overwrite=True)
    keep(drawn, "demo")
    lg.home_range(lg.example_fixes(study="sexes")).save(scratch / "sexes", rasters=[], compare="sex")
    keep(scratch / "sexes/compare.png", "forest")
    herd = lg.home_range(lg.example_fixes(study="herd"), by="phase")
    herd.save(scratch / "herd", rasters=[], population="phase")
    print((scratch / "herd/representation.csv").read_text("utf-8"))
    keep(scratch / "herd/corridors.png", "herd")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
