import inspect
import subprocess
import sys

import pytest

import scrobust as sr
from scrobust._cli import _OPTIONS

FUNCTIONS = [
    function
    for module in (sr.tl, sr.pl, sr.get)
    for name in module.__all__
    if inspect.isfunction(function := getattr(module, name))
]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: f"{function.__module__}.{function.__name__}")
def test_signatures_follow_scverse(function):
    parameters = inspect.signature(function).parameters
    assert sum(parameter.kind != parameter.KEYWORD_ONLY for parameter in parameters.values()) <= 3
    assert "copy" not in parameters or parameters["copy"].default is False
    assert not [name for name in parameters if name not in function.__doc__]


def test_the_command_line_has_every_argument_of_the_tool():
    assert set(_OPTIONS) == set(inspect.signature(sr.tl.robustness).parameters) - {"adata", "copy"}


def test_tools_load_no_plotting_or_scanpy():
    code = "import sys, scrobust as sr; sr.tl, sr.get; print(*{'matplotlib', 'scanpy', 'sklearn'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
