import inspect
import re
import subprocess
import sys

import pytest

import scrobust as sr
from scrobust._cli.parser import TOOL_OPTIONS

FUNCTIONS = [
    function
    for module in (sr.tl, sr.pl, sr.get)
    for name in module.__all__
    if inspect.isfunction(function := getattr(module, name))
]


def documented_parameters(docstring):
    """The names that have an entry in the Parameters section: its lines that are not indented."""
    sections = re.split(r"^(\w[\w ]*)\n-{3,}$", docstring, flags=re.MULTILINE)
    entries = re.findall(r"^\S.*", sections[sections.index("Parameters") + 1], flags=re.MULTILINE)
    return [name for entry in entries for name in entry.split(", ")]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: f"{function.__module__}.{function.__name__}")
def test_signatures_follow_scverse(function):
    parameters = inspect.signature(function).parameters
    assert sum(parameter.kind != parameter.KEYWORD_ONLY for parameter in parameters.values()) <= 3
    assert "copy" not in parameters or parameters["copy"].default is False
    assert sorted(documented_parameters(inspect.getdoc(function))) == sorted(parameters)


def test_the_command_line_has_every_argument_of_the_tool():
    assert set(TOOL_OPTIONS) == set(inspect.signature(sr.tl.robustness).parameters) - {"adata", "copy"}


def test_tools_load_no_plotting_or_scanpy():
    code = "import sys, scrobust as sr; sr.tl, sr.get; print(*{'matplotlib', 'scanpy', 'sklearn'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
