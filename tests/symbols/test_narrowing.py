"""How `find_references` tells overloads apart, and how it writes many possible uses."""

import re

from tests.support.web import new_token

BAG = """package shop;
public class Bag {
    int size;
    private void drop(int place) {}
    public void drop(String key) {}
    public void drop(Object key, boolean all) {}
    public void drop(Bag key, boolean all) {}
    void use(String name, Bag other) {
        drop(1);
        drop("a, b");
        drop(name);
        for (int i = 0; i < 2; i++) { drop(--i); }
        drop(unknown());
        drop(other, true);
        drop(name, true);
    }
    void ended() {
        { String size = ""; }
        drop(size);
        unknown().drop();
    }
}
"""
# The lines that are given for each spelling. Line 20 fits no overload, so it is always given, as unlikely.
CALLS = {
    "Bag.drop": [9, 10, 11, 12, 13, 14, 15, 19],
    "Bag.drop()": [9, 10, 11, 12, 13, 14, 15, 19],
    "Bag.drop(double)": [9, 10, 11, 12, 13, 14, 15, 19],
    "Bag.drop(String)": [10, 11, 13, 19],
    "Bag#drop(java.lang.String key)": [10, 11, 13, 19],
    "Bag.java:4": [9, 12, 13, 19],
    "Bag.drop(Object, boolean)": [15],
    "Bag.drop(key, all)": [14, 15],
}
USER = (
    "def use(stack, a_cart, make):\n" + "    stack.pop()\n" * 16 + "    make(1, g(2)).rows[0].pop()\n    a_cart.pop()\n"
)


def test_one_answer_decides_about_every_line(project, start, ollama):
    ollama.models = []
    project.write("shop/Bag.java", BAG)
    project.write("cart.py", "class Cart:\n    def pop(self):\n        pass\n")
    project.write("a.py", USER)
    project.write("z.py", "import cart\n\n\ndef use(thing):\n    (thing\n        .pop())\n")
    daemon = start()
    agent, remote = daemon.client(), daemon.client(token=new_token(daemon, code=True))

    answers = {given: agent.call("find_references", symbol=given).text for given in CALLS}
    lines = {given: list(map(int, re.findall(r"^ (\d+)", text, re.MULTILINE))) for given, text in answers.items()}
    assert lines == CALLS
    assert " L4  private void drop(int place); L5  public void drop(String key); L6 " in answers["Bag.drop"]
    assert answers["Bag.drop(String)"].startswith("shop/Bag.java::Bag.drop L5  public void drop(String key)\n")
    assert answers["Bag.drop(String)"].endswith(
        "Unlikely, as no definition takes that many arguments:\nshop/Bag.java  unknown().drop 20\n"
        "4 uses in 1 file, 1 possible; left out 4 calls of other overloads; complete.\n"
    )

    numbers = ",".join(map(str, range(2, 18)))
    assert agent.call("find_references", symbol="Cart.pop").text == (
        "cart.py::Cart.pop L2-3  def pop(self)\n"
        "Possible, by name alone:\na.py\n 19 use  a_cart.pop()\n"
        f"Also possible:\nz.py  thing.pop 6\na.py  stack.pop {numbers}; make(1, g(2)).rows[0].pop 18\n"
        "0 uses, 19 possible; complete.\n"
    )
    assert f"\na.py  {numbers},18,19\n" in remote.call("find_references", symbol="Cart.pop").text
