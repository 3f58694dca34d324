"""Jinja that takes a JSON string of arguments apart, since transformers has no filter for that.

It is part of stored digests, so it must not change.
"""

MACROS = r"""
{#- Servers parse arguments first. These two macros are for callers that pass them as a JSON string. #}
{%- macro unquoted(json) %}
  {%- set escapes = {'n': '\n', 't': '\t', 'r': '\r', '"': '"', '/': '/'} %}
  {%- set codes = {'b': 8, 'f': 12} %}
  {%- set pair = namespace(high=0) %}
  {%- for stretch in json[1:-1].split('\\\\') %}
    {{- '' if loop.first else '\\' }}
    {%- for piece in stretch.split('\\') %}
      {%- if loop.first %}
        {{- piece }}
      {%- elif piece[0] in escapes %}
        {{- escapes[piece[0]] + piece[1:] }}
      {%- elif piece[0] in codes %}
        {{- '%c' | format(codes[piece[0]]) + piece[1:] }}
      {%- else %}
        {%- set code = piece[1:5] | int(base=16) %}
        {%- if code >= 55296 and code < 56320 %}
          {%- set pair.high = code - 55232 %}
        {%- else %}
          {{- '%c' | format(pair.high * 1024 + code - 56320 if pair.high else code) + piece[5:] }}
          {%- set pair.high = 0 %}
        {%- endif %}
      {%- endif %}
    {%- endfor %}
  {%- endfor %}
{%- endmacro %}
{%- macro arguments_in(json) %}
  {%- set at = namespace(depth=0, quoted=false, escaped=false, start=1, key='') %}
  {%- for character in json %}
    {%- if at.escaped %}
      {%- set at.escaped = false %}
    {%- elif character == '"' %}
      {%- set at.quoted = not at.quoted %}
    {%- elif at.quoted %}
      {%- set at.escaped = character == '\\' %}
    {%- elif at.depth == 1 and character in ':,}' %}
      {%- set found = json[at.start:loop.index0] | trim %}
      {%- set found = unquoted(found) if found[:1] == '"' else found %}
      {%- if character == ':' %}
        {%- set at.key = found %}
      {%- elif at.start > 1 %}
        {{- argument(at.key, found) }}
      {%- endif %}
      {%- set at.start = loop.index %}
      {%- set at.depth = 0 if character == '}' else 1 %}
    {%- elif character in '{[' %}
      {%- set at.depth = at.depth + 1 %}
    {%- elif character in '}]' %}
      {%- set at.depth = at.depth - 1 %}
    {%- endif %}
  {%- endfor %}
  {%- if json[:1] != '{' or at.depth or at.start != json | length %}
    {{- raise_exception('The arguments of a call are not a JSON object.') }}
  {%- endif %}
{%- endmacro %}
""".strip().splitlines()
