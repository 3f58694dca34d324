"""Findings on a version's page, in the list and in a comparison, and the rules' own pages."""

import dataclasses
import html
import re
from urllib.parse import parse_qs, urlsplit

import pytest

import rolecall
from registry.models import Run
from registry.runs.operations import runs
from registry.versions.operations import cases, checks, imports
from registry.versions.operations.templates import fork
from registry.versions.pages.evidence_tags import excerpt, prose, show_url
from rolecall.checks import catalog
from rolecall.tokens.excerpt import Excerpt, ShownToken
from tests.registry.creating import create_template
from tests.registry.review.pages.reading import words
from tests.registry.versions.test_pages import PAGE, SECOND

MARKUP = "<img src=x>"


def without_warnings(content):
    """SmolLM2's two loaders disagree, and it pads with its stop."""
    tokens = {name: text for name, text in content.special_tokens.items() if name != "pad_token"}
    sound = content.replace(template=catalog.sound_source())
    return dataclasses.replace(sound, special_tokens=tokens, snapshots={sound.loader: sound.snapshot})


def statuses(response, rule):
    """The first words of each of this rule's rows."""
    rows = re.findall(f'<li class="finding" data-rule="{rule}">(.*?)<a ', response.text, re.DOTALL)
    return [" ".join(re.sub("<[^>]+>", "", row).split()) for row in rows]


def test_a_version_is_polled_until_its_findings_and_capabilities_are_there(signed_in, edit, run_checks):
    edit(stop_ids=[2, 19])
    fragment = f"{PAGE}versions/2/checks/"
    assert f'hx-get="{fragment}"' in signed_in.get(SECOND).text
    assert "Waiting for a worker" in signed_in.get(fragment).text
    run_checks()
    for path in (fragment, SECOND):
        response = signed_in.get(path)
        assert "hx-get" not in response.text
        assert 'href="/rules/stop-id-is-text/"' in response.text
        assert "error stop-id-is-text Stop ID 19 is the ordinary text #" in words(response)
        assert "System roleyes" in words(response)


def test_a_finding_shows_its_tokens_line_and_probe(signed_in, spaced, run_checks):
    run_checks()
    finding = next(
        f for f in checks.current(spaced).report.findings if f.rule == "generation-prompt-mismatch"
    )
    response = signed_in.get(SECOND)
    assert excerpt(finding.evidence) in response.text
    assert f"Line {finding.line} · in “{finding.probe}” · Show" in words(response)


def test_show_names_the_finding_whatever_its_subject(version):
    finding = rolecall.Finding(rule="a-rule", severity="info", subject="a&b=c #:+é", message="", remedy="")
    query = parse_qs(urlsplit(show_url(finding, version)).query)
    assert query == {"version": ["1"], "finding": ["a-rule:a&b=c #:+é"]}


def test_a_model_without_a_template_is_checked_too(signed_in, author, gpt2, run_checks):
    create_template("gpt2", gpt2, author)
    run_checks()
    assert "None: this version renders no probe" in words(signed_in.get("/templates/gpt2/"))


def test_a_failed_check_waits_to_be_tried_again(signed_in, version, run_checks):
    run = Run.objects.get()
    runs.claim(run.pk).fail("internal", "The disk is full.")
    checks.catch_up()
    for path in (PAGE, f"{PAGE}compare/", run.get_absolute_url()):
        assert words(signed_in.get(path)).count("The disk is full.") == 1
    assert Run.objects.count() == 1
    assert signed_in.post(f"/runs/{run.pk}/retry/").url == version.get_absolute_url()
    run_checks()
    assert checks.current(version).done


def test_the_list_shows_the_state_of_each_production_version(signed_in, edit, smollm, author, run_checks):
    create_template("faulty", smollm.replace(stop_ids=[2, 19]), author)
    edit(create_template("sound", without_warnings(smollm), author), stop_ids=[2, 19])
    run_checks()
    create_template("waiting", smollm, author)
    states = re.findall(r'class="state".*?<span class="pill[^>]*>(.*?)<', signed_in.get("/templates/").text)
    faulty, _, waiting, sound = states  # The first three are siblings.
    assert (faulty, sound, waiting) == ("1 error", "clean", "checking")
    run_checks()
    assert 'hx-trigger="every' not in signed_in.get("/templates/").text


def test_checks_have_their_own_list_of_runs(signed_in, version, author):
    imports.import_from_hub("org/model", "", author)
    for query, kind in (("", "import"), ("?kind=check", "check")):
        assert [run.kind for run in signed_in.get(f"/runs/{query}").context["page"]] == [kind]


