from sidecar.api.actors import OWNER
from sidecar.api.claims import ForceReleaseClaim, ReleaseClaim, RenewClaim, TakeClaim
from sidecar.api.operation import Call
from sidecar.api.tasks import ApproveTask, CreateTask, RejectTask, ReviewDecision, ReviewTask, UpdateTask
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

    def call(self, actor):
        return Call(actor, self.root)

    def create(self, actor=OWNER, **fields):
        asked = CreateTask(**{"space": "shared", "title": "Do it"} | fields)
        return self.work.editor.create(self.call(actor), asked).task_id

    def update(self, actor, task_id, status=None, note="", **changes):
        return self.work.editor.update(
            self.call(actor), UpdateTask(task_id=task_id, status=status, note=note, **changes)
        )

    def approve(self, actor, task_id):
        return self.work.decisions.decide(self.call(actor), ApproveTask(task_id=task_id))

    def reject(self, actor, task_id):
        return self.work.decisions.decide(self.call(actor), RejectTask(task_id=task_id))

    def review(self, actor, task_id, decision, rework=False):
        asked = ReviewTask(task_id=task_id, decision=ReviewDecision(decision), rework=rework)
        return self.work.decisions.decide(self.call(actor), asked)

    def task(self, task_id, actor=OWNER):
        return self.work.query.get(actor, task_id)[0]

    def finish(self, actor, task_id):
        return self.work.task_claims.complete(actor, task_id, self.work.task_claims.claim(actor, task_id).token)

    def claim(self, actor, key, space="shared", **terms):
        return self.work.claims.take(self.call(actor), TakeClaim(space=space, resource_key=key, **terms))

    def renew(self, actor, key, token, seconds=None):
        return self.work.claims.renew(
            self.call(actor), RenewClaim(resource_key=key, claim_token=token, lease_seconds=seconds)
        )

    def release(self, actor, key, token):
        return self.work.claims.release(self.call(actor), ReleaseClaim(resource_key=key, claim_token=token))

    def force_release(self, key):
        return self.work.claims.force_release(self.call(OWNER), ForceReleaseClaim(resource_key=key))

    def held(self):
        return [claim.key.text for claim in self.work.claims.listed(OWNER, None, 100)]
