"""Files that get no brain count once an import or a manifest names them."""

import re

from tests.support.project import section, wait_until

PAGE = """import './theme/page.css';
import logo from './logo.svg?url';
import rows from './rows';
import { version } from '../package.json';
import { gear } from '@parts/gear';
import { lever } from '@tools/lever';
import './app.min.js';
import './ignored.css';
import './.hidden.css';
import './later.css';
"""


def test_links_follow_style_sheets_data_and_configuration_as_they_come_and_go(project, start, ollama):
    ollama.models = []
    project.write("package.json", '{"version": "1.0.0"}')
    project.write(".gitignore", "ignored.css\n")
    project.write("tsconfig.json", '{"extends": "./presets/web.json"}')
    project.write("presets/web.json", '{"compilerOptions": {"paths": {"@tools/*": ["../tools/*"]}}}')
    project.write("vite.config.js", "export default { resolve: { alias: { '@parts': '/parts' } } };\n")
    project.write("src/page.ts", PAGE)
    project.write("src/app.min.js", "var a=1;" * 2000)
    for name in ("theme/page.css", "logo.svg", "rows.json", "ignored.css", ".hidden.css", "unused.png"):
        project.write(f"src/{name}", "[]")
    for path in ("parts/gear.ts", "spare/gear.ts", "tools/lever.ts", "spare/lever.ts"):
        project.write(path, "export const gear = 1;\nexport const lever = 2;\n")
    daemon = start()

    def imports():
        return set(re.findall(r"`(.+)`", section(project.brain("src/page.ts"), "Collaborators")))

    lasting = {"package.json", "src/app.min.js", "src/rows.json"}
    assert imports() == lasting | {"src/theme/page.css", "src/logo.svg", "parts/gear.ts", "tools/lever.ts"}
    assert "Imported by: src/page.ts." in daemon.client().call("get_brain", paths=["src/logo.svg"]).text

    project.write("src/later.css", "a {}")
    (project.root / "src/theme/page.css").unlink()
    project.write("src/page.ts", PAGE.replace("logo.svg", "unused.png"))
    project.write("presets/web.json", '{"compilerOptions": {"paths": {"@tools/*": ["../spare/*"]}}}')
    project.write("vite.config.js", "export default { resolve: { alias: { '@parts': '/spare' } } };\n")
    changed = lasting | {"src/later.css", "src/unused.png", "spare/gear.ts", "spare/lever.ts"}
    wait_until(lambda: imports() == changed)

    daemon.restart()
    assert imports() == changed
