"""The audit trail's page and its exports."""

from itertools import groupby

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from registry.activity.queries import audit_export, audit_search
from registry.base.pages.context import page_of, user_of


class FilterForm(forms.Form):
    actor = forms.CharField(required=False, max_length=150)
    action = forms.CharField(required=False, max_length=50)
    template = forms.CharField(required=False, max_length=100)
    change = forms.IntegerField(required=False)
    since = forms.DateField(
        required=False, label="From", error_messages={"invalid": "Write it as 2030-01-31."}
    )
    until = forms.DateField(required=False, label="To", error_messages={"invalid": "Write it as 2030-01-31."})

    def add_prefix(self, field_name: str) -> str:
        """The query says `from`, which Python cannot."""
        return {"since": "from", "until": "to"}.get(field_name, field_name)


@require_safe
def trail(request: HttpRequest) -> HttpResponse:
    form = FilterForm(request.GET)
    families = groupby(audit_search.actions(user_of(request)), lambda action: action.partition(".")[0])
    context = {"form": form, "families": [(family, list(actions)) for family, actions in families]}
    if not form.is_valid():
        return render(request, "activity/audit.html", context, status=400)
    found = audit_search.entries(user_of(request), audit_search.Filters(**form.cleaned_data))
    # Paged by ID alone, so that the rows before a late page are never joined or read.
    page = page_of(request, found.values_list("pk", flat=True), 50)
    shown = {"page": page, "entries": found.filter(pk__in=list(page))}
    return render(request, "activity/audit.html", context | shown)


@require_safe
def export(request: HttpRequest, ending: str) -> HttpResponseBase:
    form = FilterForm(request.GET)
    if not form.is_valid():
        return trail(request)
    write, kind = audit_export.FORMATS[ending]
    found = audit_search.entries(user_of(request), audit_search.Filters(**form.cleaned_data))
    headers = {"Content-Disposition": f'attachment; filename="rolecall-audit.{ending}"'}
    return StreamingHttpResponse(write(found), content_type=f"{kind}; charset=utf-8", headers=headers)
