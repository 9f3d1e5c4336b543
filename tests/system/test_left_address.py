"""The address that a daemon leaves behind when it is killed, as each is when its user signs out of Windows."""

import json
import socket
import threading

from sidecar.client.socket import is_listening
from sidecar.system.daemon_lock import LifetimeLock


def test_a_new_daemon_removes_it_though_a_client_is_reading_it(project):
    location = project.location
    location.make_state_folder()
    location.endpoint_file.write_text("{}")
    threading.Timer(0.2, location.endpoint_file.open("rb").close).start()
    lock = LifetimeLock(location)

    assert lock.take_over()

    lock.release()
    assert not location.endpoint_file.exists()


def test_a_port_that_is_slow_to_refuse_leaves_a_hook_time_to_answer(project, monkeypatch):
    def like_windows(address, timeout):
        waits.append(min(timeout, 2))
        raise TimeoutError if timeout < 2 else ConnectionRefusedError

    waits = []
    monkeypatch.setattr(socket, "create_connection", like_windows)
    project.location.make_state_folder()
    project.location.endpoint_file.write_text(json.dumps({"state": str(project.location.state), "port": 1}))

    assert not is_listening(project.location)
    assert 0 < sum(waits) < 1
