"""Nothing of a private space reaches the remote until the owner names it, and the open spaces go on syncing."""

from tests.notes.teammates import hand_over, meet


def owner_writes(teammate, path, text, message="Add"):
    teammate.daemon.command("notes.append", path=path, text=text, commit_message=message)


def owner_moves(teammate, path, new_path):
    teammate.daemon.command("notes.move", path=path, new_path=new_path, commit_message=f"Move {path} to {new_path}")


def on_remote(origin):
    """Every object that the remote has, reachable or not."""
    names = origin.remote.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
    return origin.remote.git("show", "--format=raw", *names).lower() if names else ""


def name_for_pushing(teammate, space):
    with (teammate.daemon.project.location.state / "config.toml").open("a") as settings:
        settings.write(f'push_private = ["{space}"]\n')
    teammate.daemon.command("reload")


def test_a_private_space_stays_here_while_the_open_ones_sync(origin, ann, bob):
    ann.daemon.command("space.add", key="payroll", private=True)
    owner_writes(ann, "payroll/layoffs.md", "Salaries\n", "Plan the layoffs")
    assert (ann.sync()["sent"], on_remote(origin)) == (0, "")

    owner_writes(ann, "team/bonus.md", "Bonus for the boss\n", "Note the bonus")
    ann.write("team/log.md", "One\n")
    owner_moves(ann, "team/bonus.md", "payroll/bonus.md")
    ann.disk.write("payroll/chart.png", "Salaries")
    ann.disk.write("mixed.md", "For all\n")
    ann.disk.git("add", "-A")
    ann.disk.git("commit", "-qm", "Layoffs, and more")
    hand_over(ann, bob)
    assert bob.listed() == ["mixed.md", "team/log.md"]

    for round_ in "AB":
        ann.append("team/log.md", f"Ann {round_}\n")
        owner_writes(ann, "payroll/layoffs.md", "More salaries\n")
        bob.append("team/log.md", f"Bob {round_}\n")
        meet(*((ann, bob) if round_ == "A" else (bob, ann)))

    assert ann.text("team/log.md") == bob.text("team/log.md") == "One\nAnn A\nBob A\nBob B\nAnn B\n"
    authors = [[each["author"] for each in teammate.history("team/log.md")].count("writer") for teammate in (ann, bob)]
    assert authors == [5, 5]
    assert not [word for word in ("payroll", "layoffs", "salaries", "bonus") if word in on_remote(origin)]
    assert ann.disk.read("payroll/layoffs.md").count("alaries") == 3
    head = ann.head()
    assert "stay on this machine: payroll" in " ".join(ann.command_line("notes", "sync").split())
    assert (ann.head(), ann.sync_status()["ahead"], ann.is_clean(), ann.inbox()) == (head, 0, True, [])


def test_a_space_that_the_owner_names_is_pushed_and_is_private_on_arrival(origin, ann, bob):
    for key in ("hr", "diary"):
        ann.daemon.command("space.add", key=key, private=True)
        owner_writes(ann, f"{key}/me.md", f"Text of {key}\n")
    bob.daemon.command("space.add", key="hr")
    ann.write("open.md", "For all\n")
    hand_over(ann, bob)

    name_for_pushing(ann, "hr")
    said = ann.command_line("notes", "sync")
    bob.sync()

    assert "private spaces too: hr." in " ".join(said.split())
    assert (bob.disk.read("hr/me.md"), bob.listed()) == ("Text of hr\n", ["open.md"])
    owner_writes(bob, "hr/me.md", "Bob's remark\n")
    bob.sync()
    assert "diary" not in on_remote(origin) and "remark" not in on_remote(origin)


def test_a_space_made_private_later_sends_no_more_even_if_a_teammate_moves_its_note(origin, ann, bob):
    ann.write("team/plan.md", "One\nTwo\nThree\nFour\n")
    hand_over(ann, bob)
    ann.daemon.command("space.change", key="team", private=True)
    owner_writes(ann, "team/plan.md", "Layoffs\n")
    ann.write("open.md", "For all\n")
    hand_over(ann, bob)
    bob.restart()
    assert bob.text("team/plan.md") == "One\nTwo\nThree\nFour\n"

    bob.change("move_document", "team/plan.md", new_path="projects/plan.md")
    meet(bob, ann)

    assert "layoffs" not in on_remote(origin)
    assert "Layoffs" in ann.disk.read("team/plan.md")
    assert ann.listed() == bob.listed() == ["open.md", "projects/plan.md"]


def test_the_sync_comes_to_rest_when_the_last_open_note_has_gone_private(origin, ann):
    ann.write("plan.md", "Plan\n")
    ann.sync()
    ann.daemon.command("space.add", key="hr", private=True)
    owner_moves(ann, "plan.md", "hr/plan.md")

    assert [ann.sync()["sent"] for _ in range(2)] == [1, 0]
    assert origin.remote.git("ls-tree", "main") == ""
