"""Templates are code from strangers. Each of these fails clearly, and the next render works."""

import subprocess
import sys

import pytest

from rolecall import Conversation, LimitError, RefusalError, TemplateError
from rolecall.probes import PROBES
from rolecall.render import isolation

HI = [{"role": "user", "content": "Hi"}]
LOOPS = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"


@pytest.fixture(autouse=True)
def short_deadline(monkeypatch):
    monkeypatch.setenv("ROLECALL_MAX_RENDER_SECONDS", "1")


@pytest.fixture
def isolated(short_deadline, monkeypatch):
    monkeypatch.setenv("ROLECALL_MAX_RENDER_MEMORY_BYTES", "400000000")
    isolation.enable(1)
    yield
    isolation.shutdown()


def assert_fails(smollm, source, kind, words):
    with pytest.raises(kind, match=words) as raised:
        smollm.replace(template=source).encode(HI)
    with pytest.raises(kind, match=words) as traced:
        smollm.replace(template=source).render_conversation(Conversation(HI))
    assert traced.value.line == raised.value.line
    assert "Hi" in smollm.render(HI)
    return raised.value


@pytest.mark.parametrize(
    "source",
    [LOOPS, "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(60) }}"],
)
def test_an_endless_loop_meets_the_deadline(smollm, source):
    assert assert_fails(smollm, "\n" + source, LimitError, "ROLECALL_MAX_RENDER_SECONDS").line == 2


@pytest.mark.parametrize(
    "source",
    [
        "{{ 'a' * 10**10 }}",
        "{{ [0] * 10**10 }}",
        "{{ 'a'.center(10**10) }}",
        "{{ 'a' | center(10**10) }}",
        "{{ '%9999999999s' % 'a' }}",
        "{{ '%*s' % (10**10, 'a') }}",
        "{{ '{:{}}'.format('a', 10**10) }}",
        "{{ 'a\nb' | indent(10**10) }}",
        "{{ [1] | tojson(indent=10**10) }}",
        "{{ ('a' * 10**6).replace('a', 'b' * 10**6) }}",
        "{{ ('a' * 10**6).join(['b'] * 10**6) }}",
        "{{ ['a' * 10**6] * 10**6 }}",
        "{{ [1] | batch(10**10, 0) | list }}",
        "{% for i in range(99999) %}{{ 'a' * 99999 }}{% endfor %}",
        "{% set n = namespace(v='a') %}{% for i in range(60) %}{% set n.v = n.v + n.v %}{% endfor %}",
        "{% set n = namespace(v='a') %}{% for i in range(60) %}{% set n.v = n.v ~ n.v %}{% endfor %}",
    ],
)
def test_a_huge_allocation_is_refused_before_it_is_made(smollm, source):
    assert_fails(smollm, source, LimitError, "ROLECALL_MAX_(OUTPUT_BYTES|RENDER_SECONDS)")


def test_a_huge_number_is_refused(smollm):
    assert_fails(smollm, "{{ 9 ** (9 ** 9) }}", LimitError, "number of more than")


@pytest.mark.parametrize(
    "source",
    [
        "{{ ''.__class__.__mro__ }}",
        "{{ messages[0].content.__class__.__mro__ }}",
        "{{ raise_exception.__globals__['__builtins__'] }}",
        "{{ (lipsum | attr('__globals__')).os }}",
        "{{ '{0.__class__.__mro__}'.format('') }}",
        "{{ eos_token._spans[0] }}",
        "{{ messages.append(1) }}",
        "{{ messages[0].update(role='system') }}",
        "{% set n = namespace(_spans=1) %}",
    ],
)
def test_the_sandbox_refuses_an_escape(smollm, source):
    assert_fails(smollm, source, TemplateError, "sandbox refused")


@pytest.mark.parametrize(
    ("source", "kind", "words", "line"),
    [
        ("a\n{% if %}", TemplateError, "Syntax error", 2),
        ("a\n\n{{ 1 | nonsense }}", TemplateError, "nonsense", 3),
        ("a\n{{ raise_exception('No, thanks.') }}", RefusalError, "No, thanks.", 2),
        ("a\n{{ messages[0].content + 1 }}", TemplateError, "concatenate str", 2),
        ("a\n{{ 'a' + messages[0].name }}", TemplateError, "field 'name', which is missing or null", 2),
        ("a\n{{ '\\ud83d' }}", TemplateError, "lone surrogate", 2),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", TemplateError, "too deeply", 1),
        ("{% include 'settings.py' %}", TemplateError, "no loader", 1),
    ],
)
def test_an_error_names_its_cause_and_line(smollm, source, kind, words, line):
    assert assert_fails(smollm, source, kind, words).line == line


def test_a_tool_call_with_null_content_is_named_as_the_cause(smollm):
    with pytest.raises(TemplateError, match="has `tool_calls` and no content"):
        smollm.render_conversation(PROBES["tool call with null content"])
    with pytest.raises(TemplateError, match=r"missing or null here\.$"):
        smollm.render([{"role": "user", "content": None}])


def test_a_source_past_the_limit_is_refused(smollm):
    assert len(smollm.replace(template="a" * 256_000).render(HI)) == 256_000
    with pytest.raises(LimitError, match="ROLECALL_MAX_SOURCE_BYTES"):
        smollm.replace(template="a" * 256_001)


def test_a_child_renders_the_same_tokens(smollm, isolated):
    inside = smollm.encode(HI).tokens
    isolation.shutdown()
    assert inside == smollm.encode(HI).tokens


def test_a_child_that_never_checks_the_deadline_is_killed(smollm, isolated):
    quadratic = "{{ ([[0] * 1000] * 99999) | sum(start=[]) | length }}"
    assert_fails(smollm, quadratic, LimitError, "ROLECALL_MAX_RENDER_(SECONDS|MEMORY)")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the memory limit")
def test_a_child_cannot_pass_its_memory(smollm, isolated, monkeypatch):
    monkeypatch.setenv("ROLECALL_MAX_RENDER_SECONDS", "60")
    hoard = (
        "{% set n = namespace(v=[]) %}{% for i in range(999) %}{% set n.v = [n.v, 'a' * 10**7] %}{% endfor %}"
    )
    assert_fails(smollm, hoard, LimitError, "ROLECALL_MAX_RENDER_MEMORY_BYTES")


def test_children_end_with_a_parent_that_is_killed():
    program = (
        "import os, time; from rolecall.render import isolation; isolation.enable(1);"
        "print(isolation.run(os.getpid), flush=True); time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        assert child != parent.pid
        parent.kill()
        # The child holds this pipe too, so it only closes when both have ended.
        assert parent.communicate(timeout=30)[0] == b""
