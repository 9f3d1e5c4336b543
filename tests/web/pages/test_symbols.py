"""A file's outline, and a symbol's page."""

from tests.support.web import new_token


def test_the_outline_leads_to_the_source_and_uses_for_those_who_may_read_source(project, daemon, owner, visit):
    project.write("shop/label.py", 'from shop.pricing import postage\n\nLABEL = "<script>" + str(postage(731))\n')
    daemon.sync()

    assert "brains/symbol?name=shop/pricing.py" in owner.get("/admin/brains?path=shop/pricing.py").text
    page = owner.read("/brains/symbol", name="shop/pricing.py::postage")
    assert "return 399" in page and "shop/label.py:3" in page and "postage(731)" in page
    assert "&lt;script&gt;" in owner.get("/admin/brains/symbol?name=LABEL").text
    assert "Nearest: postage" in owner.read("/brains/symbol", 404, name="postge")

    remote = visit(new_token(daemon, code=True))
    page = remote.read("/brains/symbol", name="postage") + remote.read("/brains", path="shop/label.py")
    assert "shop/label.py:3" in page and "source grant" in page
    assert "399" not in page and "731" not in page
