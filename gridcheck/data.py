"""Finds the data folders that ship with the package."""

from pathlib import Path


def data_folder(name: str) -> Path:
    """Return `rules` or `metal`: beside the package in a checkout, inside it in a wheel."""
    package = Path(__file__).resolve().parent
    packaged = package / "_data" / name
    return packaged if packaged.is_dir() else package.parent / name
