from tests.impact.shop import CART, MONEY


def collisions(daemon, **arguments):
    found = daemon.command("impact", **arguments)["collisions"]
    return [(each["branch"], each["kind"], each["change"], each["symbol"], each.get("use")) for each in found]


def test_the_same_symbol_collides_until_the_work_is_identical_or_merged(project, daemon, tmp_path):
    other = project.add_worktree(tmp_path / "elsewhere", "vat")
    project.write("shop/money.py", MONEY.replace("/ 100", "/ 10"))
    other.write("shop/money.py", MONEY.replace("int(amount)", "float(amount)").replace("/ 100", "/100"))
    assert collisions(daemon) == []
    asked = collisions(daemon, paths=["shop/money.py::legacy"])
    assert asked == [("vat", "changed_there", "changed", "shop/money.py::legacy", None)]
    theirs = MONEY.replace("* RATE", "* RATE * 2")
    other.write("shop/money.py", theirs)
    expected = [("vat", "same_symbol", "changed", "shop/money.py::tax", None)]
    assert collisions(daemon) == expected
    other.git("commit", "-qam", "Double the tax")
    assert "branch vat changes shop/money.py::tax, which this work changes too" in daemon.client().call("impact").text
    project.write("shop/money.py", theirs)
    assert collisions(daemon) == []

    project.git("commit", "-qam", "Squash")
    project.write("shop/money.py", theirs.replace("* 2", "* 3"))
    project.git("commit", "-qam", "Go on")
    project.write("shop/money.py", theirs.replace("* 2", "* 4"))
    assert collisions(daemon) == []
    other.write("shop/money.py", theirs.replace("* 2", "* 5"))
    assert collisions(daemon) == expected
    project.git("worktree", "remove", "--force", str(other.root))
    assert collisions(daemon) == []


def test_a_signature_or_removal_collides_with_changed_code_that_uses_it(project, daemon, tmp_path):
    other = project.add_worktree(tmp_path / "elsewhere", "rounding")
    bill = "from shop.money import tax\n\n\ndef bill(amount):\n    return tax(amount)\n"
    kept, _, moved = MONEY.partition("def tax")
    project.write("shop/bill.py", bill)
    other.write("shop/money.py", MONEY.replace("/ 100", "/ 10").replace("places=2", "places"))
    assert collisions(daemon) == []
    other.write("shop/money.py", MONEY.replace("tax(amount)", "tax(amount, rate)"))
    assert collisions(daemon) == [("rounding", "used_here", "signature", "shop/money.py::tax", "shop/bill.py:5")]
    other.write("shop/money.py", MONEY.replace("tax(amount)", "tax(amount, rate=1)"))
    assert "(the call still fits)" in daemon.client().call("impact").text
    other.write("shop/money.py", kept)
    assert collisions(daemon) == [("rounding", "used_here", "removed", "shop/money.py::tax", "shop/bill.py:5")]
    other.write("shop/vat.py", f"def tax{moved}")
    assert collisions(daemon) == [("rounding", "used_here", "moved", "shop/money.py::tax", "shop/bill.py:5")]
    other.write("shop/money.py", f"from shop.vat import tax\n{kept}")
    assert collisions(daemon) == []

    other.git("checkout", "shop/money.py")
    (project.root / "shop/bill.py").replace(other.root / "shop/vat.py")
    other.write("shop/own.py", "def tax(amount):\n    return 0\n\n\nZERO = tax(1)\n")
    other.commit()
    project.write("shop/money.py", MONEY.replace("tax(amount)", "tax(amount, rate)").replace("places=2", "places"))
    assert collisions(daemon) == [("rounding", "used_there", "signature", "shop/money.py::tax", "shop/vat.py:5")]
    (project.root / "shop/money.py").unlink()
    assert collisions(daemon) == [("rounding", "used_there", "removed", "shop/money.py::tax", "shop/vat.py:5")]


def test_a_branch_that_builds_on_this_one_does_not_collide_with_it(project, daemon, tmp_path):
    project.git("tag", "start")
    project.write("shop/cart.py", CART.replace("sum(", "max("))
    project.git("commit", "-qam", "Take the dearest")
    other = project.add_worktree(tmp_path / "elsewhere")
    other.write("shop/cart.py", CART.replace("sum(", "min("))
    assert collisions(daemon, base="start") == []
