"""How closely a task is overseen. It stands apart from the settings, so that the command line need not load them."""

from enum import StrEnum


class Mode(StrEnum):
    """From the loosest to the strictest."""

    AUTO = "AUTO"
    REVIEW = "REVIEW"
    APPROVAL = "APPROVAL"
