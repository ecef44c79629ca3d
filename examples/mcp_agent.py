"""A whole job over MCP: fetch a report from behind a sign-in, and add it up.

pip install mcp
DESKSIDE_AGENT_TOKEN=… python examples/mcp_agent.py MCP_URL SITE
"""

import asyncio
import os
import re
import shlex
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


def find(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.MULTILINE)
    if not found:
        raise RuntimeError(f"Nothing matches {pattern} in:\n{text}")
    return found[1]


async def work(client: Client, site: str) -> None:
    async def call(name: str, **given: object) -> str:
        result = await client.call_tool(name, given)
        text = "\n".join(block.text for block in result.content if block.type == "text")
        if result.is_error:
            raise RuntimeError(text)
        return text

    if '"Password"' in await call("browser_navigate", url=site):
        print(await call("request_takeover", reason="Please sign in, then hand back."))
    ref = find(r'link "Report".*ref=(\w+)', await call("browser_snapshot"))
    clicked = await call("browser_click", ref=ref, intent="Get the report")
    file = shlex.quote(find(r"file root: (\S+)", clicked))

    add_up = "awk -F, '{ sum += $2 } END { print \"total\", sum }'"
    output = await call("exec_command", cmd=f"{add_up} {file} | tee total.txt")
    print("Total:", find(r"^total (\d+)", output))

    # `rm -i` asks before it deletes, so it needs a terminal.
    started = await call("exec_command", cmd=f"rm -i {file}", lane="pty")
    session = int(find(r"Session (\d+)", started))
    await call("wait_for_output", session=session, pattern="remove")
    await call("write_stdin", session=session, chars="y\n")
    print(await call("wait_for_output", session=session))


async def main(address: str, site: str) -> None:
    headers = {"authorization": f"Bearer {os.environ['DESKSIDE_AGENT_TOKEN']}"}
    # A person may take up to 10 minutes.
    async with httpx2.AsyncClient(headers=headers, timeout=660) as http:
        async with Client(streamable_http_client(address, http_client=http)) as client:
            await work(client, site)


asyncio.run(main(*sys.argv[1:]))
