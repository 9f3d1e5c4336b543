from concurrent.futures import ThreadPoolExecutor

import pytest

from sidecar.api.actors import OWNER
from sidecar.audit.write import Event, hash_of
from sidecar.errors import InvalidRequest
from tests.support.postgres import ON_POSTGRES, UNGUARD, query
from tests.support.project import wait_until


def write(world, *events):
    with world.state.writing() as connection:
        return world.audit.record(connection, *events)


def edit_file(world, script):
    query(world.state.path, script)


@pytest.fixture
def five(world):
    write(world, *(Event(OWNER, "note.write", f"team/{number}.md", "team") for number in range(1, 6)))


def test_a_record_stands_or_falls_with_its_change(world):
    with pytest.raises(ZeroDivisionError), world.state.writing() as connection:
        world.audit.record(connection, Event(OWNER, "note.write"))
        raise ZeroDivisionError
    write(world, Event(OWNER, "note.move"))
    assert [(each.number, each.action) for each in world.records()] == [(1, "note.move")]


def test_a_lost_record_can_be_found_by_its_id_and_is_repaired_only_once(world):
    kept, lost = Event(OWNER, "note.write", id="kept"), Event(OWNER, "note.write", id="lost", at=0)
    write(world, kept)
    assert world.audit.missing(["kept", "lost"]) == {"lost"}
    assert write(world, kept, lost, lost) == 1
    assert world.audit_query.record(OWNER, "lost").at == "1970-01-01T00:00:00.000Z"


def test_a_noted_read_reaches_the_database_by_itself(world):
    world.audit.note(Event(OWNER, "note.read", "bad\x00\udcff.md", id="read"))
    wait_until(lambda: not world.audit.missing(["read"]))
    assert world.audit_query.record(OWNER, "read").target == r"bad\x00\xff.md"


def test_notes_wait_out_a_database_that_cannot_be_written(world):
    edit_file(world, "ALTER TABLE audit_head RENAME TO elsewhere")
    world.audit.note(Event(OWNER, "note.read"))
    world.audit.flush()
    assert "cannot be used" in world.state.problem
    edit_file(world, "ALTER TABLE elsewhere RENAME TO audit_head")
    assert [each.action for each in world.records()] == ["note.read"]
    assert world.state.problem is None


def test_many_writers_make_one_chain(world):
    def work(number):
        world.audit.note(Event(OWNER, "note.read", str(number)))
        write(world, Event(OWNER, "note.write", str(number)))

    with ThreadPoolExecutor(20) as threads:
        list(threads.map(work, range(40)))
    verdict = world.audit_query.verify(OWNER)
    assert (verdict.records, verdict.fault) == (80, None)


def test_the_database_refuses_to_change_a_record(world, five):
    by_another_way = "TRUNCATE audit" if ON_POSTGRES else "REPLACE INTO audit SELECT * FROM audit"
    for statement in ("UPDATE audit SET actor = 'x'", "DELETE FROM audit", by_another_way):
        with pytest.raises(Exception, match="append-only"):
            edit_file(world, statement)


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        ("UPDATE audit SET actor = 'x' WHERE number = 3", "record 3 was changed"),
        ("DELETE FROM audit WHERE number = 2", "record 2 is missing"),
        ("DELETE FROM audit WHERE number > 3", "its tail was cut"),
        ("DELETE FROM audit", "its tail was cut"),
        ("DELETE FROM audit_head", "not the last one"),
    ],
)
def test_verifying_finds_damage(world, five, damage, fault):
    edit_file(world, UNGUARD + damage)
    assert fault in world.audit_query.verify(OWNER).fault


def test_a_changed_record_with_a_fitting_hash_breaks_the_next_link(world, five):
    changed = vars(world.audit_query.record(OWNER, "3")) | {"actor": "x", "details": "{}"}
    edit_file(world, f"{UNGUARD} UPDATE audit SET actor = 'x', hash = '{hash_of(changed)}' WHERE number = 3")
    assert "record 4 does not follow" in world.audit_query.verify(OWNER).fault


def test_only_a_checkpoint_shows_a_tail_that_was_cut_together_with_the_head(world, five):
    checkpoint = world.audit_query.verify(OWNER).checkpoint
    write(world, Event(OWNER, "note.read"))
    assert world.audit_query.verify(OWNER, checkpoint).fault is None
    new_head = "UPDATE audit_head SET number = 4, hash = (SELECT hash FROM audit WHERE number = 4)"
    edit_file(world, f"{UNGUARD} DELETE FROM audit WHERE number > 4; {new_head}")
    assert world.audit_query.verify(OWNER).fault is None
    assert "its tail was cut" in world.audit_query.verify(OWNER, checkpoint).fault
    write(world, Event(OWNER, "note.read"))
    assert "rewritten" in world.audit_query.verify(OWNER, checkpoint).fault
    with pytest.raises(InvalidRequest, match="not a checkpoint"):
        world.audit_query.verify(OWNER, checkpoint[:20])


def test_filters_combine(world, five):
    world.now += 60
    write(world, Event(OWNER, "note.read", "team/1.md", "team"), Event(OWNER, "note.read", "a_b/1.md", "a_b"))

    def numbers(**wanted):
        return [each.number for each in world.records(**wanted)]

    assert numbers(action="note.r", actor="OWNER") == numbers(since=world.now) == [6, 7]
    assert numbers(target="team/1", until=world.now) == [1]
    assert numbers(space="a_b") == [7]
    assert numbers(target="_") == numbers(actor="own") == numbers(outcome="denied") == []
