"""Makes the light install from a wheel, with the commands that the manual gives."""

import subprocess
import sys
import venv

from tests.command import ROOT


def light_install(folder):
    """Returns its Python. The environment has no pip of its own."""
    pip, environment = [sys.executable, "-m", "pip", "--quiet"], folder / "light"
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    venv.create(environment, symlinks=True)
    install = [*pip, "--python", environment / "bin/python", "install", "--no-compile"]
    subprocess.run([*install, "-c", ROOT / "constraints.txt", "-r", ROOT / "requirements-light.txt"], check=True)
    subprocess.run([*install, "--no-deps", *folder.glob("*.whl")], check=True)
    return environment / "bin/python"
