from sidecar.api.actors import OWNER
from sidecar.api.task_values import TaskDraft
from sidecar.claims.leases import Leases
from sidecar.claims.transaction import Transactions
from sidecar.config.settings import Settings
from sidecar.tasks.service import Work
from tests.access.conftest import World


class WorkWorld(World):
    def __init__(self, folder):
        super().__init__(folder / "state.db")
        self.root = folder.resolve()
        self.settings = Settings()
        self.restart()

    def restart(self):
        """Forgets all that a daemon keeps in memory."""
        leases = Leases(self.state.member.site)
        self.work = Work(Transactions(self.state, self.audit, self.access, leases, lambda: self.settings))

    def window(self, name="claude", holder="window-1"):
        """A local agent on a connected proxy."""
        self.work.leases.proxy_came(holder)
        return self.sign_in.as_local_agent(name, holder)

    def create(self, actor=OWNER, **fields):
        return self.work.editor.create(actor, TaskDraft(**{"space": "shared", "title": "Do it"} | fields), self.root).id

    def update(self, actor, task_id, status=None, note="", **changes):
        return self.work.editor.update(actor, task_id, self.root, changes, status, note)

    def task(self, task_id, actor=OWNER):
        return self.work.query.get(actor, task_id)[0]

    def finish(self, actor, task_id):
        return self.work.task_claims.complete(actor, task_id, self.work.task_claims.claim(actor, task_id).token)

    def claim(self, actor, key, space="shared", **terms):
        return self.work.claims.claim(actor, self.root, space, key, **terms)

    def held(self):
        return [claim.key.text for claim in self.work.claims.listed(OWNER, None, 100)]
