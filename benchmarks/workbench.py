"""The playground in Chromium, under `rolecall play`: python -m benchmarks.workbench [MODEL]

A keystroke is timed from its event to the frame after its tokens are drawn. Scrolling is a wheel's, at
200 pixels a frame. The default model is ROLECALL_CORPUS's Qwen3. It exits with 1 if a target is missed.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time

from playwright.sync_api import Page, sync_playwright

from benchmarks.conversations import Body, Maker
from benchmarks.stacks import corpus_model

TARGET_MS, START_SECONDS, ROUNDS = 150, 5, 12
_PASTE = """(text) => {
    const box = document.getElementById("body");
    box.value = text;
    box.dispatchEvent(new Event("input", { bubbles: true }));
}"""
_AWAIT_KEYSTROKE = """() => {
    const result = document.getElementById("result");
    window.took = new Promise((done) => addEventListener("keydown", ({ timeStamp }) => {
        const observer = new MutationObserver(() => {
            if (result.ariaBusy !== "false") return;
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
        });
        observer.observe(result, { attributeFilter: ["aria-busy"] });
    }, { once: true, capture: true }));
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


def keystrokes(page: Page) -> float:
    times = []
    for _ in range(ROUNDS):
        idle(page)
        page.evaluate(_AWAIT_KEYSTROKE)
        page.keyboard.press("x")
        times.append(page.evaluate("window.took"))
    return float(statistics.median(times[2:]))


def measure(page: Page, name: str, body: Body) -> bool:
    page.get_by_role("tab", name="JSON").click()
    page.wait_for_selector("#body")
    page.evaluate(_PASTE, json.dumps(body))
    page.get_by_role("tab", name="Messages").click()
    page.wait_for_selector("#messages li")
    idle(page)
    page.locator("#messages [data-do=unfold], #messages .content").last.click()
    in_message = keystrokes(page)
    page.evaluate("(it => (it.focus(), it.navigateFileEnd()))(ace.edit('editor'))")
    in_template = keystrokes(page)
    page.evaluate("document.getElementById('output').scrollTop = 0")
    idle(page)
    frames = page.evaluate(_SCROLL)
    size = page.text_content("#count")
    smooth = sum(each < 25 for each in frames) / len(frames)
    print(
        f"| {name} | {size} | {in_message:.0f} ms | {in_template:.0f} ms | {smooth:.0%} |",
        flush=True,
    )
    return max(in_message, in_template) <= TARGET_MS


def main() -> None:
    model, maker = sys.argv[1] if sys.argv[1:] else corpus_model("qwen3"), Maker()
    bodies = [("Chat", maker.chat(9, 850)), ("Chat", maker.chat(201, 3900)), ("Agent", maker.agent(260))]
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
                met = [measure(page, *each) for each in bodies]
        finally:
            play.terminate()
    sys.exit(0 if all(met) and seconds <= START_SECONDS else 1)


if __name__ == "__main__":
    main()
