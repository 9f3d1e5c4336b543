"""Each module here lists its code bases in `SUBJECTS`, and needs no entry elsewhere."""

import importlib
import pkgutil


def subjects():
    modules = (importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    return [subject for module in modules for subject in module.SUBJECTS]
