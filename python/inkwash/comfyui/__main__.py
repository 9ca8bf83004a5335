"""Adds inkwash's nodes to ComfyUI. Run it with the Python that runs ComfyUI."""

import argparse
import shutil
import sys
from pathlib import Path

# ComfyUI may import a folder of nodes under its own name, which must not hide this package.
NAME = "inkwash_nodes"
LOADER = '''\
"""Loads inkwash's nodes from its Python package, so they are upgraded with that."""

from inkwash.comfyui.nodes import NODE_CLASS_MAPPINGS, NODE_DISPLAY_NAME_MAPPINGS

__all__ = ["NODE_CLASS_MAPPINGS", "NODE_DISPLAY_NAME_MAPPINGS"]
'''


def main() -> None:
    parser = argparse.ArgumentParser("python -m inkwash.comfyui", description=__doc__)
    parser.add_argument("folder", type=Path, help="ComfyUI's folder, which has custom_nodes in it")
    given: Path = parser.parse_args().folder
    packs = given if given.resolve().name == "custom_nodes" else given / "custom_nodes"
    if not packs.is_dir():
        parser.error(f"{packs} is not a folder; give the folder that has ComfyUI's custom_nodes")
    folder = packs / NAME
    try:
        examples = Path(__file__).with_name("workflows")
        shutil.copytree(examples, folder / examples.name, dirs_exist_ok=True)
        (folder / "__init__.py").write_text(LOADER, encoding="utf-8")
    except OSError as cause:
        sys.exit(f"error: cannot write {folder}: {cause}; check the folder's permissions")
    print(f"Installed the nodes in {folder}, with examples in its folder {examples.name}.")
    print("Restart ComfyUI to load them.")


if __name__ == "__main__":
    main()
