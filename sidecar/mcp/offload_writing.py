"""The `offload` tools that have the local model write. Descriptions are short, since every agent pays for them."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from sidecar.api.actors import Permission
from sidecar.mcp.legacy import Arguments, Call, Caller, Tool
from sidecar.mcp.offload_jobs import answer_with, is_guest
from sidecar.offload.checks import RETRIES, Demands
from sidecar.offload.file_content import load_json
from sidecar.offload.generate import GenerateRequest, Generator
from sidecar.offload.jobs import Jobs, Progress
from sidecar.offload.save_to import Target

# Raises a `SidecarError` if this caller may not write this path of its worktree.
TargetGuard = Callable[[Caller, str], Awaitable[None]]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text


Text = Annotated[str, AfterValidator(_not_blank)]
# Agents often send one name without its list, and an object as a string.
Names = Annotated[list[str] | None, BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Json = Annotated[
    dict[str, Any] | None, BeforeValidator(lambda value: load_json(value) if isinstance(value, str) else value)
]


class Writing(Arguments):
    files: Names = Field(None, description="Paths to read as input.")
    save_to: str | None = Field(None, description="A new file for the output.")


class InContext(Writing):
    use_brain: bool = True


class Instructed(InContext):
    system: str | None = None


class Generate(Instructed):
    prompt: Text


class BatchGenerate(Instructed):
    prompts: list[str] = Field(min_length=1)


class Explain(Writing):
    code: str | None = None
    question: str | None = None


class Polish(InContext):
    text: str | None = None
    instructions: Text


class Verified(Generate):
    min_words: int | None = Field(None, ge=0)
    max_words: int | None = Field(None, ge=1)
    must_match: str | None = Field(None, description="A regex.")
    json_schema: Json = None
    max_retries: int = Field(RETRIES, ge=0, le=10)


class Consensus(Generate):
    n: int = 3


W = TypeVar("W", bound=Writing)


def writing_tools(generator: Generator, jobs: Jobs, guard: TargetGuard) -> Iterator[Tool[Any]]:
    def tool(
        name: str, description: str, shape: type[W], write: Callable[[GenerateRequest, W], Awaitable[str]]
    ) -> Tool[W]:
        async def handler(call: Call, arguments: W) -> str:
            return await answer_with(jobs, call, lambda now: write(_order(call, arguments, now, guard), arguments))

        return Tool(name, "offload", description, shape, handler)

    def verified(order: GenerateRequest, given: Verified) -> Awaitable[str]:
        demands = Demands(given.min_words, given.max_words, given.must_match, given.json_schema)
        return generator.verified(order, given.prompt, demands, given.max_retries)

    yield tool(
        "codebrain_generate",
        "Has the free local model write routine text or code. With files and save_to, bulk text never passes "
        "through you. use_brain adds the project's context.",
        Generate,
        lambda order, given: generator.generate(order, given.prompt),
    )
    yield tool(
        "codebrain_batch_generate",
        "Generates for each prompt. {index} in save_to gives each its own file.",
        BatchGenerate,
        lambda order, given: generator.batch(order, given.prompts),
    )
    yield tool(
        "codebrain_explain",
        "Has the local model explain code or files.",
        Explain,
        lambda order, given: generator.explain(order, given.code, given.question),
    )
    yield tool(
        "codebrain_polish",
        "Has the local model rewrite text or files as instructed.",
        Polish,
        lambda order, given: generator.polish(order, given.text, given.instructions),
    )
    yield tool("codebrain_generate_verified", "Generates, retrying until the checks pass.", Verified, verified)
    yield tool(
        "codebrain_consensus_generate",
        "Generates n (2-5) candidates and returns the best.",
        Consensus,
        lambda order, given: generator.consensus(order, given.prompt, given.n),
    )


def _order(call: Call, given: Writing, progress: Progress, guard: TargetGuard) -> GenerateRequest:
    caller = call.caller
    return GenerateRequest(
        caller.root,
        progress,
        given.files or (),
        Target(caller.root, given.save_to, partial(guard, caller)) if given.save_to else None,
        given.system if isinstance(given, Instructed) else None,
        isinstance(given, InContext) and given.use_brain and call.allows(Permission.CODE),
        is_guest(call),
    )