def test_a_comparison_sorts_findings_into_new_fixed_and_unchanged(signed_in, edit, run_checks):
    edit(parent=edit(stop_ids=[2, 19, 20]), stop_ids=[2, 20, 21])
    assert "checking" in words(signed_in.get(f"{PAGE}compare/"))
    run_checks()
    response = signed_in.get(f"{PAGE}compare/checks/?from=2&to=3")
    assert statuses(response, "stop-id-is-text") == ["error New:", "fixed", "error"]
    assert "1 new error" in words(response)
    assert "?version=2&amp;finding=stop-id-is-text%3A19" in response.text


def test_one_edit_is_one_difference_with_both_sides_tokens(signed_in, spaced, case):
    assert "/compare/tokens/?from=v1&amp;to=v2" in signed_in.get(f"{PAGE}compare/").text
    response = signed_in.get(f"{PAGE}compare/tokens/?from=v1&to=v2")
    text = words(response)
    assert "1 distinct difference." in text
    assert "in the generation prompt · template line 5" in text
    assert re.search("v1….*assistant↵ 198 v2….*assistant· 216", text)
    assert "case refund" in response.context["comparison"].changed


@pytest.mark.parametrize(
    ("addition", "verdict"),
    [
        ("{# A comment #}", "Same the sources are the same program"),
        ("{{ messages[0].role[:0] }}", "No difference found in"),
        ("{% if messages | length == 77 %}!{% endif %}", "77 in all"),
    ],
)
def test_only_a_proof_is_green(signed_in, edit, smollm, addition, verdict):
    edit(template=smollm.source + addition)
    response = signed_in.get(f"{PAGE}compare/tokens/")
    assert verdict in words(response)
    assert ("pill good" in response.text) == verdict.startswith("Same")


def test_other_stops_differ(signed_in, edit):
    edit(stop_ids=[0])
    assert "Differs in these fields: stop" in words(signed_in.get(f"{PAGE}compare/tokens/"))


def test_switches_are_listed_and_a_report_without_them_still_opens(signed_in, edit, smollm, run_checks):
    version = edit(template=smollm.source + "{% if enable_thinking is false %}<think></think>{% endif %}")
    run_checks()
    page = version.get_absolute_url()
    assert "enable_thinking=false The prompt gains <think></think>" in words(signed_in.get(page))
    found = signed_in.get(f"/api/v1{PAGE}versions/2/findings").json()
    assert [each["name"] for each in found["report"]["switches"]] == ["`enable_thinking=false`"]

    check = version.checks.get()
    del check.result["switches"]
    check.save()
    assert 'id="switches" hidden' in signed_in.get(page).text


def test_a_warning_for_servers_parsers_is_shown(signed_in, edit, smollm):
    source = smollm.source.replace("<|im_start|>assistant\n", "<|im_start|>assistant\n<think>\n")
    edit(template=source)
    response = signed_in.get(f"{PAGE}compare/tokens/")
    assert prose(response.context["comparison"].warnings[0]) in response.text


def test_a_fork_has_not_fixed_what_its_origins_cases_found(
    signed_in, case, version, spaced, author, run_checks
):
    cases.pin(case, version, author)
    fork(spaced, "other", author)
    run_checks()
    assert statuses(signed_in.get(SECOND), "pinned-case-differs") == ["error"]
    assert "no new errors 0 fixed" in words(signed_in.get("/templates/other/compare/"))


def test_names_and_tokens_stay_text(signed_in, version, edit, author, run_checks):
    conversation = rolecall.Conversation([{"role": "user", "content": MARKUP}])
    cases.save_case(version.template, MARKUP, conversation, author, pin_to=version)
    edit(template=f"{{{{ raise_exception('{MARKUP}') }}}}", stop_strings=[MARKUP])
    run_checks()
    for path in (SECOND, f"{PAGE}compare/checks/", f"{PAGE}compare/tokens/"):
        text = signed_in.get(path).text
        assert ("<img" in text, "&lt;img" in text) == (False, True), path


def test_backticks_quote_code():
    assert prose("a `<b>` & `") == 'a <code class="quoted">&lt;b&gt;</code> &amp; `'


def test_an_excerpt_marks_tokens_and_says_where_it_is_cut():
    tokens = [ShownToken(id=n, text=text, kind="user", marked=n == 1) for n, text in enumerate(("<b>", "\n"))]
    whole, cut = (excerpt(Excerpt(tokens=tokens, start=start, total=2 + 2 * start)) for start in (0, 1))
    assert html.unescape(re.sub("<[^>]+>", "", cut)) == "… <b>↵ … 1"
    assert ("…" in whole, whole.count("<mark ")) == (False, 1)


@pytest.mark.django_db
def test_every_rule_is_listed_and_has_its_page(signed_in):
    index = signed_in.get("/rules/").text
    for rule in catalog.rules().values():
        assert f'href="/rules/{rule.name}/"' in index
        text = words(signed_in.get(f"/rules/{rule.name}/"))
        for part in (rule.what.replace("`", ""), rule.why.replace("`", ""), rule.bad, rule.good):
            assert " ".join(part.split()) in text, rule.name
