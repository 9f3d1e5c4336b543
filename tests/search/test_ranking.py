"""What tips the order between files that match alike."""

TEXT = "def {name}(order):\n    return order.discount\n"


def test_the_file_that_commits_of_the_same_words_changed_comes_first(project, shop):
    def commit(name, subject):
        project.write(f"shop/{name}.py", TEXT.format(name=name) + f"# {len(subject)}\n")
        project.git("add", f"shop/{name}.py")
        project.git("commit", "-qm", subject)

    for name in ("east", "north", "west"):
        project.write(f"shop/{name}.py", TEXT.format(name=name) + "# 10\n")
    assert shop.paths("order discount") == ["shop/east.py", "shop/north.py", "shop/west.py"]

    project.commit()
    commit("north", "Round a discount")
    commit("west", "Tidy the imports")

    assert shop.paths("where is the order discount?") == ["shop/north.py", "shop/east.py", "shop/west.py"]
    assert shop.paths("change the order") == ["shop/west.py", "shop/north.py", "shop/east.py"]


def test_words_that_meet_in_one_definition_or_in_a_files_test_count_for_more(project, shop):
    project.write("shop/apart.py", "def one():\n    refund\n\ndef two():\n    voucher\n    other\n")
    project.write("shop/joint.py", "def one():\n    other\n\ndef two():\n    voucher\n    refund\n")
    for name in ("east", "west"):
        project.write(f"shop/{name}.py", TEXT.format(name=name))
    project.write("tests/test_west.py", "def test_it():\n    assert discount\n")

    assert shop.paths("refund a voucher") == ["shop/joint.py", "shop/apart.py"]
    assert shop.paths("the discount of an order")[:2] == ["shop/west.py", "shop/east.py"]
