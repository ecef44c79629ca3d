"""Asks a person to sign in, waits for the hand-back, and carries on.

python examples/ask_browser_use.py CDP_URL AGENT_TOKEN PAGE_URL

To let a model decide when to ask, register `ask_for_a_person` as one of its tools.
"""

import asyncio
import sys
from urllib.parse import urljoin

import httpx
from browser_use import BrowserSession


async def ask_for_a_person(cdp_url: str, token: str, reason: str) -> str:
    # The agent's API routes are beside its CDP address.
    routes = urljoin(cdp_url.replace("ws", "http", 1), ".")
    headers = {"Authorization": f"Bearer {token}"}
    async with httpx.AsyncClient(base_url=routes, headers=headers, timeout=90) as api:
        control = (await api.post("ask", json={"reason": reason})).raise_for_status().json()
        while control["ask"] or control["paused"]:
            control = (await api.get("control?wait=60")).raise_for_status().json()
    if control["ask_dismissed"]:
        return "Nobody took over."
    hand_back = control["hand_back"]
    return f"Handed back ({hand_back['reason']}): {hand_back['note'] or 'no note'}"


async def main(cdp_url: str, token: str, page_url: str) -> None:
    session = BrowserSession(cdp_url=cdp_url, keep_alive=True, enable_default_extensions=False)
    await session.start()
    await session.navigate_to(page_url)
    print(await ask_for_a_person(cdp_url, token, "Please sign in for me."))
    page = await session.must_get_current_page()
    print(f'The page is now "{await page.get_title()}".')
    await session.stop()


if len(sys.argv) != 4:
    sys.exit("Pass the CDP address, the agent's token and a sign-in page.")
asyncio.run(main(*sys.argv[1:]))
