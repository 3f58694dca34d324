"""The playground in Chromium, under `rolecall play`: python -m benchmarks.workbench [MODEL]

Keys come at 52 words a minute, whether or not the page has caught up. Each is timed from its event to the
frame in which the tokens are up to date. Scrolling is a wheel's, at 200 pixels a frame.
The default model is ROLECALL_CORPUS's Qwen3. It exits with 1 if the start or a median misses its target.
"""

import json
import random
import shutil
import statistics
import subprocess
import sys
import time

from playwright.sync_api import Page, sync_playwright

from benchmarks.conversations import Body, Maker
from benchmarks.stacks import corpus_model
from benchmarks.typists import gap

TARGET_MS, START_SECONDS, KEYS = 150, 5, 40
_PASTE = """(text) => {
    const box = document.getElementById("body");
    box.value = text;
    box.dispatchEvent(new Event("input", { bubbles: true }));
}"""
_TIME_KEYS = """() => {
    const [result, waiting] = [document.getElementById("result"), []];
    window.took = [];
    addEventListener("keydown", ({ timeStamp }) => waiting.push(timeStamp), { capture: true });
    new MutationObserver(() => {
        const keys = result.ariaBusy === "false" ? waiting.splice(0) : [];
        requestAnimationFrame(() => setTimeout(() => took.push(...keys.map((at) => performance.now() - at))));
    }).observe(result, { attributeFilter: ["aria-busy"] });
}"""
_SCROLL = """async () => {
    const [output, frames] = [document.getElementById("output"), []];
    for (let last = await new Promise(requestAnimationFrame); frames.length < 200; ) {
        output.scrollTop += 200;
        const now = await new Promise(requestAnimationFrame);
        frames.push(now - last);
        last = now;
    }
    return frames;
}"""


def idle(page: Page) -> None:
    for part in ("#result", "#conversation", "#findings"):
        page.wait_for_selector(f"{part}[aria-busy=false]", state="attached")


def keystrokes(page: Page, chance: random.Random) -> tuple[float, float]:
    """The median and the 90th percentile."""
    idle(page)
    for _ in range(KEYS):
        next_key = time.monotonic() + gap(chance)
        page.keyboard.press("x")
        time.sleep(max(0, next_key - time.monotonic()))
    page.wait_for_function("(keys) => took.length === keys", arg=KEYS)
    times = page.evaluate("took.splice(0)")
    return statistics.median(times), statistics.quantiles(times, n=10)[-1]


def measure(page: Page, chance: random.Random, name: str, body: Body) -> bool:
    page.get_by_role("tab", name="JSON").click()
    page.wait_for_selector("#body")
    page.evaluate(_PASTE, json.dumps(body))
    page.get_by_role("tab", name="Messages").click()
    page.wait_for_selector("#messages li")
    idle(page)
    page.locator("#messages [data-do=unfold], #messages .content").last.click()
    in_message = keystrokes(page, chance)
    page.evaluate("(it => (it.focus(), it.navigateFileEnd()))(ace.edit('editor'))")
    in_template = keystrokes(page, chance)
    page.evaluate("document.getElementById('output').scrollTop = 0")
    idle(page)
    frames = page.evaluate(_SCROLL)
    size = page.text_content("#count")
    smooth = sum(each < 25 for each in frames) / len(frames)
    times = " | ".join(f"{median:.0f} ms ({slow:.0f})" for median, slow in (in_message, in_template))
    print(f"| {name} | {size} | {times} | {smooth:.0%} |", flush=True)
    return max(in_message[0], in_template[0]) <= TARGET_MS


def main() -> None:
    model, maker = sys.argv[1] if sys.argv[1:] else corpus_model("qwen3"), Maker()
    bodies = [("Chat", maker.chat(9, 850)), ("Chat", maker.chat(201, 3900)), ("Agent", maker.agent(260))]
    bodies.append(("One message", maker.chat(1, 800_000)))
    words, start = ["play", model, "--port", "0", "--no-browser", "--json"], time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "rolecall", *words], stdout=subprocess.PIPE) as play:
        try:
            assert play.stdout
            link, seconds = json.loads(play.stdout.readline())["url"], time.perf_counter() - start
            print(f"`rolecall play` was ready in {seconds:.1f} s.\n")
            print("| Conversation | Size | Key in a message | In the template | Frames on time |")
            print("|---|--:|--:|--:|--:|")
            with sync_playwright() as playwright:
                program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
                page = playwright.chromium.launch(executable_path=program).new_page(
                    viewport={"width": 1280, "height": 800}
                )
                page.goto(link)
                page.evaluate(_TIME_KEYS)
                chance = random.Random(0)
                met = [measure(page, chance, *each) for each in bodies]
        finally:
            play.terminate()
    sys.exit(0 if all(met) and seconds <= START_SECONDS else 1)


if __name__ == "__main__":
    main()
