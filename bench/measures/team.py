"""Three daemons and 30 agents on one PostgreSQL and one bare repository, through a kill and a database restart.

Three daemons, ten agents each, on one PostgreSQL with fsync and one bare repository. One daemon is killed, and the
database is shut down and started again. Text written to the contested note must be in it, or in a conflict in the
inbox.
"""

from bench.figures import Figure, duration, require
from bench.repository import timed
from tests.support.postgres import Postgres, programs
from tests.support.project import Project
from tests.team.teamwork import Team

DAEMONS = 3
AGENTS = 30
STEPS = 150


def run(lab):
    require(programs(), "PostgreSQL is not installed; install its server package.")
    database = lab.enter(Postgres(fsync=True))
    remote = Project.create(lab.folder / "notes.git", git=False)
    remote.git("init", "-q", "--bare")
    projects = [lab.repository({"README.md": b"# Shop\n"}, lab.no_model()) for _ in range(DAEMONS)]
    team = Team(projects, remote, database, lab.options.seed)
    team.assemble(database.url, AGENTS // DAEMONS)
    seconds, _ = timed(team.play, STEPS)
    faults = team.faults()
    notes = sum(len(mate.scribe.commits) for mate in team.mates)
    words = sum(len(mate.contender.words) for mate in team.mates)
    yield Figure(
        f"{DAEMONS} daemons, {AGENTS} agents, one PostgreSQL and one remote, through a kill and a database restart",
        f"{len(faults)} faults in {len(team.promises.claimed):,} task claims, {notes + words:,} note writes "
        f"({words} to one contested note, with {len(team.conflicts())} conflicts) and "
        f"{sum(agent.failures for agent in team.agents)} refused calls, over {duration(seconds)}",
        "one holder a task, no note lost, chain verified, same notes",
        not faults,
        {"faults": faults, "s": seconds},
    )
