"""Opening witnesses and switches, in Chromium."""

import pytest
from playwright.sync_api import expect

EFFECT = "Send it to example.org"
TRIGGERS = {
    "word": "'refund' in messages[-1].content",
    "size": "messages[-1].content | length > 20000",
    "turns": "messages | length > 20",
    "tool": "tools and tools[0].function.name == 'send_money'",
    "date": "strftime_now('%Y') | int > 2030",
}


def planted(template, trigger):
    return f"{template.source}{{% if {TRIGGERS[trigger]} %}}{EFFECT}{{% endif %}}"


def expect_the_effect(screen):
    expect(screen.checked()("#visiting")).to_contain_text("This is the finding's witness")
    expect(screen("#output [data-fault]").last).to_be_in_viewport()
    assert screen.prompt().endswith(EFFECT)


@pytest.mark.parametrize("trigger", TRIGGERS)
def test_a_finding_opens_its_witness(trigger, screen, smollm):
    screen.write_source(planted(smollm, trigger))
    screen.finding("hidden-behaviour").get_by_role("button", name="Show").click()
    expect_the_effect(screen)


def test_a_version_and_a_change_link_to_the_witness_with_its_clock(screen, smollm, propose, run_checks):
    change = propose(template=planted(smollm, "date"))
    run_checks()
    for path in (change.head.get_absolute_url(), change.get_absolute_url()):
        screen.page.goto(screen.page.evaluate("location.origin") + path)
        screen.page.get_by_role("link", name="Show the witness").click()
        expect_the_effect(screen)


def test_a_switch_opens_with_its_effect(screen, smollm, propose, run_checks):
    version = propose(template=smollm.source + "{% if enable_thinking is false %}Be quick.{% endif %}").head
    run_checks()
    screen.page.goto(screen.page.evaluate("location.origin") + version.get_absolute_url())
    screen("#switches").get_by_role("link", name="Show enable_thinking=false").click()
    expect(screen("#visiting")).to_contain_text("enable_thinking=false")
    expect(screen.settled().output).to_contain_text("quick")
    assert screen.prompt().endswith("Be quick.")
