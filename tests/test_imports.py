import inspect
import subprocess
import sys

import rolecall

EACH_FIRST = """
import importlib, pkgutil, sys
import rolecall
names = [each.name for each in pkgutil.iter_modules(rolecall.__path__, "rolecall.") if "__" not in each.name]
for package in [name for name in names if name != "rolecall.site"]:
    path = getattr(importlib.import_module(package), "__path__", ())
    names += [each.name for each in pkgutil.iter_modules(path, package + ".")]
for name in names:
    for loaded in [each for each in sys.modules if each.startswith("rolecall")]:
        del sys.modules[loaded]
    importlib.import_module(name)
print(len(names))
"""
ALL_AT_ONCE = """
from concurrent.futures import ThreadPoolExecutor
import rolecall
with ThreadPoolExecutor(len(rolecall.__all__)) as pool:
    print(len(list(pool.map(lambda name: getattr(rolecall, name), rolecall.__all__))))
"""


def test_every_public_name_is_there():
    assert all(getattr(rolecall, name) for name in rolecall.__all__)
    assert set(rolecall.__all__) <= set(dir(rolecall))


def test_threads_can_take_the_public_names_at_once():
    assert int(subprocess.check_output([sys.executable, "-c", ALL_AT_ONCE])) == len(rolecall.__all__)


def test_public_signatures_name_only_what_exists_at_run_time():
    public = [getattr(rolecall, name) for name in rolecall.__all__]
    methods = [method for each in public for _, method in inspect.getmembers(each, inspect.isfunction)]
    signatures = [inspect.signature(each) for each in (*filter(inspect.isfunction, public), *methods)]
    assert len(signatures) > 100


def test_any_module_can_be_the_first_that_is_imported():
    assert int(subprocess.check_output([sys.executable, "-c", EACH_FIRST])) > 100
