"""The thread that keeps one worktree current: it acts on events, polls what it does not watch, and inspects at times.

Only a request, lost events or a change of the topmost ignore rules rescan the repository. The inspection that looks for
what events have missed runs on a thread of its own, so that no save or search waits for it.
"""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import contextmanager, suppress

from sidecar.brains.index.slow_files import STILL_PARSING
from sidecar.brains.watch.changes import ChangeHandler
from sidecar.brains.watch.plan import WatchPlan
from sidecar.brains.worktree import Worktree
from sidecar.config.settings import Settings
from sidecar.syntax.resolver import folder_of
from sidecar.system.folder_watcher import Events

_log = logging.getLogger(__name__)

# The longest wait for events, and the shortest between two polls.
TICK_SECONDS = 1.0
# Idle work waits this many times as long as it took, which bounds its share of a core.
IDLE_FACTOR = 3000
_POLLING_FACTOR = 50
_WALKS_AN_INSPECTION = 2
_LONGEST_POLL_PAUSE = 60
_LONGEST_INSPECTION_PAUSE = 3600

_Request = tuple[Future[None], tuple[Settings, bool] | None]


class WatchLoop:
    """Keeps one worktree current from `start` to `stop`. Any thread may ask it to rescan or to catch up."""

    def __init__(self, worktree: Worktree) -> None:
        self.worktree = worktree
        self.problem: str | None = None
        self._wake = threading.Event()
        self.plan = WatchPlan(worktree, self._wake)
        self._changes = ChangeHandler(worktree, self.plan)
        self._requests: list[_Request] = []
        # Keeps `_wake` from being set for a request that has been taken already.
        self._asking = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="watch", daemon=True)
        self._inspector: threading.Thread | None = None
        self._catching_up = ThreadPoolExecutor(1, "catch-up")
        # Held from seeing a folder's news to having taken them in, since each piece of news is told only once.
        self._looking = threading.Lock()
        self._rules_stamp: object = None
        self._owes_a_rescan = False
        self._next_poll = 0.0
        self._next_round = 0.0
        self._next_inspection = float("inf")

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Blocks until the thread has written its last file."""
        self.worktree.stop.set()
        self._wake.set()
        self._thread.join()
        self.worktree.index.fall_silent()

    def rescan(self, configuration: tuple[Settings, bool] | None = None) -> Future[None]:
        """Asks for a rescan, under new settings if given. The future is done when every brain is on disk."""
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()
        with self._asking:
            self._requests.append((done, configuration))
            self._wake.set()
        if self.worktree.stop.is_set():
            self._answer([done])
        return done

    def catch_up(self) -> Future[None]:
        """Takes in every change that is on disk by now, without waiting for its event.

        That can take as long as a rescan, so callers queue on one thread of this worktree's own.
        """
        return self._catching_up.submit(self._catch_up)

    def _catch_up(self) -> None:
        with self._looking:
            if self.worktree.stop.is_set():
                return
            paths, folders = self.plan.doubts()
            is_settled = not self._owes_a_rescan and self._changes.look_in(folders, paths)
        if not is_settled:
            self.rescan().result()

    def _run(self) -> None:
        while not self.worktree.stop.is_set():
            requests = self._take_requests()
            asked = [done for done, _ in requests]
            try:
                self._configure(requests)
                self._step(asked)
            except Exception as error:
                _log.exception("Unexpected failure while following %s", self.worktree.root)
                self.problem = f"Following {self.worktree.root} failed ({error!r}); `sidecar logs` has the details."
                self._owes_a_rescan = True
                self.worktree.stop.wait(5)
            self._answer(asked)
        if self._inspector is not None:
            self._inspector.join()
        with self._looking:
            self.plan.close()
            self.worktree.save_snapshot()
        self._answer([done for done, _ in self._take_requests()])

    def _take_requests(self) -> list[_Request]:
        with self._asking:
            requests, self._requests = self._requests, []
            self._wake.clear()
        return requests

    def _take_those_needing_no_walk(self) -> list[_Request]:
        """Takes the requests off the queue, unless one brings other settings."""
        with self._asking:
            requests = self._requests
            if any(each and each[0] != self.worktree.settings for _, each in requests):
                return []
            self._requests = []
            self._wake.clear()
        return requests

    def _configure(self, requests: list[_Request]) -> None:
        for settings, set_up in filter(None, (configuration for _, configuration in requests)):
            self.worktree.configure(settings, set_up=set_up)

    @staticmethod
    def _answer(asked: list[Future[None]]) -> None:
        for done in asked:
            with suppress(InvalidStateError):
                done.set_result(None)

    def _step(self, asked: list[Future[None]]) -> None:
        """Adds to `asked` the later requests that it meets too."""
        # A wait that is cut short drops its events, which is safe because a rescan follows.
        events = Events() if asked else self.plan.watcher.wait(TICK_SECONDS)
        self.worktree.distrust(events.paths)
        if self._wake.is_set() and not asked:
            return
        if not self.worktree.exists():
            self._owes_a_rescan = True
            self.worktree.stop.wait(TICK_SECONDS)
            return
        is_due = asked or events.lost or self._owes_a_rescan or self._current_rules_stamp() != self._rules_stamp
        is_due = is_due or self.worktree.tree.has_new_inner_rules()
        with self._looking:
            if events.flooded:
                self.plan.late.add("")
            if is_due or not self._changes.follow(events.paths, events.vanished) or not self._poll():
                self._rescan(asked)
        self.worktree.restore_mirror()
        self.worktree.write_queue.flush(early=bool(asked))
        self.worktree.index.save()
        if self.worktree.brain_files.excludes_are_due:
            with self._own_rules_changing():
                self.worktree.update_excludes()
            self.worktree.write_queue.flush()
        # A set-up that came during the first scan belongs to it, or prose and the search index would slow `up` down.
        if self.worktree.write_queue.enabled or not self._wake.is_set():
            self.worktree.scanned.set()
        if self.worktree.snapshot_is_due and not (asked or events.paths):
            self.worktree.save_snapshot()
        if self.plan.is_due:
            self._renew_watches()
        if time.monotonic() >= self._next_inspection and not (self._inspector and self._inspector.is_alive()):
            self._inspector = threading.Thread(target=self._inspect, name="inspector", daemon=True)
            self._inspector.start()

    @contextmanager
    def _own_rules_changing(self) -> Iterator[None]:
        """Sidecar's lines among git's rules bear on no source, so their change calls for no rescan."""
        is_current = self._current_rules_stamp() == self._rules_stamp
        yield
        if is_current:
            self._rules_stamp = self._current_rules_stamp()

    def _current_rules_stamp(self) -> object:
        return self.worktree.checkout.rules_stamp() if self.worktree.checkout else None

    def _tracked_stamp(self) -> object:
        return self.worktree.checkout.index_stamp() if self.worktree.checkout else None

    def _poll(self) -> bool:
        """Looks at the folders that have no watch: all that lead to sources, and a few others. False for a rescan."""
        plan = self.plan
        news: set[str] = set()
        if time.monotonic() >= self._next_round:
            started = time.thread_time()
            news = self.worktree.tree.news_in(plan.next_unwatched())
            self._next_round = _after(started, IDLE_FACTOR, TICK_SECONDS, _LONGEST_POLL_PAUSE)
        if time.monotonic() < self._next_poll:
            return self._changes.follow(news)
        started = time.thread_time()
        is_settled = self._changes.look_in(plan.polled | plan.late, news)
        self._next_poll = _after(started, _POLLING_FACTOR, TICK_SECONDS, _LONGEST_POLL_PAUSE)
        return is_settled

    def _renew_watches(self) -> None:
        with self._looking:
            self.plan.renew(self.worktree.index.paths())
            # No event tells what came between the old watches and the new.
            if not self._changes.look_in(self.plan.watcher.watched):
                self._owes_a_rescan = True
        self.worktree.write_queue.flush()

    def _rescan(self, asked: list[Future[None]]) -> None:
        """The first one adds to `asked` the requests that came meanwhile, as those of `sidecar up` do."""
        worktree = self.worktree
        self._owes_a_rescan = False
        if self._current_rules_stamp() != self._rules_stamp:
            worktree.republish()
            self._rules_stamp = self._current_rules_stamp()
        known_before, tracked_before = worktree.index.paths(), self._tracked_stamp()
        started = time.thread_time()
        survey = worktree.tree.survey()
        self._plan_inspection(started, _WALKS_AN_INSPECTION * IDLE_FACTOR)
        self.plan.watcher.may_be_dead = True
        self.plan.renew(survey.files)
        with self._own_rules_changing():
            worktree.place_brains(survey)
        worktree.reconcile(survey, known_before)
        late = [] if worktree.scanned.is_set() else self._take_those_needing_no_walk()
        asked += [done for done, _ in late]
        self._configure(late)
        with self._own_rules_changing():
            worktree.place_brains(survey)
        worktree.tidy(survey.brains | worktree.brain_files.mirror.brains())
        worktree.brain_files.excludes_are_due = True
        self.problem = None
        # Whatever came between the walk and the watches shows in the folders' times, or in those of the rules.
        news = worktree.tree.news_in(list(survey.folders)).union(survey.ignore_files)
        if late:
            news.update(self._changes.take_rewritten(survey.folders.keys()))
        # No folder's time shows a file that git has come to track, or the rules of an inner repository.
        is_outdated = late and (self._tracked_stamp() != tracked_before or worktree.tree.has_new_inner_rules())
        if is_outdated or not self._changes.follow(news) or self._current_rules_stamp() != self._rules_stamp:
            self._owes_a_rescan = True
            if late:
                self._rescan(asked)
        elif late:
            worktree.refresh([path for path, why in worktree.skipped().items() if why == STILL_PARSING])

    def _inspect(self) -> None:
        started = time.thread_time()
        try:
            doubtful = self.worktree.inspect()
            with self._looking:
                if doubtful is None or not self._changes.follow(doubtful):
                    self._owes_a_rescan = True
                elif doubtful:
                    # Their watches may have died, as that of a folder does which is deleted and made again.
                    self.plan.late.update(map(folder_of, doubtful))
                    self.plan.watcher.may_be_dead = True
        except Exception:
            _log.exception("Unexpected failure while inspecting %s", self.worktree.root)
        self._plan_inspection(started, IDLE_FACTOR)

    def _plan_inspection(self, started: float, factor: float) -> None:
        least = self.worktree.settings.watch.rescan_seconds
        self._next_inspection = _after(started, factor, least, _LONGEST_INSPECTION_PAUSE)


def _after(started: float, factor: float, least: float, most: float) -> float:
    """When to repeat the work that began at the thread's time `started`."""
    return time.monotonic() + max(least, min((time.thread_time() - started) * factor, most))
