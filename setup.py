"""The metadata is in pyproject.toml. This file puts the top-level `properties/` into the wheel."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["recbole_stchgat*"]), "recbole_stchgat.properties"],
    package_dir={"recbole_stchgat.properties": "properties"},
    package_data={"recbole_stchgat": ["py.typed"], "recbole_stchgat.properties": ["*"]},
)
