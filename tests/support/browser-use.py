"""Drives browser-use's browser layer: a JSON command on each line in, a JSON answer on each out."""

import asyncio
import json
import sys

from browser_use import BrowserSession


async def main(cdp_url):
    session = BrowserSession(cdp_url=cdp_url, enable_default_extensions=False)
    await session.start()
    page = await session.must_get_current_page()

    async def click(selector):
        [element] = await page.get_elements_by_css_selector(selector)
        await element.click()

    async def screenshot():
        return len(await session.take_screenshot())

    async def look():
        return (await session.get_browser_state_summary()).dom_state.llm_representation()

    async def urls():
        return [tab.url for tab in await session.get_tabs()]

    commands = {
        "goto": session.navigate_to,
        "evaluate": lambda code: page.evaluate(f"() => {code}"),
        "click": click,
        "screenshot": screenshot,
        "look": look,
        "urls": urls,
    }
    while line := await asyncio.to_thread(sys.stdin.readline):
        name, *arguments = json.loads(line)
        try:
            answer = {"result": await commands[name](*arguments)}
        except Exception as error:
            answer = {"error": str(error)}
        print("answer", json.dumps(answer), flush=True)


asyncio.run(main(sys.argv[1]))
