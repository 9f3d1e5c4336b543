"""Goes when the inbox and the status import these from `api/proposals.py`."""

from sidecar.api.proposals import Proposal as Proposal
from sidecar.api.proposals import ProposalStatus as ProposalStatus
