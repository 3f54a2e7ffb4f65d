"""Bundles the console into the wheel. Without Node.js the wheel is built all the same, and `/` says how to get it."""

import shutil
import subprocess
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Console(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable":  # A checkout has `make console`.
            return
        if not (npm := shutil.which("npm")):
            self.app.display_warning("Node.js is not installed, so DFE is built without its console.")
            return
        try:
            for command in (["ci", "--ignore-scripts"], ["run", "build"]):
                subprocess.run([npm, *command], cwd=Path(self.root, "console"), check=True)
        except subprocess.CalledProcessError:
            self.app.display_warning(
                "The console did not build, so DFE is built without it. It needs Node.js ^20.19 or >=22.12."
            )
