"""What the tests of the Python package share."""

import subprocess
import sys
import textwrap

from conftest import ROOT, environment
from provider import PATIENCE

MEMORY = "<conversation_summary>"


def python_environment(folder):
    return environment(folder) | {"PYTHONPATH": f"{ROOT / 'python'}:{ROOT / 'tests'}"}


def run_python(folder, *arguments, env=None, input=None):
    """A new interpreter, which finds the package and these tests' modules."""
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=python_environment(folder) | (env or {}),
        input=input,
        capture_output=True,
        text=True,
        timeout=4 * PATIENCE,
        check=False,
    )


def run_script(folder, script):
    """The output of a script that must end well and quietly."""
    done = run_python(folder, "-c", textwrap.dedent(script))
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
