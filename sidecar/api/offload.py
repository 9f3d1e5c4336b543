"""The work that an agent hands to the local model. The names and arguments are CodeBrain's.

Descriptions are short, since every agent pays for them.
"""

from typing import Any

from sidecar.api.actors import Permission
from sidecar.api.operation import Effect, Operation, argument
from sidecar.errors import InvalidRequest

RETRIES = 2


class OffloadOperation(Operation[str], permission=Permission.MODEL, toolset="offload", needs_state=False):
    pass


class Generation(OffloadOperation, needs_model=True):
    """What every way to have the model write takes."""

    files: list[str] | None = argument(default=None, needs=Permission.CODE)
    save_to: str | None = argument(default=None, needs=Permission.LOCAL)

    def __post_init__(self) -> None:
        for name in ("prompt", "instructions"):
            if hasattr(self, name) and not getattr(self, name).strip():
                raise InvalidRequest(f"The argument `{name}` is wrong: it is empty.")


class WithContext(Generation):
    use_brain: bool = True


class WithSystem(WithContext):
    system: str | None = None


class Generate(WithSystem, name="offload.generate", tool="codebrain_generate"):
    """Has the free local model write routine text or code. It reads files (paths) and writes save_to (a new file).
    use_brain adds the project's context."""

    prompt: str


class GenerateBatch(WithSystem, name="offload.batch", tool="codebrain_batch_generate"):
    """Generates for each prompt. {index} in save_to gives each its own file."""

    prompts: list[str] = argument(min_length=1)


class Explain(Generation, name="offload.explain", tool="codebrain_explain"):
    """Has the local model explain code or files."""

    code: str | None = None
    question: str | None = None


class Polish(WithContext, name="offload.polish", tool="codebrain_polish"):
    """Has the local model rewrite text or files as instructed."""

    text: str | None = None
    instructions: str


class GenerateVerified(Generate, name="offload.verified", tool="codebrain_generate_verified"):
    """Generates, retrying until the checks pass."""

    min_words: int | None = argument(default=None, ge=0)
    max_words: int | None = argument(default=None, ge=1)
    must_match: str | None = argument(default=None, description="A regex.")
    # Agents often send the object as a string.
    json_schema: Any = argument(default=None, schema={"additionalProperties": True, "type": "object"})
    max_retries: int = argument(default=RETRIES, ge=0, le=10)


class GenerateConsensus(Generate, name="offload.consensus", tool="codebrain_consensus_generate"):
    """Generates n (2-5) candidates and returns the best."""

    n: int = 3


class OnFolder(OffloadOperation):
    root: str = argument(description='"." or a folder.', needs=Permission.CODE)
    force: bool = False


class DraftContext(
    OnFolder, name="offload.init", tool="codebrain_init", permission=Permission.LOCAL, effect=Effect.DESTROYS
):
    """Drafts .brain/context.md for the local model. force overwrites it."""


class ScanFile(OffloadOperation, name="offload.scan_file", tool="codebrain_scan_file", needs_model=True):
    """Writes a file's brain now, unless current."""

    path: str = argument(needs=Permission.CODE)
    force: bool = False


class ScanFolder(OnFolder, name="offload.scan_folder", tool="codebrain_scan_repo", needs_model=True):
    """Writes the outdated brains in a folder now."""

    extensions: list[str] | None = None
    exclude_dirs: list[str] | None = None


class ShowModel(OffloadOperation, name="offload.status", tool="codebrain_status", effect=Effect.READS):
    """Shows the local models, GPU share and queue."""


class FollowJob(
    OffloadOperation, name="offload.result", tool="codebrain_result", effect=Effect.READS, needs_model=True
):
    """Waits for a job, or gives its next page."""

    job_id: str
    cursor: str | None = None
    cancel: bool = False
