"""Ties a build to one minor version of OpenMM, which has no stable binary interface. pyproject.toml names this hook."""

import sysconfig
from collections.abc import Mapping
from importlib import metadata
from typing import Any

from packaging.version import Version


class Provider:
    """The hooks that scikit-build-core calls."""

    def build_state(self, state: str) -> None:
        self.is_sdist = state == "sdist"

    def get_requires_for_dynamic_metadata(self, settings: Mapping[str, Any]) -> list[str]:
        """An isolated build gets the minor version that the environment has, so that pip need not replace it."""
        for installed in metadata.distributions(name="openmm", path=[sysconfig.get_path("platlib")]):
            if _get_minor(installed.version) in settings["supported"]:
                return [f"openmm=={_get_minor(installed.version)}.*"]
        return [f"openmm=={settings['supported'][-1]}.*"]

    def dynamic_metadata(self, settings: Mapping[str, Any], project: Mapping[str, Any]) -> dict[str, list[str]]:
        """A wheel requires the minor version that it was built against."""
        if self.is_sdist:
            return {"dependencies": []}
        try:
            from openmm.version import short_version
        except ImportError as error:
            raise SystemExit(f"openmm-density builds against OpenMM: {error}. Run `pip install openmm`.") from None
        minor = _get_minor(short_version)
        if minor not in settings["supported"]:
            raise SystemExit(f"openmm-density needs OpenMM {', '.join(settings['supported'])}; this one is {minor}.")
        return {"dependencies": [f"openmm=={minor}.*"]}

    def dynamic_wheel(self, settings: Mapping[str, Any]) -> dict[str, bool]:
        return {"dependencies": True}


def _get_minor(version: str) -> str:
    return f"{Version(version).major}.{Version(version).minor}"
