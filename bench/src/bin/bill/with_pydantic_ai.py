"""The desk, written with pydantic-ai. `protocol.rs` describes the lines that it reads and writes."""

import asyncio
import json
import sys
from dataclasses import dataclass
from pathlib import Path

from fastmcp.client.transports import StdioTransport
from pydantic import TypeAdapter
from pydantic_ai import Agent, DeferredToolRequests, RunContext
from pydantic_ai.capabilities import Caching
from pydantic_ai.conversation import Conversation
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import InstructionPart, ModelRequest, ToolAvailabilityDeltaPart
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider


@dataclass
class Case:
    """What is stored of a conversation."""

    conversation: Conversation
    carrier_tools: list[str]
    is_verified: bool = False


@dataclass
class Deps:
    job: dict
    case: Case


CASE = TypeAdapter(Case)


def run_tool(ctx: RunContext[Deps], order: int) -> str:
    with open("ledger", "a") as ledger:
        print(ctx.tool_name, order, file=ledger)
    return dict(ctx.deps.job["results"])[ctx.tool_name]


def make_agent(setup: dict, carrier: MCPToolset) -> Agent:
    provider = AnthropicProvider(base_url=setup["url"], api_key=setup["key"])
    agent = Agent(
        AnthropicModel(setup["model"], provider=provider),
        deps_type=Deps,
        output_type=[str, DeferredToolRequests],
        instructions=InstructionPart(setup["prompt"], name="prompt", on_change="append"),
        toolsets=[carrier],
        capabilities=[Caching("1h")],
    )

    @agent.instructions(name="handbook", on_change="append")
    def handbook(ctx: RunContext[Deps]) -> str:
        return ctx.deps.job["handbook"]

    @agent.instructions(name="mode", on_change="append")
    def mode(ctx: RunContext[Deps]) -> str | None:
        return ctx.deps.job["mode"]

    # As an instruction, the date would stand in the prefix, and each handbook be written anew at midnight.
    @agent.state(authority="operator")
    def date(ctx: RunContext[Deps]) -> str:
        return ctx.deps.job["date"]

    @agent.tool
    def look_up(ctx: RunContext[Deps], order: int) -> str:
        """Lists what an order holds."""
        return run_tool(ctx, order)

    @agent.tool
    def verify(ctx: RunContext[Deps], order: int) -> str:
        """Checks the code that the customer was sent for an order."""
        ctx.deps.case.is_verified = True
        return run_tool(ctx, order)

    async def if_verified(ctx: RunContext[Deps], definition):
        return definition if ctx.deps.case.is_verified else None

    @agent.tool(prepare=if_verified, requires_approval=True)
    def refund(ctx: RunContext[Deps], order: int) -> str:
        """Pays an order back."""
        return run_tool(ctx, order)

    return agent


def announce(case: Case, tools: list[str]) -> None:
    """A run appends a tool that appears while it runs. One that appeared since the last run would
    go into the prefix, unless the history records its arrival."""
    if added := [name for name in tools if name not in case.carrier_tools]:
        arrival = ToolAvailabilityDeltaPart(tools_added=added)
        case.conversation.messages.append(ModelRequest(parts=[arrival]))
        case.carrier_tools = tools


async def work(agent: Agent, carrier: MCPToolset, job: dict):
    path = Path(job["conversation"])
    tools = [tool.name for tool in await carrier.list_tools()]
    case = CASE.validate_json(path.read_bytes()) if path.exists() else Case(Conversation(), tools)
    if "--unannounced" not in sys.argv:
        announce(case, tools)

    approvals = None
    if job["words"] is None:
        approvals = case.conversation.deferred_tool_requests.build_results(approve_all=True)
    result = await agent.run(
        job["words"],
        conversation=case.conversation,
        deferred_tool_results=approvals,
        deps=Deps(job, case),
    )
    case.conversation = result.conversation
    path.write_bytes(CASE.dump_json(case))
    return {"answer": result.output} if isinstance(result.output, str) else "waiting"


async def main() -> None:
    setup = json.loads(sys.stdin.readline())
    carrier = MCPToolset(StdioTransport(setup["carrier"], ["carrier"], keep_alive=False))
    async with make_agent(setup, carrier) as agent:
        while line := await asyncio.to_thread(sys.stdin.readline):
            print(json.dumps(await work(agent, carrier, json.loads(line))), flush=True)


asyncio.run(main())
