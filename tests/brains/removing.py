from sidecar.system import in_use
from tests.support.project import wait_until


def remove_tree(folder):
    """Unlike a plain `rmtree`, it bears with a daemon that writes and removes brains there meanwhile."""
    wait_until(lambda: in_use.remove_tree(folder, ignore_errors=True) or not folder.exists())
