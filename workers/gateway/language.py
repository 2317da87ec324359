"""Routes that check and compile policy text at once. They queue nothing and record nothing."""

from fastapi import APIRouter

from pipeline.output.targets import TARGETS
from schemas.api import Checked, CheckRequest, Code, CompileRequest
from schemas.inventory import Inventory
from workers.gateway.access import Submitter
from workers.gateway.context import Service
from workers.gateway.problems import documented
from workers.written import compile_text, review

router = APIRouter(prefix="/v1", tags=["language"])


@router.post("/check", responses=documented(400, 413, 415))
def check(request: CheckRequest, _: Submitter, service: Service) -> Checked:
    """Find a policy's errors and contradictions, and read it back."""
    version, names = service.names()
    found = review("", request.policy, names)
    return Checked(policy=found.policy, explanation=found.explanation, diagnostics=found.diagnostics, inventory=version)


@router.post("/compile", responses=documented(400, 413, 415))
def compile_policy(request: CompileRequest, _: Submitter, service: Service) -> Code:
    """Compile a policy. Its errors, and each rule that the target can't express, are a 422."""
    version, names = service.names()
    return Code(code=compile_text(request.policy, names, request.target), inventory=version)


@router.get("/targets")
async def targets(_: Submitter) -> list[str]:
    """The compile targets."""
    return list(TARGETS)


@router.get("/inventory")
def inventory(_: Submitter, service: Service) -> Inventory:
    """The inventory that new translations get."""
    return service.names()[1].inventory
